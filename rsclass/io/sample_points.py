"""The file of sample points that goes to QGIS and comes back labelled."""

import warnings
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
from pyogrio.errors import DataLayerError, DataSourceError

from rsclass.errors import InputError, OutputError
from rsclass.io.areas import MappedAreas
from rsclass.io.csv_input import column_key
from rsclass.io.grid import Grid, applied
from rsclass.io.outputs import PathLike, unwritable
from rsclass.io.tables import write_csv

# At most ten characters, so that a shapefile keeps them.
REFERENCE, STRATUM, HECTARES, PIXELS = "reference", "stratum", "stratum_ha", "stratum_px"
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
    strata: np.ndarray,
    areas: MappedAreas,
) -> None:
    """Write the centres of ``pixels`` (rows, columns). ``strata`` numbers the stratum of each class."""
    x, y = applied(grid.transform, pixels[1] + 0.5, pixels[0] + 0.5)
    if grid.transform.is_identity:
        y = -y  # where QGIS shows an image that has no georeferencing
    names = np.array([_letters(number) for number in strata], object)
    columns = {
        "point": np.arange(1, len(classes) + 1),
        REFERENCE: np.full(len(classes), None),
        STRATUM: names[classes],
        **({} if areas.hectares is None else {HECTARES: areas.hectares[classes].round(10)}),
        PIXELS: areas.pixels[classes],
    }
    frame = gpd.GeoDataFrame(columns, geometry=gpd.points_from_xy(x, y), crs=grid.crs)
    if path.suffix.lower() in _LON_LAT:
        frame = frame.to_crs("EPSG:4326")
    if path.suffix.lower() == ".csv":
        columns |= {"lon": frame.geometry.x.round(9), "lat": frame.geometry.y.round(9)}
        write_csv(path, [columns, *zip(*columns.values(), strict=True)])
        return
    settings = {"VERSION": "1.2"} if path.suffix.lower() == ".gpkg" else {}  # older QGIS warns of later ones
    try:
        with warnings.catch_warnings(action="ignore"):
            frame.to_file(path, encoding="utf-8", dataset_options=settings)
    except (DataSourceError, DataLayerError) as error:
        raise unwritable(path, "GDAL could not store the points") from error


def column(frame: gpd.GeoDataFrame, name: str) -> str | None:
    """The column ``name`` as ``frame`` spells it, since some formats change the case."""
    return next((each for each in frame.columns if column_key(str(each)) == column_key(name)), None)


def stated_strata(frame: gpd.GeoDataFrame, name: str) -> pd.DataFrame | None:
    """Each point's ``STRATUM`` and, where the file has them, its ``HECTARES`` and ``PIXELS``."""
    spelt = {key: found for key in (STRATUM, HECTARES, PIXELS) if (found := column(frame, key))}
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


def _letters(number: int) -> str:
    """A, B... Z, AA: a number would be taken for a class code."""
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)
