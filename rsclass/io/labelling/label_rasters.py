"""A label raster as the pixels of another grid see it."""

import math

import numpy as np

from rsclass.errors import InputError
from rsclass.io.grid import Grid
from rsclass.io.labelling.rasterising import UNLABELLED
from rsclass.io.labels import Labels
from rsclass.io.map_file import NO_CLASS, MapFile, looked_up
from rsclass.io.placement import Points, box_around, carried, check_crs, footprint, no_overlap, on_grid
from rsclass.tiling import Tile, Tiling

_CELLS = 32  # a raster has no polygons to draw evenly over, so each class is cut by this many cells a side
_STEP = 8  # pixels between exactly reprojected points; those in between are interpolated
_MAX_READ = 2**22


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
        self.labels, self.grid, self._raster = labels, grid, raster
        self._own = raster.grid
        _check_placed(self._own, grid, labels.name)
        self.window = _window(self._own, grid, labels.name)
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
        own, grid = self._own, self.grid
        if (own.shape, own.transform, own.crs) == (grid.shape, grid.transform, grid.crs):
            return looked_up(self._positions, self._raster.read(tile))
        row, col = _centres(tile, grid, own)
        inside = on_grid(row, col, own)
        index = np.full(tile.shape, NO_CLASS, np.uint8)
        if inside.any():
            index[inside] = self._picked(row[inside].astype(np.int64), col[inside].astype(np.int64))
        return looked_up(self._positions, index)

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
            (np.arange(*span) - start) // side
            for span, start in zip(tile.ranges, (self.window.row, self.window.col), strict=True)
        )
        parts = index * np.int32(_CELLS**2) + np.add.outer(rows * _CELLS, cols, dtype=np.int32)
        return np.where(index == NO_CLASS, np.int32(UNLABELLED), parts), np.empty(0, np.int32)

    def _picked(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """The raster at these pixels. One much finer than the grid is read in pieces."""
        box = box_around(rows, cols)
        if box.height * box.width <= _MAX_READ:
            return self._raster.read(box)[rows - box.row, cols - box.col]
        along = rows if box.height > box.width else cols
        first = along <= (along.min() + along.max()) // 2
        index = np.empty(len(rows), np.uint8)
        for half in (first, ~first):
            index[half] = self._picked(rows[half], cols[half])
        return index


def _check_placed(own: Grid, grid: Grid, name: str) -> None:
    """Without georeferencing, labels can only be an image of the same size."""
    if own.transform.is_identity and grid.transform.is_identity and own.shape != grid.shape:
        raise InputError(
            f"{name} has {own.width} x {own.height} pixels and the scene {grid.width} x {grid.height}, "
            "and no georeferencing says how they line up. Give labels of the scene's size."
        )
    check_crs(own.crs, grid, name)


def _lattice(grid: Grid) -> Points:
    row, col = np.meshgrid(np.linspace(0, grid.height, 65), np.linspace(0, grid.width, 65))
    return row.ravel(), col.ravel()


def _window(own: Grid, grid: Grid, name: str) -> Tile:
    # This way round first, since the outline of a world map has no place in a UTM zone.
    if on_grid(*carried(*_lattice(grid), grid, own), own).all():
        return Tile(0, 0, *grid.shape)
    points = np.array(carried(*_lattice(own), own, grid))
    points = points[:, np.isfinite(points).all(axis=0)]
    top, left = np.floor(points.min(axis=1, initial=np.inf)).clip(0, grid.shape).astype(int).tolist()
    bottom, right = np.ceil(points.max(axis=1, initial=0)).clip(0, grid.shape).astype(int).tolist()
    if bottom <= top or right <= left:
        raise no_overlap(name, footprint(own).bounds, own.crs, grid)
    return Tile(top, left, bottom - top, right - left)


def _centres(tile: Tile, grid: Grid, own: Grid) -> list[np.ndarray]:
    """Rows and columns in ``own`` of the tile's centres. Nodes are fixed on the grid, so tiles agree."""
    (rows, down), (cols, across) = (np.divmod(np.arange(*span), _STEP) for span in tile.ranges)
    nodes = np.mgrid[rows[0] : rows[-1] + 2, cols[0] : cols[-1] + 2] * _STEP + 0.5
    centres = []
    for exact in carried(nodes[0], nodes[1], grid, own):
        wide = exact[:, cols - cols[0]] + np.diff(exact, axis=1)[:, cols - cols[0]] * (across / _STEP)
        # The small addition sends a centre on the edge between two label pixels the same way every time.
        full = wide[rows - rows[0]] + np.diff(wide, axis=0)[rows - rows[0]] * (down / _STEP)[:, None]
        centres.append(full + 1e-6)
    return centres
