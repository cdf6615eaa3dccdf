"""The rows of a CSV table or workbook as features."""

import math
import os
import re
import tempfile
from pathlib import Path

import geopandas as gpd
import lat_lon_parser
import numpy as np
import pyogrio
import shapely

from rsclass.errors import InputError
from rsclass.io.csv import Table, read_table, write_csv
from rsclass.io.vector_writer import quiet_pyogrio

_LON, _LAT = ("lon", "longitude", "long", "lng"), ("lat", "latitude")
_X = ("x", "easting", "point_x", "xcoord", "location_x")
_Y = ("y", "northing", "point_y", "ycoord", "location_y")
_WKT = ("wkt", "geometry", "wkt_geom")
_CURVED = re.compile("CURVE|CIRCULAR|SURFACE", re.IGNORECASE)
# The parser takes any text with digits in it, so only what has the form of an angle is passed to it.
_MARKS = r"\s°º˚'\u2032\u2019\u00b4"
_ANGLE = re.compile(
    rf'(?i)([NSEW]?)\s*[-+]?(?:\d+[{_MARKS}d:]+){{0,2}}\d+(?:[.,]\d+)?[{_MARKS}"\u2033\u201d]*([NSEW]?)'
)


def read_points(path: str | os.PathLike, sheet: str | None = None) -> gpd.GeoDataFrame:
    """A table's rows as features, indexed from 1. Lon/lat and .geo are WGS 84; x/y and WKT have no CRS."""
    table = read_table(path, (*_LON, *_LAT, *_X, *_Y, *_WKT, ".geo"), sheet)
    if ".geo" in table.header:
        shapes = shapely.from_geojson(np.array(table.column(".geo"), object), on_invalid="ignore")
        if shapely.get_num_coordinates(shapes).any():  # Earth Engine writes the column even if it is empty
            return _features(table, shapes, "EPSG:4326", (".geo",))
    for across, up, crs in ((_LON, _LAT, "EPSG:4326"), (_X, _Y, None)):
        if (x := table.find(*across)) and (y := table.find(*up)):
            coordinates = np.column_stack([_numbers(table, x, "EW"), _numbers(table, y, "NS")])
            points = shapely.points(coordinates)
            points[np.isnan(coordinates).any(axis=1)] = None
            return _features(table, points, crs, (x, y))
    if wkt := table.find(*_WKT):
        return _features(table, _shapes(table.column(wkt)), None, (wkt,))
    raise InputError(
        f"{table.name} has no coordinates: its columns are {', '.join(table.header)[:200]}. "
        + (
            "In Earth Engine, sample with geometries set to true."
            if ".geo" in table.header
            else "Name two of them lon and lat, or x and y."
        )
    )


def _shapes(texts: list[str]) -> np.ndarray:
    """Geometries from WKT, and None for what is none. Shapely has no curves, so GDAL straightens those."""
    curved = np.array([bool(_CURVED.search(text)) for text in texts], bool)
    wkt = np.array(texts, object)
    shapes = shapely.from_wkt(np.where(curved, "", wkt), on_invalid="ignore")
    if curved.any():
        with tempfile.TemporaryDirectory() as folder, quiet_pyogrio:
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


def _numbers(table: Table, column: str, sides: str) -> list[float]:
    """A column of coordinates, NaN where blank. An angle may name one of ``sides`` of the globe."""
    numbers = []
    in_degrees = column in (table.find(*_LON), table.find(*_LAT))
    for line, cell in zip(table.lines, table.column(column), strict=True):
        try:
            numbers.append(_number(cell.replace("\u2212", "-"), sides, in_degrees or "°" in cell))
        except ValueError:
            raise InputError(
                f"Line {line} of {table.name} has '{cell}' as its {column}. Write a plain decimal number, "
                f"with no thousands separator or unit, or degrees such as 12°30'15\"{sides[0]}."
            ) from None
    return numbers


def _number(text: str, sides: str, in_degrees: bool) -> float:
    """A lone comma is a decimal comma."""
    try:
        return float(text.replace(",", ".").rstrip("°") or math.nan)
    except ValueError:
        angle = _ANGLE.fullmatch(text)
        if not in_degrees or not angle or (angle[1] + angle[2]).upper() not in ("", *sides):
            raise
        return lat_lon_parser.parse(text)
