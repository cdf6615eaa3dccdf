"""The dock, which joins the panels to the live map, and gives each key and button its meaning."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.gui import QgisInterface, QgsColorDialog, QgsDockWidget
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QCheckBox, QInputDialog, QScrollArea, QTabWidget, QVBoxLayout, QWidget

from .accuracy import Accuracy, open_report
from .child import Answer
from .class_list import ClassList
from .drawing import Drawing
from .inputs import Inputs
from .job import Job
from .keys import BACK, CLASS_KEYS, ESCAPE, HIDE, SKIP, Keys
from .live import Live
from .maps import Maps
from .messages import Messages
from .polygons import Polygons, save_edits
from .recovery import Recovery
from .settings import Settings
from .sources import Problem, folder_of, free_path, vector_file
from .stepper import Stepper
from .tours import Doubts, Points, Sites, Tour
from .widgets import button, row, showing_problems, text_label


class Dock(QgsDockWidget):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__("rsclass")
        self.setObjectName("rsclass")
        self._canvas, self._bar = iface.mapCanvas(), iface.messageBar()
        self._recoveries: dict[str, Recovery] = {}
        self.inputs, self.settings, self.messages = Inputs(), Settings(), Messages()
        self.class_list, self.maps, self.job = ClassList(), Maps(), Job()
        self.live, self.stepper = Live(self._canvas, self.maps), Stepper(self._canvas)
        self.drawing = Drawing(iface, self.class_list.mark, self.complain)
        self.accuracy = Accuracy(self.job, self.label_points)
        self._lay_out()
        self._connect()
        self._choose()

    def complain(self, problem: str) -> None:
        self.messages.complain(problem)

    def press(self, key: str) -> bool:
        """Whether the key is one of ours."""
        tour_keys = {SKIP: self.stepper.skip, BACK: self.stepper.back, ESCAPE: self.stepper.stop}
        if not self.isVisible():
            return False
        if key == HIDE:
            self.hide_box.click()
        elif self.stepper.tour is not None and key in tour_keys:
            tour_keys[key]()
        elif key in list(CLASS_KEYS[: len(self.class_list.classes)]):
            self.pick(CLASS_KEYS.index(key))
        else:
            return False
        return True

    def pick(self, place: int) -> None:
        """Give the tour's stop this class of the list, or else start to draw it."""
        with showing_problems(self.complain):
            value = self.class_list.classes[place]["value"]
            if self.stepper.tour is None:
                self.drawing.start(self._polygons(), value)
            else:
                self.stepper.label(value)
                self.class_list.mark(None)
            self._canvas.setFocus()

    def add_class(self, name: str) -> None:
        self._canvas.setFocus()
        classes, name = self.class_list.classes, " ".join(name.split())
        names = [each["name"].casefold() for each in classes]
        if name.casefold() in names:
            if self.stepper.tour is None:
                self.pick(names.index(name.casefold()))
        elif self.stepper.blind:  # a true class that the map lacks
            self.class_list.show_classes([*classes, {"value": name, "name": name, "color": "gray"}])
        else:
            polygons = self._polygons()
            polygons.attribute(name)
            polygons.known += [{"value": name}]
            self.live.train()
            if self.stepper.tour is None:
                self.drawing.start(polygons, name)

    def step_sites(self) -> None:
        def start(found: dict[str, Any]) -> None:
            with showing_problems(self.complain):
                self._start_tour(Sites(polygons, found), self.inputs.scene.currentLayer())

        polygons = self._polygons()
        self.messages.say("Looking for sites…")
        self.live.suggest(start)

    def step_doubts(self) -> None:
        if self.live.doubtful:
            self._start_tour(Doubts(self._polygons(), self.live.doubtful), self.inputs.scene.currentLayer())

    def label_points(self) -> None:
        def start(answer: Answer) -> None:
            if "error" in answer:
                self.complain(answer["error"])
            elif "result" in answer:
                with showing_problems(self.complain):
                    self._start_tour(Points(self.accuracy.chosen_points()), self.accuracy.chosen_map())
                    if self.stepper.tour is not None:
                        self.class_list.show_classes(answer["result"])

        order = [each["name"] for each in self.live.classes]
        self.live.child.ask(
            "map_classes", {"path": self.accuracy.chosen_map().source(), "order": order}, start
        )

    def make_map(self) -> None:
        def load() -> None:
            self.stepper.stop()
            below = self.inputs.layer.currentLayer()
            self.accuracy.map.setLayer(self.maps.add_made(folder / "map.tif", options, below))
            self.hide_box.setChecked(False)
            open_report(folder)

        polygons = self._polygons()
        self.stepper.stop()
        self.drawing.stop()
        save_edits(polygons.layer)
        (labels, name), folder = vector_file(polygons.layer), free_path(folder_of(polygons.layer), "result")
        options = (self._options() or {}) | {"labels": labels, "layer": name, "field": polygons.field}
        legend = [{"name": each["value"], "color": each["color"]} for each in self.live.classes]
        self.job.start("run", options | {"output": str(folder)}, load, legend=legend)

    def shut_down(self) -> None:
        """Unsaved polygons stay in their layer, and QGIS asks about them as about any edit."""
        self.toggleViewAction().toggled.disconnect(self._choose)
        self.inputs.changed.disconnect(self._choose)
        self.stepper.shut_down()
        self.drawing.stop()
        self.job.child.stop()
        self.live.close()
        self.maps.close()

    def _lay_out(self) -> None:
        self.hide_box, self.agreement = QCheckBox(f"Hide the map ({HIDE})"), text_label()
        self.doubts = button("Doubtful", self.step_doubts, "Step through polygons that may be mislabelled")
        sites = button("Suggested sites", self.step_sites, "Step through the best places to label next")
        make = button("Make the map", self.make_map, "Save the polygons, map the whole scene and report")
        editing = row(button("Add class…", self._ask_class), self.hide_box)
        training = _column(self.inputs, row(sites, self.doubts), make)
        training.layout().addStretch()
        self.tabs = QTabWidget()
        for title, panel in {
            "Training": training,
            "Accuracy": self.accuracy,
            "Settings": self.settings,
        }.items():
            self.tabs.addTab(panel, title)
        page = _column(self.tabs, self.stepper, editing, self.class_list, self.agreement)
        page.layout().setStretchFactor(self.class_list, 1)
        page.layout().setContentsMargins(0, 0, 0, 0)
        scrolling = QScrollArea(widgetResizable=True, minimumWidth=page.minimumSizeHint().width() + 20)
        scrolling.setFrameShape(QScrollArea.Shape.NoFrame)
        scrolling.setWidget(page)
        self.setWidget(_column(scrolling, self.job, self.messages))
        self.widget().layout().setStretchFactor(scrolling, 1)

    def _connect(self) -> None:
        keys, classes = Keys(self.press, self), self.class_list
        self._canvas.installEventFilter(keys)
        classes.installEventFilter(keys)
        classes.itemClicked.connect(lambda item: self.pick(classes.indexOfTopLevelItem(item)))
        classes.recolor.connect(self._ask_color)
        classes.forget.connect(self._forget_class)
        self.toggleViewAction().toggled.connect(self._choose)
        self.inputs.changed.connect(self._choose)
        self.settings.changed.connect(self._start_afresh)
        self.hide_box.toggled.connect(self.maps.hide)
        self.hide_box.clicked.connect(lambda: self._canvas.setFocus())
        self.live.listed.connect(self._show_classes)
        self.live.trained.connect(self._show_training)
        self.live.checked.connect(self._show_check)
        self.live.failed.connect(self.complain)
        self.job.failed.connect(self.complain)
        self.job.ended.connect(self.messages.say)
        self.stepper.ended.connect(self._end_tour)
        QgsProject.instance().layerWillBeRemoved[QgsMapLayer].connect(self._let_go)

    def _options(self) -> dict[str, Any] | None:
        scene = self.inputs.scene_options()
        return scene and scene | {"config": self.settings.config.filePath() or None}

    def _polygons(self) -> Polygons:
        if self.live.polygons is None:
            raise Problem(self.inputs.missing() or "Open the dock first.")
        return self.live.polygons

    def _choose(self, *_: object) -> None:
        """Follow the inputs. A closed dock maps nothing."""
        self.stepper.stop()
        self.drawing.stop()
        self.live.choose(None, None)
        self.messages.say(self.inputs.missing() or "Opening the scene…")
        if self.inputs.missing() or not self.toggleViewAction().isChecked():
            return
        with showing_problems(self.complain):
            polygons = self.inputs.polygons()
            self.live.choose(self._options(), polygons)
            if polygons is not None and (layer := polygons.layer).id() not in self._recoveries:
                self._recoveries[layer.id()] = recovery = Recovery(layer)
                if count := recovery.restore():
                    self._bar.pushWarning("rsclass", f"Unsaved polygons were recovered: {count}. Save them.")

    def _start_afresh(self) -> None:
        self.live.child.stop()
        self._choose()

    def _let_go(self, layer: QgsMapLayer) -> None:
        """A box whose layer is removed would take its neighbour."""
        self._recoveries.pop(layer.id(), None)
        if self.stepper.tour is not None and self.stepper.tour.polygons.layer is layer:
            self.stepper.stop()
        for box in (self.inputs.scene, self.inputs.layer, self.accuracy.map, self.accuracy.points):
            if box.currentLayer() is layer:
                box.setLayer(None)

    def _ask_class(self) -> None:
        if name := QInputDialog.getText(self, "Add class", "Its name, such as water:")[0].strip():
            self.add_class(name)

    def _ask_color(self, place: int) -> None:
        polygons, classes = self._polygons(), [dict(each) for each in self.live.classes]
        if (color := QgsColorDialog.getColor(QColor(classes[place]["color"]), self)).isValid():
            classes[place]["color"] = color.name()
            polygons.known = classes
            self.live.train()

    def _forget_class(self, place: int) -> None:
        self.drawing.stop()
        self._polygons().known = [each for k, each in enumerate(self.live.classes) if k != place]
        self.live.train()

    def _show_classes(self, classes: list[dict[str, Any]]) -> None:
        if not self.stepper.blind:
            self.class_list.show_classes(classes)

    def _show_training(self, status: dict[str, Any]) -> None:
        first_step = "Add a class and draw it: click at each corner, and right-click to finish."
        drawn = self._polygons().layer.featureCount()
        self.messages.say(status["message"] if drawn else first_step, status["notes"])

    def _show_check(self, found: dict[str, Any]) -> None:
        """Without ``found``, the figures are out of date."""
        overall, count = found.get("overall"), len(self.live.doubtful)
        self.class_list.show_agreement(found.get("by_class", {}))
        self.agreement.setText("" if overall is None else f"Agreement on held-out polygons: {overall:.1%}")
        self.doubts.setText(f"Doubtful ({count})" if count else "Doubtful")
        self.doubts.setEnabled(bool(count))

    def _start_tour(self, tour: Tour, raster: QgsRasterLayer) -> None:
        self.stepper.stop()
        self.drawing.stop()
        self.messages.say("")
        self.hide_box.setChecked(True)
        self.hide_box.setEnabled(not tour.blind)
        if tour.blind:  # the training polygons would hint at a class too, and a marker would cover its pixel
            self.maps.conceal([raster, self.inputs.layer.currentLayer(), tour.polygons.layer])
        self.tabs.hide()
        self.stepper.start(tour, raster)

    def _end_tour(self, ending: str) -> None:
        self.maps.reveal()
        self.tabs.show()
        self.hide_box.setEnabled(True)
        self.hide_box.setChecked(False)
        self.class_list.show_classes(self.live.classes)
        if ending:
            self.messages.say(ending)


def _column(*parts: Any) -> QWidget:
    panel = QWidget()
    layout = QVBoxLayout(panel)
    for part in parts:
        (layout.addWidget if isinstance(part, QWidget) else layout.addLayout)(part)
    return panel
