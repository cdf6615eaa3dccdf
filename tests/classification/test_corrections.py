import json
import pickle
import tomllib

import geopandas as gpd
import numpy as np
import pytest
import rasterio

import rsclass
from rsclass.classification.labeller import LabellerFactory
from rsclass.classification.options import MapOptions
from rsclass.classification.scene import classify_window
from rsclass.grid.tiles import Tile
from rsclass.maps.read import open_map
from rsclass.report.sheet_text import sheet_text
from rsclass.scenes.scene import open_scene
from tests.builders import CLASSES, CRS, pixel_box, read_band, write_raster


def fixes(*rows):
    """Each row is a class, the class that it is limited to, and a rectangle of pixels."""
    rows = [(name, only, pixel_box(*box)) for name, only, box in rows]
    return gpd.GeoDataFrame(rows, columns=["class", "from", "geometry"], crs=CRS)


@pytest.fixture(scope="module")
def plain(striped, tmp_path_factory):
    return read_band(
        rsclass.classify(striped.scene, striped.model, tmp_path_factory.mktemp("plain") / "m.tif")
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_smallest_correction_that_applies_wins_in_any_order_crs_and_tiling(
    striped, plain, tmp_path, seed
):
    random, expected, rows = np.random.default_rng(seed), plain.copy(), []
    for side in (40, 31, 22, 13, 5):
        (row, col), target, only = random.integers(0, 55, 2), random.integers(3), random.integers(-2, 3)
        rows.append((CLASSES[target].upper(), CLASSES[only] if only >= 0 else None, (row, col, side, side)))
        part = np.s_[row : row + side, col : col + side]
        expected[part][(plain[part] == only + 1) | (only < 0)] = target + 1
    fixes(*rows).sample(frac=1, random_state=seed).to_crs(4326).to_file(tmp_path / "fixes.geojson")
    made = rsclass.classify(
        striped.scene, striped.model, tmp_path / "m.tif", corrections=tmp_path / "fixes.geojson", tile_size=16
    )
    assert np.array_equal(read_band(made), expected)
    assert made.corrected.pixels == (expected != plain).sum()
    assert made.corrected.hectares == pytest.approx(made.corrected.pixels / 100, rel=0.002)


def test_gaps_stay_unless_named_and_an_overruled_pixel_has_no_confidence(striped, tmp_path):
    values = striped.values.copy()
    values[:, :4, :10] = 0
    scene = write_raster(tmp_path / "s.tif", values, ["blue", "green", "red", "nir"], nodata=0)
    drawn = fixes(("water", None, (0, 0, 8, 5)), ("forest", "nodata", (0, 5, 8, 5)))
    made = rsclass.classify(scene, striped.model, tmp_path / "m.tif", corrections=drawn, confidence=True)
    codes, confidence = read_band(made), read_band(made.layers["confidence"])
    assert (codes[:4, :5] == 0).all()
    assert (codes[4:8, :5] == 3).all()
    assert (codes[:4, 5:10] == 2).all()
    assert np.isnan(confidence[:8, :5]).all()
    assert np.isfinite(confidence[4:, 5:]).all()


def test_a_window_and_a_worker_get_the_corrections(striped):
    factory = LabellerFactory(striped.model, MapOptions(corrections=fixes(("quarry", None, (10, 10, 5, 5)))))
    with open_scene(striped.scene) as scene:
        window = classify_window(scene, factory, Tile(10, 10, 5, 5))
        sent = pickle.loads(pickle.dumps(factory.mapper(scene)))(Tile(10, 10, 5, 5)).index
    assert {factory.legend.names[k] for k in np.unique([window, sent])} == {"quarry"}


def test_corrections_stay_in_the_settings_and_leave_the_model_and_its_figure_alone(cli, striped, tmp_path):
    wrong = [("water", None, (0, 0, 60, 30)), ("0", None, (0, 40, 1, 5))]  # 0 comes before the model's codes
    fixes(*wrong).to_file(tmp_path / "fixes.gpkg")
    options = {"C": 1, "gamma": 0.5, "majority": 3}
    without = rsclass.run(striped.scene, striped.labels, tmp_path / "a", **options)
    fixed = rsclass.run(
        striped.scene, striped.labels, tmp_path / "b", corrections=tmp_path / "fixes.gpkg", **options
    )
    assert fixed.assessment.classes == ["0", *CLASSES]
    assert np.array_equal(fixed.assessment.matrix[1:, 1:], without.assessment.matrix)
    assert (tmp_path / "a/model.npz").read_bytes() == (tmp_path / "b/model.npz").read_bytes()
    said = "ha (1,805 pixels) of the map were corrected by hand"
    assert said in (tmp_path / "b/report.html").read_text(encoding="utf-8")
    assert tomllib.loads((tmp_path / "b/run.toml").read_text())["corrections"] == "../fixes.gpkg"
    assert said in cli("run", "--config", tmp_path / "b/run.toml", "-o", tmp_path / "c").stdout
    assert np.array_equal(read_band(tmp_path / "b/map.tif"), read_band(tmp_path / "c/map.tif"))
    assert any(said in warning for warning in rsclass.assess(fixed.maps[0], striped.labels).warnings)
    assert said in sheet_text(open_map(fixed.maps[0]), None, 1).areas_note
    with rasterio.open(rsclass.mosaic([fixed.maps[0], without.maps[0]], tmp_path / "all.tif").path) as joined:
        assert joined.tags()["corrected_pixels"] == "1805"


def test_a_batch_makes_its_maps_again_when_the_corrections_change(striped, tmp_path):
    def statuses():
        made = rsclass.batch(
            [striped.scene], striped.model, tmp_path / "out", corrections=tmp_path / "f.gpkg"
        )
        return [outcome.status for outcome in made.outcomes]

    fixes(("water", None, (0, 0, 5, 5))).to_file(tmp_path / "f.gpkg")
    assert statuses() + statuses() == ["made", "skipped"]
    fixes(("water", "crop", (0, 0, 5, 5))).to_file(tmp_path / "f.gpkg")
    assert statuses() == ["made"]
    record = json.loads(next((tmp_path / "out").glob("scene*.json")).read_text())
    assert record["mapped_pixels"]["water"] > 1800


def test_faulty_corrections_are_refused_or_named(striped, plain, tmp_path, caplog):
    def classify(corrections):
        return rsclass.classify(
            striped.scene, striped.model, tmp_path / "m.tif", corrections=corrections, overwrite=True
        )

    with pytest.raises(rsclass.RsclassError, match="only where the map shows 'forrest'"):
        classify(fixes(("water", "crop; forrest", (0, 0, 5, 5))))
    with pytest.raises(rsclass.RsclassError, match="is a raster"):
        classify(striped.scene)
    for idle in (fixes(), fixes((None, None, (0, 0, 5, 5))), fixes(("water", None, (900, 0, 5, 5)))):
        caplog.clear()
        assert np.array_equal(read_band(classify(idle)), plain)
        assert "change no pixel" in caplog.text
    assert classify(fixes(("forrest", None, (0, 0, 5, 5)))).legend.names == [*CLASSES, "forrest"]
    assert "'forrest', which the model lacks" in caplog.text
