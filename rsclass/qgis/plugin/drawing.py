"""Drawing polygons of one class with QGIS's own digitising, and without a form for each."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import QgsFeature
from qgis.gui import QgisInterface, QgsMapToolCapture, QgsMapToolDigitizeFeature
from qgis.PyQt.QtCore import QObject

from .polygons import Polygons, start_editing
from .widgets import showing_problems


class Drawing(QObject):
    """``on_change`` gets the class that is being drawn, or None once another tool has taken over."""

    def __init__(
        self, iface: QgisInterface, on_change: Callable[[str | None], None], complain: Callable[[str], None]
    ) -> None:
        super().__init__()
        self._iface, self._canvas, self._on_change = iface, iface.mapCanvas(), on_change
        self._complain = complain
        mode = QgsMapToolCapture.CaptureMode.CapturePolygon
        self._tool = QgsMapToolDigitizeFeature(self._canvas, iface.cadDockWidget(), mode)
        self._tool.digitizingCompleted.connect(self._add)
        self._tool.deactivated.connect(lambda: on_change(None))
        iface.currentLayerChanged.connect(self.stop)  # the tool draws in the active layer's CRS

    def start(self, polygons: Polygons, value: str) -> None:
        """A polygon that is half drawn stays, and gets this class."""
        polygons.attribute(value)
        start_editing(polygons.layer)
        self._polygons, self._value = polygons, value
        self._iface.setActiveLayer(polygons.layer)
        if self._canvas.mapTool() is not self._tool:
            self._canvas.setMapTool(self._tool)
        self._on_change(value)

    def stop(self, *_: object) -> None:
        if self._canvas.mapTool() is self._tool:
            self._iface.actionPan().trigger()

    def _add(self, feature: QgsFeature) -> None:
        with showing_problems(self._complain):
            self._polygons.add(feature.geometry(), self._value)
