"""The part of plugin.py that runs inside QGIS."""

import json
import os
import time
import traceback
from pathlib import Path

import qgis.utils
from qgis.core import QgsGeometry, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QEventLoop, QTimer
from qgis.PyQt.QtTest import QTest

VALUES = json.loads(os.environ["SCRIPT_VALUES"])
FOLDER, iface = Path(VALUES["folder"]), qgis.utils.iface
canvas = iface.mapCanvas()


def clocks(dock):
    """Seconds, and the CPU seconds of QGIS and of the child, whose are read from Linux's /proc."""
    ticks = Path(f"/proc/{dock.live.child.process.processId()}/stat").read_text().rpartition(")")[2].split()
    return time.perf_counter(), time.process_time() + sum(map(int, ticks[11:13])) / os.sysconf("SC_CLK_TCK")


def wait_for(*signals):
    for signal in signals:
        loop = QEventLoop()
        signal.connect(loop.quit)
        loop.exec()


def one_round(dock, shape, name):
    """It ends with the first drawing of the canvas that began after the new map had arrived."""
    while not dock.agreement.text() or not dock.live.idle or canvas.isDrawing():
        QTest.qWait(50)
    QTest.qWait(500)
    before = clocks(dock)
    dock.live.polygons.add(QgsGeometry.fromWkt(shape), name)
    wait_for(dock.maps.live.rendererChanged, canvas.renderStarting, canvas.mapCanvasRefreshed)
    return [now - then for now, then in zip(clocks(dock), before, strict=True)]


def measure():
    dock = qgis.utils.plugins["rsclass_qgis"].dock
    iface.mainWindow().setGeometry(0, 0, 1920, 1080)
    dock.inputs.open_scene(VALUES["scene"])
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(str(FOLDER / "training.gpkg"), "training"))
    dock.inputs.layer.setLayer(layer)
    QTest.qWait(1000)
    times, polygons = {}, VALUES["polygons"]
    for number, (view, zoom) in enumerate({"the whole scene": 1, "a quarter of its width": 0.25}.items()):
        canvas.setExtent(dock.inputs.scene.currentLayer().extent())
        canvas.zoomByFactor(zoom)
        title = f"{view}, on {canvas.width()} x {canvas.height()} screen pixels"
        times[title] = [one_round(dock, *polygon) for polygon in polygons[number::2]]
    (FOLDER / "times.json").write_text(json.dumps(times))


def main():
    try:
        measure()
    except Exception:
        os.write(2, traceback.format_exc().encode())
        os._exit(1)
    os._exit(0)  # QGIS would ask about the unsaved polygons


QTimer.singleShot(0, main)
