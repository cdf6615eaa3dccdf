import warnings

import numpy as np
import pytest
import rasterio

import rsclass
from rsclass.errors import InputError, OutputError
from tests.builders import striped_scene, write_raster
from tests.scenes.products import landsat8, scene_of, whole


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
