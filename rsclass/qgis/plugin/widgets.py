"""Small pieces that the dock's panels share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from qgis.core import QgsMapLayerProxyModel
from qgis.gui import QgsMapLayerComboBox
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QHBoxLayout, QLabel, QPushButton, QSizePolicy, QWidget

from .sources import Problem

Filter = QgsMapLayerProxyModel.Filter


def text_label() -> QLabel:
    """Plain text, since it may quote a class or a file."""
    label = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    label.setMinimumWidth(1)  # or a long path would widen the dock
    return label


@contextmanager
def showing_problems(complain: Callable[[str], None]) -> Iterator[None]:
    """Clear the last problem, and show any that the block raises."""
    complain("")
    try:
        yield
    except Problem as problem:
        complain(str(problem))


def button(text: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    """It leaves the keyboard with the map. A problem goes to the dock that it is in."""

    def act() -> None:
        dock = made
        while not hasattr(dock, "complain"):
            dock = dock.parent()
        with showing_problems(dock.complain):
            action()

    made = QPushButton(text, toolTip=tip, focusPolicy=Qt.FocusPolicy.NoFocus)
    made.clicked.connect(act)
    return made


def row(*widgets: QWidget) -> QHBoxLayout:
    layout = QHBoxLayout()
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def layer_box(kind: QgsMapLayerProxyModel.Filter, without: list[str]) -> QgsMapLayerComboBox:
    """It starts empty, and takes no layer unasked. ``without`` names data providers."""
    box = QgsMapLayerComboBox()
    box.setFilters(kind)
    box.setExcludedProviders(without)
    box.setAllowEmptyLayer(True)
    box.setLayer(None)
    policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    policy.setHorizontalStretch(1)
    box.setSizePolicy(policy)
    return box
