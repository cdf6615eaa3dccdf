"""The table of classes."""

from __future__ import annotations

from typing import Any

from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QContextMenuEvent, QIcon, QPixmap
from qgis.PyQt.QtWidgets import QHeaderView, QMenu, QSizePolicy, QTreeWidget, QTreeWidgetItem

from .keys import CLASS_KEYS

KEY, NAME, POLYGONS, AGREEMENT = range(4)


class ClassList(QTreeWidget):
    recolor = pyqtSignal(int)  # this and the next: the place of a class
    forget = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__(rootIsDecorated=False)
        self.classes: list[dict[str, Any]] = []
        self._picked: str | None = None
        self._agreement: dict[str, float | None] = {}
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.setMinimumHeight(7 * self.fontMetrics().height())
        self.setHeaderLabels(["Key", "Class", "Polygons", "Held out"])
        self.headerItem().setToolTip(AGREEMENT, "Agreement on polygons that the model was not trained on")
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        place = self.indexAt(event.pos()).row()
        if place >= 0 and "polygons" in self.classes[place]:  # a finished map's classes have no count
            menu = QMenu(self)
            menu.addAction("Change colour…", lambda: self.recolor.emit(place))
            remove = menu.addAction("Remove empty class", lambda: self.forget.emit(place))
            remove.setEnabled(not self.classes[place]["polygons"])
            menu.exec(event.globalPos())
            self.mark(self._picked)

    def show_classes(self, classes: list[dict[str, Any]]) -> None:
        self.classes = classes
        self.clear()
        for place, each in enumerate(classes):
            share = self._agreement.get(each["name"]) if "polygons" in each else None
            figures = str(each.get("polygons", "")), "" if share is None else f"{share:.0%}"
            item = QTreeWidgetItem(self, [CLASS_KEYS[place : place + 1], each["name"], *figures])
            swatch = QPixmap(16, 16)
            swatch.fill(QColor(each["color"]))
            icon = QIcon(swatch)
            icon.addPixmap(swatch, QIcon.Mode.Selected)  # or Qt would tint it
            item.setIcon(NAME, icon)
            for column in (POLYGONS, AGREEMENT):
                item.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            if each["value"] == self._picked:
                self.setCurrentItem(item)

    def show_agreement(self, agreement: dict[str, float | None]) -> None:
        self._agreement = agreement
        self.show_classes(self.classes)

    def mark(self, value: str | None) -> None:
        """Highlight the class that is being drawn."""
        self._picked = value
        values = [each["value"] for each in self.classes]
        self.setCurrentItem(self.topLevelItem(values.index(value)) if value in values else None)
