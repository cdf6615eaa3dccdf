"""Count a reference's pixels against a map's, leaving out those that trained the model."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rsclass.accuracy.matrix import Tally
from rsclass.assessment.joining import Joined
from rsclass.errors import InputError
from rsclass.io.grid import Grid
from rsclass.io.groups import part_groups
from rsclass.io.labelling.label_rasters import PlacedRaster
from rsclass.io.labelling.rasterising import UNLABELLED
from rsclass.io.labels import Labels, NoClassesError, open_labels
from rsclass.io.map_file import NO_CLASS, MapFile
from rsclass.io.pixels import LabelledPixels, Placed, labelled_pixels, place
from rsclass.io.reference_points import OUTSIDE, values_at
from rsclass.io.vectors import is_raster
from rsclass.samples import Samples
from rsclass.tiling import Tile

BLOCKS = 10  # a raster has no polygons, so its units are the blocks of a lattice with this many a side


@dataclass(frozen=True, eq=False)
class Compared:
    """What one map gave: the tally, counts of what was left out, and the features that it reached."""

    tally: Tally
    left_out: Counter[str]
    reached: np.ndarray


class TrainingGround:
    """The pixels of one training scene that lie under training labels.

    The labels count and not only the samples, since a pixel that the cap on samples passed over is still
    a near copy of its neighbours. Samples remember polygons, but of a label raster only boxes around
    themselves, so a raster is read again from ``sources``.
    """

    def __init__(self, samples: Samples, scene: int, grid: Grid, sources: Sequence[Any] = ()) -> None:
        files, outlines = [], samples.outlines
        for source in filter(is_raster, sources):
            with suppress(NoClassesError):
                files.append(open_labels(source, codes=samples.legend.codes))
        if files:
            names = [file.name for file in files]
            outlines = outlines[~outlines["file"].isin(names)] if "file" in outlines else outlines[:0]
        if len(outlines):
            files.append(
                Labels("the training labels", samples.legend, (), np.zeros(len(outlines), int), outlines)
            )
        self._placed = []
        for file in files:
            with suppress(InputError):  # one of several files need not reach this scene
                self._placed.append(place(file, grid))
        own = samples.scene == scene
        self._rows, self._cols = samples.row[own], samples.col[own]

    def read(self, tile: Tile) -> np.ndarray:
        covered = np.zeros(tile.shape, bool)
        for placed in self._placed:
            covered |= placed.burn(tile)[0] != UNLABELLED
        rows, cols = self._rows - tile.row, self._cols - tile.col
        inside = (rows >= 0) & (rows < tile.height) & (cols >= 0) & (cols < tile.width)
        covered[rows[inside], cols[inside]] = True
        return covered


def compare_areas(
    map_file: MapFile, joined: Joined, placed: Placed, ground: TrainingGround | None
) -> Compared:
    """For polygons, lines or a raster, a tile at a time."""
    groups, reached = part_groups(placed), np.zeros(len(placed.classes), bool)
    tallies, left_out = [], Counter[str]()
    for pixels in labelled_pixels(placed, map_file.tiling()):
        tile = pixels.tile
        at = (pixels.rows - tile.row) * tile.width + (pixels.cols - tile.col)
        mapped = map_file.read(tile).take(at)
        keep = _kept(mapped, ground.read(tile).take(at) if ground else False, left_out)
        unit = _blocks(pixels, placed.window) if isinstance(placed, PlacedRaster) else groups[pixels.parts]
        tallies.append(Tally.of(unit[keep], mapped[keep], pixels.classes[keep]))
        left_out["contested"] += pixels.contested
        reached[pixels.parts] = reached[pixels.shared] = True
    tally = Tally.pooled(tallies)
    features = np.empty(0, int) if isinstance(placed, PlacedRaster) else placed.features[reached]
    return Compared(replace(tally, mapped=joined.of_map[tally.mapped]), left_out, features)


def compare_points(
    map_file: MapFile,
    joined: Joined,
    pixels: tuple[np.ndarray, np.ndarray],
    owners: np.ndarray,
    ground: TrainingGround | None,
) -> Compared:
    """For points at ``pixels`` (rows, columns), each from the row ``owners`` of the reference."""
    classes, left_out = joined.labels.classes[owners], Counter[str]()
    mapped = values_at(map_file.read, map_file.tiling(), *pixels)
    points = np.flatnonzero((mapped != OUTSIDE) & (classes >= 0))
    trained = values_at(ground.read, map_file.tiling(), *pixels)[points] == 1 if ground else False
    kept = points[_kept(mapped[points], trained, left_out)]
    return Compared(Tally.of(kept, joined.of_map[mapped[kept]], classes[kept]), left_out, owners[points])


def _kept(mapped: np.ndarray, trained: np.ndarray | bool, left_out: Counter[str]) -> np.ndarray:
    valid = mapped != NO_CLASS
    left_out["nodata"] += int(np.count_nonzero(~valid))
    left_out["training"] += int(np.count_nonzero(valid & trained))
    return valid & ~np.asarray(trained)


def _blocks(pixels: LabelledPixels, window: Tile) -> np.ndarray:
    side = -(-max(window.shape) // BLOCKS)
    return (pixels.rows - window.row) // side * BLOCKS + (pixels.cols - window.col) // side
