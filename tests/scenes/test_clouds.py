from dataclasses import replace

import numpy as np
import pytest

import rsclass
from rsclass.errors import InputError
from rsclass.scenes.options import SceneOptions
from rsclass.scenes.scene import open_scene, remembered_options
from tests.builders import read_band, striped_labels, striped_scene, write_raster
from tests.scenes.products import scene_of, whole

VALUES, TRUTH = striped_scene()
ID = "LC08_L2SP_190028_20200705_20200913_02_T1"
NAMES = ["B2", "B3", "B4", "B8"]
# From the makers' tables: numbers of ground, water and snow; then of cloud, shadow and cirrus; then of fill.
NUMBERS = {
    "QA_PIXEL": ([21824, 21952, 30048, 5440, 5504], [22280, 23888, 21826, 54596, 55052, 5896, 7440], [1]),
    "pixel_qa": ([322, 324, 336, 386, 66, 68], [328, 352, 480, 834, 72, 224], [1]),
    "BQA": ([2720, 2724, 3744, 672, 1696], [2800, 2976, 6816, 752, 928], [1]),
    "LC81900282014186LGN00_BQA": ([20480, 20512, 23552], [53248, 61440, 28672], [1]),
    "SCL": ([2, 4, 5, 6, 7, 11], [3, 8, 9, 10], [0, 1]),
    "QA60": ([0], [1024, 2048], []),
    "Fmask": ([0, 64, 96, 80, 192, 1, 3], [66, 68, 72, 194, 2, 4], [255]),
}


def quality(kind):
    """A band that cycles through the numbers of ``kind``, and where it is clear."""
    layer = np.resize(np.array([n for group in NUMBERS[kind] for n in group], "uint16"), TRUTH.shape)
    return layer, np.isin(layer, NUMBERS[kind][0])


def landsat(folder):
    """A simulated delivery whose first 15 rows are cloud."""
    flags, values = np.full(TRUTH.shape, 21824, "uint16"), VALUES.copy()
    flags[:15], values[:, :15] = 22280, 9000
    folder.mkdir()
    for band, layer in zip(("SR_B2", "SR_B3", "SR_B4", "SR_B5", "QA_PIXEL"), (*values, flags), strict=True):
        write_raster(folder / f"{ID}_{band}.TIF", layer)
    return folder


@pytest.mark.parametrize("kind", NUMBERS)
def test_a_quality_band_is_decoded_as_a_mask(tmp_path, kind):
    layer, clear = quality(kind)
    scene, mask = write_raster(tmp_path / "a.tif", VALUES), write_raster(tmp_path / f"x_{kind}.tif", layer)
    assert np.array_equal(whole(scene_of(scene, mask=mask))[1], clear)


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
@pytest.mark.parametrize("kind", ["QA_PIXEL", "SCL", "QA60", "Fmask"])
def test_the_quality_band_of_an_export_masks_and_is_no_feature(tmp_path, kind, dtype):
    layer, clear = quality(kind)
    values = np.array([*VALUES, layer, layer], dtype)
    path = write_raster(tmp_path / "a.tif", values, [*NAMES, kind, "QA_RADSAT"], nodata=0)
    scene, kept = scene_of(path), scene_of(path, keep_clouds=True)
    assert len(scene.info.bands) == len(kept.info.bands) == 4
    assert np.array_equal(whole(scene)[1], clear)
    assert whole(kept)[1].all()
    assert scene_of(path, bands=["B2", kind]).info.bands[1] == kind


def test_an_export_is_named_as_it_would_be_without_its_flags(tmp_path):
    layer, clear = quality("SCL")
    values = np.array([layer, *VALUES, layer])
    path = write_raster(tmp_path / "a.tif", values, ["AOT", "B3", "B4", "B8", "B8A", "SCL"])
    assert scene_of(path).info.bands == ("green", "red", "nir", "nir_narrow")
    assert np.array_equal(whole(scene_of(path))[1], clear)
    assert scene_of(path, band_names="a,b,c,d").info.bands == ("a", "b", "c", "d")


def test_udm2_keeps_snow_and_light_haze(tmp_path):
    flags = np.zeros((8, *TRUTH.shape), "uint8")
    for band in range(8):
        flags[band, band] = 1
    mask = write_raster(tmp_path / "20230601_101010_12_2479_3B_udm2_clip.tif", flags)
    valid = whole(scene_of(write_raster(tmp_path / "a.tif", VALUES), mask=mask))[1]
    assert np.flatnonzero(~valid.any(axis=1)).tolist() == [2, 4, 5, 7]


def test_a_mask_is_told_from_a_quality_band_by_its_numbers_too(tmp_path):
    scene, cloud = write_raster(tmp_path / "a.tif", VALUES), (TRUTH == 2).astype("uint8")
    for name in ("cloud_from_SCL.tif", "fmask.tif"):
        assert np.array_equal(
            whole(scene_of(scene, mask=write_raster(tmp_path / name, cloud)))[1], TRUTH != 2
        )
    renamed = write_raster(tmp_path / "qa.tif", np.where(cloud, 22280, 21824).astype("uint16"))
    assert np.array_equal(whole(scene_of(scene, mask=renamed))[1], TRUTH != 2)


def test_run_leaves_cloud_out_of_the_samples_and_the_map_and_gives_its_share(tmp_path, cli):
    folder, labels, out = landsat(tmp_path / "scene"), tmp_path / "labels.gpkg", tmp_path / "out"
    striped_labels().to_file(labels)
    assert rsclass.extract_samples(folder, labels).row.min() == 15
    said = cli("run", folder, "--labels", labels, "-o", out, "--threads", 1).stderr
    assert "cover 25.0% of" in " ".join(said.split())
    assert "cover 25.0% of" in (out / "report.html").read_text(encoding="utf-8")
    codes = read_band(out / "map.tif")
    assert not codes[:15].any()
    assert np.array_equal(codes[15:], TRUTH[15:])
    cli("classify", folder, "--model", out / "model.npz", "--keep-clouds", "-o", tmp_path / "kept.tif")
    assert read_band(tmp_path / "kept.tif").all()


def test_a_model_of_format_1_gets_its_clouds_and_its_quality_band(tmp_path, caplog):
    layer, clear = quality("QA60")
    path = write_raster(tmp_path / "a.tif", np.array([*VALUES, layer]), [*NAMES, "QA60"])
    old = replace(scene_of(path).info, bands=(*NAMES, "QA60"), keep_clouds=None, layouts=())
    values, valid = whole(open_scene(path, remembered_options(SceneOptions(), old)).matched(old))
    assert valid.all()
    assert np.array_equal(values[4], layer)
    assert "keep_clouds=False" in caplog.text
    options = remembered_options(SceneOptions(keep_clouds=False), old)
    assert np.array_equal(whole(open_scene(path, options).matched(old))[1], clear)


def test_a_damaged_quality_band_is_refused_unless_clouds_are_kept(tmp_path):
    folder = landsat(tmp_path / "scene")
    (folder / f"{ID}_QA_PIXEL.TIF").write_bytes(b"cut short")
    with pytest.raises(InputError, match="keep_clouds=True"):
        scene_of(folder)
    assert whole(scene_of(folder, keep_clouds=True))[1].all()


def test_the_real_landsat_delivery_keeps_only_clear_pixels(data):
    folder = data / "landsat8-c2-cloudy"
    flags = read_band(next(folder.glob("*QA_PIXEL.TIF")))
    valid = whole(scene_of(folder, bands="red,nir"))[1]
    assert np.array_equal(valid, flags & 0b11111 == 0)
