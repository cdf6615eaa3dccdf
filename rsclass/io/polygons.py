"""Write a map's patches as a GeoPackage, shapefile or GeoJSON."""

import json
import warnings
from pathlib import Path

import numpy as np
import pyogrio.raw
import pyproj
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from rsclass.io.areas import M2_PER_HA, MAPPED_AREA
from rsclass.io.map_file import MapFile
from rsclass.io.outputs import unwritable
from rsclass.io.placement import transformed
from rsclass.io.regridding import near_longitude, require_location
from rsclass.io.tracing import Patches, trace_patches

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
    count = 0
    try:
        with warnings.catch_warnings(action="ignore"):
            for number, patches in enumerate(trace_patches(map_file)):
                outlines = shapely.to_wkb(transformed(patches.outlines, map_file.grid.transform))
                columns = _columns(patches, map_file)
                pyogrio.raw.write(str(path), outlines, columns, FIELDS, append=number > 0, **options)
                count += len(patches)
            # GDAL does not report every failed write, least of all one while it closes the file.
            _, _, last, columns = pyogrio.raw.read(str(path), skip_features=max(count - 1, 0))
    except (DataSourceError, DataLayerError) as error:
        raise unwritable(path, str(error).splitlines()[0][-120:].rstrip(".")) from error
    if count and (len(last) != 1 or last[0] is None or len(columns) != len(FIELDS)):
        raise unwritable(path, "it is incomplete")


def write_geojson(path: Path, map_file: MapFile) -> None:
    """Write GeoJSON in lon/lat, as RFC 7946 has it. GDAL would read the whole file back to add each batch."""
    require_location(map_file)
    grid = map_file.grid
    project = pyproj.Transformer.from_crs(grid.crs, "EPSG:4326", always_xy=True).transform
    centre, _ = project(*(grid.transform * (grid.width / 2, grid.height / 2)))

    def to_degrees(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lon, lat = project(x, y)
        return near_longitude(lon, centre).round(9), lat.round(9)

    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        separator = "\n"
        for patches in trace_patches(map_file):
            outlines = transformed(shapely.segmentize(patches.outlines, _LONGEST_EDGE), grid.transform)
            outlines = shapely.orient_polygons(shapely.transform(outlines, to_degrees, interleaved=False))
            rows = zip(*(column.tolist() for column in _columns(patches, map_file)), strict=True)
            for outline, row in zip(shapely.to_geojson(outlines), rows, strict=True):
                properties = json.dumps(dict(zip(FIELDS, row, strict=True)), ensure_ascii=False)
                file.write(
                    f'{separator}{{"type": "Feature", "properties": {properties}, "geometry": {outline}}}'
                )
                separator = ",\n"
        file.write("\n]}\n")


def _columns(patches: Patches, map_file: MapFile) -> list[np.ndarray]:
    codes, names = np.array(map_file.legend.codes, np.int64), np.array(map_file.legend.names, object)
    return [codes[patches.positions], names[patches.positions], (patches.areas / M2_PER_HA).round(10)]
