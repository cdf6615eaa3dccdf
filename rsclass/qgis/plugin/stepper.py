"""The panel that leads through a tour, and marks each stop on the map."""

from __future__ import annotations

import math

from qgis.core import (
    QgsCoordinateTransform,
    QgsGeometry,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsWkbTypes,
)
from qgis.gui import QgsMapCanvas, QgsRubberBand
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QGroupBox, QVBoxLayout

from .keys import BACK, SKIP
from .tours import Tour
from .widgets import button, row, text_label

SURROUNDINGS = 80  # pixels of the scene across the first view of a stop


class Stepper(QGroupBox):
    ended = pyqtSignal(str)

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__("Press the key of its class", visible=False)
        self.tour: Tour | None = None
        self.caption, self._canvas = text_label(), canvas
        self._mark = QgsRubberBand(canvas)
        self._mark.setStrokeColor(QColor("yellow"))
        self._mark.setSecondaryStrokeColor(QColor("black"))
        self._mark.setFillColor(QColor("transparent"))
        self._mark.setWidth(2)
        layout = QVBoxLayout(self)
        layout.addWidget(self.caption)
        steps = {f"Back ({BACK})": self.back, f"Skip ({SKIP})": self.skip, "Stop (Esc)": self.stop}
        layout.addLayout(row(*(button(text, action) for text, action in steps.items())))

    @property
    def blind(self) -> bool:
        return self.tour is not None and self.tour.blind

    def start(self, tour: Tour, raster: QgsRasterLayer) -> None:
        """``raster`` is the scene or the map, whose pixels set the zoom."""
        shown = self._canvas.mapSettings().layerExtentToOutputExtent(raster, raster.extent())
        self._pixel = math.sqrt(shown.area() / (raster.width() * raster.height()))
        self.tour, self._before = tour, self._canvas.extent()
        self.show()
        self._show_stop(first=True)

    def label(self, value: str) -> None:
        if self.tour is not None:
            self.tour.label(value)
            self.skip()

    def skip(self) -> None:
        if self.tour is not None:
            self.tour.advance()
            self._show_stop()

    def back(self) -> None:
        if self.tour is not None:
            self.tour.place = max(self.tour.place - 1, 0)
            self._show_stop()

    def stop(self) -> None:
        if self.tour is not None:
            ending, self.tour = self.tour.finish(), None
            self._mark.reset()
            self.hide()
            self._canvas.setExtent(self._before)
            self._canvas.refresh()
            self.ended.emit(ending)

    def shut_down(self) -> None:
        self.stop()
        self._canvas.scene().removeItem(self._mark)

    def _show_stop(self, first: bool = False) -> None:
        tour, canvas = self.tour, self._canvas
        if tour is None or tour.place >= len(tour.stops):
            self.stop()
            return
        shape, screen = QgsGeometry(tour.stops[tour.place].shape), canvas.mapSettings().destinationCrs()
        shape.transform(QgsCoordinateTransform(tour.crs, screen, QgsProject.instance()))
        box = shape.boundingBox()
        if shape.type() == QgsWkbTypes.GeometryType.PointGeometry:  # outline its pixel, and hide none of it
            shape = QgsGeometry.fromRect(QgsRectangle.fromCenterAndSize(box.center(), *[self._pixel] * 2))
        self._mark.setToGeometry(shape, None)
        # After the first stop the zoom stays as the user has it, unless the shape would not fit.
        side, view = 2 * max(box.width(), box.height()), canvas.extent()
        if first or side > min(view.width(), view.height()):
            side = max(side, SURROUNDINGS * self._pixel)
            canvas.setExtent(QgsRectangle.fromCenterAndSize(box.center(), side, side))
        else:
            canvas.setCenter(box.center())
        canvas.refresh()
        canvas.setFocus()
        self.caption.setText(tour.caption())
