"""Groups: the units that are held out whole, so that no near copy of a scored pixel trains the model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rsclass.io.labelling.connections import components, parts_at, regions_at, touching_parts
from rsclass.io.labelling.label_rasters import PlacedRaster
from rsclass.io.pixels import Placed
from rsclass.io.placement import carried, on_grid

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


def sample_groups(placements: Sequence[Placed], samples: Located) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's group, and its patch: the part or raster region that it lies in, within that group.

    ``placements`` are the labels of each scene. Both numberings follow the order of the samples.
    """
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
    group = _cut(_numbered(components(count, np.hstack(links))[node]), placements, samples)
    return group, _numbered(group * count + node)


def bounding_boxes(group: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest of ``points`` (n, d) in each of the groups 0..G-1."""
    order = np.argsort(group)
    starts = np.flatnonzero(np.diff(group[order], prepend=-1))
    return np.minimum.reduceat(points[order], starts), np.maximum.reduceat(points[order], starts)


def _guests(placements: Sequence[Placed], scene: int, samples: Located) -> np.ndarray:
    """Index, row and column (3, n) of the other scenes' samples that lie on this one."""
    host, found = placements[scene], [np.empty((3, 0), np.int64)]
    for other, placed in enumerate(placements):
        if other != scene and (isinstance(host, PlacedRaster) or placed.labels is not host.labels):
            index = np.flatnonzero(samples.scene == other)
            row, col = carried(samples.row[index] + 0.5, samples.col[index] + 0.5, placed.grid, host.grid)
            found.append(np.stack([index, row, col])[:, on_grid(row, col, host.grid)].astype(np.int64))
    return np.hstack(found)


def _cut(group: np.ndarray, placements: Sequence[Placed], samples: Located) -> np.ndarray:
    """Cut the groups that nobody drew as a unit and that span over half the scene, or none could be held out.

    They are regions of a raster, and chains of different classes that several scenes' labels have linked.
    The lattice lies on the ground, so the same ground still shares a group.
    """
    first = placements[0]
    extent = max(first.window.shape if isinstance(first, PlacedRaster) else first.grid.shape)
    from_raster = np.array([isinstance(placed, PlacedRaster) for placed in placements])[samples.scene]
    low, high = bounding_boxes(group, np.column_stack([samples.ground, samples.position, from_raster]))
    wide = (high - low)[:, :2].max(axis=1) > extent / 2
    cut = (wide & ((high[:, 2] > low[:, 2]) | (high[:, 3] > 0)))[group]
    if not cut.any():
        return group
    row, col = ((samples.ground + 0.5) // -(-extent // _CUT_CELLS)).astype(np.int64).T
    cell = _numbered(row * (np.ptp(col) + 1) + col) + 1
    return _numbered(group * (cell.max() + 1) + cell * cut)


def _numbered(keys: np.ndarray) -> np.ndarray:
    """0, 1, 2... for the distinct keys, in the order in which they first occur."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]
