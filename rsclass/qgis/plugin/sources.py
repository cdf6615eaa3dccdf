"""QGIS's layers as the files that rsclass reads."""

from __future__ import annotations

import itertools
import math
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsMapLayer,
    QgsProcessingUtils,
    QgsProject,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

BAND_FILES = "rsclass/files"  # a layer's property: the scene's own files, where it only shows them


class Problem(Exception):
    """Something that the user can mend. The message says how."""


def raster_files(layer: QgsMapLayer, nodata: float | None = None) -> list[str]:
    """The layer's files, if they say what QGIS shows. ``nodata`` is a value that rsclass will leave out."""
    if layer.providerType() != "gdal":
        raise Problem(f"The layer {layer.name()} is no raster file. Export it as a GeoTIFF first.")
    if _is_moved(layer):
        raise Problem(
            f"The layer {layer.name()} is assigned another CRS than that of its file, which rsclass reads. "
            "Set the layer's CRS back, or write it to the file with Raster > Projections > Assign Projection."
        )
    if added_nodata(layer) not in (None, nodata):
        raise _nodata_problem(layer)
    return list(layer.customProperty(BAND_FILES) or [layer.source()])


def scene_options(layer: QgsMapLayer) -> dict[str, Any]:
    """The options of rsclass that say what the project adds to a scene's files."""
    if layer.providerType() != "gdal":
        return {}
    assigned = layer.crs().isValid() and not layer.dataProvider().crs().isValid()
    options = {"nodata": added_nodata(layer), "scene_crs": crs_text(layer.crs()) if assigned else None}
    return {name: value for name, value in options.items() if value is not None}


def added_nodata(layer: QgsRasterLayer) -> float | None:
    """The "additional no data value" of the layer's properties, unless its file declares the same."""
    provider = layer.dataProvider()
    values = {
        end
        for band in range(1, layer.bandCount() + 1)
        for span in provider.userNoDataValues(band)
        for end in (span.min(), span.max())
        if not math.isnan(end)
        and not (provider.sourceHasNoDataValue(band) and end == provider.sourceNoDataValue(band))
    }
    if len(values) > 1:
        raise _nodata_problem(layer)
    return values.pop() if values else None


def _nodata_problem(layer: QgsRasterLayer) -> Problem:
    return Problem(
        f"The layer {layer.name()} has an additional no data value that rsclass cannot be given here. "
        "Write it to a copy of the file with Raster > Conversion > Translate, or clear it under Transparency."
    )


def _is_moved(layer: QgsRasterLayer) -> bool:
    """Whether the assigned CRS puts the layer elsewhere. Another name for the file's own does not."""
    own, assigned, box = layer.dataProvider().crs(), layer.crs(), layer.extent()
    if not own.isValid() or not assigned.isValid() or own == assigned:
        return False
    transform = QgsCoordinateTransform(own, assigned, layer.transformContext())
    corners = [(box.xMinimum(), box.yMinimum()), (box.xMaximum(), box.yMaximum())]
    try:
        moved = max(transform.transform(*corner).distance(*corner) for corner in corners)
    except QgsCsException:
        return True
    return not transform.isValid() or moved > layer.rasterUnitsPerPixelX() / 10


def vector_file(layer: QgsVectorLayer) -> tuple[str, str | None]:
    """A file with the layer's features as QGIS shows them and, if it has several layers, this one's name."""
    path = own_file(layer)
    parts = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
    # A GeoPackage that is being edited has a log beside it, which another program must not tidy away.
    if path is None or layer.isEditable() or parts.get("layerId") or _is_amended(layer):
        return copy_layer(layer), None
    others = QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(str(path))
    names = [each.name() for each in others if each.name() != "layer_styles"]
    return str(path), (parts.get("layerName") or names[0]) if len(names) > 1 else None


def _is_amended(layer: QgsVectorLayer) -> bool:
    """Whether the project adds to the file: a filter, a CRS, virtual or joined fields, or an encoding."""
    provider = layer.dataProvider()
    return (
        bool(layer.subsetString())
        or layer.crs() != provider.crs()
        or layer.fields().names() != provider.fields().names()
        or provider.encoding().upper() not in ("UTF-8", "SYSTEM")
    )


def own_file(layer: QgsMapLayer) -> Path | None:
    """None for a layer in a database, in an archive or in memory."""
    if layer.providerType() not in ("ogr", "gdal"):
        return None
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    return Path(parts["path"]) if Path(parts["path"]).is_file() and not parts.get("vsiPrefix") else None


def copy_layer(layer: QgsVectorLayer) -> str:
    """A temporary GeoPackage, named for the layer because messages and reports quote it."""
    path = QgsProcessingUtils.generateTempFilename("".join(filter(str.isalnum, layer.name())) + "_copy.gpkg")
    write_layer(layer, path, FID="copy_id")  # the layer's own field "fid" may be empty or repeat
    return path


def write_layer(layer: QgsVectorLayer, path: str, **layer_options: str) -> None:
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = "GPKG"
    options.layerOptions = [f"{key}={value}" for key, value in layer_options.items()]
    error, message, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(
        layer, path, layer.transformContext(), options
    )
    if error != QgsVectorFileWriter.WriterError.NoError:
        raise Problem(f"{path} cannot be written: {message}")


def profile_folder() -> Path:
    """The plugin's folder in the user's profile."""
    folder = Path(QgsApplication.qgisSettingsDirPath(), "rsclass")
    folder.mkdir(exist_ok=True)
    return folder


def folder_of(layer: QgsMapLayer) -> Path:
    """Where the results of a layer go: beside its file, or else beside the project."""
    path = own_file(layer)
    return path.parent if path else Path(QgsProject.instance().homePath() or Path.home())


def free_path(folder: Path, stem: str, suffix: str = "") -> Path:
    """result, or else result-2 and so on: the dock replaces no file."""
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(path for name in names if not (path := folder / f"{name}{suffix}").exists())


def crs_text(crs: QgsCoordinateReferenceSystem) -> str:
    """Empty for no CRS."""
    if crs.authid().startswith("EPSG:") or not crs.isValid():
        return crs.authid()
    return crs.toWkt(QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED)


def text_of(value: Any) -> str | None:
    """An attribute as text. QGIS 3 gives an empty one as its own NULL, and QGIS 4 as None."""
    return str(value) if isinstance(value, (str, int, float)) else None
