"""What became of every label feature and pixel, and the sentences that say so."""

import math
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import shapely

from rsclass.io.labelling.rasterising import PlacedFeatures
from rsclass.io.pixels import LabelledPixels, Placed
from rsclass.phrases import counted, listing
from rsclass.samples import ClassCount

_WALL_TO_WALL = 0.9  # of the scene


class _Fate(IntEnum):
    """How far a part got. A feature's fate is the best of its parts', over all scenes."""

    UNUSED, OUTSIDE, NO_PIXEL, SHARED, INVALID, USED = range(6)


_REASONS = {
    _Fate.OUTSIDE: "outside the scene",
    _Fate.NO_PIXEL: "no pixel of their own; thin ones need --all-touched or less --buffer",
    _Fate.SHARED: "all their pixels are also in other features",
    _Fate.INVALID: "only on nodata or masked pixels",
}


class Tally:
    """Counts for one scene's labels; ``valid`` and ``invalid`` are pixels by class."""

    def __init__(self, placed: Placed) -> None:
        self.placed = placed
        self.valid = np.zeros(len(placed.labels.legend), np.int64)
        self.invalid = np.zeros_like(self.valid)
        self.contested = 0
        self.fates = np.full(len(placed.classes), _Fate.NO_PIXEL, np.uint8)
        self.clipped = np.zeros(len(placed.classes), bool)
        if isinstance(placed, PlacedFeatures):
            scene = shapely.box(0, 0, placed.grid.width, placed.grid.height)
            shapely.prepare(scene)
            self.fates[~shapely.intersects(scene, placed.shapes)] = _Fate.OUTSIDE
            self.clipped = ~shapely.covers(scene.buffer(0.5, join_style="mitre"), placed.shapes)

    @property
    def covered(self) -> bool:
        """Whether the labels are a wall-to-wall layer, rather than places that someone picked."""
        return (self.valid + self.invalid).sum() > _WALL_TO_WALL * math.prod(self.placed.grid.shape)

    def add(self, pixels: LabelledPixels, valid: np.ndarray) -> None:
        self.valid += np.bincount(pixels.classes[valid], minlength=len(self.valid))
        self.invalid += np.bincount(pixels.classes[~valid], minlength=len(self.valid))
        self.contested += pixels.contested
        for parts, fate in ((pixels.shared, _Fate.SHARED), (pixels.parts[~valid], _Fate.INVALID)):
            self.fates[parts] = np.maximum(self.fates[parts], fate)
        self.fates[pixels.parts[valid]] = _Fate.USED


def drop_notes(tallies: Sequence[Tally], scene_names: Sequence[str]) -> list[str]:
    """A sentence for each kind of feature or pixel that gave no sample."""
    by_file: dict[int, list[Tally]] = {}
    for tally in tallies:
        by_file.setdefault(id(tally.placed.labels), []).append(tally)
    notes = [note for same in by_file.values() for note in _feature_notes(same)]
    for tally, name in zip(tallies, scene_names, strict=True):
        where = f" in {name}" if len(set(scene_names)) > 1 else ""
        if tally.contested:
            notes.append(f"Dropped {counted(tally.contested, 'pixel')}{where}: claimed by two classes.")
        if total := int(tally.invalid.sum()):
            lost = zip(tally.placed.labels.legend.names, tally.invalid, strict=True)
            detail = ", ".join(f"{title}: {count:,}" for title, count in lost if count)
            notes.append(f"Dropped {counted(total, 'pixel')}{where}: nodata or masked ({detail}).")
    return notes


def _feature_notes(tallies: list[Tally]) -> list[str]:
    """For one label file, over the scenes that share it."""
    placed = tallies[0].placed
    notes = list(placed.labels.notes)
    if not isinstance(placed, PlacedFeatures):
        return notes
    describe = placed.labels.describe_rows
    # A polygon of no area has no parts, and so no pixel.
    fates = np.where(placed.labels.usable, _Fate.NO_PIXEL, _Fate.UNUSED)
    fates[placed.features] = _Fate.OUTSIDE
    np.maximum.at(fates, placed.features, np.max([tally.fates for tally in tallies], axis=0))
    for fate, reason in _REASONS.items():
        if (fates == fate).any():
            notes.append(f"Dropped {describe(fates == fate)}: {reason}.")
    clipped = np.zeros(len(placed.frame), bool)
    clipped[placed.features[np.all([tally.clipped for tally in tallies], axis=0)]] = True
    if (clipped := clipped & (fates == _Fate.USED)).any():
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
            "(--max-samples). Each is weighted by the pixels that it stands for."
            + f" Kept whole: {listing(whole)}."
            * bool(whole)
        )
    return notes
