"""Groups: the units that are held out whole, so that no near copy of a scored pixel trains the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from rsclass.base.grouping import components
from rsclass.base.wording import counted
from rsclass.grid.projection import move_positions
from rsclass.grid.tiles import Tile, Tiling
from rsclass.labels.clusters import cluster_links
from rsclass.labels.on_grid import UNLABELLED, FeaturesOnGrid, LabelsOnGrid, RasterOnGrid
from rsclass.maps.read import NO_CLASS

_POINT_SIZE = 3.01  # pixels across
_CUT_CELLS = 6  # a region that spans the scene is cut by a lattice of this many cells a side


@dataclass(frozen=True, eq=False)
class SamplePositions:
    """Where samples lie: their scene, pixel, part of that scene's labels, class and ``ground`` (n, 2)."""

    scene: np.ndarray
    row: np.ndarray
    col: np.ndarray
    part: np.ndarray
    position: np.ndarray
    ground: np.ndarray


def part_groups(placed: LabelsOnGrid) -> np.ndarray:
    """The group of each part of one label file. A raster's parts, which are cells, each stand alone."""
    if isinstance(placed, RasterOnGrid):
        return np.arange(len(placed.classes))
    return components(len(placed.classes), touching_parts(placed))


def sample_groups(
    placements: Sequence[LabelsOnGrid], samples: SamplePositions, values: np.ndarray, covered: bool
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Group the samples of all scenes.

    Parameters
    ----------
    placements
        The labels of each scene.
    values
        The samples' band values.
    covered
        Whether they cover the scenes wall to wall.

    Returns
    -------
    group, patch
        Numbered in the order of the samples. A patch is one part or raster region within one group.
    notes
        A sentence if points were joined, and one if groups had to be cut.
    """
    node, root = _connected(placements, samples)
    group, notes = _numbered(root[node]), []
    if not covered and (links := _clustered_points(placements, samples, values)).size:
        apart = group
        group = _numbered(components(apart.max() + 1, apart[links])[apart])
        if group.max() < apart.max():
            points, clusters = len(np.unique(links)), len(np.unique(group[links]))
            notes.append(
                f"{points:,} points lie close together in {counted(clusters, 'cluster')}. "
                "Each cluster is held out whole, as a polygon is."
            )
    if (spanning := _spanning(group, placements, samples, covered)).any():
        whole = group
        group = _paired(whole, (_pieces(node, placements, samples) + 1) * spanning)
        if group.max() > whole.max():
            notes.append(
                "Labelled regions that span over half the scene are held out in pieces. "
                "Pieces adjoin, which makes held-out agreement look a little better."
            )
    return group, _paired(group, node), notes


def bounding_boxes(group: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest of ``points`` (n, d) in each of the groups 0..G-1."""
    order = np.argsort(group)
    starts = np.flatnonzero(np.diff(group[order], prepend=-1))
    return np.minimum.reduceat(points[order], starts), np.maximum.reduceat(points[order], starts)


def _connected(placements: Sequence[LabelsOnGrid], samples: SamplePositions) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's node (a part or a raster region), and the lowest node that each node is linked to."""
    node = np.empty(len(samples.scene), np.int64)
    first_nodes: dict[int, int] = {}
    links, overlaps, count = [], [], 0
    for scene, placed in enumerate(placements):
        own = samples.scene == scene
        others, rows, cols = _other_scenes_samples(placements, scene, samples)
        if isinstance(placed, RasterOnGrid):
            regions = regions_at(placed, np.append(samples.row[own], rows), np.append(samples.col[own], cols))
            mine, theirs = np.split(regions, [np.count_nonzero(own)])
            first, size = count, int(regions.max(initial=0)) + 1
        else:
            mine, theirs = samples.part[own], parts_at(placed, rows, cols)
            # Scenes that share a label file share its parts.
            first, size = first_nodes.setdefault(id(placed.labels), count), len(placed.classes)
            links.append(touching_parts(placed) + first)
        node[own] = mine + first
        overlaps.append((others[theirs >= 0], theirs[theirs >= 0] + first))
        count = max(count, first + size)
    links += [np.stack([node[others], theirs]) for others, theirs in overlaps]
    return node, components(count, np.hstack(links))


def _clustered_points(
    placements: Sequence[LabelsOnGrid], samples: SamplePositions, values: np.ndarray
) -> np.ndarray:
    """Pairs (2, n) of samples whose points lie in one field. A tiny polygon counts as a point."""
    links = [np.empty((2, 0), np.int64)]
    for scene, placed in enumerate(placements):
        if not isinstance(placed, RasterOnGrid):
            bounds = shapely.bounds(placed.shapes)
            tiny = (bounds[:, 2:] - bounds[:, :2]).max(axis=1) <= _POINT_SIZE
            own = np.flatnonzero(samples.scene == scene)
            own = own[tiny[samples.part[own]]]
            own = own[np.sort(np.unique(samples.part[own], return_index=True)[1])]
            places = np.column_stack([samples.row[own], samples.col[own]])
            links.append(own[cluster_links(places, samples.position[own], values[own], _extent(placed))])
    return np.hstack(links)


def _other_scenes_samples(
    placements: Sequence[LabelsOnGrid], scene: int, samples: SamplePositions
) -> np.ndarray:
    """Index, row and column (3, n) of the other scenes' samples that lie on this one."""
    own, found = placements[scene], [np.empty((3, 0), np.int64)]
    for other, placed in enumerate(placements):
        if other != scene and (isinstance(own, RasterOnGrid) or placed.labels is not own.labels):
            index = np.flatnonzero(samples.scene == other)
            row, col = move_positions(
                samples.row[index] + 0.5, samples.col[index] + 0.5, placed.grid, own.grid
            )
            found.append(np.stack([index, row, col])[:, own.grid.holds(row, col)].astype(np.int64))
    return np.hstack(found)


def _spanning(
    group: np.ndarray, placements: Sequence[LabelsOnGrid], samples: SamplePositions, covered: bool
) -> np.ndarray:
    """Which samples are in a group that is not one drawn polygon, and that spans over half the scene.

    That is a region of a raster or of wall-to-wall parcels, or a chain of different classes that several
    scenes' labels have linked. Held out whole, it would leave its class nothing to train on.
    """
    undrawn = np.array([covered or isinstance(placed, RasterOnGrid) for placed in placements])
    facts = np.column_stack([samples.ground, samples.position, undrawn[samples.scene]])
    low, high = bounding_boxes(group, facts)
    wide = (high - low)[:, :2].max(axis=1) > _extent(placements[0]) / 2
    return (wide & ((high[:, 2] > low[:, 2]) | (high[:, 3] > 0)))[group]


def _pieces(node: np.ndarray, placements: Sequence[LabelsOnGrid], samples: SamplePositions) -> np.ndarray:
    """What a spanning group falls apart into: its polygons, or else cells of a lattice on the ground.

    Either way, the same ground in two scenes stays together.
    """
    if all(placed.labels is placements[0].labels and placed.labels.raster is None for placed in placements):
        return node
    row, col = ((samples.ground + 0.5) // -(-_extent(placements[0]) // _CUT_CELLS)).astype(np.int64).T
    return _numbered(row * (np.ptp(col) + 1) + col)


def _extent(placed: LabelsOnGrid) -> int:
    return max(placed.window.shape if isinstance(placed, RasterOnGrid) else placed.grid.shape)


def _paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _numbered(first * (second.max(initial=0) + 1) + second)


def _numbered(keys: np.ndarray) -> np.ndarray:
    """0, 1, 2... for the distinct keys, in the order in which they first occur."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


_TOUCH = 0.5  # pixels; polygons drawn side by side seldom meet exactly
_TILE = (1024, 1024)


def touching_parts(placed: FeaturesOnGrid) -> np.ndarray:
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


def parts_at(placed: FeaturesOnGrid, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """The part that labels each of these pixels; negative where none does."""
    return Tiling(placed.grid.shape, _TILE).values_at(lambda tile: placed.burn(tile)[0], rows, cols)


def regions_at(placed: RasterOnGrid, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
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
    home = tiling.numbers(rows, cols)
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
