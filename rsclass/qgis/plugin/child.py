"""The rsclass process, and the messages to and from it. rsclass/qgis/server.py describes them."""

from __future__ import annotations

import itertools
import json
from pathlib import Path
from typing import Any, Callable

from qgis.core import Qgis, QgsMessageLog, QgsSettings
from qgis.PyQt.QtCore import QProcess, QProcessEnvironment

PROGRAM_SETTING = "rsclass/program"
MAKER = Path(__file__).with_name("maker.json")
MARK = b"rsclass:"
# QGIS sets these for its own Python and libraries.
QGIS_VARIABLES = ("PYTHON", "GDAL_", "OGR_", "PROJ_", "GEOTIFF_", "QGIS", "QT_", "LD_LIBRARY_PATH", "DYLD_")
GRACE_MS = 2000  # for the child to remove its unfinished files
REMEDY = (
    "Make the plugin again with `rsclass qgis-plugin` and install it, or name another rsclass program in the "
    "dock's Settings."
)

Answer = dict[str, Any]


class Child:
    """It starts at the first request, and again at the first after it has ended."""

    def __init__(self, on_end: Callable[[Answer], None] = lambda answer: None) -> None:
        self.process: QProcess | None = None
        self._on_end = on_end
        self._listeners: dict[int, Callable[[Answer], None]] = {}
        self._numbers = itertools.count()

    def ask(self, action: str, arguments: dict[str, Any], listener: Callable[[Answer], None]) -> None:
        """Return at once. ``listener`` gets each answer, and the last has result, error or cancelled."""
        number = next(self._numbers)
        self._listeners[number] = listener
        if self.process is None:
            self._start()
        if self.process is not None:
            self.process.write(json.dumps({"id": number, "do": action, "with": arguments}).encode() + b"\n")

    def wait(self, cancelled: Callable[[], bool]) -> None:
        """Block until every request is answered, on a thread that has no event loop."""
        while self.process is not None and self._listeners and not cancelled():
            self.process.waitForReadyRead(100)

    def stop(self) -> None:
        """End the process, which cancels its requests."""
        self._end({"cancelled": True})

    def _start(self) -> None:
        maker, program = json.loads(MAKER.read_text()), QgsSettings().value(PROGRAM_SETTING, "")
        self._command, self._build = [program] if program else maker["command"], maker["build"]
        self._greeted = False
        environment = QProcessEnvironment.systemEnvironment()
        for name in environment.keys():  # noqa: SIM118 (it is no dict)
            if name.upper().startswith(QGIS_VARIABLES):
                environment.remove(name)
        self.process = process = QProcess()
        process.setProcessEnvironment(environment)
        process.readyReadStandardOutput.connect(self._read)
        process.readyReadStandardError.connect(self._log)
        process.finished.connect(self._died)
        process.errorOccurred.connect(self._failed)
        process.start(self._command[0], [*self._command[1:], "qgis-plugin", "--serve"])

    def _read(self) -> None:
        while self.process is not None and self.process.canReadLine():
            line = bytes(self.process.readLine())
            if not line.startswith(MARK + b"{"):
                continue
            answer = json.loads(line[len(MARK) :])
            if not self._greeted:
                self._check_build(answer)
            elif listener := self._listeners.get(answer["id"]):
                if answer.keys() & {"result", "error", "cancelled"}:
                    del self._listeners[answer["id"]]
                listener(answer)

    def _check_build(self, greeting: Answer) -> None:
        self._greeted = greeting.get("build") == self._build
        if not self._greeted:
            other = f"rsclass {greeting.get('version')} at {self._command[0]}"
            self._end({"error": f"The {other} is not the one that this plugin was made for. {REMEDY}"})

    def _log(self) -> None:
        if self.process is not None:
            text = bytes(self.process.readAllStandardError()).decode(errors="replace")
            QgsMessageLog.logMessage(text.rstrip(), "rsclass", Qgis.MessageLevel.Info)

    def _failed(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:
            self._died()

    def _died(self, *status: Any) -> None:
        if self._greeted:
            self._end({"error": "rsclass stopped unexpectedly. It starts again with your next action."})
        else:
            self._end({"error": f"No rsclass for this plugin was found at {self._command[0]}. {REMEDY}"})

    def _end(self, answer: Answer) -> None:
        process, listeners = self.process, self._listeners
        self.process, self._listeners = None, {}
        if process is None:
            return
        process.disconnect()
        if process.state() != QProcess.ProcessState.NotRunning:
            process.closeWriteChannel()
            # One that has not greeted us is still starting, and has written nothing.
            if not (self._greeted and process.waitForFinished(GRACE_MS)):
                process.kill()
                process.waitForFinished()
        self._ended = process  # Qt may still be inside one of its signals
        self._on_end(answer)
        for listener in listeners.values():
            listener(answer)
