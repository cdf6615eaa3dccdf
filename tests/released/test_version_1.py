"""What users stored with format version 1 opens in every later release."""

import shutil
from pathlib import Path

import pytest

import rsclass
from rsclass.demo import simulate
from tests.builders import read_band

STORED = Path(__file__).with_name("v1")


def test_the_model_opens_whole_and_gives_the_labels_that_it_gave():
    model = rsclass.load_model(STORED / "model.npz")
    assert model.legend.names == ["concrete", "water", "sand", "forest", "soil", "rock"]
    assert model.feature_set.names[:6] == ["green", "red", "nir", "swir", "ndvi", "green mean"]
    assert (model.parameters.C, model.parameters.gamma, model.parameters.class_weight) == (
        10,
        0.1,
        {"water": 2},
    )
    assert (model.confidence.slope, model.novelty.radius) == pytest.approx((3.184599, 0.663579))
    assert model.provenance.support == 97
    pixels = model.novelty.landmarks[:60] / model.scaler.scale + model.scaler.origin
    labels = "".join(map(str, model.predict(pixels)))
    assert labels == "435533126316656316542113255243414552461335123256432153612133"


def test_the_config_runs_and_the_model_still_makes_its_map(cli, tmp_path):
    files = simulate(tmp_path, sensor="irs-1d")
    config = shutil.copy(STORED / "run.toml", tmp_path)
    assert cli("run", "--config", config).exit_code == 0
    assert rsclass.load_model(tmp_path / "result/model.npz").feature_set.context == 3
    old = tmp_path / "old.tif"
    assert cli("classify", "--config", config, "--model", STORED / "model.npz", "-o", old).exit_code == 0
    assert (read_band(old) == read_band(files.truth)).mean() > 0.8
