"""What is connected: the parts of vector labels that touch, and the regions of a label raster."""

from collections.abc import Iterator

import numpy as np
import shapely

from rsclass.io.labelling.label_rasters import PlacedRaster
from rsclass.io.labelling.rasterising import UNLABELLED, PlacedFeatures
from rsclass.io.map_file import NO_CLASS
from rsclass.tiling import Tile, Tiling

_TOUCH = 0.5  # pixels; polygons drawn side by side seldom meet exactly
_TILE = (1024, 1024)


def components(count: int, links: np.ndarray) -> np.ndarray:
    """For each of ``count`` nodes, the lowest node that a chain of ``links`` (2, n) joins it to."""
    root = np.arange(count)
    while links.size:
        np.minimum.at(root, links.max(axis=0), links.min(axis=0))
        while (root[root] != root).any():
            root = root[root]
        links = root[links]
        links = links[:, links[0] != links[1]]
    return root


def touching_parts(placed: PlacedFeatures) -> np.ndarray:
    """Pairs (2, n) of parts of one class that touch or overlap. A point stands for its whole pixel."""
    shapes = placed.shapes.copy()
    points = (shapely.get_dimensions(shapes) == 0) & ~shapely.is_empty(shapes)
    col, row = np.floor(shapely.get_coordinates(shapes[points])).T
    shapes[points] = shapely.box(col, row, col + 1, row + 1)
    pairs = [np.empty((2, 0), np.int64)]
    for position in np.unique(placed.classes):
        members = np.flatnonzero((placed.classes == position) & ~shapely.is_empty(shapes))
        tree = shapely.STRtree(shapes[members])
        pairs.append(members[tree.query(shapes[members], "dwithin", distance=_TOUCH)])
    return np.hstack(pairs)


def parts_at(placed: PlacedFeatures, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """The part that labels each of these pixels; negative where none does."""
    tiling = Tiling(placed.grid.shape, _TILE)
    parts = np.full(len(rows), UNLABELLED)
    for tile, asked in _by_tile(tiling, placed.tiles(tiling), rows, cols):
        if len(asked):
            parts[asked] = placed.burn(tile)[0][rows[asked] - tile.row, cols[asked] - tile.col]
    return parts


def regions_at(placed: PlacedRaster, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """The connected region (diagonals count) that holds each of these pixels; negative where none does.

    Regions are found tile by tile, and only the tiles' rims are kept to join them.
    """
    tiling = Tiling(placed.grid.shape, _TILE)
    stride = placed.grid.width + 1  # a spare column keeps one row's end from neighbouring the next's start
    regions, rims = np.full(len(rows), UNLABELLED), []
    for number, (tile, asked) in enumerate(_by_tile(tiling, placed.tiles(tiling), rows, cols)):
        index = placed.read(tile)
        local, first = _regions(index), number * _TILE[0] * _TILE[1]
        found = local[rows[asked] - tile.row, cols[asked] - tile.col]
        regions[asked] = np.where(found > 0, found + np.int64(first), UNLABELLED)
        local[1:-1, 1:-1] = 0
        row, col = np.nonzero(local)
        place = (row + tile.row) * stride + col + tile.col
        rims.append(np.stack([place, index[row, col], local[row, col] + np.int64(first)]))
    links = _neighbours(np.hstack(rims), stride)
    inside = regions >= 0
    known, nodes = np.unique(np.concatenate([regions[inside], links.ravel()]), return_inverse=True)
    own, linked = np.split(nodes, [np.count_nonzero(inside)])
    regions[inside] = components(len(known), linked.reshape(2, -1))[own]
    return regions


def _by_tile(
    tiling: Tiling, indices: np.ndarray, rows: np.ndarray, cols: np.ndarray
) -> Iterator[tuple[Tile, np.ndarray]]:
    """Each of these tiles, and which of the pixels lie in it."""
    home = rows // tiling.tile_shape[0] * tiling.across + cols // tiling.tile_shape[1]
    order = np.argsort(home)
    starts, stops = np.searchsorted(home[order], [indices, indices + 1])
    for index, start, stop in zip(indices, starts, stops, strict=True):
        yield tiling[int(index)], order[start:stop]


def _regions(index: np.ndarray) -> np.ndarray:
    """Number the connected regions of every class from 1; 0 is unlabelled."""
    from scipy import ndimage

    regions, count = np.zeros(index.shape, np.int32), 0
    for position, box in enumerate(
        ndimage.find_objects(index + np.uint8(1), NO_CLASS)
    ):  # NO_CLASS wraps to 0
        if box is not None:
            members = index[box] == position
            numbers, found = ndimage.label(members, np.ones((3, 3)))
            regions[box] += (numbers + count) * members
            count += found
    return regions


def _neighbours(rim: np.ndarray, stride: int) -> np.ndarray:
    """Pairs (2, n) of regions of one class that have neighbouring pixels in ``rim``."""
    place, position, region = rim[:, np.argsort(rim[0])]
    pairs = []
    for step in (1, stride - 1, stride, stride + 1):
        other = np.searchsorted(place, place + step).clip(max=len(place) - 1)
        linked = (place[other] == place + step) & (position[other] == position) & (region[other] != region)
        pairs.append(np.stack([region[linked], region[other[linked]]]))
    return np.hstack(pairs)
