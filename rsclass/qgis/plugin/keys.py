"""The dock's keys. They act only on the map and in the list of classes, so typing elsewhere is untouched."""

from __future__ import annotations

from collections.abc import Callable

from qgis.PyQt.QtCore import QEvent, QObject, Qt

# The letters are those that neither QGIS's digitising nor our other keys use.
CLASS_KEYS = "1234567890QWUIOFGJKLV"
HIDE, SKIP, BACK, ESCAPE = "H", "N", "B", "\x1b"
_COMMAND = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier


class Keys(QObject):
    """An event filter. ``press`` gets a key's character, and returns whether it has used it."""

    def __init__(self, press: Callable[[str], bool], parent: QObject) -> None:
        super().__init__(parent)
        self._press = press

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.KeyPress or event.modifiers() & _COMMAND or not event.text():
            return False
        key = event.text().upper()
        if event.isAutoRepeat():  # a key that is held down must not label a row of points
            return key in CLASS_KEYS + HIDE + SKIP
        return self._press(key)
