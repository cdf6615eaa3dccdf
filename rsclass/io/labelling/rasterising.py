"""Polygons, lines and points burnt into the tiles of a grid."""

import warnings
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from affine import Affine
from rasterio.errors import NotGeoreferencedWarning
from rasterio.features import rasterize

from rsclass.errors import InputError
from rsclass.io.grid import Grid
from rsclass.io.labels import Labels
from rsclass.io.placement import to_grid, transformed
from rsclass.tiling import Tile, Tiling

UNLABELLED, CONTESTED = -1, -2
_NOISE = 1e-5  # pixels; rounding in a file format or a change of CRS stays under this
_FAN = 8  # the search for tiles splits a block into this many a side


class PlacedFeatures:
    """Vector labels on a grid, as single parts in pixel coordinates.

    Attributes
    ----------
    shapes
        Each part, with x as the column and y as the row. Parts are the same on every grid.
    features, classes
        Each part's row in the labels' frame, and position in their legend.
    """

    def __init__(self, labels: Labels, grid: Grid, all_touched: bool = False, buffer: float = 0) -> None:
        assert labels.frame is not None
        self.labels, self.frame, self.grid, self._all_touched = labels, labels.frame, grid, all_touched
        shapes, self.features = _single_parts(self.frame.geometry.to_numpy(), labels.usable)
        if not len(shapes):
            raise InputError(f"{labels.name} has no feature with both a class and an extent. Check the file.")
        self.classes = labels.classes[self.features]
        placed = to_grid(gpd.GeoDataFrame(geometry=shapes, crs=self.frame.crs), grid, labels.name)
        pixels = transformed(placed.geometry.to_numpy(), ~grid.transform)
        self.shapes = shapely.transform(pixels, _snapped)
        self._burnt = self.shapes.copy()
        self._areal = shapely.get_dimensions(self.shapes) == 2
        if buffer:
            self._burnt[self._areal] = shapely.buffer(self.shapes[self._areal], -buffer)
        if not all_touched:
            self._burnt = shapely.transform(self._burnt, _off_centre)
        self._tree = shapely.STRtree(self._burnt)
        # Burning goes by class, then by place, so that the order of the features decides nothing.
        keys = (*shapely.bounds(self.shapes).T.round(3), shapely.area(self.shapes).round(3), self.classes)
        self._rank = np.argsort(np.lexsort(keys))

    def tiles(self, tiling: Tiling) -> np.ndarray:
        """The indices of the tiles that parts reach, found coarse to fine however many there are."""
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

    def burn(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's part, ``UNLABELLED`` or ``CONTESTED``; and the parts that share pixels."""
        bounds = (tile.col - 1, tile.row - 1, tile.col + tile.width + 1, tile.row + tile.height + 1)
        parts = self._tree.query(shapely.box(*bounds))
        parts = parts[np.argsort(self._rank[parts])]
        shapes = self._burnt[parts]
        large = self._areal[parts] & (shapely.get_num_coordinates(shapes) > 200) & shapely.is_valid(shapes)
        shapes[large] = shapely.clip_by_rect(shapes[large], *bounds)
        pairs = [
            (shape.__geo_interface__, int(part))
            for shape, part in zip(shapes, parts, strict=True)
            if not shape.is_empty
        ]
        # The last shape burnt wins, so the two orders give each pixel's highest class and its lowest.
        last = self._rasterized(pairs, tile)
        first = self._rasterized(pairs[::-1], tile) if len(pairs) > 1 else last
        several = np.flatnonzero(first != last)
        low, high = first.ravel()[several], last.ravel()[several]
        last.ravel()[several[self.classes[low] != self.classes[high]]] = CONTESTED
        return last, np.union1d(low, high)

    def _rasterized(self, pairs: list[tuple[Any, int]], tile: Tile) -> np.ndarray:
        out = np.full(tile.shape, UNLABELLED, np.int32)
        if pairs:
            with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
                corner = Affine.translation(tile.col, tile.row)
                rasterize(pairs, out=out, transform=corner, all_touched=self._all_touched)
        return out


def _snapped(xy: np.ndarray) -> np.ndarray:
    """What was drawn on a pixel's edge or centre lies exactly there, whatever file it came in."""
    halves = np.round(xy * 2) / 2
    return np.where(np.abs(xy - halves) < _NOISE, halves, xy)


def _off_centre(xy: np.ndarray) -> np.ndarray:
    """GDAL would give a centre that lies on a horizontal edge to the polygons on both sides."""
    return xy + (xy % 1 == 0.5) * [0, _NOISE]


def _single_parts(shapes: np.ndarray, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Valid polygons, lines and points, and the index in ``shapes`` that each came from."""
    shapes, owners = _exploded(shapes[usable], np.flatnonzero(usable))
    broken = (shapely.get_dimensions(shapes) == 2) & ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    return _exploded(shapes, owners)


def _exploded(shapes: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    while (shapely.get_type_id(shapes) >= shapely.GeometryType.MULTIPOINT).any():
        shapes, index = shapely.get_parts(shapes, return_index=True)
        owners = owners[index]
    present = shapely.get_num_coordinates(shapes) > 0
    return shapes[present], owners[present]
