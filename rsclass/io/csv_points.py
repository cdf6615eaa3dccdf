"""Features from a CSV table of coordinates."""

import math
import os
import re
import tempfile
import warnings
from pathlib import Path

import geopandas as gpd
import numpy as np
import pyogrio
import shapely

from rsclass.errors import InputError
from rsclass.io.csv_input import Table, read_table
from rsclass.io.tables import write_csv

_LON, _LAT = ("lon", "longitude", "long", "lng"), ("lat", "latitude")
_X = ("x", "easting", "point_x", "xcoord", "location_x")
_Y = ("y", "northing", "point_y", "ycoord", "location_y")
_WKT = ("wkt", "geometry", "wkt_geom")
_CURVED = re.compile("CURVE|CIRCULAR|SURFACE", re.IGNORECASE)


def read_points(path: str | os.PathLike) -> gpd.GeoDataFrame:
    """A table's rows as features, indexed from 1. Lon/lat are WGS 84; x/y and WKT have no CRS."""
    table = read_table(path, _LON + _LAT + _X + _Y + _WKT)
    for across, up, crs in ((_LON, _LAT, "EPSG:4326"), (_X, _Y, None)):
        if (x := table.find(*across)) and (y := table.find(*up)):
            coordinates = np.column_stack([_numbers(table, x), _numbers(table, y)])
            points = shapely.points(coordinates)
            points[np.isnan(coordinates).any(axis=1)] = None
            return _features(table, points, crs, (x, y))
    if wkt := table.find(*_WKT):
        return _features(table, _shapes(table.column(wkt)), None, (wkt,))
    raise InputError(
        f"{table.name} has no coordinates: its columns are {', '.join(table.header)[:200]}. "
        "Name two of them lon and lat, or x and y."
    )


def _shapes(texts: list[str]) -> np.ndarray:
    """Geometries from WKT, and None for what is none. Shapely has no curves, so GDAL straightens those."""
    curved = np.array([bool(_CURVED.search(text)) for text in texts], bool)
    wkt = np.array(texts, object)
    shapes = shapely.from_wkt(np.where(curved, "", wkt), on_invalid="ignore")
    if curved.any():
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            path = Path(folder, "curves.csv")
            write_csv(path, [("row", "WKT"), *enumerate(wkt[curved])])
            shapes[curved] = pyogrio.read_dataframe(path, force_2d=True, on_invalid="fix").geometry.to_numpy()
    return shapes


def _features(table: Table, shapes: np.ndarray, crs: str | None, used: tuple[str, ...]) -> gpd.GeoDataFrame:
    columns = {
        name: [cell or None for cell in table.column(name)]
        for name in table.header
        if name not in (*used, "geometry")
    }
    return gpd.GeoDataFrame(columns, geometry=list(shapes), crs=crs, index=range(1, len(shapes) + 1))


def _numbers(table: Table, column: str) -> list[float]:
    """A column of coordinates, NaN where blank. A lone comma is a decimal comma."""
    numbers = []
    for line, cell in zip(table.lines, table.column(column), strict=True):
        try:
            numbers.append(float(cell.replace(",", ".").replace("\u2212", "-").rstrip("°") or math.nan))
        except ValueError:
            raise InputError(
                f"Line {line} of {table.name} has '{cell}' as its {column}. "
                "Write a plain decimal number, with no thousands separator or unit."
            ) from None
    return numbers
