import pickle
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

import rsclass
from rsclass.errors import InputError
from rsclass.scenes.dates import day_in_name
from tests.builders import read_band, striped_labels, striped_scene, write_raster
from tests.scenes.products import assert_same_in_tiles, scene_of, whole

NAMES = ["blue", "green", "red", "nir"]
TRUTH = striped_scene()[1]


def write_dates(folder, days, gaps=0.0, names=NAMES):
    """A file for each day, with zeros for gaps, and all their values."""
    values = np.array([striped_scene(seed=n)[0] + 100 * n for n in range(len(days))])
    values *= np.random.default_rng(0).random((len(days), 1, *TRUTH.shape)) >= gaps
    return [write_raster(folder / f"s_{d}.tif", v, names) for d, v in zip(days, values, strict=True)], values


def test_gaps_are_interpolated_in_time_and_nodata_only_if_no_date_is_clear(tmp_path):
    (first, *rest), values = write_dates(tmp_path, ["20200311", "20200301", "20200420", "20200321"], 0.5)
    heights = write_raster(tmp_path / "dem.tif", TRUTH.astype("int16"))
    scene = pickle.loads(pickle.dumps(scene_of(first, stack=[heights, *rest])))
    read, valid = whole(scene)
    assert np.array_equal(valid, values.any(axis=(0, 1)))
    assert np.array_equal(read[4][valid], TRUTH[valid])
    read, times = np.delete(read, 4, axis=0).reshape(values.shape), np.array([10, 0, 50, 20])
    for row, col in np.argwhere(valid)[::17]:
        clear = [n for n in np.argsort(times) if values[n, 0, row, col]]
        assert read[:, 3, row, col] == pytest.approx(
            np.interp(times, times[clear], values[clear, 3, row, col])
        )
    assert_same_in_tiles(scene, (17, 23))


def test_bands_and_indices_are_named_by_date(tmp_path):
    (first, second), _ = write_dates(tmp_path, ["2020-05-01", "2020-09-01"], names=None)
    options = {"stack": second, "band_names": NAMES, "bands": "red,nir"}
    model = rsclass.train(
        rsclass.extract_samples(first, striped_labels(), **options), indices="ndvi", C=1, gamma=1
    )
    days = ("2020-05-01", "2020-09-01")
    assert model.feature_set.names == [
        *(f"{band}_{day}" for day in days for band in ("red", "nir")),
        *(f"ndvi_{day}" for day in days),
    ]
    for name in ("nir_2020-09-01", "nir_stack1"):
        scene = scene_of(first, **options | {"bands": ["red", name]})
        assert scene.info.bands == ("red_2020-05-01", "nir_2020-09-01")


def test_a_model_applies_to_another_years_dates_in_any_order(tmp_path):
    (may, september), values = write_dates(tmp_path, ["2020-05-01", "2020-09-01"])
    model = rsclass.train(rsclass.extract_samples(may, striped_labels(), stack=september), C=1, gamma=0.1)
    model.save(tmp_path / "model.npz")
    info = rsclass.load_model(tmp_path / "model.npz").scene
    for days in (["2023-05-09", "2023-08-27"], ["2024-05-09", "2023-08-27"], ["early", "late"]):
        (early, late), _ = write_dates(tmp_path, days)
        assert np.array_equal(whole(scene_of(early, stack=late).matched(info))[0], np.vstack(values))
    (early, late), _ = write_dates(tmp_path, ["2023-05-09", "2023-08-27"])
    made = rsclass.classify(late, model, tmp_path / "map.tif", stack=early)
    assert np.array_equal(read_band(made.path), TRUTH)
    assert np.array_equal(whole(scene_of(late, stack=early).matched(info))[0], np.vstack(values))


def test_a_model_of_format_1_has_stacks_and_no_dates(tmp_path):
    (first, second), values = write_dates(tmp_path, ["2020-05-01", "2020-09-01"], 0.3)
    bands = ("red", *(f"{name}_stack1" for name in NAMES))
    old = replace(scene_of(first).info, bands=bands, layouts=())
    read, valid = whole(scene_of(first, stack=second, bands="red").matched(old))
    assert np.array_equal(valid, values.all(axis=(0, 1)))
    assert np.array_equal(read[:, valid], np.vstack(values)[[2, 4, 5, 6, 7]][:, valid])


def test_each_date_has_its_own_mask(tmp_path):
    (first, second), values = write_dates(tmp_path, ["2020-05-01", "2020-09-01"])
    cloud = (TRUTH == 2).astype("uint8")
    ways = [
        {"date_mask": write_raster(tmp_path / "cloud_20200901.tif", cloud)},
        {"date_mask": ["none", write_raster(tmp_path / "cloud.tif", cloud)]},
        {"mask": write_raster(tmp_path / "T33TWK_20200901T095031_SCL_20m.tif", 4 + 5 * cloud)},
    ]
    for options in ways:
        read, valid = whole(scene_of(first, stack=second, **options))
        assert valid.all()
        assert np.array_equal(read[4:], np.where(cloud, values[0], values[1]))
    assert np.array_equal(whole(scene_of(first, stack=second, mask=tmp_path / "cloud.tif"))[1], cloud == 0)
    with pytest.raises(InputError, match="unclear which"):
        scene_of(first, stack=second, date_mask=tmp_path / "cloud.tif")


@pytest.mark.parametrize("hidden", [0, 1])
def test_a_date_that_is_masked_under_all_labels_is_left_out(tmp_path, hidden):
    days = ["2020-05-01", "2020-07-01", "2020-09-01"]
    (first, *rest), values = write_dates(tmp_path, days)
    mask = write_raster(tmp_path / f"cloud_{days.pop(hidden)}.tif", np.ones(TRUTH.shape, "uint8"))
    samples = rsclass.extract_samples(first, striped_labels(), stack=rest, date_mask=mask)
    model = rsclass.train(samples, C=1, gamma=0.1)
    assert model.scene.bands == tuple(f"{name}_{day}" for day in days for name in NAMES)
    assert "No labelled pixel is clear" in samples.notes[-1]
    read = whole(scene_of(first, stack=rest).matched(model.scene))[0]
    assert np.array_equal(read, np.vstack(np.delete(values, hidden, axis=0)))


def test_as_many_unnamed_bands_of_another_kind_are_no_date(tmp_path):
    (first, second), values = write_dates(tmp_path, ["a", "b"], names=None)
    assert scene_of(first, stack=second).info.bands[4] == "band1_date2"
    for other in (values[0].astype("float32"), values[0] // 200):
        assert not scene_of(first, stack=write_raster(tmp_path / "texture.tif", other)).dates


@pytest.mark.parametrize(
    "name",
    [
        "LC08_L2SP_190028_20200705_20200913_02_T1",
        "S2A_MSIL2A_20200705T095031_N0500_R079_T33TWK_20230412T101010",
        "HLS.S30.T33TWK.2020187T095031.v2.0",
        "LC81900282020187LGN00",
        "site_2020-07-05",
    ],
)
def test_the_day_is_found_in_a_name(name):
    assert day_in_name(name) == date(2020, 7, 5)


def test_slovenias_cloudy_date_alone_is_named(data):
    first, *rest = sorted((data / "slovenia-sentinel2").glob("S2_*.tif"))
    notes = rsclass.inspect(first, first.with_name("LULC_raster.tif"), stack=rest).notes
    assert ["2015-07-31" in note for note in notes if "separates almost nothing" in note] == [True]


def test_slovenia_with_its_cloudy_date_masked_gives_the_samples_of_its_clear_dates(data, tmp_path):
    first, cloudy, *rest = sorted((data / "slovenia-sentinel2").glob("S2_*.tif"))
    labels, grid = first.with_name("LULC_raster.tif"), scene_of(first).grid
    cloud = write_raster(
        tmp_path / "cloud_2015-07-31.tif", np.ones(grid.shape, "uint8"), transform=grid.transform
    )
    four = rsclass.extract_samples(first, labels, stack=[cloudy, *rest], date_mask=cloud)
    assert np.array_equal(four.X, rsclass.extract_samples(first, labels, stack=rest).X)
