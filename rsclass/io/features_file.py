"""A few features, for QGIS."""

import warnings
from pathlib import Path

from geopandas import GeoDataFrame
from pyogrio.errors import DataLayerError, DataSourceError

from rsclass.io.outputs import unwritable


def write_features(path: Path, features: GeoDataFrame) -> None:
    """Write a GeoPackage of one layer. The caller stages ``path``."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of a missing CRS, which the scene lacks too
            features.to_file(path, index=False, promote_to_multi=True, VERSION="1.2")
    except (DataSourceError, DataLayerError):
        raise unwritable(path, "GDAL could not finish it") from None
