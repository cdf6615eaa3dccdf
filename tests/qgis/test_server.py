"""The plugin's file and its child process, without QGIS."""

import ast
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import rasterio
from affine import Affine
from shapely import box

from rsclass.qgis.classes import list_classes
from rsclass.qgis.session import Session
from tests.builders import CLASSES, striped_scene, write_raster

NOISY_SERVER = """
import os, rsclass.qgis.server as server
def shout():
    print('rsclass:{"id": 0, "result": "from Python"}', flush=True)
    os.write(1, b"from GDAL")
    return 1 / 0
server.ACTIONS["shout"] = "__main__:shout"
server.serve()
"""


def test_the_plugin_needs_only_qgis_and_python_3_9(plugin_zip):
    with zipfile.ZipFile(plugin_zip) as archive:
        modules = [archive.read(name) for name in archive.namelist() if name.endswith(".py")]
    nodes = [node for text in modules for node in ast.walk(ast.parse(text, feature_version=(3, 9)))]
    imported = {each.name for node in nodes if isinstance(node, ast.Import) for each in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    assert {name.split(".")[0] for name in imported} - sys.stdlib_module_names == {"qgis"}


def test_a_file_is_not_replaced_unasked(cli, plugin_zip):
    assert "--overwrite" in cli("qgis-plugin", "-o", plugin_zip).stderr
    assert "ends in .zip" in cli("qgis-plugin", "-o", plugin_zip.with_suffix(".tif")).stderr


def test_stray_output_and_a_crash_leave_the_protocol_whole():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", NOISY_SERVER], text=True, **pipes) as child:
        answers = (json.loads(line.removeprefix("rsclass:")) for line in child.stdout if line.strip())
        assert "build" in next(answers)
        for number in range(2):
            print(json.dumps({"id": number, "do": "shout", "with": {}}), file=child.stdin, flush=True)
            assert next(answers) == {
                "id": number,
                "error": "rsclass failed: ZeroDivisionError: division by zero",
            }
        rest, errors = child.communicate()  # this closes stdin, as the end of QGIS does
    assert (child.returncode, rest) == (0, "")
    assert "from GDAL" in errors


def test_classes_keep_their_order_and_colours_and_join_their_spellings():
    known = [{"value": "water", "color": "#000001"}, {"value": "rock"}]
    rows = list_classes(known, {"Forest": 2, "forest ": 1, "water": 4, "": 3, "NULL": 1}, None)
    assert [(row["value"], row["polygons"]) for row in rows] == [("water", 4), ("rock", 0), ("Forest", 3)]
    assert [rows[0]["color"], rows[2]["color"]] == ["#000001", "#228b3b"]


def test_numbered_classes_take_their_names_from_the_legend_of_a_config(tmp_path):
    (tmp_path / "legend.csv").write_text("code,name,color\n10,water,#0000ff\n")
    (tmp_path / "job.toml").write_text('legend = "legend.csv"')
    rows = list_classes([], {"10": 1, "2": 1, "-1": 5}, str(tmp_path / "job.toml"))
    assert [(row["value"], row["name"]) for row in rows] == [("2", "2"), ("10", "water")]
    assert rows[1]["color"] == "#0000ff"


@pytest.mark.parametrize("transform", [Affine.identity(), Affine(1, 0, 0, 0, -1, 0)])
def test_a_scene_without_a_crs_is_mapped_where_qgis_shows_it(tmp_path, transform):
    values, truth = striped_scene()
    scene = write_raster(tmp_path / "scene.tif", values, crs=None, transform=transform)
    polygons = [
        [k, box(10 + 30 * k, -9, 19 + 30 * k, -2).wkb_hex, name, None] for k, name in enumerate(CLASSES)
    ]
    session = Session()
    assert session.train({"scene": [scene], "threads": 1}, "", polygons)["bounds"] == (0, -60, 90, 0)
    session.view([20, -30, 70, -10], 10**6, tmp_path / "view.tif")
    with rasterio.open(tmp_path / "view.tif") as view:
        assert tuple(view.bounds) == (20, -30, 70, -10)
        np.testing.assert_array_equal(view.read(1), truth[10:30, 20:70])
