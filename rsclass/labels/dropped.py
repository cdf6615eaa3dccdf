"""What became of every label feature and pixel, and the sentences that say so."""

import math
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import shapely

from rsclass.base.wording import counted, flag, listing
from rsclass.labels.on_grid import FeaturesOnGrid, LabelledPixels, LabelsOnGrid
from rsclass.legend import ClassCount

_WALL_TO_WALL = 0.9  # of the scene


class _Status(IntEnum):
    """What became of a part. A feature has the best status of its parts, over all scenes."""

    UNUSED, OUTSIDE, NO_PIXEL, SHARED, INVALID, USED = range(6)


class LabelCounts:
    """Counts for one scene's labels; ``valid`` and ``invalid`` are pixels by class."""

    def __init__(self, placed: LabelsOnGrid) -> None:
        self.placed = placed
        self.valid = np.zeros(len(placed.labels.legend), np.int64)
        self.invalid = np.zeros_like(self.valid)
        self.contested = 0
        self.statuses = np.full(len(placed.classes), _Status.NO_PIXEL, np.uint8)
        self.clipped = np.zeros(len(placed.classes), bool)
        if isinstance(placed, FeaturesOnGrid):
            scene = shapely.box(0, 0, placed.grid.width, placed.grid.height)
            shapely.prepare(scene)
            self.statuses[~shapely.intersects(scene, placed.shapes)] = _Status.OUTSIDE
            self.clipped = ~shapely.covers(scene.buffer(0.5, join_style="mitre"), placed.shapes)

    @property
    def covered(self) -> bool:
        """Whether the labels are a wall-to-wall layer, rather than places that someone picked."""
        return (self.valid + self.invalid).sum() > _WALL_TO_WALL * math.prod(self.placed.grid.shape)

    def add(self, pixels: LabelledPixels, valid: np.ndarray) -> None:
        self.valid += np.bincount(pixels.classes[valid], minlength=len(self.valid))
        self.invalid += np.bincount(pixels.classes[~valid], minlength=len(self.valid))
        self.contested += pixels.contested
        for parts, status in ((pixels.shared, _Status.SHARED), (pixels.parts[~valid], _Status.INVALID)):
            self.statuses[parts] = np.maximum(self.statuses[parts], status)
        self.statuses[pixels.parts[valid]] = _Status.USED


def drop_notes(label_counts: Sequence[LabelCounts], scene_names: Sequence[str]) -> list[str]:
    """A sentence for each kind of feature or pixel that gave no sample."""
    by_file: dict[int, list[LabelCounts]] = {}
    for counts in label_counts:
        by_file.setdefault(id(counts.placed.labels), []).append(counts)
    notes = [note for same in by_file.values() for note in _feature_notes(same)]
    for counts, name in zip(label_counts, scene_names, strict=True):
        where = f" in {name}" if len(set(scene_names)) > 1 else ""
        if counts.contested:
            notes.append(f"Dropped {counted(counts.contested, 'pixel')}{where}: claimed by two classes.")
        if total := int(counts.invalid.sum()):
            lost = zip(counts.placed.labels.legend.names, counts.invalid, strict=True)
            detail = ", ".join(f"{title}: {count:,}" for title, count in lost if count)
            notes.append(f"Dropped {counted(total, 'pixel')}{where}: nodata or masked ({detail}).")
    return notes


def _feature_notes(label_counts: list[LabelCounts]) -> list[str]:
    """For one label file, over the scenes that share it."""
    placed = label_counts[0].placed
    notes = list(placed.labels.notes)
    if not isinstance(placed, FeaturesOnGrid):
        return notes
    describe = placed.labels.describe_rows
    # A polygon of no area has no parts, and so no pixel.
    statuses = np.where(placed.labels.usable, _Status.NO_PIXEL, _Status.UNUSED)
    statuses[placed.features] = _Status.OUTSIDE
    np.maximum.at(statuses, placed.features, np.max([counts.statuses for counts in label_counts], axis=0))
    reasons = {
        _Status.OUTSIDE: "outside the scene",
        _Status.NO_PIXEL: f"no pixel of their own; "
        f"thin ones need {flag('all_touched', True)} or less {flag('buffer')}",
        _Status.SHARED: "all their pixels are also in other features",
        _Status.INVALID: "only on nodata or masked pixels",
    }
    for status, reason in reasons.items():
        if (statuses == status).any():
            notes.append(f"Dropped {describe(statuses == status)}: {reason}.")
    clipped = np.zeros(len(placed.frame), bool)
    clipped[placed.features[np.all([counts.clipped for counts in label_counts], axis=0)]] = True
    if (clipped := clipped & (statuses == _Status.USED)).any():
        notes.append(f"Cut {describe(clipped)} at the edge of the scene.")
    return notes


def class_notes(counts: dict[str, ClassCount], kept: np.ndarray) -> list[str]:
    """The classes that have no pixel, and the cap if it applied. ``kept`` are the samples by class."""
    notes = [
        f"Class '{name}' has no usable pixel, so it will not be in the map."
        for name, count in counts.items()
        if not count.pixels
    ]
    total = sum(count.pixels for count in counts.values())
    if kept.sum() < total:
        whole = [name for (name, count), n in zip(counts.items(), kept, strict=True) if count.pixels == n > 0]
        notes.append(
            f"Drew {kept.sum():,} of {total:,} labelled pixels, evenly over classes and polygons "
            f"({flag('max_samples')}). Each is weighted by the pixels that it stands for."
        )
        if whole:
            notes[-1] += f" Kept whole: {listing(whole)}."
    return notes
