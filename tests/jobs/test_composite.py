import warnings

import numpy as np
import pytest
import rasterio

import rsclass
from rsclass.errors import InputError, OutputError
from rsclass.scenes.scene import Scene
from tests.builders import striped_scene, write_raster
from tests.scenes.products import band_files, landsat8, scene_of, whole


@pytest.mark.parametrize("count", [2, 3, 6])
def test_it_is_numpys_median_of_the_clear_pixels(tmp_path, cli, count):
    rng = np.random.default_rng(count)
    values = rng.integers(1, 9000, (count, 2, 300, 40), "uint16")
    scl = rng.choice(np.uint16([4, 9]), (count, 1, 300, 40))
    dates = [
        write_raster(tmp_path / f"{n}.tif", layers, ["red", "nir", "SCL"])
        for n, layers in enumerate(np.hstack([values, scl]))
    ]
    assert cli("composite", *dates, "-o", tmp_path / "median.tif").exit_code == 0
    with warnings.catch_warnings(action="ignore"), rasterio.open(tmp_path / "median.tif") as written:
        assert written.descriptions == ("red", "nir")
        assert np.array_equal(written.read(), np.nanmedian(np.where(scl == 4, values, np.nan), 0), True)


@pytest.mark.parametrize("calibrate", [False, True])
def test_it_is_a_scene_with_the_bands_and_units_of_its_dates(tmp_path, calibrate):
    dates = [landsat8(tmp_path / name) for name in "ab"]
    made = rsclass.composite(dates, tmp_path / "median.tif", calibrate=calibrate, bands="red,nir")
    one, scene = scene_of(dates[0], calibrate=calibrate, bands="red,nir"), scene_of(made.path)
    for fact in ("bands", "sensor", "units"):
        assert getattr(scene.info, fact) == getattr(one.info, fact)
    assert np.array_equal(whole(scene.matched(one.info))[0], whole(one)[0])


def test_unlike_dates_and_an_input_as_output_are_refused(tmp_path):
    values = striped_scene()[0]
    first, second = (write_raster(tmp_path / name, values) for name in ("a.tif", "b.tif"))
    for other in (values[:3], values / np.float32(1e4)):
        with pytest.raises(InputError, match="differ in their bands or units"):
            rsclass.composite([first, write_raster(tmp_path / "c.tif", other)], tmp_path / "median.tif")
    with pytest.raises(InputError, match="two dates"):
        rsclass.composite(first, tmp_path / "median.tif")
    with pytest.raises(OutputError):
        rsclass.composite([first, second], second, overwrite=True)


@pytest.mark.parametrize(("bands", "fill", "options"), [(4, 7, {"nodata": 7}), (1, 0, {})])
def test_what_is_fill_on_the_first_date_is_fill_on_the_others(tmp_path, bands, fill, options):
    values = striped_scene()[0][:bands]
    gappy = np.where(np.arange(values.shape[2]) < 20, fill, values).astype(values.dtype)
    dates = [
        write_raster(tmp_path / "a_20200101.tif", values),
        write_raster(tmp_path / "a_20200201.tif", gappy),
    ]
    made = rsclass.composite(dates, tmp_path / "median.tif", **options)
    assert np.array_equal(whole(scene_of(made.path))[0], values)
    assert np.array_equal(whole(scene_of(dates[0], stack=dates[1], **options))[0][bands:], values)


@pytest.mark.parametrize(
    ("names", "scale"), [(("LT05_20100101", "LC08_20140101"), 1), (("a_20200101", "a_20200201"), 1e-4)]
)
def test_like_names_for_other_bands_or_units_make_no_dates(tmp_path, names, scale):
    values, codes = striped_scene()[0].astype("float32"), ["B2", "B3", "B4", "B5"]
    dates = [
        write_raster(tmp_path / f"{n}.tif", values * k, codes) for n, k in zip(names, (1, scale), strict=True)
    ]
    assert not scene_of(dates[0], stack=dates[1]).dates
    with pytest.raises(InputError, match="differ in their bands or units"):
        rsclass.composite(dates, tmp_path / "median.tif")


SERIES = {  # the files of blue, green, red, nir, swir and swir2, then of bands that the others lack
    "ETM+": ("LE07_L2SP_190028_20200627_20200913_02_T1_SR_{}.TIF", "B1 B2 B3 B4 B5 B7"),
    "OLI": ("LC08_L2SP_190028_20200705_20200913_02_T1_SR_{}.TIF", "B2 B3 B4 B5 B6 B7 B1"),
    "L30": ("HLS.L30.T33TVM.2020187T094500.v2.0.{}.tif", "B02 B03 B04 B05 B06 B07 B10"),
    "S30": ("HLS.S30.T33TVM.2020190T094500.v2.0.{}.tif", "B02 B03 B04 B8A B11 B12 B05 B08"),
}


@pytest.mark.parametrize("sensors", ["ETM+ OLI", "OLI ETM+", "L30 S30", "S30 L30"])
def test_sensors_of_one_series_are_dates_in_the_bands_that_they_share(tmp_path, sensors):
    dates = [tmp_path / sensor for sensor in sensors.split()]
    for number, folder in enumerate(dates):
        name, codes = SERIES[folder.name]
        band_files(folder, {name.format(c): 1000 * k + 10 * number for k, c in enumerate(codes.split(), 1)})
    made = rsclass.composite(dates, tmp_path / "median.tif")
    assert whole(scene_of(made.path))[0][:, 0, 0].tolist() == [1000 * k + 5 for k in range(1, 7)]
    scene = scene_of(dates[0], stack=dates[1])
    assert (len(scene.dates), len(scene.info.bands)) == (2, 12)
    assert np.array_equal(whole(scene.matched(scene.info))[0], whole(scene)[0])


def test_an_offset_that_only_some_dates_may_carry_must_be_stated(tmp_path):
    values, codes = striped_scene()[0], ["B2", "B3", "B4", "B8"]
    dates = [write_raster(tmp_path / f"{n}.tif", values + n, codes) for n in (0, 1000)]
    with pytest.raises(InputError, match="offset of 1,000"):
        rsclass.composite(dates, tmp_path / "median.tif")
    made = rsclass.composite(dates, tmp_path / "median.tif", sentinel2_offset=-1000)
    assert np.array_equal(whole(scene_of(made.path))[0], values)


def test_many_dates_are_read_in_strips_with_few_files_open(tmp_path, monkeypatch):
    values = np.random.default_rng(0).integers(1, 9000, (12, 2, 70, 40), "uint16")
    dates = [write_raster(tmp_path / f"{n}.tif", layers, ["red", "nir"]) for n, layers in enumerate(values)]
    opened, held, open_file, read = [], [], rasterio.open, Scene.read_dates

    def noting_open(*arguments, **options):
        opened.append(open_file(*arguments, **options))
        return opened[-1]

    def noting_read(scene, tile):
        found = read(scene, tile)
        held.append((found[0].size, sum(not each.closed for each in opened)))
        return found

    monkeypatch.setattr(rasterio, "open", noting_open)
    monkeypatch.setattr(Scene, "read_dates", noting_read)
    monkeypatch.setattr("rsclass.jobs.composite.MOST_VALUES", 20_000)
    monkeypatch.setattr("rsclass.scenes.assembly.OPEN_BYTES", 20_000)
    with open_file(rsclass.composite(dates, tmp_path / "median.tif", threads=1)) as written:
        assert np.array_equal(written.read(), np.median(values, axis=0))
    assert (np.max(held, axis=0) <= (20_000, 1)).all()
