import json
import shutil
from pathlib import Path

import pytest
import rasterio

from rsclass.demo import simulate

CONFIGS = Path(__file__).parents[2] / "configs"


def agreement(first, second):
    with rasterio.open(first) as one, rasterio.open(second) as other:
        return (one.read(1) == other.read(1)).mean()


def test_the_demo_maps_its_scene_and_gives_both_accuracies(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("demo", "--size", 256)
    assert result.exit_code == 0, result.stderr
    true = agreement("demo/map.tif", "demo/simulated_ikonos_truth.tif")
    held_out = json.loads(Path("demo/accuracy.json").read_text())["overall_accuracy"]
    assert 0.75 < true < 0.95
    assert f"true accuracy of the map {true:.1%}" in " ".join(result.stdout.split())
    assert f"held-out polygons {held_out:.1%}" in " ".join(result.stdout.split())
    assert "simulated IKONOS scene" in Path("demo/report.html").read_text(encoding="utf-8")

    refused = cli("demo", "--sensor", "irs-1d")
    assert refused.exit_code == 1
    assert "--overwrite" in refused.stderr
    assert not Path("demo/simulated_irs-1d.tif").exists()


def test_the_district_is_only_written(cli, tmp_path):
    result = cli("demo", "--district", "--size", 256, "-o", tmp_path)
    assert str(tmp_path / "simulated_east_winter") in result.stdout
    assert len(list(tmp_path.glob("*/BAND?.tif"))) == 16
    assert not (tmp_path / "map.tif").exists()


@pytest.mark.parametrize("sensor", ["ikonos", "irs-1d"])
def test_each_sensors_config_runs_on_the_demos_files(cli, tmp_path, sensor):
    configs = shutil.copytree(CONFIGS, tmp_path / "configs")
    files = simulate(tmp_path / "demo", sensor=sensor, size=256)
    result = cli("run", "--config", configs / f"{sensor}.toml")
    assert result.exit_code == 0, result.stderr
    assert agreement(tmp_path / "demo" / sensor / "map.tif", files.truth) > 0.75
