"""Options for classifying a scene."""

from rsclass.config.base import OutputOptions, Source, Sources, ThreadOptions, WriteOptions, option
from rsclass.config.scenes import SceneOptions
from rsclass.config.training import Window


class MapOptions(ThreadOptions):
    confidence: bool = option(False, "Also write each label's chance of being right, as NAME_confidence.tif.")
    novelty: bool = option(
        False, "Also write how unlike the training samples each pixel is, as NAME_novelty.tif."
    )
    min_confidence: float | None = option(None, "Leave pixels of lower confidence unclassified.", gt=0, lt=1)
    max_novelty: float | None = option(
        None, "Leave pixels of greater novelty unclassified; above 1 is novel.", gt=0
    )
    majority: Window = option(None, "Give each pixel the commonest class of its N x N window.", ge=1, le=31)
    mmu: int | None = option(None, "Minimum mapping unit: dissolve patches of fewer pixels.", ge=1, le=400)
    tile_size: int | None = option(
        None, "Side of a tile in pixels. Default: to suit the file.", ge=16, le=4096
    )


class ClassifyOptions(SceneOptions, MapOptions, WriteOptions):
    pass


class ClassifyJob(OutputOptions, ClassifyOptions):
    scene: Sources = option(..., "A raster, band files in order, or a product folder.")
    model: Source = option(..., "The model file that train or run wrote (--model).")
