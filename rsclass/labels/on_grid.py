"""Vector and raster labels, laid on a grid: which pixels each one labels."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import shapely

from rsclass.errors import InputError
from rsclass.grid.align import Alignment
from rsclass.grid.grid import Grid
from rsclass.grid.placement import check_crs, frame_crs, no_overlap, to_pixels
from rsclass.grid.rasterise import EMPTY, Rasteriser
from rsclass.grid.shapes import join_at_180, mend_polygons
from rsclass.grid.tiles import Tile, Tiling
from rsclass.labels.read import Labels
from rsclass.maps.read import NO_CLASS, MapFile, look_up
from rsclass.progress import track

UNLABELLED, CONTESTED = EMPTY, -2


class FeaturesOnGrid:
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

    def near(self, tile: Tile) -> np.ndarray:
        """The parts that may reach ``tile``, in the order in which they are burnt."""
        parts = self._rasteriser.near(tile)
        return parts[np.argsort(self._rank[parts])]

    def burn(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's part, ``UNLABELLED`` or ``CONTESTED``; and the parts that share pixels."""
        parts = self.near(tile)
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


_CELLS = 32  # a raster has no polygons to draw evenly over, so each class is cut by this many cells a side


class RasterOnGrid:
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
        return tiling.reaching(self.window)

    def read(self, tile: Tile) -> np.ndarray:
        """Each pixel's position in the legend, or ``NO_CLASS``."""
        return look_up(self._positions, self._alignment.classes(self._raster.read, tile, NO_CLASS))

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


LabelsOnGrid = FeaturesOnGrid | RasterOnGrid


@dataclass(frozen=True, eq=False)
class LabelledPixels:
    """The labelled pixels of one tile, each once, row by row.

    Attributes
    ----------
    rows, cols
        On the whole grid.
    classes
        Positions in the labels' legend.
    parts
        The single polygon, line or point that gave the label: ``LabelsOnGrid.features[parts]`` are rows of
        ``Labels.frame``, and ``groups.part_groups(placed)[parts]`` held-out units. For a raster, a part is
        one class in one cell of a coarse lattice.
    contested
        How many more pixels were left out because two classes claim them.
    shared
        The parts that claim pixels which were left out or went to another part.
    """

    tile: Tile
    rows: np.ndarray
    cols: np.ndarray
    classes: np.ndarray
    parts: np.ndarray
    contested: int
    shared: np.ndarray


def place(labels: Labels, grid: Grid, all_touched: bool = False, buffer: float = 0) -> LabelsOnGrid:
    """Lay ``labels`` on ``grid``, or refuse them if they cannot belong there."""
    if labels.raster is not None:
        return RasterOnGrid(labels, labels.raster, grid, buffer)
    return FeaturesOnGrid(labels, grid, all_touched, buffer)


def tile_pixels(placed: LabelsOnGrid, tile: Tile, together: Sequence[LabelsOnGrid]) -> LabelledPixels:
    """`labelled_pixels` for one tile."""
    owners, shared = placed.burn(tile)
    if len(together) > 1:
        shared = np.union1d(shared, _remove_shared_pixels(owners, placed, together, tile))
    where = np.flatnonzero(owners >= 0)
    rows, cols = np.divmod(where, tile.width)
    parts, contested = owners.ravel()[where], int(np.count_nonzero(owners == CONTESTED))
    return LabelledPixels(
        tile, rows + tile.row, cols + tile.col, placed.classes[parts], parts, contested, shared
    )


def labelled_pixels(
    placed: LabelsOnGrid,
    tiling: Tiling,
    together: Sequence[LabelsOnGrid] = (),
    find: Callable[[LabelsOnGrid, Tile, Sequence[LabelsOnGrid]], LabelledPixels] = tile_pixels,
) -> Iterator[LabelledPixels]:
    """Visit only the tiles that hold labels, in order. The pixels do not depend on ``tiling``.

    ``together`` are all the labels on this grid, ``placed`` among them. A pixel that several give the same
    class goes to the first, and one that they give different classes to none.
    """
    indices = placed.tiles(tiling)
    for index in track(indices, "Reading labels", len(indices)):
        pixels = find(placed, tiling[int(index)], together)
        if len(pixels.rows) or len(pixels.shared):
            yield pixels


def _remove_shared_pixels(
    owners: np.ndarray, placed: LabelsOnGrid, together: Sequence[LabelsOnGrid], tile: Tile
) -> np.ndarray:
    """Take from ``owners`` the pixels that other labels get or contest. Returns the parts that lost some."""
    where = np.nonzero(owners >= 0)
    parts = owners[where]
    taken, contested = np.zeros((2, len(parts)), bool)
    for number, other in enumerate(together):
        if other is not placed:
            theirs = other.burn(tile)[0][where]
            claimed = theirs != UNLABELLED
            differs = other.classes[theirs.clip(0)] != placed.classes[parts]
            contested |= (theirs == CONTESTED) | (claimed & differs)
            if number < together.index(placed):
                taken |= claimed
    # The first labels that claim a contested pixel count it.
    owners[where] = np.select([taken, contested], [UNLABELLED, CONTESTED], parts)
    return parts[taken | contested]
