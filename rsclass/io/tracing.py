"""A map's patches as polygons, traced a strip at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import shapely
from rasterio.features import shapes
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rsclass.io.areas import pixel_areas
from rsclass.io.map_file import NO_CLASS, MapFile
from rsclass.io.zones import burnt
from rsclass.progress import track
from rsclass.tiling import Tile, Tiling

STRIP_PIXELS = 2**19


@dataclass(frozen=True)
class Patches:
    """Polygons in pixel coordinates, with their positions in the legend and their m2 (NaN without a CRS)."""

    outlines: np.ndarray
    positions: np.ndarray
    areas: np.ndarray

    def __len__(self) -> int:
        return len(self.outlines)

    def __getitem__(self, chosen: np.ndarray) -> "Patches":
        return Patches(self.outlines[chosen], self.positions[chosen], self.areas[chosen])

    def __add__(self, other: "Patches") -> "Patches":
        return Patches(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


_NONE = Patches(np.empty(0, object), np.empty(0, int), np.empty(0))


def trace_patches(map_file: MapFile) -> Iterator[Patches]:
    """Every patch (pixels of one class that share edges) once and whole, in batches.

    Only the pieces of the patches that reach the last row read are held over from strip to strip.
    """
    height, width = map_file.grid.shape
    strips = Tiling((height, width), (max(STRIP_PIXELS // width, 1), width))
    held, owners = _NONE, np.empty(0, int)  # for each held piece, the number of one piece of its patch
    above = np.full(width, -1)  # the held piece at each pixel of the last row
    for strip in track(strips, "Tracing polygons", len(strips)):
        new = _pieces(map_file, strip)
        first, last = (_along(new, row, width, len(held)) for row in (strip.row, strip.ranges[0][1] - 1))
        pieces = held + new
        touching = np.flatnonzero((above >= 0) & (first >= 0))
        touching = touching[pieces.positions[above[touching]] == pieces.positions[first[touching]]]
        links = np.r_[np.arange(len(held)), above[touching]], np.r_[owners, first[touching]]
        graph = coo_array((np.ones(len(links[0])), links), shape=(len(pieces), len(pieces)))
        patch = connected_components(graph, directed=False)[1]
        if strip.ranges[0][1] == height:
            last[:] = -1
        is_open = np.isin(patch, patch[last[last >= 0]])
        yield _merged(pieces[~is_open], patch[~is_open])
        held, above = pieces[is_open], np.r_[is_open.cumsum() - 1, -1][last]
        _, leaders, members = np.unique(patch[is_open], return_index=True, return_inverse=True)
        owners = leaders[members]


def _pieces(map_file: MapFile, strip: Tile) -> Patches:
    index = map_file.read(strip)
    points, ring_ends, polygon_ends, positions = [], [0], [0], []
    for outline, position in shapes(index, mask=index != NO_CLASS):
        for ring in outline["coordinates"]:
            points += ring
            ring_ends.append(len(points))
        polygon_ends.append(len(ring_ends) - 1)
        positions.append(position)
    if not positions:
        return _NONE
    offsets = np.array(ring_ends), np.array(polygon_ends)
    corners = np.fromiter(chain.from_iterable(points), float).reshape(-1, 2) + np.array([0, strip.row])
    outlines = shapely.from_ragged_array(shapely.GeometryType.POLYGON, corners, offsets)
    each = pixel_areas(map_file.grid, strip)
    if each is None or each.size == 1:
        areas = shapely.area(outlines) * (np.nan if each is None else each.item())
    else:
        weights = np.broadcast_to(each, strip.shape).ravel()
        areas = np.bincount(burnt(outlines, strip).ravel(), weights)[1:]
    return Patches(outlines, np.array(positions, int), areas)


def _along(pieces: Patches, row: int, width: int, offset: int) -> np.ndarray:
    """The number, from ``offset``, of the piece at each pixel of a strip's end row; -1 at nodata."""
    _, top, _, bottom = shapely.bounds(pieces.outlines).T
    near = np.flatnonzero((top <= row) & (row < bottom))
    # A piece meets the strip's edge along its outer ring, so the ring's sides on that edge give its pixels.
    edge = row if (top[near] == row).all() else row + 1
    points, ring = shapely.get_coordinates(
        shapely.get_exterior_ring(pieces.outlines[near]), return_index=True
    )
    sides = np.flatnonzero((points[:-1, 1] == edge) & (points[1:, 1] == edge) & (ring[:-1] == ring[1:]))
    starts, stops = np.sort([points[sides, 0], points[sides + 1, 0]], axis=0).astype(int)
    numbers = near[ring[sides]] + offset + 1
    steps = np.bincount(starts, numbers, width + 1) - np.bincount(stops, numbers, width + 1)
    return steps.cumsum()[:width].astype(int) - 1


def _merged(pieces: Patches, patch: np.ndarray) -> Patches:
    order = np.argsort(patch, kind="stable")
    _, starts, counts = np.unique(patch[order], return_index=True, return_counts=True)
    pieces = pieces[order]
    merged = pieces[starts]
    for number in np.flatnonzero(counts > 1):
        parts = slice(starts[number], starts[number] + counts[number])
        merged.outlines[number] = _union(pieces.outlines[parts])
        merged.areas[number] = pieces.areas[parts].sum()
    return merged


def _union(parts: np.ndarray) -> shapely.Polygon:
    """Most rings are holes, which need no overlay: a hole in a piece is a hole in the whole."""
    rings, owners = shapely.get_rings(parts, return_index=True)
    outer = np.diff(owners, prepend=-1) > 0
    rings = np.r_[shapely.get_rings(shapely.union_all(shapely.polygons(rings[outer]))), rings[~outer]]
    return shapely.polygons(rings, indices=np.zeros(len(rings), int))[0]
