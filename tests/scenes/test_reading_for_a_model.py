"""A model reads a scene as its training scene was read, and says how much of it is unlike its samples."""

import json
import re

import numpy as np
import pytest

import rsclass
from rsclass.errors import InputError
from tests.builders import read_band, striped_labels, striped_scene, write_raster

VALUES, TRUTH = striped_scene()
FAST = {"C": 1, "gamma": 0.5}


def saved_model(folder, scene, **options):
    rsclass.train(rsclass.extract_samples(scene, striped_labels(), **options), **FAST).save(folder / "m.npz")
    return folder / "m.npz"


def test_nodata_is_remembered_until_another_is_given(tmp_path, cli):
    values = VALUES.copy()
    values[1, 9:11] = 7777
    scene = write_raster(tmp_path / "scene.tif", values)
    model = saved_model(tmp_path, scene, nodata=7777)
    assert cli("classify", scene, "--model", model, "-o", tmp_path / "a.tif").exit_code == 0
    assert cli("batch", scene, "--model", model, "-o", tmp_path / "maps").exit_code == 0
    for path in (tmp_path / "a.tif", *(tmp_path / "maps").glob("*.tif")):
        assert np.array_equal(read_band(path) == 0, values[1] == 7777)
    assert read_band(rsclass.classify(scene, model, tmp_path / "b.tif", nodata=np.nan).path).all()


def test_keep_zeros_alpha_and_band_names_are_remembered(tmp_path, caplog):
    values = (VALUES // 8).astype("uint8")
    values[3], values[:, 9:11] = 255, 0
    scene = write_raster(tmp_path / "scene.tif", values)
    options = {"band_names": "blue,green,red,nir", "bands": "nir,green,red"}
    model = saved_model(tmp_path, scene, keep_zeros=True, alpha="band", **options)
    mapped = read_band(rsclass.classify(scene, model, tmp_path / "map.tif").path)
    assert mapped.all()
    assert (mapped == TRUTH).mean() > 0.9
    assert "--band-names" not in caplog.text


def test_training_scenes_of_two_sensors_need_their_own_bands(tmp_path):
    six = np.concatenate([VALUES, VALUES[:2]])
    old = write_raster(tmp_path / "old.tif", six, [f"SR_B{n}" for n in (1, 2, 3, 4, 5, 7)])
    new = write_raster(tmp_path / "new.tif", [six[3], *six], [f"SR_B{n}" for n in range(1, 8)])
    for bands in ((), "SR_B3,SR_B4", "1-6"):
        with pytest.raises(InputError, match="bands="):
            rsclass.extract_samples([{"scene": old}, {"scene": new}], striped_labels(), bands=bands)
    samples = rsclass.extract_samples([{"scene": old}, {"scene": new, "bands": "2-7"}], striped_labels())
    assert np.array_equal(samples.X[samples.scene == 0], samples.X[samples.scene == 1])


@pytest.fixture
def cloudy(tmp_path):
    """The 540 pixels, or 5.4 ha, that no label touches in the first stripe are very bright."""
    values = VALUES.copy()
    values[:, :, :9] += 2500
    return write_raster(tmp_path / "cloudy.tif", values, ["blue", "green", "red", "nir"])


@pytest.mark.parametrize("options", [{}, {"tile_size": 32, "majority": 3}])
def test_ground_unlike_all_samples_is_named_with_its_area_and_class(tmp_path, striped, cloudy, options):
    made = rsclass.classify(cloudy, striped.model, tmp_path / "map.tif", **options)
    commonest = made.legend.names[np.bincount(read_band(made.path)[:, :9].ravel()).argmax() - 1]
    hectares = re.search(rf"\(([\d.]+) ha\) is unlike all .* mostly as {commonest} ", made.unlike)[1]
    assert float(hectares) == pytest.approx(5.4, rel=0.1)
    assert rsclass.classify(striped.scene, striped.model, tmp_path / "clear.tif", **options).unlike is None


def test_run_and_batch_say_so_too(tmp_path, striped, cloudy, cli):
    done = cli("run", cloudy, "--labels", striped.labels, "-C", 1, "--gamma", 0.5, "-o", tmp_path / "run")
    assert "unlike all training samples" in done.stderr
    assert "unlike all training samples" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
    for _ in ("made", "skipped"):
        done = cli("batch", cloudy, "--model", striped.model_file, "-o", tmp_path / "maps")
        assert "unlike all training samples" in done.stderr


def test_inspect_gives_each_bands_range_and_commonest_value(tmp_path):
    values = VALUES.copy()
    values[:, :6], values[1, 6:33] = 0, 4000
    found = rsclass.inspect(write_raster(tmp_path / "scene.tif", values))
    band = found.scenes[0].values[1]
    assert (band.least, band.greatest, band.commonest) == (values[1, 6:].min(), 4000, 4000)
    assert re.search(rf"band2 +{band.least:.0f} +4000 +4000 +50.0%", str(found))


def test_a_model_of_version_1_that_took_alpha_for_data_still_does(tmp_path):
    files = [
        write_raster(tmp_path / f"po_1_{name}_0.tif", [band, np.full_like(band, 255)])
        for name, band in zip(["blu", "grn", "red", "nir"], VALUES, strict=True)
    ]
    model = saved_model(tmp_path, files, alpha="band")
    expected = read_band(rsclass.classify(files, model, tmp_path / "new.tif").path)
    with np.load(model) as stored:
        arrays = dict(stored)
    header = json.loads(str(arrays["header"])) | {"format_version": 1}
    for added in ("nodata", "keep_zeros", "alpha", "renamed", "layouts"):
        del header["scene"][added]
    np.savez(model, **arrays | {"header": np.array(json.dumps(header))})
    assert np.array_equal(read_band(rsclass.classify(files, model, tmp_path / "old.tif").path), expected)
