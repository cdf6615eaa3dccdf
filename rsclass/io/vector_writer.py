"""Writing features to a GeoPackage, a shapefile or GeoJSON."""

import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import CRSError, DataLayerError, DataSourceError

from rsclass.base.log import log
from rsclass.base.shared_state import ProcessWide, ignored_warnings
from rsclass.io.own_styles import with_checksum
from rsclass.io.stored_styles import store_style
from rsclass.io.vector_style import VectorStyle
from rsclass.io.workspaces import unwritable

# pyogrio warns of much that is harmless here, such as a missing CRS, which the scene lacks too.
quiet_pyogrio = ProcessWide(lambda: ignored_warnings(Warning, module="pyogrio|geopandas|rsclass"))


def write_features(
    path: Path,
    shapes: np.ndarray,
    columns: Mapping[str, Any],
    crs: Any,
    geometry_type: str,
    layer: str | None = None,
    description: str = "",
    style: VectorStyle | None = None,
    written: int = 0,
) -> None:
    """Write one layer, in the format that the extension of ``path`` names. The caller stages ``path``.

    Only a GeoPackage has a ``layer`` name, a ``description`` and a ``style``. If some features are
    ``written`` already, these are added to them.
    """
    layer, style = layer or path.stem, style if path.suffix.lower() == ".gpkg" else None
    if style:
        columns = {**columns, **style.added_columns(columns)}
    options: dict[str, Any] = {"crs": crs.to_wkt() if crs else None, "encoding": "utf-8"}
    if path.suffix.lower() == ".gpkg":  # older QGIS warns of later versions than 1.2
        options |= {"layer": layer, "layer_options": {"DESCRIPTION": description}, "VERSION": "1.2"}
    elif path.suffix.lower() == ".geojson":
        options |= {"layer_options": {"RFC7946": "YES", "COORDINATE_PRECISION": 9, "WRITE_NAME": "NO"}}
    values = [np.asarray(column) for column in columns.values()]
    options |= {"geometry_type": geometry_type, "promote_to_multi": geometry_type.startswith("Multi")}
    try:
        with quiet_pyogrio:
            pyogrio.raw.write(
                str(path), shapely.to_wkb(shapes), values, list(columns), append=written > 0, **options
            )
            if path.suffix.lower() == ".shp" and not written:
                path.with_suffix(".shp").replace(path)  # GDAL writes the extension in lower case
            complete = _is_complete(path, written + len(shapes), len(columns))
        if style and complete and not written:
            store_style(path, layer, with_checksum(style.qml(columns, geometry_type)))
    except (DataSourceError, DataLayerError, CRSError, sqlite3.Error) as error:
        log.debug("GDAL: %s", error)  # often a screenful of SQL
        complete = False
    if not complete:
        limit = ", and a shapefile ends at 2 GB" if path.suffix.lower() == ".shp" else ""
        raise unwritable(path, f"GDAL could not finish it{limit}")


def _is_complete(path: Path, features: int, fields: int) -> bool:
    """GDAL does not report a write that fails while it closes the file, so read back what it wrote last."""
    info = pyogrio.read_info(str(path), force_feature_count=True)
    if info["features"] != features or info["driver"] == "GeoJSON":
        return info["features"] == features
    if len(info["fields"]) != fields:
        return False
    if info["driver"] == "GPKG":
        return bool(info["capabilities"]["fast_spatial_filter"])
    return features == 0 or any(pyogrio.raw.read(str(path), skip_features=features - 1)[2])
