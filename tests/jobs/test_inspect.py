import json

import numpy as np
import pytest

from rsclass.jobs import inspect as inspection
from tests.builders import striped_labels, striped_scene, write_raster


@pytest.fixture
def files(tmp_path):
    values, _ = striped_scene()
    values[:, :, 30:60] = values[:, :, :30][:, ::-1]  # forest looks like crop
    values[0, :6] = 0
    striped_labels().to_file(tmp_path / "labels.gpkg")
    scene = write_raster(tmp_path / "scene.tif", values, ["blue", "green", "red", "nir"], nodata=0)
    return scene, tmp_path / "labels.gpkg"


def test_json_has_bands_counts_drops_and_separability(cli, files):
    result = json.loads(cli("inspect", files[0], "--labels", files[1], "--json").stdout)
    assert result["bands"] == ["blue", "green", "red", "nir"]
    assert (
        result["classes"]["water"].items() >= {"features": 5, "pixels": 260, "groups": 5, "code": 3}.items()
    )
    assert result["scenes"][0].items() >= {"width": 90, "crs": "EPSG:32633", "valid_share": 0.9}.items()
    assert result["notes"] == ["Dropped 120 pixels: nodata or masked (crop: 40, forest: 40, water: 40)."]
    closest, *others = result["separability"]
    assert closest["classes"] == ["crop", "forest"]
    assert closest["jeffries_matusita"] < 0.1
    assert [pair["jeffries_matusita"] for pair in others] == [2, 2]


def test_text_says_the_same(cli, files):
    text = " ".join(cli("inspect", files[0], "--labels", files[1]).stdout.split())
    for words in (
        "4: blue, green, red, nir",
        "90 x 60 pixels",
        "water 3 5 5 260",
        "2.00 good",
        "Dropped 120",
    ):
        assert words in text


def test_labels_are_optional_but_a_scene_is_not(cli, files):
    assert json.loads(cli("inspect", files[0], "--json").stdout)["classes"] == {}
    result = cli("inspect")
    assert result.exit_code == 1
    assert "'scene' is required" in result.stderr


def test_several_scenes_add_up(cli, files):
    words = ["--scene", files[0]] * 2
    result = json.loads(cli("inspect", *words, "--labels", files[1], "--json").stdout)
    assert len(result["scenes"]) == 2
    assert result["classes"]["water"].items() >= {"features": 5, "pixels": 520, "groups": 5}.items()


def test_what_training_would_refuse_is_only_noted(files):
    assert "Only one class" in str(inspection.inspect(files[0], striped_labels()[:5]))
    assert "No label covers a valid pixel" in str(inspection.inspect(*files, buffer=9))


def test_a_large_scene_s_valid_share_is_estimated(tmp_path, monkeypatch):
    monkeypatch.setattr(inspection, "_READ_WHOLE", 1000)
    values = np.ones((2, 300, 400), "uint8")
    values[:, :, :100] = 0
    (facts,) = inspection.inspect(write_raster(tmp_path / "scene.tif", values)).scenes
    assert facts.estimated
    assert facts.valid_share == pytest.approx(0.75, abs=0.05)
