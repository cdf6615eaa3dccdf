"""A map's patches as polygons, with their ground areas."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from rasterio import band
from rasterio.features import shapes

from rsclass.io.areas import pixel_areas
from rsclass.io.cog import plain_raster
from rsclass.io.gdal import GDAL_ERRORS
from rsclass.io.grid import Grid
from rsclass.io.map_file import NO_CLASS, TILE_PIXELS, MapFile
from rsclass.io.workspaces import unwritable
from rsclass.progress import track
from rsclass.tiling import Tile, Tiling


@dataclass(frozen=True)
class Patches:
    """Polygons in pixel coordinates, with their positions in the legend and their m2 (NaN without a CRS)."""

    outlines: np.ndarray
    positions: np.ndarray
    areas: np.ndarray

    def __len__(self) -> int:
        return len(self.outlines)


def trace_patches(map_file: MapFile, beside: Path) -> Patches:
    """The pixels of one class that share edges. A scratch copy of the map is made ``beside`` a file."""
    rings, ring_counts, positions = [np.empty((0, 2))], [0], []
    for outline, position in _shapes(map_file, beside):
        if position != NO_CLASS:
            rings += (
                np.fromiter(chain.from_iterable(ring), float).reshape(-1, 2)
                for ring in outline["coordinates"]
            )
            ring_counts.append(len(outline["coordinates"]))
            positions.append(position)
    corners, ring_ends, polygon_ends = (
        np.concatenate(rings),
        np.cumsum([*map(len, rings)]),
        np.cumsum(ring_counts),
    )
    outlines = shapely.from_ragged_array(shapely.GeometryType.POLYGON, corners, (ring_ends, polygon_ends))
    each = pixel_areas(map_file.grid, Tile(0, 0, *np.minimum(map_file.grid.shape, 2)))
    if each is None or each.size == 1 or not positions:
        areas = shapely.area(outlines) * (np.nan if each is None else each.flat[0])
    else:
        enclosed = _ring_areas(map_file.grid, corners, ring_ends)
        areas = 2 * enclosed[polygon_ends[:-1]] - np.add.reduceat(
            enclosed, polygon_ends[:-1]
        )  # less the holes
    return Patches(outlines, np.array(positions, int), areas)


def _shapes(map_file: MapFile, beside: Path) -> Iterator[tuple[dict, float]]:
    """GDAL traces a band line by line. It gets positions, since a map's own codes can be of any type."""
    tiling, grid = map_file.tiling(), Grid(*map_file.grid.shape, Affine.identity())
    try:
        with (
            tempfile.TemporaryDirectory(dir=beside.parent) as folder,
            plain_raster(Path(folder, "positions.tif"), grid, np.uint8(NO_CLASS)) as copy,
        ):
            for tile in track(tiling, "Reading the map", len(tiling)):
                copy.write(map_file.read(tile)[None], window=tile.ranges)
            yield from shapes(band(copy, 1))
    except GDAL_ERRORS:
        raise unwritable(beside, "GDAL could not finish it") from None


def _ring_areas(grid: Grid, corners: np.ndarray, ring_ends: np.ndarray) -> np.ndarray:
    """Where pixels differ in area: each upright side adds or takes away all that lies to its left."""
    cols, rows = corners.T.astype(np.intp)
    order = np.argsort(rows, kind="stable")
    sorted_rows, above, before = rows[order], np.zeros(grid.width + 1), np.zeros(len(corners))
    for strip in Tiling(grid.shape, (max(TILE_PIXELS // grid.width, 1), grid.width)):
        areas = np.broadcast_to(pixel_areas(grid, strip), strip.shape)  # type: ignore[arg-type]
        table = above + np.pad(areas, ((0, 0), (1, 0))).cumsum(axis=1).cumsum(axis=0)
        own = order[slice(*sorted_rows.searchsorted(strip.ranges[0], "right"))]
        before[own], above = table[rows[own] - strip.row - 1, cols[own]], table[-1]
    sides = np.append(np.diff(before) * (np.diff(cols) == 0), 0)
    sides[ring_ends[1:] - 1] = 0
    return np.abs(np.add.reduceat(sides, ring_ends[:-1]))
