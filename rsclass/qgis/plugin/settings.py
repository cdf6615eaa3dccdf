"""The panel of settings: a config for the project, and the rsclass program for the profile."""

from __future__ import annotations

from qgis.core import QgsProject, QgsSettings
from qgis.gui import QgsFileWidget
from qgis.PyQt.QtCore import QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QFormLayout, QWidget

from .child import PROGRAM_SETTING

TYPING_MS = 700  # a path is used once it has stood this long


class Settings(QWidget):
    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.config = QgsFileWidget(toolTip="A TOML file with further options of rsclass run, such as a mask")
        self.config.setFilter("Config (*.toml)")
        self.config.lineEdit().setPlaceholderText("none")
        self.program = QgsFileWidget(toolTip="The rsclass command of another installation")
        self.program.lineEdit().setPlaceholderText("the one that made this plugin")
        self.program.setFilePath(QgsSettings().value(PROGRAM_SETTING, ""))
        form = QFormLayout(self)
        form.addRow("Config", self.config)
        form.addRow("rsclass program", self.program)
        self._typed = QTimer(self, singleShot=True, interval=TYPING_MS)
        self._typed.timeout.connect(self._keep)
        for widget in (self.config, self.program):
            widget.fileChanged.connect(lambda: self._typed.start())
        QgsProject.instance().readProject.connect(self._recall)
        QgsProject.instance().cleared.connect(self._recall)

    def _keep(self) -> None:
        project = QgsProject.instance()
        QgsSettings().setValue(PROGRAM_SETTING, self.program.filePath())
        if (config := project.writePath(self.config.filePath())) != project.readEntry("rsclass", "config")[0]:
            project.writeEntry("rsclass", "config", config)
        self.changed.emit()

    def _recall(self, *_: object) -> None:
        project = QgsProject.instance()
        if (config := project.readPath(project.readEntry("rsclass", "config")[0])) != self.config.filePath():
            self.config.setFilePath(config)
