"""What the dock has to say: its state, the last problem, and notes on the polygons or a job."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.PyQt.QtWidgets import QPlainTextEdit, QVBoxLayout, QWidget

from .widgets import text_label


class Messages(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.state, self.problem = text_label(), text_label()
        self.problem.setStyleSheet("color: #7a1010; background: #fde7e7; padding: 4px")
        self.notes = QPlainTextEdit(readOnly=True, maximumHeight=5 * self.fontMetrics().height())
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.problem, self.state, self.notes):
            layout.addWidget(widget)
        self.say("")

    def say(self, state: str, notes: Sequence[str] = ()) -> None:
        self.state.setText(state)
        self.notes.setPlainText("\n".join(notes))
        self.notes.setVisible(bool(notes))
        self.complain("")

    def complain(self, problem: str) -> None:
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
