"""Options for reading labels and turning them into samples."""

from rsclass.config.base import Options, SeedOptions, Source, Sources, ThreadOptions, option
from rsclass.config.scenes import SceneOptions


class LabelFileOptions(Options):
    field: str | None = option(None, "The attribute that holds the class.")
    layer: str | None = option(None, "The layer to read, in a file of several.")
    labels_crs: str | int | None = option(None, "The CRS of labels that state none, such as EPSG:32636.")


class ExtractOptions(SceneOptions, LabelFileOptions, SeedOptions, ThreadOptions):
    legend: Source = option(None, "A CSV file with columns code, name, color and, to merge, map_class.")
    all_touched: bool = option(
        False, "Take every pixel that a polygon touches, not only those centred in it."
    )
    buffer: float = option(0, "Shrink polygons inward by this many pixels.", ge=0, le=1000)
    max_samples: int = option(200_000, "Past this many labelled pixels, draw evenly over polygons.", ge=10)


class SceneEntry(Options):
    """One of several training scenes. What it leaves out comes from the job's own options."""

    scene: Sources
    labels: Source = None
    field: str | None = None
    layer: str | None = None
    aoi: Source = None
    mask: Sources = ()
    stack: Sources = ()
