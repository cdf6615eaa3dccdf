"""Options for joining maps."""

from typing import Literal

from rsclass.config.base import OutputOptions, Sources, ThreadOptions, WriteOptions, option


class MosaicOptions(WriteOptions, ThreadOptions):
    overlap: Literal["first", "last", "majority"] = option(
        "first",
        "Which map gives the class where several have one. Nodata and Unclassified never cover a class.",
    )
    crs: str | None = option(None, "The CRS of the result, such as EPSG:32643. Default: the first map's.")
    resolution: float | None = option(None, "Pixel size, in the CRS's units. Default: the first map's.", gt=0)


class MosaicJob(OutputOptions, MosaicOptions):
    maps: Sources = option(..., "The maps to join.")
