"""Options for classifying a scene."""

from typing import Any

from rsclass.config.base import Options, OutputOptions, Source, Sources, ThreadOptions, WriteOptions, option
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


class ClusterOptions(Options):
    scheduler: Any = option(
        None, "Run on the Dask cluster at this address, such as tcp://host:8786.", cli={"metavar": "ADDRESS"}
    )
    worker_timeout: float = option(30, "Seconds to wait while the scheduler has no worker.", ge=0)


class ClassifyOptions(SceneOptions, MapOptions, ClusterOptions, WriteOptions):
    pass


class _ModelJob(OutputOptions):
    model: Source = option(..., "The model file that train or run wrote (--model).")


class ClassifyJob(_ModelJob, ClassifyOptions):
    scene: Sources = option(..., "A raster, band files in order, or a product folder.")


class BatchJob(_ModelJob, ClassifyOptions):
    scenes: Sources = option(..., "The scenes: each a raster or a product folder.")
