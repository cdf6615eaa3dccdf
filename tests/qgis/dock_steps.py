"""A user's day with the dock. test_dock.py runs this inside QGIS, on the striped scene.

The steps build on each other. Each is recorded as it passes, and the first fault ends the day.
"""

import faulthandler
import json
import os
import signal
import sys
import time
import traceback
from pathlib import Path

import qgis.utils
from qgis import processing
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsGeometry,
    QgsPointXY,
    QgsProject,
    QgsRasterRange,
    QgsRectangle,
    QgsSettings,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QObject, Qt, QTimer, QUrl, pyqtSlot
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QAction, QPushButton, QShortcut

VALUES = json.loads(os.environ["SCRIPT_VALUES"])
FOLDER, CLASSES = Path(VALUES["folder"]), ["crop", "forest", "water"]
UTM = QgsCoordinateReferenceSystem("EPSG:32633")
iface, project = qgis.utils.iface, QgsProject.instance()
canvas = iface.mapCanvas()
STEPS, faults, children = [], [], set()


class Browser(QObject):
    pages = ()

    @pyqtSlot(QUrl)
    def show(self, url):
        self.pages += (Path(url.toLocalFile()),)


def step(function):
    STEPS.append(function)


def dock():
    return qgis.utils.plugins["rsclass_qgis"].dock


def layer():
    return dock().inputs.layer.currentLayer()


def problem():
    return dock().messages.problem.text()


def until(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert not faults
        assert time.monotonic() < deadline, f"it never happened; the dock says {problem()!r}"
        QTest.qWait(10)
    for child in (dock().live.child, dock().job.child):
        if child.process is not None:
            children.add(child.process.processId())


def settle():
    until(lambda: dock().live.idle and not canvas.isDrawing())
    assert not problem()


def press(text):
    (button,) = [each for each in dock().findChildren(QPushButton) if each.text().startswith(text)]
    button.click()


def key(name):
    QTest.keyClick(canvas, name)


def ground(row, col):
    return QgsPointXY(500_000 + 10 * col, 5_000_000 - 10 * row)


def to_screen():
    return QgsCoordinateTransform(UTM, project.crs(), project)


def look_at(top, left, bottom, right):
    canvas.setExtent(to_screen().transformBoundingBox(QgsRectangle(ground(top, left), ground(bottom, right))))
    settle()


def draw(row, col, side=5):
    corners = [(row, col), (row, col + side), (row + side, col + side), (row + side, col), (row, col)]
    for number, corner in enumerate(corners):
        place = canvas.getCoordinateTransform().transform(to_screen().transform(ground(*corner)))
        button = Qt.MouseButton.RightButton if number == 4 else Qt.MouseButton.LeftButton
        QTest.mouseClick(canvas.viewport(), button, pos=place.toQPointF().toPoint())


def mapped(row, col):
    """The class that the live map has at a pixel."""
    live = dock().maps.live
    code, found = live.dataProvider().sample(ground(row + 0.5, col + 0.5), 1)
    return {each.value: each.label for each in live.renderer().classes()}[code] if found else None


def shown(some_layer):
    return project.layerTreeRoot().findLayer(some_layer.id()).isVisible()


def listed():
    return [(each["name"], each.get("polygons")) for each in dock().class_list.classes]


def true_key():
    """The key of the class at the middle of the view."""
    middle = QgsCoordinateTransform(project.crs(), UTM, project).transform(canvas.center())
    return str(int((middle.x() - 500_000) // 300) + 1)


@step
def no_key_of_the_dock_is_a_shortcut_of_qgis():
    from rsclass_qgis import keys

    taken = {
        each.toString() for action in iface.mainWindow().findChildren(QAction) for each in action.shortcuts()
    }
    taken |= {each.key().toString() for each in iface.mainWindow().findChildren(QShortcut)}
    assert "S" in taken
    assert not taken & set(keys.CLASS_KEYS + keys.HIDE + keys.SKIP + keys.BACK)


@step
def a_missing_rsclass_gives_one_message():
    press("Make the map")
    assert problem() == "Choose a scene, or open one."
    QgsSettings().setValue("rsclass/program", str(FOLDER / "nothing"))
    dock().inputs.open_scene([VALUES["scene"]])
    dock().inputs.create_layer(str(FOLDER / "training.gpkg"))
    until(problem)
    assert problem().startswith("No rsclass for this plugin was found at")


@step
def another_rsclass_gives_one_message():
    dock().settings.program.setFilePath(VALUES["other_rsclass"])
    until(lambda: "rsclass 9.9 at" in problem())


@step
def the_map_appears_with_the_second_class():
    dock().settings.program.setFilePath(VALUES["noisy_rsclass"])
    until(lambda: "Add a class" in dock().messages.state.text())
    look_at(-5, -5, 65, 95)
    for name in CLASSES:
        dock().add_class(name)
    until(lambda: len(listed()) == 3)
    key("1")
    draw(5, 10)
    settle()
    assert dock().maps.live is None
    key("2")
    draw(5, 40)
    settle()
    assert [mapped(30, 15), mapped(30, 45)] == ["crop", "forest"]
    assert listed() == [("crop", 1), ("forest", 1), ("water", 0)]


@step
def the_map_follows_unsaved_edits_in_another_crs():
    project.setCrs(QgsCoordinateReferenceSystem("EPSG:4326"))
    look_at(-5, -5, 65, 95)
    key("3")
    draw(5, 70)
    settle()
    assert mapped(30, 75) == "water"
    layer().undoStack().undo()
    settle()
    assert mapped(30, 75) != "water"
    layer().undoStack().redo()
    (water,) = [each.id() for each in layer().getFeatures("class = 'water'")]
    layer().changeAttributeValue(water, layer().fields().lookupField("class"), "Forest ")
    settle()
    assert mapped(30, 75).lower() == "forest"
    assert [count for _, count in listed()] == [1, 2, 0]
    layer().undoStack().undo()
    settle()


@step
def the_map_follows_the_view():
    look_at(20, 70, 25, 75)
    assert [mapped(22, 72), mapped(30, 15)] == ["water", None]
    canvas.setExtent(QgsRectangle(-180, -90, 180, 90))
    settle()
    assert mapped(30, 15) == "crop"
    look_at(-5, -5, 65, 95)


@step
def the_map_follows_the_scenes_layer_properties():
    scene = dock().inputs.scene.currentLayer()
    value = scene.dataProvider().sample(ground(30.5, 15.5), 1)[0]
    for ranges, expected in (([QgsRasterRange(value, value)], None), ([], "crop")):
        for band in range(1, 5):
            scene.dataProvider().setUserNoDataValue(band, ranges)
        scene.triggerRepaint()
        settle()
        assert [mapped(30, 15), mapped(30, 75)] == [expected, "water"]
    scene.setCrs(QgsCoordinateReferenceSystem("EPSG:32634"))
    assert "is assigned another CRS" in problem()
    until(lambda: dock().maps.live is None)
    scene.setCrs(UTM)
    settle()
    assert mapped(30, 15) == "crop"


@step
def one_key_hides_the_map_and_typing_is_untouched():
    key("h")
    assert not shown(dock().maps.live)
    key("h")
    QTest.keyClicks(dock().accuracy.heading["title"], "h1 <b>")
    assert shown(dock().maps.live)
    assert dock().accuracy.heading["title"].text() == "h1 <b>"


@step
def a_child_that_dies_is_started_again():
    os.kill(dock().live.child.process.processId(), signal.SIGKILL)
    until(lambda: "stopped unexpectedly" in problem())
    for place in range(3):
        key(str(place + 1))
        for row in (20, 35, 50):
            draw(row, 10 + 30 * place)
    settle()
    assert listed() == [(name, 4) for name in CLASSES]


@step
def unsaved_polygons_outlive_a_crash():
    (copy,) = Path(QgsApplication.qgisSettingsDirPath()).glob("rsclass/unsaved*")
    left_by_a_crash = copy.read_bytes()
    layer().rollBack()
    assert not copy.exists()
    project.removeMapLayer(layer())
    copy.write_bytes(left_by_a_crash)
    assert dock().class_list.topLevelItemCount() == 0
    until(lambda: dock().maps.live is None)
    again = project.addMapLayer(QgsVectorLayer(f"{FOLDER}/training.gpkg|layername=training", "again"))
    assert again.featureCount() == 0
    dock().inputs.layer.setLayer(again)
    settle()
    assert listed() == [(name, 4) for name in CLASSES]


@step
def a_mislabelled_polygon_is_doubted_and_mended():
    dock().live.polygons.add(QgsGeometry.fromRect(QgsRectangle(ground(28, 80), ground(31, 83))), "crop")
    until(dock().doubts.isEnabled)
    assert "held-out" in dock().agreement.text()
    assert dock().class_list.topLevelItem(1).text(3).endswith("%")
    press("Doubtful")
    assert "is crop. Held out, 100% of it was taken for water" in dock().stepper.caption.text()
    key(true_key())
    key(Qt.Key.Key_Escape)
    settle()
    assert listed() == [("crop", 4), ("forest", 4), ("water", 5)]


@step
def suggested_sites_are_labelled_or_skipped():
    press("Suggested sites")
    until(lambda: dock().stepper.tour)
    key("n")
    key(str(int(true_key()) % 3 + 1))
    key("b")
    right = true_key()
    key(right)
    assert dock().stepper.caption.text().startswith("Site 3 of")
    key(Qt.Key.Key_Escape)
    assert [each["class"] for each in layer().getFeatures("reason != ''")] == [CLASSES[int(right) - 1]]
    settle()


@step
def a_saved_project_has_no_live_map():
    assert project.write(str(FOLDER / "project.qgs"))
    saved = QgsProject()
    assert saved.read(str(FOLDER / "project.qgs"))
    assert [each.name() for each in saved.layerTreeRoot().children()] == ["again", "scene"]
    assert saved.count() == 2


@step
def a_cancelled_job_leaves_nothing():
    press("Make the map")
    until(lambda: dock().job.bar.maximum())
    press("Cancel")
    assert dock().messages.state.text().startswith("Cancelled")
    assert not layer().isModified()
    assert not list(FOLDER.glob("*result*/*"))


@step
def the_map_is_made_and_loaded():
    press("Make the map")
    until(lambda: browser.pages or problem())
    assert browser.pages == (FOLDER / "result" / "report.html",), problem()
    made = dock().accuracy.map.currentLayer()
    assert shown(made)
    assert not shown(dock().maps.live)
    colors = {each["color"] for each in dock().class_list.classes}
    assert colors <= {each.color.name() for each in made.renderer().classes()}


@step
def reference_points_are_labelled_blind_and_assessed():
    dock().accuracy.count.setValue(12)
    press("Draw points")
    until(lambda: dock().accuracy.points.currentLayer() is not None)
    press("Label points")
    until(lambda: dock().stepper.tour)
    key("n")
    for left in range(12, 1, -1):
        key("h")
        assert [each.name() for each in project.layerTreeRoot().checkedLayers()] == ["scene"]
        assert f"; {left} left" in dock().stepper.caption.text()
        key(true_key())
    assert dock().messages.state.text() == "Points without a class: 1."
    press("Label points")
    until(lambda: dock().stepper.tour)
    key(true_key())
    assert shown(dock().accuracy.map.currentLayer())
    press("Assess")
    until(lambda: len(browser.pages) == 2 or problem())
    assert not problem()


@step
def an_algorithm_loads_its_result_with_its_style():
    values = {"scene": [VALUES["scene"]], "model": str(FOLDER / "result/model.npz")}
    processing.runAndLoadResults("rsclass:classify", values | {"output": str(FOLDER / "classified.tif")})
    (loaded,) = [each for each in project.mapLayers().values() if each.source().endswith("classified.tif")]
    assert [each.label for each in loaded.renderer().classes()] == CLASSES


@step
def a_project_opens_where_it_was_left():
    project.clear()
    assert project.read(str(FOLDER / "project.qgs"))
    until(lambda: dock().maps.live is not None)
    assert sum(count for _, count in listed()) == 14
    assert all(each.isValid() for each in project.mapLayers().values())


@step
def numbered_classes_take_their_names_from_a_config():
    qgis.utils.reloadPlugin("rsclass_qgis")
    assert "Live map" not in [each.name() for each in project.mapLayers().values()]
    dock().inputs.layer.setLayer(project.addMapLayer(QgsVectorLayer(str(FOLDER / "codes.shp"), "codes")))
    dock().settings.config.setFilePath(str(FOLDER / "job.toml"))
    until(lambda: listed()[:1] == [("maize", 5)])
    settle()
    assert mapped(30, 15) == "maize"
    look_at(-5, -5, 65, 95)
    key("1")
    draw(30, 2)
    assert layer().commitChanges()
    assert [each["class_id"] for each in layer().getFeatures()].count(10) == 6


def main():
    sys.excepthook = lambda *fault: faults.append("".join(traceback.format_exception(*fault)))
    passed = []
    try:
        iface.mainWindow().resize(1200, 900)
        for each in STEPS:
            faulthandler.dump_traceback_later(50, exit=True, file=2)  # a dialog would wait for ever
            each()
            passed.append(each.__name__)
    except Exception:
        faults.append(traceback.format_exc())
    day = {"passed": passed, "faults": faults, "children": sorted(children - {0})}
    (FOLDER / "day.json").write_text(json.dumps(day))
    if faults:
        os._exit(1)
    project.setDirty(False)
    iface.actionExit().trigger()


browser = Browser()
QDesktopServices.setUrlHandler("file", browser, "show")
QTimer.singleShot(0, main)
