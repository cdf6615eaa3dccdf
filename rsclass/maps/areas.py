"""The pixels and hectares of each class of a map."""

from dataclasses import dataclass

import numpy as np

from rsclass.grid.grid import Grid
from rsclass.grid.ground import M2_PER_HA, is_located, pixel_areas
from rsclass.grid.tiles import Tile
from rsclass.maps.read import MapFile

_FEW_CLASSES = 24  # up to here, a comparison per class counts faster than np.bincount


@dataclass(frozen=True)
class MappedAreas:
    """Pixels and hectares of each class, in the legend's order. Without a CRS there are no hectares."""

    pixels: np.ndarray
    hectares: np.ndarray | None

    @property
    def sizes(self) -> np.ndarray:
        """Hectares, or else pixels, as ``unit`` says."""
        return self.pixels if self.hectares is None else self.hectares

    @property
    def unit(self) -> str:
        return "pixels" if self.hectares is None else "ha"


def count_classes(index: np.ndarray, areas: np.ndarray | None, classes: int) -> np.ndarray:
    """Pixels and m2, as two rows, of each position below ``classes``. Without ``areas``, m2 are 0."""
    if classes <= _FEW_CLASSES:
        pixels = np.array([np.count_nonzero(index == position) for position in range(classes)], float)
    else:
        pixels = np.bincount(index.ravel(), minlength=classes)[:classes]
    if areas is None or areas.size == 1:
        return np.stack([pixels, pixels * (0 if areas is None else areas.item())])
    weights = np.broadcast_to(areas, index.shape).ravel()
    return np.stack([pixels, np.bincount(index.ravel(), weights, minlength=classes)[:classes]])


def to_mapped_areas(grid: Grid, tallied: np.ndarray) -> MappedAreas:
    """The areas that a sum of ``count_classes`` results on ``grid`` stands for."""
    return MappedAreas(tallied[0].astype(np.int64), tallied[1] / M2_PER_HA if is_located(grid) else None)


def mapped_areas(map_file: MapFile, threads: int | None = None) -> MappedAreas:
    """Count the pixels and hectares of each class, a tile at a time."""

    def count(tile: Tile) -> np.ndarray:
        return count_classes(map_file.read(tile), pixel_areas(map_file.grid, tile), len(map_file.legend))

    tallies = (counts for _, counts in map_file.tiling().map(count, "Measuring areas", threads))
    return to_mapped_areas(map_file.grid, sum(tallies, np.zeros((2, len(map_file.legend)))))
