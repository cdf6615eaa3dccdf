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
from rasterio.crs import CRS
from rasterio.features import shapes

from rsclass.base.wording import MAPPED_AREA
from rsclass.grid.grid import Grid
from rsclass.grid.ground import M2_PER_HA, pixel_areas
from rsclass.grid.projection import grid_bounds
from rsclass.grid.shapes import project_vertices, transform_shapes
from rsclass.grid.tiles import Tile, Tiling
from rsclass.io.gdal import GDAL_ERRORS
from rsclass.io.vector_style import VectorStyle
from rsclass.io.vector_writer import write_features
from rsclass.io.workspaces import unwritable
from rsclass.maps.covering import require_location
from rsclass.maps.read import NO_CLASS, TILE_PIXELS, MapFile
from rsclass.maps.write import plain_raster
from rsclass.progress import track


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


LAYER = "land_cover"
_LONGEST_EDGE = 64  # pixels; a longer straight edge would visibly miss its neighbours' in lon/lat


def write_layer(path: Path, map_file: MapFile) -> None:
    """Write a GeoPackage or shapefile in the map's CRS."""
    patches, grid = trace_patches(map_file, path), map_file.grid
    outlines, columns = transform_shapes(patches.outlines, grid.transform), _columns(patches, map_file)
    description = f"Patches of land cover. area_ha is {MAPPED_AREA}."
    style = VectorStyle("code", map_file.legend, filled=True)
    write_features(path, outlines, columns, grid.crs, "Polygon", LAYER, description, style)


def write_geojson(path: Path, map_file: MapFile) -> None:
    """Write GeoJSON in lon/lat, cut at 180 degrees, as RFC 7946 has it."""
    require_location(map_file)
    grid, lon_lat = map_file.grid, CRS.from_epsg(4326)
    west, _, east, _ = grid_bounds(grid, lon_lat)
    # Around a pole, even a short edge curves in lon/lat.
    longest = (
        np.clip(min(grid.shape) / (east - west), 1, _LONGEST_EDGE) if east - west > 30 else _LONGEST_EDGE
    )
    patches = trace_patches(map_file, path)
    outlines = transform_shapes(shapely.segmentize(patches.outlines, longest), grid.transform)
    outlines = project_vertices(outlines, grid.crs, lon_lat, 0)
    write_features(path, outlines, _columns(patches, map_file), lon_lat, "Unknown")


def _columns(patches: Patches, map_file: MapFile) -> dict[str, np.ndarray]:
    codes, names = np.array(map_file.legend.codes, np.int64), np.array(map_file.legend.names, object)
    hectares = (patches.areas / M2_PER_HA).round(10)
    return {"code": codes[patches.positions], "class": names[patches.positions], "area_ha": hectares}
