"""Write a map's patches as a GeoPackage, shapefile or GeoJSON."""

import json
import logging
import warnings
from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely
from pyogrio.errors import CRSError, DataLayerError, DataSourceError
from rasterio.crs import CRS

from rsclass.io.areas import M2_PER_HA
from rsclass.io.covering import require_location
from rsclass.io.map_file import MapFile
from rsclass.io.outputs import unwritable
from rsclass.io.projection import grid_bounds
from rsclass.io.reprojection import project_vertices, transformed
from rsclass.io.tracing import Patches, trace_patches
from rsclass.phrases import MAPPED_AREA

log = logging.getLogger(__name__)

FIELDS = ("code", "class", "area_ha")
LAYER = "land_cover"
_LONGEST_EDGE = 64  # pixels; a longer straight edge would visibly miss its neighbours' in lon/lat


def write_layer(path: Path, map_file: MapFile) -> None:
    """Write a GeoPackage or shapefile in the map's CRS."""
    crs = map_file.grid.crs
    options = {"geometry_type": "Polygon", "crs": crs.to_wkt() if crs else None, "encoding": "utf-8"}
    if path.suffix.lower() == ".gpkg":
        described = {"DESCRIPTION": f"Patches of land cover. area_ha is {MAPPED_AREA}."}
        options |= {"layer": LAYER, "layer_options": described, "dataset_options": {"VERSION": "1.2"}}
    patches = trace_patches(map_file, path)
    outlines = shapely.to_wkb(transformed(patches.outlines, map_file.grid.transform))
    try:
        with warnings.catch_warnings(action="ignore"):
            pyogrio.raw.write(str(path), outlines, _columns(patches, map_file), FIELDS, **options)
            complete = _is_complete(path, len(patches))
    except (DataSourceError, DataLayerError, CRSError) as error:
        log.debug("GDAL: %s", error)  # often a screenful of SQL
        complete = False
    if not complete:
        limit = ", and a shapefile ends at 2 GB" if path.suffix.lower() == ".shp" else ""
        raise unwritable(path, f"GDAL could not finish it{limit}")


def _is_complete(path: Path, count: int) -> bool:
    """GDAL does not report a write that fails while it closes the file, so read back what it wrote last."""
    info = pyogrio.read_info(str(path), force_feature_count=True)
    if info["features"] != count or tuple(info["fields"]) != FIELDS:
        return False
    if info["driver"] == "GPKG":
        return bool(info["capabilities"]["fast_spatial_filter"])
    return count == 0 or any(pyogrio.raw.read(str(path), skip_features=count - 1)[2])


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
    outlines = transformed(shapely.segmentize(patches.outlines, longest), grid.transform)
    outlines = project_vertices(outlines, grid.crs, lon_lat, 0)
    outlines = shapely.orient_polygons(shapely.transform(outlines, lambda xy: xy.round(9)))
    rows = zip(*(column.tolist() for column in _columns(patches, map_file)), strict=True)
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for number, (outline, row) in enumerate(zip(outlines, rows, strict=True)):
            properties = json.dumps(dict(zip(FIELDS, row, strict=True)), ensure_ascii=False)
            feature = (
                f'"type": "Feature", "properties": {properties}, "geometry": {shapely.to_geojson(outline)}'
            )
            file.write(f"{',' * bool(number)}\n{{{feature}}}")
        file.write("\n]}\n")


def _columns(patches: Patches, map_file: MapFile) -> list[np.ndarray]:
    codes, names = np.array(map_file.legend.codes, np.int64), np.array(map_file.legend.names, object)
    return [codes[patches.positions], names[patches.positions], (patches.areas / M2_PER_HA).round(10)]
