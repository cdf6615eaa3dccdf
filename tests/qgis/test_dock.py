"""The dock in the real QGIS application. dock_steps.py has the steps."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import geopandas as gpd
import psutil
import pytest

from tests.builders import striped_labels, striped_scene, write_raster


def shell_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="Xvfb is not installed")
def test_from_a_scene_without_labels_to_an_assessed_map(with_plugin, tmp_path, monkeypatch):
    monkeypatch.setenv("GDAL_FROM_QGIS", "1")
    monkeypatch.setenv("PROJ_FROM_QGIS", "1")
    monkeypatch.setenv("PYTHON_FROM_QGIS", "1")
    variables, python = shlex.quote(str(tmp_path / "env")), shlex.quote(sys.executable)
    noisy = f'env > {variables}; printf Welcome; exec {python} -m rsclass "$@"'
    numbered = striped_labels().assign(class_id=[10] * 5 + [20] * 5 + [30] * 5)
    numbered.drop(columns="class").to_crs(4326).to_file(tmp_path / "codes.shp")
    (tmp_path / "job.toml").write_text('legend = [{code = 10, name = "maize"}]\nsmooth = 0')
    done = with_plugin.desktop(
        Path(__file__).with_name("dock_steps.py"),
        folder=tmp_path,
        scene=write_raster(tmp_path / "scene.tif", striped_scene()[0]),
        noisy_rsclass=shell_script(tmp_path / "noisy", noisy),
        other_rsclass=shell_script(tmp_path / "other", """echo 'rsclass:{"version": "9.9"}'; exec cat"""),
    )
    assert (tmp_path / "day.json").exists(), done.stdout + done.stderr
    day = json.loads((tmp_path / "day.json").read_text())
    assert not day["faults"], "\n".join([*day["passed"], *day["faults"]])
    assert done.returncode == 0, done.stderr
    assert len(day["children"]) > 2
    assert not any(map(psutil.pid_exists, day["children"]))
    assert "_FROM_QGIS" not in (tmp_path / "env").read_text()
    assert len(gpd.read_file(tmp_path / "training.gpkg")) == 14
    assert not list(with_plugin.profile.glob("rsclass/unsaved*"))
    accuracy = json.loads((tmp_path / "result/assessment/accuracy.json").read_text())
    assert accuracy["overall_accuracy"] == 1
    assert accuracy["estimates"]
    assert "h1 &lt;b&gt;" in (tmp_path / "result/assessment/report.html").read_text()
