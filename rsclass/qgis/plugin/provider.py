"""The Processing algorithms, one for each entry of algorithms.json."""

from __future__ import annotations

import html
import json
from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingOutputFile,
    QgsProcessingOutputHtml,
    QgsProcessingOutputRasterLayer,
    QgsProcessingProvider,
)

from .child import Answer, Child
from .parameters import make_output, make_parameter, read_options, read_output
from .sources import Problem

RESULTS = {
    "map": ("map.tif", QgsProcessingOutputRasterLayer),
    "model": ("model.npz", QgsProcessingOutputFile),
    "report": ("report.html", QgsProcessingOutputHtml),
}


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "rsclass"

    def name(self) -> str:
        return "rsclass"

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif"]

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return ["gpkg", "shp", "geojson", "csv"]

    def supportsNonFileBasedOutput(self) -> bool:
        return False

    def loadAlgorithms(self) -> None:
        for command in json.loads(Path(__file__).with_name("algorithms.json").read_text()):
            self.addAlgorithm(Algorithm(command))


class OwnStyle(QgsProcessingLayerPostProcessorInterface):
    """Processing loads a result without the style that is in it or beside it."""

    made: ClassVar[list[OwnStyle]] = []  # QGIS 3.22 keeps only the C++ half of one alive

    def __init__(self) -> None:
        super().__init__()
        self.made.append(self)

    def postProcessLayer(self, layer: QgsMapLayer, *_: object) -> None:
        layer.loadDefaultStyle()


class Algorithm(QgsProcessingAlgorithm):
    def __init__(self, command: dict[str, Any]) -> None:
        super().__init__()
        self._command = command

    def createInstance(self) -> Algorithm:
        return Algorithm(self._command)

    def name(self) -> str:
        return self._command["name"]

    def displayName(self) -> str:
        return self._command["title"]

    def shortHelpString(self) -> str:
        return html.escape(self._command["help"], quote=False)

    def initAlgorithm(self, configuration: Any = None) -> None:
        for option in self._command["parameters"]:
            self.addParameter(make_parameter(option))
        self.addParameter(make_output(self._command))
        for name in self._command["results"]:
            self.addOutput(RESULTS[name][1](name, name.capitalize()))

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        """Layers may be read only here, on the thread that owns them."""
        self._problem = ""
        try:
            self._options = read_options(self, self._command, parameters, context)
        except Problem as problem:  # raised from here, QGIS would show it with a traceback
            self._problem = str(problem)
        return True

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, str]:
        if self._problem:
            raise QgsProcessingException(self._problem)
        output = read_output(self, self._command, parameters, context)
        answer = _run_job(self.name(), self._options | {"output": output}, feedback)
        if "result" not in answer:
            raise QgsProcessingException(answer.get("error", "The job was cancelled."))
        feedback.pushConsoleInfo(answer["result"])
        files = {name: Path(output, RESULTS[name][0]) for name in self._command["results"]}
        results = {name: str(path) for name, path in files.items() if path.exists()}
        if "map" in results and context.project():
            details = QgsProcessingContext.LayerDetails(Path(output).name, context.project(), "map")
            context.addLayerToLoadOnCompletion(results["map"], details)
        for path in (output, results.get("map")):
            if path and context.willLoadLayerOnCompletion(path):
                context.layerToLoadOnCompletionDetails(path).setPostProcessor(OwnStyle())
        return {"output": output, **results}


def _run_job(command: str, options: dict[str, Any], feedback: QgsProcessingFeedback) -> Answer:
    """The last answer."""
    last: Answer = {}
    steps: set[str] = set()

    def follow(answer: Answer) -> None:
        last.update(answer)
        if "warning" in answer:
            feedback.pushWarning(answer["warning"])
        elif "info" in answer:
            feedback.pushInfo(answer["info"])
        elif "progress" in answer:
            step, done, total = answer["progress"]
            if step not in steps:
                steps.add(step)
                feedback.setProgressText(step)
            feedback.setProgress(100 * done / max(total, 1))

    child = Child()
    child.ask("job", {"command": command, "options": options, "defaults": {}}, follow)
    child.wait(feedback.isCanceled)
    child.stop()
    return last
