"""Options for classifying a scene."""

from typing import Any

from rsclass.options import Options, Source, ThreadOptions, WriteOptions, option
from rsclass.scenes.options import SceneOptions
from rsclass.training.options import SmoothOptions, Window


class MapOptions(SmoothOptions, ThreadOptions):
    heading = "Making the map"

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
    corrections: Source = option(
        None,
        "Polygons that overrule the finished map, or only the class in their field 'from'.",
    )
    corrections_field: str | None = option(None, "The corrections' class attribute, if not the labels'.")
    corrections_layer: str | None = option(None, "The corrections' layer, in a file of several.")
    tile_size: int | None = option(
        None, "Side of a tile in pixels. Default: to suit the file.", ge=16, le=4096
    )

    @property
    def changes_labels(self) -> bool:
        """Whether the map, before any corrections, can differ from the labels that win the vote."""
        return bool(self.majority or self.mmu or self.min_confidence or self.max_novelty)


class ClusterOptions(Options):
    heading = "Running"

    scheduler: Any = option(
        None,
        "Run on the Dask cluster at this address, such as tcp://host:8786.",
        cli={"metavar": "ADDRESS"},
        python="str | Client",
    )
    worker_timeout: float = option(30, "Seconds to wait while the scheduler has no worker.", ge=0)


class ClassifyOptions(SceneOptions, MapOptions, ClusterOptions, WriteOptions):
    pass
