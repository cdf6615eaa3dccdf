"""A command that the dock runs in a process of its own, with its progress bar."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QProgressBar, QWidget

from .child import Answer, Child
from .sources import Problem
from .widgets import button, row


class Job(QWidget):
    failed = pyqtSignal(str)
    ended = pyqtSignal(str, list)  # what was made, and the warnings

    def __init__(self) -> None:
        super().__init__(visible=False)
        self.child, self.bar = Child(), QProgressBar()
        layout = row(self.bar, button("Cancel", self.child.stop))
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

    def start(self, command: str, options: dict[str, Any], load: Callable[[], None], **defaults: Any) -> None:
        """``load`` is called once the output is written. A config overrules ``defaults``."""
        if self.child.process is not None:
            raise Problem("Another job is running. Wait for it, or cancel it.")
        warnings: list[str] = []

        def follow(answer: Answer) -> None:
            if "progress" in answer:
                step, done, total = answer["progress"]
                self.bar.setFormat(f"{step}: %p%")
                self.bar.setRange(0, total if done < total else 0)  # between steps, it only shows life
                self.bar.setValue(done)
            elif "warning" in answer:
                warnings.append(answer["warning"])
            elif "info" not in answer:
                self.hide()
                self.child.stop()
                if "result" in answer:
                    load()
                    self.ended.emit(f"Wrote {options['output']}", warnings)
                elif "error" in answer:
                    self.failed.emit(answer["error"])
                else:
                    self.ended.emit("Cancelled. Nothing was written.", [])

        self.bar.setRange(0, 0)
        self.show()
        self.child.ask("job", {"command": command, "options": options, "defaults": defaults}, follow)
