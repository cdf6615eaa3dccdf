"""The maps in the project: the live one, and those that were made. At most one is shown."""

from __future__ import annotations

import itertools
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from qgis.core import QgsDataProvider, QgsMapLayer, QgsPalettedRasterRenderer, QgsProject, QgsRasterLayer
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtXml import QDomDocument, QDomElement

from .sources import profile_folder

IS_MAP, IS_LIVE, SCENE_FILES = "rsclass/map", "rsclass/live", "rsclass/scene"  # properties of a layer
LIVE_OPACITY = 0.65


def add_layer(layer: QgsMapLayer, below: QgsMapLayer | None = None) -> None:
    """Add a layer on top or just ``below`` another, and leave the active layer as it is."""
    project = QgsProject.instance()
    project.addMapLayer(layer, False)
    above = project.layerTreeRoot().findLayer(below.id()) if below is not None else None
    group = project.layerTreeRoot() if above is None else above.parent()
    node = group.insertLayer(0 if above is None else group.children().index(above) + 1, layer)
    node.setExpanded(False)  # the dock lists the classes


def set_visible(layer: QgsMapLayer, visible: bool) -> bool:
    """Tick or untick a layer, and return whether it was ticked."""
    node = QgsProject.instance().layerTreeRoot().findLayer(layer.id())
    if node is None:
        return False
    was = node.itemVisibilityChecked()
    node.setItemVisibilityChecked(visible)
    return was


class Maps:
    def __init__(self) -> None:
        self._hidden = False
        self._concealed: list[str] = []
        self._live = self._shown = ""  # layer ids, since the user may remove a layer at any time
        # QGIS would warn, at every closing, of a layer in the system's temporary folder.
        self._folder = TemporaryDirectory(prefix="views-", dir=profile_folder())
        self._numbers = itertools.count()
        QgsProject.instance().writeProject.connect(self._omit_live_row)
        QgsProject.instance().writeMapLayer.connect(self._omit_live_layer)

    @property
    def live(self) -> QgsRasterLayer | None:
        return QgsProject.instance().mapLayer(self._live)

    def next_path(self) -> str:
        """A file for the next view. QGIS may still be drawing from the last."""
        return str(Path(self._folder.name, f"view-{next(self._numbers)}.tif"))

    def draw_live(self, path: str, classes: list[dict[str, Any]], below: QgsMapLayer) -> None:
        layer = self.live
        if layer is None:
            layer = QgsRasterLayer(path, "Live map")
            layer.setCustomProperty(IS_MAP, True)
            layer.setCustomProperty(IS_LIVE, True)
            self._live = self._shown = layer.id()
            add_layer(layer, below)
            self._tick()
        else:
            layer.setDataSource(path, layer.name(), "gdal", QgsDataProvider.ProviderOptions())
        is_ours = isinstance(layer.renderer(), QgsPalettedRasterRenderer)
        opacity = layer.renderer().opacity() if is_ours else LIVE_OPACITY
        palette = [
            QgsPalettedRasterRenderer.Class(each["code"], QColor(each["color"]), each["name"])
            for each in classes
        ]
        layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, palette))
        layer.renderer().setOpacity(opacity)
        layer.triggerRepaint()
        for old in set(Path(self._folder.name).iterdir()) - {Path(path)}:
            with suppress(PermissionError):  # on Windows, while it is drawn; the next view tries again
                old.unlink()

    def remove_live(self) -> None:
        if self.live is not None:
            QgsProject.instance().removeMapLayer(self._live)

    def show_live(self) -> None:
        if self.live is not None and self._shown != self._live:
            self._shown = self._live
            self._tick()

    def add_made(self, path: Path, options: dict[str, Any], below: QgsMapLayer | None) -> QgsRasterLayer:
        layer = QgsRasterLayer(str(path), f"Map ({path.parent.name})")
        layer.setCustomProperty(IS_MAP, True)
        if "scene_crs" not in options:  # for the picture in a later report, which takes no such option
            layer.setCustomProperty(SCENE_FILES, options["scene"])
        add_layer(layer, below)
        self._shown = layer.id()
        self._tick()
        return layer

    def hide(self, hidden: bool) -> None:
        self._hidden = hidden
        self._tick()

    def conceal(self, layers: list[QgsMapLayer | None]) -> None:
        """Untick these layers and every map of classes, until `reveal`."""
        rasters = [
            each for each in QgsProject.instance().mapLayers().values() if isinstance(each, QgsRasterLayer)
        ]
        maps = [each for each in rasters if isinstance(each.renderer(), QgsPalettedRasterRenderer)]
        self._concealed = [
            each.id() for each in layers + maps if each is not None and set_visible(each, False)
        ]

    def reveal(self) -> None:
        for key, layer in QgsProject.instance().mapLayers().items():
            if key in self._concealed:
                set_visible(layer, True)
        self._concealed = []

    def close(self) -> None:
        QgsProject.instance().writeProject.disconnect(self._omit_live_row)
        QgsProject.instance().writeMapLayer.disconnect(self._omit_live_layer)
        self.remove_live()
        with suppress(PermissionError):
            self._folder.cleanup()

    def _tick(self) -> None:
        for key, layer in QgsProject.instance().mapLayers().items():
            if self._shown and layer.customProperty(IS_MAP):
                set_visible(layer, key == self._shown and not self._hidden)

    def _omit_live_layer(self, layer: QgsMapLayer, element: QDomElement, project: QDomDocument) -> None:
        """Its file is temporary, so a saved project that named it would open with a missing layer."""
        if layer.id() == self._live:
            element.setTagName("rsclass-live-map")  # it is not in the document yet, and cannot be removed

    def _omit_live_row(self, project: QDomDocument) -> None:
        rows = project.elementsByTagName("layer-tree-layer")
        for row in [rows.at(k).toElement() for k in range(rows.count())]:
            if row.attribute("id") == self._live:
                row.parentNode().removeChild(row)
