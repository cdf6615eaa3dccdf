"""Polygons, lines and points burnt into tiles. No pixel depends on the tile that it is burnt in."""

import numpy as np
import shapely
from affine import Affine
from rasterio.features import rasterize

from rsclass.grid.shapes import mend_polygons
from rsclass.grid.tiles import Tile, Tiling

EMPTY = -1
_NUDGE = np.array([1e-5, 1.618e-7])  # pixels, at a slope that no edge between two centres has
_FAN = 8  # the search for tiles splits a block into this many a side


class Rasteriser:
    """Valid shapes whose x is a column and y a row. A polygon covers the pixels whose centres it holds.

    A centre on an edge belongs to the polygon on its left or, if the edge is level, above it.
    """

    def __init__(self, shapes: np.ndarray, all_touched: bool = False) -> None:
        self.shapes, self._all_touched = shapes.copy(), all_touched
        self._areal = shapely.get_dimensions(shapes) == 2
        if not all_touched:
            self.shapes[self._areal] = mend_polygons(shapely.transform(shapes[self._areal], _off_centre))
        self._tree = shapely.STRtree(self.shapes)

    def near(self, tile: Tile) -> np.ndarray:
        """The indices of the shapes whose bounds reach ``tile``."""
        return self._tree.query(shapely.box(*_bounds(tile)))

    def burn(self, tile: Tile, indices: np.ndarray, shape: tuple[int, int] | None = None) -> np.ndarray:
        """For each pixel of ``tile``, decimated to ``shape``: the last of ``indices`` on it, or ``EMPTY``."""
        shapes = self.shapes[indices]
        large = self._areal[indices] & (shapely.get_num_coordinates(shapes) > 200)
        shapes[large] = shapely.intersection(shapes[large], shapely.box(*_bounds(tile)))
        present = ~shapely.is_empty(shapes)
        out = np.full(shape or tile.shape, EMPTY, np.int32)
        if present.any():
            pairs = zip(shapes[present], indices[present].tolist(), strict=True)
            transform = Affine(
                tile.width / out.shape[1], 0, tile.col, 0, tile.height / out.shape[0], tile.row
            )
            rasterize(pairs, out=out, transform=transform, all_touched=self._all_touched)
        return out

    def covers(self, tile: Tile, shape: tuple[int, int]) -> np.ndarray:
        """Which pixels any shape covers."""
        near = self.near(tile)
        return self.burn(tile, near, shape) != EMPTY if len(near) else np.zeros(shape, bool)

    def tiles(self, tiling: Tiling) -> np.ndarray:
        """The indices of the tiles that shapes reach, found coarse to fine however many there are."""
        height, width = tiling.tile_shape
        down, span = len(tiling) // tiling.across, 1
        while span < max(down, tiling.across):
            span *= _FAN
        rows = cols = np.zeros(1, np.int64)
        while span > 1:
            span //= _FAN
            steps = np.mgrid[:_FAN, :_FAN].reshape(2, -1) * span
            rows, cols = np.add.outer(rows, steps[0]).ravel(), np.add.outer(cols, steps[1]).ravel()
            inside = (rows < down) & (cols < tiling.across)
            rows, cols = rows[inside], cols[inside]
            left, top = cols * width - 1, rows * height - 1
            boxes = shapely.box(left, top, left + span * width + 2, top + span * height + 2)
            reached = np.unique(self._tree.query(boxes, "intersects")[0])
            rows, cols = rows[reached], cols[reached]
        return np.sort(rows * tiling.across + cols)


def _off_centre(xy: np.ndarray) -> np.ndarray:
    """GDAL would give a centre that lies exactly on an edge to both sides, or to either by rounding."""
    return np.where(xy % 0.5 == 0, xy + _NUDGE, xy)


def _bounds(tile: Tile) -> tuple[int, int, int, int]:
    return tile.col - 1, tile.row - 1, tile.col + tile.width + 1, tile.row + tile.height + 1
