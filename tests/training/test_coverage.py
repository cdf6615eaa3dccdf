import geopandas as gpd
import numpy as np
import pytest

import rsclass
from tests.builders import CRS, pixel_box, read_band, write_raster

MONTHS = np.arange(12)
SEASON = np.cos((MONTHS - 4) / 12 * 2 * np.pi)
SOY = 0.25 + 0.62 * np.exp(-(((MONTHS - 3) / 1.3) ** 2)) + 0.45 * np.exp(-(((MONTHS - 7) / 1.2) ** 2))
GREENNESS = np.array([0.85 + 0 * MONTHS, SOY, 0.5 + 0.15 * SEASON, 0.62 + 0.1 * SEASON])
TRUTH = np.tile(np.repeat(np.arange(4), 20), (80, 1))  # forest, soy, pasture and savanna


def cloudy_year(path, seed, cloudy_rows=40, clear_points=0):
    """A simulated index on 12 dates, one with cloud over the top rows, and 18 points, most of them there."""
    rng = np.random.default_rng(seed)
    values = GREENNESS[TRUTH].transpose(2, 0, 1) + rng.normal(0, 0.04, (12, 80, 80))
    values[3, :cloudy_rows] = rng.normal(0.1, 0.02, (cloudy_rows, 80))
    classes, rows = np.repeat(np.arange(4), [3, 8, 4, 3]), 2 * np.arange(18)
    rows[3 : 3 + clear_points] += 60
    cols = 20 * classes + 2 + np.arange(18) % 4 * 5
    points = [pixel_box(row, col, 1, 1).centroid for row, col in zip(rows, cols, strict=True)]
    labels = gpd.GeoDataFrame({"class": classes + 1}, geometry=points, crs=CRS)
    return rsclass.extract_samples(write_raster(path, values.astype("float32")), labels)


@pytest.mark.parametrize("clear_points", [0, 1])
@pytest.mark.parametrize("options", [{}, {"C": 30, "gamma": 0.05}, {"context": 3}])
def test_cloud_over_the_labels_on_one_date_does_not_turn_the_forest_to_soy(
    tmp_path, caplog, clear_points, options
):
    samples = cloudy_year(tmp_path / "year.tif", 0, clear_points=clear_points)
    model = rsclass.train(samples, smooth=0, **options)
    right = read_band(rsclass.classify(tmp_path / "year.tif", model, tmp_path / "map.tif")) == TRUTH + 1
    assert right[TRUTH == 0].mean() > 0.98
    assert right.mean() > 0.95
    assert f"Less weight is given to {model.scene.bands[3]}, where" in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_where_the_samples_cover_the_scene_the_bands_are_plainly_standardised(tmp_path, seed):
    samples = cloudy_year(tmp_path / "year.tif", seed, cloudy_rows=0)
    model = rsclass.train(samples, C=1, gamma=0.1, hold_out=False)
    assert model.scaler.scale == pytest.approx(1 / samples.X.std(axis=0))


def test_ground_that_is_unlike_the_samples_in_every_band_changes_no_weight(striped, tmp_path):
    values = striped.values.copy()
    values[:, :, 22:38] = 6000
    samples = rsclass.extract_samples(write_raster(tmp_path / "s.tif", values), striped.labels)
    assert np.array_equal(rsclass.train(samples, C=1, gamma=0.5).scaler.scale, striped.model.scaler.scale)
