"""Options for reading a scene."""

from rsclass.config.base import Many, Options, Source, Sources, option


class SceneOptions(Options):
    bands: Many[int | str] = option((), "Bands to use, by name or number from 1, such as 2,3,4.")
    nodata: float | None = option(None, "The value that marks missing pixels.", allow_inf_nan=True)
    aoi: Source = option(None, "Keep, and crop to, these polygons or this raster's non-zero pixels.")
    mask: Sources = option((), "Remove these polygons or this raster's non-zero pixels. Repeatable.")
    stack: Sources = option((), "Add this file's or folder's bands, aligned to the scene. Repeatable.")
    calibrate: bool = option(False, "Turn digital numbers into top-of-atmosphere reflectance.")
