"""The file of sample points that goes to QGIS and comes back labelled."""

import base64
import hashlib
import struct
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from rasterio.crs import CRS

from rsclass.base.wording import flag
from rsclass.errors import InputError, OutputError
from rsclass.grid.grid import Grid, apply_transform
from rsclass.grid.shapes import project_vertices
from rsclass.io.csv import find_column, write_csv
from rsclass.io.staging import PathLike
from rsclass.io.vector_style import TYPED, VectorStyle
from rsclass.io.vector_writer import write_features
from rsclass.legend import Legend
from rsclass.maps.areas import MappedAreas

# At most ten characters, so that a shapefile keeps them.
REFERENCE, STRATUM, HECTARES, PIXELS = "reference", "stratum", "stratum_ha", "stratum_px"
KEY = "sample_key"
_KEY_FIELDS = struct.Struct("<BdQQ")  # stratum, its hectares, its pixels, the point's pixel
_CHECK_BYTES = 5
_ANY_CRS, _LON_LAT = (".gpkg", ".shp"), (".geojson", ".csv")


def check_format(path: PathLike, grid: Grid) -> None:
    formats = _ANY_CRS + _LON_LAT if grid.crs else _ANY_CRS
    if Path(path).suffix.lower() not in formats:
        raise OutputError(f"This map's points cannot be written to {path}. Use one of {', '.join(formats)}.")


def write_sample(
    path: Path,
    grid: Grid,
    pixels: tuple[np.ndarray, np.ndarray],
    classes: np.ndarray,
    legend: Legend,
    areas: MappedAreas,
    earlier: gpd.GeoDataFrame | None = None,
) -> None:
    """Write the centres of ``pixels`` (rows, columns). Their ``classes`` on the map are the strata.

    The rows of an ``earlier`` sample come first, with all their fields.
    """
    x, y = apply_transform(grid.transform, pixels[1] + 0.5, pixels[0] + 0.5)
    if grid.transform.is_identity:
        y = -y  # where QGIS shows an image that has no georeferencing
    columns = {
        "point": np.arange(1, len(classes) + 1),
        REFERENCE: np.full(len(classes), None),
        KEY: encode_keys(classes, pixels[0] * grid.width + pixels[1], areas),
    }
    points, crs = shapely.points(x, y), grid.crs
    if earlier is not None:
        earlier = earlier.to_crs(crs) if crs and earlier.crs else earlier
        points, columns = np.concatenate([earlier.geometry.to_numpy(), points]), _appended(earlier, columns)
    if path.suffix.lower() in _LON_LAT:
        crs = CRS.from_epsg(4326)
        points = project_vertices(points, grid.crs, crs, centre=0)
    if path.suffix.lower() == ".csv":
        columns |= {"lon": shapely.get_x(points).round(9), "lat": shapely.get_y(points).round(9)}
        write_csv(path, [columns, *zip(*columns.values(), strict=True)])
    else:
        hidden = (KEY, STRATUM, HECTARES, PIXELS)
        style = VectorStyle(REFERENCE, legend, editable=True, label="point", hidden=hidden)
        write_features(path, points, columns, crs, "Point", style=style)


def _appended(earlier: gpd.GeoDataFrame, columns: dict[str, Any]) -> dict[str, Any]:
    """The fields of ``earlier`` and then ``columns``, whose points are numbered on."""
    old = pd.DataFrame(earlier.drop(columns=earlier.active_geometry_name))
    old = old.rename(columns={found: key for key in columns if (found := find_column(old, key))})
    last = pd.to_numeric(old.get("point", pd.Series(0)), errors="coerce").fillna(0).max()
    new = pd.DataFrame(columns | {"point": columns["point"] + max(int(last), len(old))})
    both = pd.concat(
        [old.drop(columns=["fid", "lon", "lat", TYPED], errors="ignore"), new], ignore_index=True
    )
    return {
        name: values.to_numpy() if values.notna().all() else np.where(values.isna(), None, values.astype(str))
        for name, values in both.convert_dtypes().items()
    }


def stated_strata(frame: gpd.GeoDataFrame, name: str) -> pd.DataFrame | None:
    """Each point's ``STRATUM`` and, where the file has them, its ``HECTARES`` and ``PIXELS``."""
    if keys := find_column(frame.columns, KEY):
        frame = _keyed_strata(frame[keys], name)
    spelt = {key: found for key in (STRATUM, HECTARES, PIXELS) if (found := find_column(frame.columns, key))}
    if STRATUM not in spelt:
        return None
    names = frame[spelt.pop(STRATUM)].astype("string").str.strip()
    table = pd.DataFrame({STRATUM: names})
    for key, found in spelt.items():
        table[key] = pd.to_numeric(frame[found].astype(str).str.replace(",", "."), errors="coerce")
        if (faulty := ~table[key].between(0, np.inf, "neither") | (names.fillna("") == "")).any():
            raise InputError(
                f"Feature {faulty.idxmax()} of {name} lacks its {STRATUM} or a number as its {key}. "
                "Points cannot be added to a sample: remove it, or restore its values."
            )
        if (differs := ~np.isclose(table[key], table.groupby(STRATUM)[key].transform("first"), 1e-4)).any():
            raise InputError(
                f"The points of stratum '{names[differs].iloc[0]}' in {name} differ in {key}. "
                "Assess one sample at a time, with the values that it was drawn with."
            )
    return table


def encode_keys(classes: np.ndarray, pixels: np.ndarray, areas: MappedAreas) -> np.ndarray:
    """The key of each point. ``pixels`` are positions in the flat map."""
    hectares = np.zeros(len(areas.pixels)) if areas.hectares is None else areas.hectares
    designs = zip(classes, hectares[classes], areas.pixels[classes], pixels, strict=True)
    return np.array([_encode_key(_KEY_FIELDS.pack(*design)) for design in designs], object)


def _encode_key(design: bytes) -> str:
    """A point's part of the design, as text in which points of one stratum have nothing in common.

    It is kept in the point's row, so it survives sorting, deleting rows and saving in another format. It
    is scrambled against a glance, not encrypted: whoever has the map can look the class up anyway.
    """
    check = hashlib.shake_128(design).digest(_CHECK_BYTES)
    return base64.b32encode(check + _scramble(design, check)).decode().lower()


def _scramble(data: bytes, seed: bytes) -> bytes:
    """Done twice, this gives ``data`` again."""
    return bytes(a ^ b for a, b in zip(data, hashlib.shake_128(seed).digest(len(data)), strict=True))


def _decode_key(text: str) -> tuple | None:
    try:
        raw = base64.b32decode(text, casefold=True)
        design = _scramble(raw[_CHECK_BYTES:], raw[:_CHECK_BYTES])
        return _KEY_FIELDS.unpack(design) if _encode_key(design) == text.lower() else None
    except (ValueError, struct.error):
        return None


def decode_keys(keys: pd.Series, name: str) -> list[tuple]:
    """Each point's stratum, that stratum's hectares and pixels, and the point's own pixel."""
    designs: dict[tuple, None] = {}
    for feature, key in keys.items():
        design = _decode_key(str(key).strip())
        if design is None or design in designs:
            fault = f"lacks a whole {KEY}" if design is None else f"has the {KEY} of another"
            raise InputError(
                f"Feature {feature} of {name} {fault}. "
                "Points cannot be added by hand: remove it, or restore its value. "
                f"`rsclass sample` adds points with {flag('add_to')}."
            )
        designs[design] = None
    return list(designs)


def _keyed_strata(keys: pd.Series, name: str) -> pd.DataFrame:
    """The columns ``STRATUM``, ``PIXELS`` and, if the map had a CRS, ``HECTARES``."""
    rows = [(stratum_letters(design[0]), *design[1:3]) for design in decode_keys(keys, name)]
    table = pd.DataFrame(rows, keys.index, [STRATUM, HECTARES, PIXELS])
    return table if table[HECTARES].any() else table.drop(columns=HECTARES)


def stratum_letters(number: int) -> str:
    """A, B... Z, AA: a number would be taken for a class code."""
    return (stratum_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)
