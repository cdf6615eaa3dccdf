"""Writing a map's patches as polygons."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import shapely
from rasterio.crs import CRS

from rsclass.base.wording import MAPPED_AREA
from rsclass.grid.ground import M2_PER_HA
from rsclass.grid.projection import grid_bounds, point_positions
from rsclass.grid.shapes import mend_polygons, project_vertices, transform_shapes
from rsclass.io.many_holes import Holes, add_holes
from rsclass.io.vector_style import VectorStyle
from rsclass.io.vector_writer import write_features
from rsclass.maps.covering import require_location
from rsclass.maps.patches import Patches, StoredHoles, trace_patches
from rsclass.maps.read import MapFile

LAYER = "land_cover"
MOST_POINTS = 2**16  # in the holes of a polygon that is held whole
_LONGEST_EDGE = 64  # pixels; a longer straight edge would visibly miss its neighbours' in lon/lat
_DECIMALS = 9  # of a degree, which is a tenth of a millimetre

Place = Callable[[np.ndarray], np.ndarray]  # shapes from pixel coordinates to those of the file


def write_layer(path: Path, map_file: MapFile) -> None:
    """Write a GeoPackage or shapefile in the map's CRS."""
    grid, written = map_file.grid, 0
    description = f"Patches of land cover. area_ha is {MAPPED_AREA}."
    style = VectorStyle("code", map_file.legend, filled=True)

    def place(shapes: np.ndarray) -> np.ndarray:
        return transform_shapes(shapes, grid.transform)

    for patches in trace_patches(map_file, path, MOST_POINTS):
        outlines, columns = place(patches.outlines), _columns(patches, map_file)
        if len(outlines) or not written:
            write_features(path, outlines, columns, grid.crs, "Polygon", LAYER, description, style, written)
        written += len(outlines)
        if patches.holes:
            add_holes(path, LAYER, _placed(patches.holes, place))


def write_geojson(path: Path, map_file: MapFile) -> None:
    """Write GeoJSON in lon/lat, cut at 180 degrees, as RFC 7946 has it. GDAL cannot add to such a file."""
    require_location(map_file)
    grid, lon_lat = map_file.grid, CRS.from_epsg(4326)
    west, south, east, north = grid_bounds(grid, lon_lat)
    # Around a pole, even a short edge curves in lon/lat.
    longest = (
        np.clip(min(grid.shape) / (east - west), 1, _LONGEST_EDGE) if east - west > 30 else _LONGEST_EDGE
    )
    has_pole = max(north, -south) == 90 and not CRS(grid.crs).is_geographic
    pole = np.round(point_positions(np.zeros(1), np.copysign([90], north + south), lon_lat, grid)).ravel()

    def place(shapes: np.ndarray) -> np.ndarray:
        shapes, long = shapes.copy(), shapely.length(shapes) > 2 * longest
        shapes[long] = shapely.segmentize(shapes[long], longest)
        if has_pole:
            _densify_near(shapes, pole, reach=int(longest**2), step=1)
            _densify_near(shapes, pole, reach=4, step=1 / 32)
        shapes = project_vertices(transform_shapes(shapes, grid.transform), grid.crs, lon_lat, 0)
        shapes = shapely.transform(shapes, lambda xy: xy.round(_DECIMALS))
        return mend_polygons(shapes) if has_pole else shapes

    # Only a whole polygon can be cut or mended.
    most_points = MOST_POINTS if -180 < west < east < 180 and not has_pole else np.inf
    with open(path, "w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[')
        separator = "\n"
        for patches in trace_patches(map_file, path, most_points):
            if features := ",\n".join(_features(place(patches.outlines), _columns(patches, map_file))):
                file.write(separator + (features.removesuffix("]}}") if patches.holes else features))
                separator = ",\n"
            if patches.holes:
                for xy, sizes in _placed(patches.holes, place).turned(clockwise=True):
                    rings = shapely.linestrings(xy, indices=np.repeat(np.arange(len(sizes)), sizes))
                    file.write(
                        "," + shapely.to_geojson(shapely.multilinestrings(rings)).partition("[")[2][:-2]
                    )
                file.write("]}}")
        file.write("\n]}\n")


def _densify_near(polygons: np.ndarray, corner: np.ndarray, reach: int, step: float) -> None:
    """Give the edges within ``reach`` of ``corner`` (row, col) a vertex at every ``step``, in place."""
    box = shapely.box(*corner[::-1] - reach, *corner[::-1] + reach)
    near = shapely.intersects(polygons, box)
    parts = shapely.segmentize(shapely.intersection(polygons[near], box), step)
    polygons[near] = shapely.union(polygons[near], parts)


def _features(shapes: np.ndarray, columns: dict[str, np.ndarray]) -> Iterator[str]:
    geometries = np.where(
        shapely.is_empty(shapes), "null", shapely.to_geojson(shapely.orient_polygons(shapes))
    )
    names = {name: json.dumps(name, ensure_ascii=False) for name in set(columns["class"])}
    for code, name, area, geometry in zip(
        *(each.tolist() for each in columns.values()), geometries, strict=True
    ):
        properties = f'{{"code":{code},"class":{names[name]},"area_ha":{area}}}'
        yield f'{{"type":"Feature","properties":{properties},"geometry":{geometry}}}'


def _placed(stored: StoredHoles, place: Place) -> Holes:
    def parts() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for holes in stored:
            lines = place(
                shapely.from_ragged_array(shapely.GeometryType.LINESTRING, holes.xy, (holes.bounds,))
            )
            yield shapely.get_coordinates(lines), shapely.get_num_points(lines)

    return Holes(stored.rings, stored.points, parts())


def _columns(patches: Patches, map_file: MapFile) -> dict[str, np.ndarray]:
    codes, names = np.array(map_file.legend.codes, np.int64), np.array(map_file.legend.names, object)
    hectares = (patches.areas / M2_PER_HA).round(10)
    return {"code": codes[patches.positions], "class": names[patches.positions], "area_ha": hectares}
