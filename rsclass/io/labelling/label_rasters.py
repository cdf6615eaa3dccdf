"""A label raster as the pixels of another grid see it."""

import math

import numpy as np

from rsclass.errors import InputError
from rsclass.io.alignment import Alignment
from rsclass.io.grid import Grid
from rsclass.io.labelling.rasterising import UNLABELLED
from rsclass.io.labels import Labels
from rsclass.io.map_file import NO_CLASS, MapFile, looked_up
from rsclass.io.placement import check_crs, no_overlap
from rsclass.tiling import Tile, Tiling

_CELLS = 32  # a raster has no polygons to draw evenly over, so each class is cut by this many cells a side


class PlacedRaster:
    """Raster labels on a grid: each pixel takes the class that lies under its centre.

    Attributes
    ----------
    window
        The part of the grid that the labels cover.
    classes
        Each part's position in the labels' legend. A part is one class in one cell of ``window``.
    """

    def __init__(self, labels: Labels, raster: MapFile, grid: Grid, buffer: float = 0) -> None:
        own = raster.grid
        check_crs(own.crs, grid, labels.name)
        if own.transform.is_identity and grid.transform.is_identity and own.shape != grid.shape:
            raise InputError(
                f"{labels.name} has {own.width} x {own.height} pixels and the scene {grid.width} x "
                f"{grid.height}, and no georeferencing lines them up. Give labels of the scene's size."
            )
        self.labels, self.grid, self._raster = labels, grid, raster
        self._alignment = Alignment.of(grid, own, labels.name)
        window = self._alignment.footprint()
        if window is None:
            raise no_overlap(labels.name, own.describe(), grid)
        self.window = window
        self.classes = np.repeat(np.arange(len(labels.legend)), _CELLS**2)
        self._positions = np.full(256, NO_CLASS, np.uint8)
        self._positions[np.flatnonzero(labels.classes >= 0)] = labels.classes[labels.classes >= 0]
        self._margin = math.floor(buffer + 0.5)

    def tiles(self, tiling: Tiling) -> np.ndarray:
        """The indices of the tiles that ``window`` reaches."""
        rows, cols = (
            np.arange(start // size, (stop - 1) // size + 1)
            for (start, stop), size in zip(self.window.ranges, tiling.tile_shape, strict=True)
        )
        return np.add.outer(rows * tiling.across, cols).ravel()

    def read(self, tile: Tile) -> np.ndarray:
        """Each pixel's position in the legend, or ``NO_CLASS``."""
        return looked_up(self._positions, self._alignment.classes(self._raster.read, tile, NO_CLASS))

    def burn(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's part or ``UNLABELLED``, and the parts that share pixels: none."""
        outer = tile.grown(self._margin, self.grid.shape)
        index = self.read(outer)
        if self._margin:
            from scipy.ndimage import maximum_filter, minimum_filter

            size = 2 * self._margin + 1
            index[minimum_filter(index, size) != maximum_filter(index, size)] = NO_CLASS
        index = index[tile.within(outer)]
        side = -(-max(self.window.shape) // _CELLS)
        rows, cols = (
            ((np.arange(*span, dtype=np.int32) - start) // side).clip(0, _CELLS - 1)
            for span, start in zip(tile.ranges, (self.window.row, self.window.col), strict=True)
        )
        parts = index * np.int32(_CELLS**2) + np.add.outer(rows * _CELLS, cols)
        return np.where(index == NO_CLASS, np.int32(UNLABELLED), parts), np.empty(0, np.int32)
