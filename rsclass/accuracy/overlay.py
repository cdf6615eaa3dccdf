"""Count a reference's pixels against a map's, leaving out those that trained the model."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np
import shapely

from rsclass.accuracy.class_matching import MatchedReference
from rsclass.accuracy.matrix import Tally
from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.grid.align import EDGE
from rsclass.grid.grid import Grid
from rsclass.grid.placement import frame_crs, to_grid, to_pixels
from rsclass.grid.shapes import join_at_180, transform_shapes
from rsclass.grid.tiles import Tile, Tiling
from rsclass.io.vectors import is_raster
from rsclass.labels.groups import part_groups
from rsclass.labels.on_grid import (
    UNLABELLED,
    LabelledPixels,
    LabelsOnGrid,
    RasterOnGrid,
    labelled_pixels,
    place,
)
from rsclass.labels.read import Labels, NoClassesError, open_labels
from rsclass.labels.samples import Samples
from rsclass.maps.read import NO_CLASS, MapFile

BLOCKS = 10  # a raster has no polygons, so its units are the blocks of a lattice with this many a side


@dataclass(frozen=True, eq=False)
class Overlay:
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
    map_file: MapFile, joined: MatchedReference, placed: LabelsOnGrid, ground: TrainingGround | None
) -> Overlay:
    """For polygons, lines or a raster, a tile at a time."""
    groups, reached = part_groups(placed), np.zeros(len(placed.classes), bool)
    tallies, left_out = [], Counter[str]()
    for pixels in labelled_pixels(placed, map_file.tiling()):
        tile = pixels.tile
        at = (pixels.rows - tile.row) * tile.width + (pixels.cols - tile.col)
        mapped = map_file.read(tile).take(at)
        keep = _kept(mapped, ground.read(tile).take(at) if ground else False, left_out)
        unit = pixel_units(pixels, placed, groups)
        tallies.append(Tally.of(unit[keep], mapped[keep], pixels.classes[keep]))
        left_out["contested"] += pixels.contested
        reached[pixels.parts] = reached[pixels.shared] = True
    tally = Tally.pooled(tallies)
    features = np.empty(0, int) if isinstance(placed, RasterOnGrid) else placed.features[reached]
    return Overlay(replace(tally, mapped=joined.of_map[tally.mapped]), left_out, features)


def compare_points(
    map_file: MapFile,
    joined: MatchedReference,
    pixels: tuple[np.ndarray, np.ndarray],
    owners: np.ndarray,
    ground: TrainingGround | None,
) -> Overlay:
    """For points at ``pixels`` (rows, columns), each from the row ``owners`` of the reference."""
    classes, left_out = joined.labels.classes[owners], Counter[str]()
    mapped = values_at(map_file.read, map_file.tiling(), *pixels)
    points = np.flatnonzero((mapped != OUTSIDE) & (classes >= 0))
    trained = values_at(ground.read, map_file.tiling(), *pixels)[points] == 1 if ground else False
    kept = points[_kept(mapped[points], trained, left_out)]
    return Overlay(Tally.of(kept, joined.of_map[mapped[kept]], classes[kept]), left_out, owners[points])


def _kept(mapped: np.ndarray, trained: np.ndarray | bool, left_out: Counter[str]) -> np.ndarray:
    valid = mapped != NO_CLASS
    left_out["nodata"] += int(np.count_nonzero(~valid))
    left_out["training"] += int(np.count_nonzero(valid & trained))
    return valid & ~np.asarray(trained)


def pixel_units(pixels: LabelledPixels, placed: LabelsOnGrid, groups: np.ndarray) -> np.ndarray:
    """The unit of each pixel: the group of its part or, of a raster, its block."""
    if not isinstance(placed, RasterOnGrid):
        return groups[pixels.parts]
    window = placed.window
    side = -(-max(window.shape) // BLOCKS)
    return (pixels.rows - window.row) // side * BLOCKS + (pixels.cols - window.col) // side


OUTSIDE = -1
_WIDEST_UNIT = 1.5  # pixels; a pixel's own square is a little wider once it is turned to another CRS


def as_points(frame: gpd.GeoDataFrame, grid: Grid, name: str) -> tuple[gpd.GeoSeries, np.ndarray]:
    """One point a sampling unit, and the row of ``frame`` that each is from. A pixel's square will do."""
    shapes = frame.geometry.to_numpy()
    parts, owners = shapely.get_parts(shapes, return_index=True)
    if (extended := shapely.get_dimensions(parts) > 0).any():
        placed = to_grid(gpd.GeoDataFrame(geometry=parts[extended], crs=frame.crs), grid, name)
        bounds = shapely.bounds(transform_shapes(placed.geometry.to_numpy(), ~grid.transform))
        if (bounds[:, 2:] - bounds[:, :2] > _WIDEST_UNIT).any():
            raise not_a_sample(name, "polygons or lines")
        parts[extended] = shapely.centroid(join_at_180(parts[extended], frame_crs(frame)))
    return gpd.GeoSeries(parts, crs=frame.crs), owners


def not_a_sample(name: str, holds: str) -> InputError:
    return InputError(
        f"{name} holds {holds}, while a probability sample is made of single points or pixels. Leave out "
        f"{flag('design')}, or draw points with `rsclass sample`."
    )


def point_pixels(points: gpd.GeoSeries, grid: Grid, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The row and column of each point; ``OUTSIDE`` for one that is off the grid."""
    col, row = shapely.bounds(to_pixels(gpd.GeoDataFrame(geometry=points), grid, name)).T[:2] + EDGE
    rows, cols = np.where(grid.holds(row, col), (row, col), OUTSIDE).astype(np.int64)
    return rows, cols


def values_at(
    read: Callable[[Tile], np.ndarray], tiling: Tiling, rows: np.ndarray, cols: np.ndarray
) -> np.ndarray:
    """What ``read`` gives at these pixels, or ``OUTSIDE``."""
    values, inside = np.full(len(rows), OUTSIDE), rows != OUTSIDE
    values[inside] = tiling.values_at(read, rows[inside], cols[inside])
    return values
