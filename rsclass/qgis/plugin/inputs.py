"""The panel that chooses the scene, the polygon layer and its class field."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsApplication,
    QgsFieldProxyModel,
    QgsMapLayer,
    QgsMultiBandColorRenderer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.gui import QgsFieldComboBox
from qgis.PyQt.QtCore import Qt, pyqtSignal, pyqtSlot
from qgis.PyQt.QtWidgets import QFileDialog, QFormLayout, QWidget

from .maps import IS_MAP, add_layer
from .polygons import Polygons, new_layer
from .sources import BAND_FILES, Problem, free_path, own_file, profile_folder, raster_files, scene_options
from .widgets import Filter, button, layer_box, row

CLASS_FIELDS = ("^class$", "class", "label|cover")  # the likeliest first


class Inputs(QWidget):
    """The project remembers the choice."""

    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.scene = layer_box(Filter.RasterLayer, without=["wms", "wcs", "arcgismapserver"])
        # QGIS discards a scratch layer when it closes, so none is offered to draw in.
        self.layer = layer_box(Filter.PolygonLayer, without=["memory"])
        self.field = QgsFieldComboBox()
        self.field.setAllowEmptyFieldName(True)
        self.field.setFilters(QgsFieldProxyModel.Filter.String | QgsFieldProxyModel.Filter.Numeric)
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Scene", row(self.scene, button("Open…", self._ask_scene, "A raster, or its band files")))
        form.addRow("Polygons", row(self.layer, button("New…", self._ask_layer, "Make an empty layer")))
        form.addRow("Class field", self.field)
        self.layer.layerChanged.connect(self._guess_field)
        self._watch_scene(self.scene.currentLayer())
        self.scene.layerChanged.connect(self._watch_scene)
        self.field.fieldChanged.connect(self.changed)
        project = QgsProject.instance()
        project.layersAdded.connect(self._offer)
        self.changed.connect(self._remember)
        project.readProject.connect(self._recall)
        self._offer(list(project.mapLayers().values()))

    def scene_options(self) -> dict[str, Any] | None:
        if (layer := self.scene.currentLayer()) is None:
            return None
        options = scene_options(layer)
        return {"scene": raster_files(layer, options.get("nodata"))} | options

    def polygons(self) -> Polygons | None:
        layer, field = self.layer.currentLayer(), self.field.currentField()
        return Polygons(layer, field) if layer is not None and field in layer.fields().names() else None

    def missing(self) -> str:
        """What is still to be chosen, if anything."""
        if self.scene.currentLayer() is None:
            return "Choose a scene, or open one."
        if self.layer.currentLayer() is None:
            return "Choose a layer of training polygons, or make a new one."
        return "" if self.polygons() else "Choose the field that holds the class."

    def open_scene(self, files: list[str]) -> None:
        """Band files are shown as one virtual raster. rsclass reads the files themselves."""
        files = sorted(files, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(9), name))
        name = Path(files[0]).stem if len(files) == 1 else Path(files[0]).parent.name
        layer = QgsRasterLayer(files[0] if len(files) == 1 else _stacked(files), name)
        if not layer.isValid():
            raise Problem(f"QGIS cannot open {files[0]} as a raster.")
        if len(files) > 1:
            layer.setCustomProperty(BAND_FILES, files)
        _show_natural_colors(layer, stacked=len(files) > 1)
        QgsProject.instance().addMapLayer(layer)
        self.scene.setLayer(layer)

    def create_layer(self, path: str) -> None:
        """A file that exists is opened, and never replaced."""
        if not Path(path).exists():
            new_layer(path, self._scene_layer().crs())
        layer = QgsVectorLayer(path, Path(path).stem)
        if layer.geometryType() != QgsWkbTypes.GeometryType.PolygonGeometry:
            raise Problem(f"{path} exists, and is no layer of polygons. Choose another name.")
        add_layer(layer)
        self.layer.setLayer(layer)

    def _scene_layer(self) -> QgsRasterLayer:
        if self.scene.currentLayer() is None:
            raise Problem("Choose a scene first.")
        return self.scene.currentLayer()

    def _ask_scene(self) -> None:
        title = "Choose a scene, or all its band files"
        if files := QFileDialog.getOpenFileNames(self, title, QgsProject.instance().homePath())[0]:
            self.open_scene(files)

    def _ask_layer(self) -> None:
        scene = self._scene_layer()
        files = scene.customProperty(BAND_FILES) or [scene.source()]
        folder = Path(QgsProject.instance().homePath() or Path(files[0]).parent)
        proposed = str(free_path(folder if folder.is_dir() else Path.home(), "training", ".gpkg"))
        never_replace = QFileDialog.Option.DontConfirmOverwrite
        if path := QFileDialog.getSaveFileName(self, "New layer", proposed, "*.gpkg", options=never_replace)[
            0
        ]:
            self.create_layer(path if path.lower().endswith(".gpkg") else f"{path}.gpkg")

    def _watch_scene(self, layer: QgsRasterLayer | None) -> None:
        if layer is not None:
            # QGIS has no signal for a new nodata value, but it repaints the layer.
            for signal in (layer.crsChanged, layer.repaintRequested):
                with suppress(TypeError):  # it was chosen before
                    signal.connect(self._check_scene, Qt.ConnectionType.UniqueConnection)
        self._known_scene = self._scene_state()
        self.changed.emit()

    @pyqtSlot()
    def _check_scene(self) -> None:
        if self._scene_state() != self._known_scene:
            self._watch_scene(None)

    def _scene_state(self) -> dict[str, Any] | str | None:
        try:
            return self.scene_options()
        except Problem as problem:
            return str(problem)

    def _guess_field(self, layer: QgsVectorLayer | None) -> None:
        names = layer.fields().names() if layer is not None else []
        likely = (name for pattern in CLASS_FIELDS for name in names if re.search(pattern, name, re.I))
        self.field.blockSignals(True)
        self.field.setLayer(layer)
        self.field.setField(next(likely, ""))
        self.field.blockSignals(False)
        self.changed.emit()

    def _offer(self, added: list[QgsMapLayer]) -> None:
        """No map is offered as a scene, and the first raster of several bands is taken as one."""
        layers = QgsProject.instance().mapLayers().values()
        self.scene.setExceptedLayerList([each for each in layers if each.customProperty(IS_MAP)])
        for each in added:
            is_scene = isinstance(each, QgsRasterLayer) and each.bandCount() > 1 and own_file(each)
            if is_scene and self.scene.currentLayer() is None:
                self.scene.setLayer(each)

    def _remember(self, *_: object) -> None:
        chosen = [box.currentLayer() for box in (self.scene, self.layer)]
        ids = ["" if layer is None else layer.id() for layer in chosen]
        if all(ids):
            QgsProject.instance().writeEntry("rsclass", "inputs", [*ids, self.field.currentField()])

    def _recall(self, *_: object) -> None:
        project = QgsProject.instance()
        if kept := project.readListEntry("rsclass", "inputs")[0]:
            self.scene.setLayer(project.mapLayer(kept[0]))
            self.layer.setLayer(project.mapLayer(kept[1]))
            self.field.setField(kept[2])


def _show_natural_colors(layer: QgsRasterLayer, stacked: bool) -> None:
    """QGIS would show the first band as red, and it is usually blue."""
    names = [
        layer.bandName(band).lower().split(": ")[-1].split(" (")[0]
        for band in range(1, layer.bandCount() + 1)
    ]
    colors = ("red", "green", "blue")
    if {*colors} <= {*names}:
        bands = [names.index(color) + 1 for color in colors]
    elif stacked and len(names) >= 3:
        bands = [3, 2, 1]
    else:
        return
    layer.setRenderer(QgsMultiBandColorRenderer(layer.dataProvider(), *bands))
    layer.setDefaultContrastEnhancement()


def _stacked(files: list[str]) -> str:
    """It is kept in the profile, so that a saved project finds it."""
    algorithm = QgsApplication.processingRegistry().createAlgorithmById("gdal:buildvirtualraster")
    path = free_path(profile_folder(), "bands", ".vrt")
    if algorithm is not None:
        values = {"INPUT": files, "SEPARATE": True, "RESOLUTION": 1, "OUTPUT": str(path)}  # the finest
        algorithm.run(values, QgsProcessingContext(), QgsProcessingFeedback())
    if not path.exists():
        raise Problem("QGIS cannot stack these files. Try Raster > Miscellaneous > Build Virtual Raster.")
    return str(path)
