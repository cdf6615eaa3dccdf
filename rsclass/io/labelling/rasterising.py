"""Vector labels as the pixels of a grid see them."""

import geopandas as gpd
import numpy as np
import shapely

from rsclass.errors import InputError
from rsclass.io.grid import Grid
from rsclass.io.labels import Labels
from rsclass.io.placement import frame_crs, to_pixels
from rsclass.io.rasterising import EMPTY, Rasteriser
from rsclass.io.reprojection import join_at_180, mend_polygons
from rsclass.tiling import Tile, Tiling

UNLABELLED, CONTESTED = EMPTY, -2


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
        self.labels, self.frame, self.grid = labels, labels.frame, grid
        shapes, self.features = _single_parts(self.frame, labels.usable)
        if not len(shapes):
            raise InputError(f"{labels.name} has no feature with both a class and an extent. Check the file.")
        self.classes = labels.classes[self.features]
        self.shapes = to_pixels(gpd.GeoDataFrame(geometry=shapes, crs=self.frame.crs), grid, labels.name)
        burnt, areal = self.shapes.copy(), shapely.get_dimensions(self.shapes) == 2
        if buffer:
            burnt[areal] = shapely.buffer(burnt[areal], -buffer)
        self._rasteriser = Rasteriser(burnt, all_touched)
        # Burning goes by class, then by place, so that the order of the features decides nothing.
        keys = (*shapely.bounds(self.shapes).T.round(3), shapely.area(self.shapes).round(3), self.classes)
        self._rank = np.argsort(np.lexsort(keys))

    def tiles(self, tiling: Tiling) -> np.ndarray:
        """The indices of the tiles that parts reach."""
        return self._rasteriser.tiles(tiling)

    def burn(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's part, ``UNLABELLED`` or ``CONTESTED``; and the parts that share pixels."""
        parts = self._rasteriser.near(tile)
        parts = parts[np.argsort(self._rank[parts])]
        # The last shape burnt wins, so the two orders give each pixel's highest class and its lowest.
        last = self._rasteriser.burn(tile, parts)
        first = self._rasteriser.burn(tile, parts[::-1]) if len(parts) > 1 else last
        several = np.flatnonzero(first != last)
        low, high = first.ravel()[several], last.ravel()[several]
        last.ravel()[several[self.classes[low] != self.classes[high]]] = CONTESTED
        return last, np.union1d(low, high)


def _single_parts(frame: gpd.GeoDataFrame, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Valid polygons, lines and points, and the row of ``frame`` that each came from."""
    shapes, owners = _exploded(frame.geometry.to_numpy()[usable], np.flatnonzero(usable))
    return _exploded(mend_polygons(join_at_180(shapes, frame_crs(frame))), owners)


def _exploded(shapes: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    while (shapely.get_type_id(shapes) >= shapely.GeometryType.MULTIPOINT).any():
        shapes, index = shapely.get_parts(shapes, return_index=True)
        owners = owners[index]
    present = shapely.get_num_coordinates(shapes) > 0
    return shapes[present], owners[present]
