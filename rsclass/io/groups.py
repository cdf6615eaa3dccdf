"""Groups: the units that are held out whole, so that no near copy of a scored pixel trains the model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from rsclass.io.labelling.clusters import cluster_links
from rsclass.io.labelling.connections import components, parts_at, regions_at, touching_parts
from rsclass.io.labelling.label_rasters import PlacedRaster
from rsclass.io.pixels import Placed
from rsclass.io.projection import move_positions
from rsclass.phrases import counted

_POINT_SIZE = 3.01  # pixels across
_CUT_CELLS = 6  # a region that spans the scene is cut by a lattice of this many cells a side


@dataclass(frozen=True, eq=False)
class Located:
    """Where samples lie: their scene, pixel, part of that scene's labels, class and ``ground`` (n, 2)."""

    scene: np.ndarray
    row: np.ndarray
    col: np.ndarray
    part: np.ndarray
    position: np.ndarray
    ground: np.ndarray


def part_groups(placed: Placed) -> np.ndarray:
    """The group of each part of one label file. A raster's parts, which are cells, each stand alone."""
    if isinstance(placed, PlacedRaster):
        return np.arange(len(placed.classes))
    return components(len(placed.classes), touching_parts(placed))


def sample_groups(
    placements: Sequence[Placed], samples: Located, values: np.ndarray, covered: bool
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


def _connected(placements: Sequence[Placed], samples: Located) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's node (a part or a raster region), and the lowest node that each node is linked to."""
    node = np.empty(len(samples.scene), np.int64)
    first_nodes: dict[int, int] = {}
    links, visits, count = [], [], 0
    for scene, placed in enumerate(placements):
        own = samples.scene == scene
        guests, rows, cols = _guests(placements, scene, samples)
        if isinstance(placed, PlacedRaster):
            regions = regions_at(placed, np.append(samples.row[own], rows), np.append(samples.col[own], cols))
            mine, hosts = np.split(regions, [np.count_nonzero(own)])
            first, size = count, int(regions.max(initial=0)) + 1
        else:
            mine, hosts = samples.part[own], parts_at(placed, rows, cols)
            # Scenes that share a label file share its parts.
            first, size = first_nodes.setdefault(id(placed.labels), count), len(placed.classes)
            links.append(touching_parts(placed) + first)
        node[own] = mine + first
        visits.append((guests[hosts >= 0], hosts[hosts >= 0] + first))
        count = max(count, first + size)
    links += [np.stack([node[guests], hosts]) for guests, hosts in visits]
    return node, components(count, np.hstack(links))


def _clustered_points(placements: Sequence[Placed], samples: Located, values: np.ndarray) -> np.ndarray:
    """Pairs (2, n) of samples whose points lie in one field. A tiny polygon counts as a point."""
    links = [np.empty((2, 0), np.int64)]
    for scene, placed in enumerate(placements):
        if not isinstance(placed, PlacedRaster):
            bounds = shapely.bounds(placed.shapes)
            tiny = (bounds[:, 2:] - bounds[:, :2]).max(axis=1) <= _POINT_SIZE
            own = np.flatnonzero(samples.scene == scene)
            own = own[tiny[samples.part[own]]]
            own = own[np.sort(np.unique(samples.part[own], return_index=True)[1])]
            places = np.column_stack([samples.row[own], samples.col[own]])
            links.append(own[cluster_links(places, samples.position[own], values[own], _extent(placed))])
    return np.hstack(links)


def _guests(placements: Sequence[Placed], scene: int, samples: Located) -> np.ndarray:
    """Index, row and column (3, n) of the other scenes' samples that lie on this one."""
    host, found = placements[scene], [np.empty((3, 0), np.int64)]
    for other, placed in enumerate(placements):
        if other != scene and (isinstance(host, PlacedRaster) or placed.labels is not host.labels):
            index = np.flatnonzero(samples.scene == other)
            row, col = move_positions(
                samples.row[index] + 0.5, samples.col[index] + 0.5, placed.grid, host.grid
            )
            found.append(np.stack([index, row, col])[:, host.grid.holds(row, col)].astype(np.int64))
    return np.hstack(found)


def _spanning(group: np.ndarray, placements: Sequence[Placed], samples: Located, covered: bool) -> np.ndarray:
    """Which samples are in a group that nobody drew as a unit, and that spans over half the scene.

    That is a region of a raster or of wall-to-wall parcels, or a chain of different classes that several
    scenes' labels have linked. Held out whole, it would leave its class nothing to train on.
    """
    undrawn = np.array([covered or isinstance(placed, PlacedRaster) for placed in placements])
    facts = np.column_stack([samples.ground, samples.position, undrawn[samples.scene]])
    low, high = bounding_boxes(group, facts)
    wide = (high - low)[:, :2].max(axis=1) > _extent(placements[0]) / 2
    return (wide & ((high[:, 2] > low[:, 2]) | (high[:, 3] > 0)))[group]


def _pieces(node: np.ndarray, placements: Sequence[Placed], samples: Located) -> np.ndarray:
    """What a spanning group falls apart into: its polygons, or else cells of a lattice on the ground.

    Either way, the same ground in two scenes stays together.
    """
    if all(placed.labels is placements[0].labels and placed.labels.raster is None for placed in placements):
        return node
    row, col = ((samples.ground + 0.5) // -(-_extent(placements[0]) // _CUT_CELLS)).astype(np.int64).T
    return _numbered(row * (np.ptp(col) + 1) + col)


def _extent(placed: Placed) -> int:
    return max(placed.window.shape if isinstance(placed, PlacedRaster) else placed.grid.shape)


def _paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _numbered(first * (second.max(initial=0) + 1) + second)


def _numbered(keys: np.ndarray) -> np.ndarray:
    """0, 1, 2... for the distinct keys, in the order in which they first occur."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]
