import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from rasterio.enums import ColorInterp
from rasterio.vrt import WarpedVRT

from rsclass.base.threads import thread_map
from rsclass.errors import InputError
from rsclass.grid.tiles import Tiling
from tests.builders import CRS, striped_scene, write_raster
from tests.scenes.products import corner, liss3, scene_of, whole

VALUES = striped_scene()[0]


def missing(scene):
    return np.argwhere(~whole(scene)[1]).tolist()


@pytest.fixture
def path(tmp_path):
    return write_raster(tmp_path / "scene.tif", VALUES)


@pytest.mark.parametrize(
    ("driver", "name"), [("ENVI", "a.dat"), ("HFA", "a.img"), ("VRT", "a.vrt"), ("COG", "a.tif")]
)
def test_formats_read_alike(path, driver, name):
    rasterio.shutil.copy(path, path.with_name(name), driver=driver)
    scene = scene_of(path.with_name(name))
    values, valid = whole(scene)
    assert (values.dtype, values.flags.c_contiguous, valid.all()) == (np.float32, True, True)
    assert np.array_equal(values, VALUES)
    assert scene.info.bands == ("band1", "band2", "band3", "band4")
    assert scene.block_shape[1] == 90 or driver == "HFA"


def test_bands_may_differ_in_type_and_nodata(tmp_path):
    files = []
    for n, (dtype, nodata) in enumerate([("float32", -9999.9), ("int16", -32768), ("int32", 2**24 + 1)]):
        band = np.full((3, 3), 2**24 if dtype == "int32" else 5, dtype)
        band[n, n] = nodata
        files.append(write_raster(tmp_path / f"B{n}.tif", band, nodata=nodata))
    assert (scene_of(files).dtype, missing(scene_of(files))) == (np.float64, [[0, 0], [1, 1], [2, 2]])
    assert (scene_of(files, bands=2).dtype, missing(scene_of(files, bands=2))) == (np.float32, [[1, 1]])


def test_untagged_nan_and_infinity_are_missing(tmp_path):
    values = VALUES.astype("float32")
    values[[0, 1, 2], 0, [0, 1, 2]] = np.nan, np.inf, np.finfo("float32").min
    assert missing(scene_of(write_raster(tmp_path / "a.tif", values))) == [[0, 0], [0, 1], [0, 2]]


@pytest.mark.parametrize(("fill", "dtype"), [(-9999, "int16"), (-32768, "int16"), (-9999, "float32")])
def test_an_untagged_nodata_value_in_any_band_is_fill(tmp_path, fill, dtype):
    values = np.array([[[fill, fill, fill, -5]], [[fill, 7, 0, -5]]], dtype)
    valid = whole(scene_of(write_raster(tmp_path / "scene.tif", values)))[1]
    assert valid.tolist() == [[False, False, False, True]]


def test_zero_in_every_band_is_fill(tmp_path):
    values = VALUES.copy()
    values[:, 0, 0] = values[:3, 0, 1] = 0
    values[2, 0, 2] = 9999
    path = write_raster(tmp_path / "a.tif", values)
    heights = write_raster(tmp_path / "dem.tif", np.resize(np.int16([5, 0]), (60, 90)))
    assert missing(scene_of(path)) == missing(scene_of(path, stack=heights)) == [[0, 0]]
    assert missing(scene_of(write_raster(tmp_path / "b.tif", VALUES[:3]), stack=path)) == [[0, 0]]
    assert missing(scene_of(path, keep_zeros=True, nodata=9999)) == [[0, 2]]


def test_a_stored_mask_and_nodata_both_count(tmp_path):
    values, mask = VALUES.copy(), np.ones((60, 90), bool)
    values[1, 0, 0], mask[1, 1] = 9999, False
    with rasterio.open(write_raster(tmp_path / "a.tif", values, nodata=9999), "r+") as dataset:
        dataset.write_mask(mask)
    assert missing(scene_of(tmp_path / "a.tif")) == [[0, 0], [1, 1]]


def test_nir_that_was_tagged_as_alpha_stays_a_band(tmp_path, caplog):
    values = (VALUES // 8).astype("uint8")
    values[3, :, :30], values[3, :, 60:] = 255, 0  # saturated crops and black water
    path = write_raster(tmp_path / "a.tif", values)
    found, valid = whole(scene_of(path))
    assert np.array_equal(found, values)
    assert valid.all()
    assert "alpha='mask'" in caplog.text
    assert whole(scene_of(path, alpha="mask"))[1].sum() == 60 * 60


@pytest.mark.parametrize("count", [3, 4])
def test_true_alpha_masks_and_is_no_band(tmp_path, count):
    values = np.concatenate([VALUES[:count] // 8, np.full((1, 60, 90), 255)]).astype("uint8")
    values[-1, 2, 3] = 0
    with rasterio.open(write_raster(tmp_path / "a.tif", values), "r+") as dataset:
        dataset.colorinterp = [*dataset.colorinterp[:-1], ColorInterp.alpha]
    scene = scene_of(tmp_path / "a.tif")
    assert (len(scene.info.bands), missing(scene)) == (count, [[2, 3]])
    assert len(scene_of(tmp_path / "a.tif", alpha="band").info.bands) == count + 1


def test_scale_and_offset_apply_after_nodata(tmp_path):
    with rasterio.open(
        write_raster(tmp_path / "a.tif", np.int16([[[10, -1]], [[20, 3]]]), nodata=-1), "r+"
    ) as out:
        out.scales, out.offsets = (0.5, 1), (0, -21)
    scene = scene_of(tmp_path / "a.tif")
    assert (corner(scene), missing(scene)) == ([5, -1], [[0, 1]])


def test_a_crs_can_be_stated_but_not_overruled(tmp_path, path):
    bare = write_raster(tmp_path / "bare.tif", VALUES, crs=None)
    assert scene_of(bare, scene_crs=CRS).grid.crs == CRS
    for crs, message in [("EPSG:4326", "already has a CRS"), ("utm", "not a known CRS")]:
        with pytest.raises(InputError, match=message):
            scene_of(path, scene_crs=crs)


def test_datasets_in_memory_and_warped_are_read_from_threads(path):
    with (
        rasterio.MemoryFile(path.read_bytes()) as memory,
        memory.open() as dataset,
        WarpedVRT(dataset) as warped,
    ):
        for scene in (scene_of(dataset), scene_of(warped)):
            rows = thread_map(scene.read, Tiling((60, 90), (2, 90)), threads=4)
            assert np.array_equal(np.concatenate([values for values, _ in rows], axis=1), VALUES)
            scene.close()
            assert not dataset.closed
            with pytest.raises(InputError, match="Save it as a file"):
                pickle.dumps(scene)


def test_a_scene_outlives_its_handles_and_its_working_directory(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    with rasterio.open(path.name) as dataset, scene_of(dataset) as scene:
        sent = pickle.dumps(scene)
    monkeypatch.chdir(path.parent.parent)
    assert corner(scene) == corner(pickle.loads(sent)) == VALUES[:, 0, 0].tolist()


def test_files_lists_headers_stacks_and_masks(tmp_path, path):
    mask = write_raster(tmp_path / "mask.tif", VALUES[0])
    folder = liss3(tmp_path / "product")
    assert set(scene_of(folder, stack=path, mask=mask).files) == set(
        map(str, [*folder.iterdir(), path, mask])
    )


def test_a_picture_is_a_decimated_read(path):
    assert np.array_equal(scene_of(path).picture(30)[0], VALUES[:, 1::3, 1::3])
    assert np.array_equal(scene_of(path).picture(1000)[0], VALUES)


def test_an_unreadable_block_names_the_file(tmp_path):
    path = write_raster(tmp_path / "cut.tif", VALUES, compress="deflate")
    path.write_bytes(path.read_bytes()[:-5000])
    scene = scene_of(path)
    with pytest.raises(InputError, match=r"cut\.tif cannot be read"):
        whole(scene)


def blank_vrt(path, side, bands, kind="Byte"):
    inner = f'<VRTRasterBand dataType="{kind}"/>' * bands
    path.write_text(f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}">{inner}</VRTDataset>')
    return path


def test_complex_numbers_are_refused(tmp_path):
    with pytest.raises(InputError, match="complex"):
        scene_of(blank_vrt(tmp_path / "a.vrt", 10, 1, "CInt16"))


CAPPED = """
import resource, sys
from rsclass.errors import InputError
from rsclass.scenes.scene import open_scene
from rsclass.grid.tiles import Tile

resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
for path in sys.argv[1:]:
    try:
        print(open_scene(path).read(Tile(0, 0, 8, 8))[0].shape)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a memory cap")
def test_limits_hold_under_a_memory_cap(tmp_path):
    sizes = [(10**6, 2000), (10, 2001), (10**6 + 1, 1)]
    paths = [blank_vrt(tmp_path / f"{bands}.vrt", side, bands) for side, bands in sizes]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    lines = subprocess.check_output(
        [sys.executable, "-c", CAPPED, *paths], text=True, env=environment
    ).splitlines()
    assert lines[0] == "(2000, 8, 8)"
    assert "limit is 2,000" in lines[1]
    assert "limit is 10^12" in lines[2]


def test_real_formats_agree_with_gdals_own_masks(data):
    paths = [path for path in (data / "formats").iterdir() if path.suffix not in (".md", ".hdr", ".msk")]
    assert len(paths) == 20
    for path in paths:
        values, valid = whole(scene_of(path, keep_zeros=True))
        with rasterio.open(path) as dataset:
            bands = [i for i, kind in enumerate(dataset.colorinterp, 1) if kind != ColorInterp.alpha]
            assert np.array_equal(values, dataset.read(bands), equal_nan=True), path
            alpha = dataset.read(4) != 0 if len(bands) < dataset.count else None
            assert np.array_equal(valid, dataset.read_masks().all(axis=0) if alpha is None else alpha), path


def test_what_is_no_scene_is_refused(path):
    for source, message in [(VALUES, "needs its place"), ([], "No scene"), ([path, path], "listed twice")]:
        with pytest.raises(InputError, match=message):
            scene_of(source)
