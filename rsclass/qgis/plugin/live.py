"""The loop: after an edit, train; after that or a pan, map the view; in a pause, hold out polygons."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsProject,
    QgsRectangle,
)
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from .child import Answer, Child
from .maps import Maps
from .polygons import Polygons
from .sources import crs_text

PAUSE_MS = 1000


class Live(QObject):
    """One training or view is under way at a time. Edits and pans meanwhile make one more."""

    listed = pyqtSignal(list)  # the classes
    trained = pyqtSignal(dict)
    checked = pyqtSignal(dict)
    failed = pyqtSignal(str)

    def __init__(self, canvas: QgsMapCanvas, maps: Maps) -> None:
        super().__init__()
        self.child = Child(self._lose_model)
        self.polygons: Polygons | None = None
        self.classes: list[dict[str, Any]] = []
        self.doubtful: list[tuple[str, str]] = []  # each one's shape, and why
        self._canvas, self._maps = canvas, maps
        self._options: dict[str, Any] | None = None
        self._status: dict[str, Any] | None = None  # of the last training, while the child has its model
        self._rows: list[list] = []
        self._round = 0  # counts the choices of inputs, so that late answers about earlier ones are dropped
        self._busy = self._needs_training = self._needs_view = False
        self._waiting: list[Callable[[], None]] = []
        self._soon, self._pause = self._timer(0, self._advance), self._timer(PAUSE_MS, self._check)
        canvas.extentsChanged.connect(self.map_view)

    @property
    def idle(self) -> bool:
        return not (self._busy or self._soon.isActive())

    def choose(self, options: dict[str, Any] | None, polygons: Polygons | None) -> None:
        """``options`` name the scene, as those of `rsclass run` do."""
        for signal in self._edit_signals():
            signal.disconnect(self.train)
        if self.polygons is not None:
            self.polygons.layer.layerModified.disconnect(self._maps.show_live)
        self._options, self.polygons, self._status = options, polygons, None
        for signal in self._edit_signals():
            signal.connect(self.train)
        if polygons is not None:
            polygons.layer.layerModified.connect(self._maps.show_live)
        self.classes, self.doubtful, self._waiting = [], [], []
        self._round += 1
        self.listed.emit([])
        self.train()

    def train(self) -> None:
        self._needs_training = True
        self.doubtful = []
        self.checked.emit({})
        self._pause.stop()
        self._soon.start()  # once for all the signals of one edit

    def map_view(self) -> None:
        self._needs_view = True
        self._soon.start()

    def suggest(self, show: Callable[[dict[str, Any]], None]) -> None:
        """Ask for sites, once the polygons as they are now have been trained on."""
        self._waiting = [lambda: self._ask("suggest", {}, show)]
        self._needs_training |= self._status is None
        self._soon.start()

    def close(self) -> None:
        self._canvas.extentsChanged.disconnect(self.map_view)
        self.choose(None, None)
        self._soon.stop()
        self.child.stop()

    def _edit_signals(self) -> list[Any]:
        if self.polygons is None:
            return []
        layer = self.polygons.layer
        return [layer.layerModified, layer.afterRollBack, layer.dataChanged, layer.crsChanged]

    def _timer(self, milliseconds: int, action: Callable[[], None]) -> QTimer:
        timer = QTimer(self, singleShot=True, interval=milliseconds)
        timer.timeout.connect(action)
        return timer

    def _lose_model(self, answer: Answer) -> None:
        self._status, self._needs_training, self._waiting = None, True, []
        self._pause.stop()
        if "error" in answer:
            self.failed.emit(answer["error"])

    def _ask(self, action: str, arguments: dict, use: Callable[[Any], None], in_turn: bool = False) -> None:
        asked_in = self._round
        self._busy |= in_turn

        def listen(answer: Answer) -> None:
            if not answer.keys() & {"result", "error", "cancelled"}:
                return
            if in_turn:
                self._busy = False
                if self.child.process is not None:  # one that has ended waits for the user's next action
                    self._soon.start()
            if asked_in != self._round:
                return
            if "error" in answer:
                self.failed.emit(answer["error"])
            elif "result" in answer:
                use(answer["result"])

        self.child.ask(action, arguments, listen)

    def _advance(self) -> None:
        if self._busy:
            return
        if self._options is None or self.polygons is None:
            self._maps.remove_live()
        elif self._needs_training:
            self._needs_training = False
            self._start_training(self._options, self.polygons)
        elif self._status is None:  # the training failed, so any map on the screen is out of date
            self._waiting = []
            self._maps.remove_live()
        else:
            while self._waiting:
                self._waiting.pop()()
            if self._needs_view:
                self._needs_view = False
                self._start_view(self._status, self.polygons)

    def _start_training(self, options: dict[str, Any], polygons: Polygons) -> None:
        known = polygons.known

        def list_classes(classes: list[dict[str, Any]]) -> None:
            if known == polygons.known:  # else the user has changed them since, and another answer follows
                self.classes = polygons.known = classes
                polygons.style(classes)
                self.listed.emit(classes)

        def keep(status: dict[str, Any]) -> None:
            self._status, self._needs_view = status, True
            self.trained.emit(status)
            if status["has_model"]:
                self._pause.start()

        self._status, self._rows = None, polygons.rows()
        listing = {"known": known, "uses": polygons.uses(), "config": options.get("config")}
        self._ask("classes", listing, list_classes)
        labels = {"crs": crs_text(polygons.layer.crs()), "polygons": self._rows}
        self._ask("train", {"options": options, **labels}, keep, in_turn=True)

    def _start_view(self, status: dict[str, Any], polygons: Polygons) -> None:
        if not status["has_model"]:
            self._maps.remove_live()
            return
        if (view := self._view_on_scene(status)).isEmpty():
            return

        def draw(classes: list[dict[str, Any]] | None) -> None:
            if classes:
                colors = {each["name"]: each["color"] for each in self.classes}
                shown = [each | {"color": colors.get(each["name"], each["color"])} for each in classes]
                self._maps.draw_live(path, shown, polygons.layer)

        path, size = self._maps.next_path(), self._canvas.mapSettings().deviceOutputSize()
        bounds = [view.xMinimum(), view.yMinimum(), view.xMaximum(), view.yMaximum()]
        # Steps double, so this gives between a half and two of the map's pixels for each of the screen's.
        arguments = {"bounds": bounds, "max_pixels": 2 * size.width() * size.height() + 1, "path": path}
        self._ask("view", arguments, draw, in_turn=True)

    def _view_on_scene(self, status: dict[str, Any]) -> QgsRectangle:
        """The view in the scene's CRS. It is cut to the scene first, since not all of it may fit that CRS."""
        scene, crs = QgsRectangle(*status["bounds"]), QgsCoordinateReferenceSystem.fromWkt(status["crs"])
        screen, project = self._canvas.mapSettings().destinationCrs(), QgsProject.instance()
        try:
            shown = QgsCoordinateTransform(crs, screen, project).transformBoundingBox(scene)
            if (seen := shown.intersect(self._canvas.extent())).isEmpty():
                return seen
            return QgsCoordinateTransform(screen, crs, project).transformBoundingBox(seen)
        except QgsCsException:
            return scene

    def _check(self) -> None:
        shapes = {row[0]: row[1] for row in self._rows}
        rows = self._rows

        def keep(found: dict[str, Any]) -> None:
            if rows is self._rows and not self._needs_training:
                self.doubtful = [(shapes[number], why) for number, why in found["doubtful"]]
                self.checked.emit(found)
            if found["tuned"]:
                self.map_view()

        if self._status is not None and not self._needs_training:
            self._ask("check", {}, keep)
