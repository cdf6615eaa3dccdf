"""Vector files of any format."""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

import geopandas as gpd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from rsclass.base.log import log
from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.grid.grid import parse_crs
from rsclass.grid.placement import outside_lon_lat
from rsclass.io.csv import WORKBOOKS, find_column
from rsclass.io.formats import unread_format
from rsclass.io.gdal import HTTP_SETTINGS, display_name, is_dataset, is_remote, open_raster, strip_urls
from rsclass.io.inputs import note_input
from rsclass.io.table_features import read_points
from rsclass.io.vector_writer import quiet_pyogrio

_TABLES = (".csv", ".tsv", ".txt", *WORKBOOKS)
_VECTORS = (*_TABLES, ".shp", ".dbf", ".shx", ".geojson", ".json", ".kml", ".kmz", ".fgb", ".gml", ".gpx")
_RASTERS = (".tif", ".tiff", ".gtif", ".img", ".jp2", ".png")


def is_raster(source: Any) -> bool:
    """Whether ``source`` is a raster rather than features. A GeoPackage of both counts as features."""
    if not isinstance(source, str | os.PathLike):
        return is_dataset(source)
    if _suffix(source) in _RASTERS + _VECTORS:
        return _suffix(source) in _RASTERS
    try:
        return not vector_layers(source)
    except InputError:
        try:
            open_raster(source).close()
        except InputError:
            return False
        return True


def vector_layers(source: Any) -> list[str]:
    """The layers that have geometry. In KML they are the folders; a table or GeoDataFrame has none."""
    if not isinstance(source, str | os.PathLike) or _is_table(source):
        return []
    with _reading(source):
        path = _gdal_path(source)
        layers = [str(name) for name, kind in pyogrio.list_layers(path) if kind is not None]
        if len(layers) < 2:
            return layers
        counts = [pyogrio.read_info(path, name, force_feature_count=True)["features"] for name in layers]
    return [name for name, count in zip(layers, counts, strict=True) if count] or layers[:1]


def read_vectors(source: Any, layer: str | None = None, crs: Any = None) -> gpd.GeoDataFrame:
    """Read features, indexed by the ids that the file gives them. Some may have no geometry.

    Parameters
    ----------
    source
        A path or URL of any vector format, a CSV table or workbook of points, or a GeoDataFrame.
    layer
        Needed where there are several.
    crs
        The CRS of features that state none, or that claim lon/lat and cannot be.
    """
    if isinstance(source, gpd.GeoSeries):
        frame = gpd.GeoDataFrame(geometry=source)
    elif isinstance(source, gpd.GeoDataFrame) and source.active_geometry_name is not None:
        frame = source
    elif not isinstance(source, str | os.PathLike):
        raise InputError(f"Cannot read features from {display_name(source)}. Give a file or a GeoDataFrame.")
    elif advice := _suffix(source) in _TABLES and unread_format(source):
        raise InputError(f"{display_name(source)} {advice}")
    elif _is_table(source):
        frame = read_points(source, layer)
    else:
        frame = _read_layer(source, _chosen_layer(source, layer))
    return _with_crs(frame, crs, display_name(source))


def _suffix(source: Any) -> str:
    return PurePosixPath(display_name(source)).suffix.lower()


def _is_table(source: Any) -> bool:
    return _suffix(source) in _TABLES and not is_remote(source)


def _gdal_path(source: Any) -> str:
    """GDAL looks only at the top of a zip file, while people zip the folder that holds a shapefile."""
    if is_remote(source) or not os.path.exists(source):
        return os.fspath(source)
    path = Path(source).absolute()
    if _suffix(source) == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = [PurePosixPath(name) for name in archive.namelist() if "__MACOSX" not in name]
        folders = {member.parent for member in members if member.suffix.lower() == ".shp"}
        if len(folders) == 1:
            return f"/vsizip/{path.as_posix()}/{folders.pop()}".removesuffix("/.")
    return str(path)


@contextmanager
def _reading(source: Any) -> Iterator[None]:
    name = display_name(source)
    note_input(source, *Path(source).glob("*.shp") if os.path.isdir(source) else ())
    if is_remote(source):  # pyogrio may bring a GDAL of its own, which rasterio's settings do not reach
        for key, value in HTTP_SETTINGS.items():
            if pyogrio.get_gdal_config_option(key) is None:
                pyogrio.set_gdal_config_options({key: value})
    try:
        with quiet_pyogrio:
            yield
    except UnicodeDecodeError:
        raise InputError(
            f"The text in {name} is not UTF-8. Save it as UTF-8 or, for a shapefile, "
            "name its encoding (such as 1252) in a .cpg file beside it."
        ) from None
    except (DataSourceError, DataLayerError, zipfile.BadZipFile, OSError, ValueError) as error:
        if not is_remote(source) and not name.startswith(("/vsi", "zip:")) and not os.path.exists(source):
            raise InputError(f"{name} does not exist. Check the path.") from None
        if advice := unread_format(source):
            raise InputError(f"{name} {advice}") from None
        reason = strip_urls(str(error)).split(";")[0].split(" Set SHAPE_")[0].rstrip(".")
        remedy = "Check that it is complete, or save it again"
        if "not recognized as" in reason and _suffix(source) not in (*_VECTORS, ".gpkg"):
            remedy = "Export its features as a GeoPackage or shapefile"
        raise InputError(f"Cannot read {name}: {reason}. {remedy}.") from None


def _chosen_layer(source: Any, layer: str | None) -> str:
    layers = vector_layers(source)
    if not layers:
        raise InputError(f"{display_name(source)} holds no features. Give a file of polygons or points.")
    if layer is None and len(layers) == 1:
        return layers[0]
    if layer is not None and (found := find_column(layers, layer)):
        return found
    fault = "has several layers" if layer is None else f"has no features in a layer '{layer}'. It has"
    raise InputError(f"{display_name(source)} {fault}: {', '.join(layers)}. Choose one with {flag('layer')}.")


def _check_length(shapefile: Path) -> None:
    """GDAL reads the lost end of a shapefile as features without geometry."""
    with shapefile.open("rb") as file:
        stated = 2 * int.from_bytes(file.read(28)[24:], "big")
    if shapefile.stat().st_size < stated:
        raise OSError("the file is cut short")


def _read_layer(source: Any, layer: str) -> gpd.GeoDataFrame:
    with _reading(source):
        if _suffix(source) == ".shp" and os.path.isfile(source):
            _check_length(Path(source))
        path = _gdal_path(source)
        # A shapefile that names no encoding would be read as Latin-1, which garbles UTF-8 in silence.
        unstated = (
            _suffix(source) in (".shp", ".zip") and pyogrio.read_info(path, layer)["encoding"] != "UTF-8"
        )
        frame = pyogrio.read_dataframe(
            path,
            layer=layer,
            encoding="utf-8" if unstated else None,
            fid_as_index=True,
            force_2d=True,
            on_invalid="fix",
        )
    # GDAL passes over a malformed GeoJSON feature without a word.
    if _suffix(source) in (".geojson", ".json") and os.path.isfile(source):
        written = 0
        with suppress(ValueError, KeyError, TypeError):  # GDAL also reads lone features, and loose JSON
            written = len(json.loads(Path(source).read_bytes())["features"])
        if written > len(frame):
            raise InputError(
                f"Only {len(frame)} of the {written} features in {display_name(source)} can be read. "
                'Each needs "type": "Feature", spelt exactly so.'
            )
    return frame


def _with_crs(frame: gpd.GeoDataFrame, crs: Any, name: str) -> gpd.GeoDataFrame:
    if frame.crs is not None and frame.crs.name.lower().startswith("undefined"):  # GeoPackage's "none"
        frame = frame.set_crs(None, allow_override=True)
    if crs is None:
        return frame
    stated = parse_crs(crs)
    if frame.crs is None or outside_lon_lat(frame):
        return frame.set_crs(stated, allow_override=True)
    if not frame.crs.equals(stated, ignore_axis_order=True):
        log.warning(
            f"%s states its own CRS, %s, so {flag('labels_crs')} does not apply to it.", name, frame.crs.name
        )
    return frame
