"""The panel that leads from a map to its accuracy: draw a sample, label it, and assess."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.gui import QgsSpinBox
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QFormLayout, QLineEdit, QWidget

from .job import Job
from .maps import IS_LIVE, SCENE_FILES, add_layer, set_visible
from .polygons import save_edits
from .sources import Problem, folder_of, free_path, raster_files, vector_file
from .widgets import Filter, button, layer_box, row


def open_report(folder: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(folder / "report.html")))


class Accuracy(QWidget):
    def __init__(self, job: Job, label_points: Callable[[], None]) -> None:
        super().__init__()
        self._job = job
        self.map = layer_box(Filter.RasterLayer, without=["wms", "wcs", "arcgismapserver"])
        self.points = layer_box(Filter.PointLayer, without=["memory"])
        self.count = QgsSpinBox(maximum=100_000, singleStep=50, toolTip="How many points to draw")
        self.count.setClearValue(0, "auto")
        self.heading = {name: QLineEdit() for name in ("title", "author", "client")}
        form = QFormLayout(self)
        form.addRow("Map", self.map)
        form.addRow("Sample size", row(self.count, button("Draw points", self.draw_sample)))
        form.addRow("Points", row(self.points, button("Label points", label_points, "With the map hidden")))
        for name, line in self.heading.items():
            form.addRow(name.capitalize(), line)
        form.addRow(button("Assess", self.assess, "Write the report of the map's accuracy and areas"))
        QgsProject.instance().layersAdded.connect(self._leave_out_live)

    def chosen_map(self) -> QgsRasterLayer:
        if self.map.currentLayer() is None:
            raise Problem("Choose a map, or make one first.")
        return self.map.currentLayer()

    def chosen_points(self) -> QgsVectorLayer:
        if self.points.currentLayer() is None:
            raise Problem("Choose the sample's points, or draw them first.")
        return self.points.currentLayer()

    def draw_sample(self) -> None:
        def load() -> None:
            layer = QgsVectorLayer(str(path), f"{path.stem} ({path.parent.name})")
            add_layer(layer)
            set_visible(layer, False)  # over the map, they would give away their classes
            self.points.setLayer(layer)

        path = free_path(folder_of(self.chosen_map()), "points", ".gpkg")
        options = {"map": raster_files(self.chosen_map())[0], "count": self.count.value() or None}
        self._job.start("sample", options | {"output": str(path)}, load)

    def assess(self) -> None:
        layer, points = self.chosen_map(), self.chosen_points()
        save_edits(points)
        (reference, name), folder = vector_file(points), free_path(folder_of(layer), "assessment")
        options = {"map": raster_files(layer)[0], "scene": layer.customProperty(SCENE_FILES) or []}
        options |= {"reference": reference, "layer": name, "output": str(folder)}
        options |= {key: line.text().strip() or None for key, line in self.heading.items()}
        self._job.start("assess", options, lambda: open_report(folder))

    def _leave_out_live(self, added: list[QgsMapLayer]) -> None:
        layers = QgsProject.instance().mapLayers().values()
        self.map.setExceptedLayerList([each for each in layers if each.customProperty(IS_LIVE)])
