import gc
import pickle
import shutil
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import rasterio
from affine import Affine

import rsclass
from rsclass.base.threads import thread_map
from rsclass.errors import InputError
from rsclass.io.decoding import blocks, scratch, strips
from rsclass.io.gdal import Raster

PLACE = {"crs": "EPSG:32633", "transform": Affine(10, 0, 500_000, 0, -10, 5_000_000)}
JPEG2000 = {"driver": "JP2OpenJPEG", "reversible": True, "quality": 100, "blockxsize": 64, "blockysize": 64}
TILED = {"tiled": True, "blockxsize": 64, "blockysize": 64, "compress": "deflate"}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(blocks, "LARGE_BYTES", 2**14)
    monkeypatch.setattr(strips, "CHUNK_BYTES", 3000)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2**13)
    monkeypatch.setattr(blocks, "LEAST_SIDE", 100)


def write(path, values, **layout):
    count, height, width = values.shape
    profile = {"driver": "GTiff", "count": count, "height": height, "width": width, "dtype": values.dtype}
    with rasterio.open(path, "w", **profile | PLACE | layout) as out:
        out.write(values)
    return path


def pixels(dtype, shape=(3, 211, 157)):
    values = (np.random.default_rng(0).random(shape) * (250 if dtype == "uint8" else 30_000)).astype(dtype)
    values[:, 40:120] = 7
    return values


def check_windows(source, values):
    raster, rng = Raster(source), np.random.default_rng(1)

    def check(window):
        with raster.borrowed() as dataset:
            assert isinstance(dataset, blocks.DecodedDataset)
            found = dataset.read([3, 1], window=tuple(window))
        np.testing.assert_array_equal(found, values[[2, 0], slice(*window[0]), slice(*window[1])])

    ends = [
        [sorted(rng.choice(n + 1, 2, replace=False).tolist()) for n in values.shape[1:]] for _ in range(12)
    ]
    list(thread_map(check, [*ends, [(0, n) for n in values.shape[1:]]], 3))
    raster.close()


@pytest.mark.parametrize("compress", ["deflate", "lzw"])
@pytest.mark.parametrize("interleave", ["pixel", "band"])
@pytest.mark.parametrize("endianness", ["little", "big"])
@pytest.mark.parametrize(
    ("dtype", "predictor"),
    [("uint8", 2), ("int16", 1), ("uint16", 2), ("float32", 2), ("float32", 3), ("float64", 3)],
)
def test_large_strips_are_streamed(tmp_path, monkeypatch, compress, interleave, endianness, dtype, predictor):
    monkeypatch.delattr(strips, "_through_gdal")
    layout = {
        "compress": compress,
        "interleave": interleave,
        "endianness": endianness,
        "predictor": predictor,
    }
    path = write(tmp_path / "a.tif", pixels(dtype), blockysize=100 if dtype == "int16" else 211, **layout)
    with rasterio.open(path) as dataset:
        check_windows(path, dataset.read())


@pytest.mark.parametrize("compress", ["deflate", "lzw", "packbits"])
def test_one_strip_of_bytes_which_gdal_shows_as_rows(tmp_path, compress):
    values = pixels("uint8", (3, 2100, 30))
    check_windows(write(tmp_path / "a.tif", values, blockysize=2100, compress=compress), values)


def test_lzw_of_one_value_expands_beyond_the_buffer(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2**21)
    monkeypatch.setattr(strips, "CHUNK_BYTES", 2**20)
    values = np.full((3, 1500, 2000), 257, np.uint16)
    check_windows(write(tmp_path / "a.tif", values, blockysize=1500, compress="lzw"), values)


@pytest.mark.parametrize(
    "layout",
    [{"compress": "zstd"}, {"compress": "lzw", "nbits": 15}, {"compress": "deflate", "sparse_ok": True}],
)
def test_other_large_strips_go_through_gdal(tmp_path, layout):
    values = pixels("uint16")
    values[:, 70:140] = 0
    check_windows(write(tmp_path / "a.tif", values, blockysize=70, **layout), values)


@pytest.mark.parametrize("layout", [{}, TILED])
@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_packed_file_is_read_from_the_top(tmp_path, layout, kind):
    (folder := tmp_path / "bands").mkdir()
    write(folder / "a.tif", pixels("uint16"), **layout)
    source = Path(shutil.make_archive(folder, kind, folder), "a.tif")
    check_windows(source, pixels("uint16"))
    with Raster(source).borrowed() as dataset:
        assert dataset.block_shapes[0] == (1, dataset.width)


def test_one_strip_in_an_archive(tmp_path):
    values = pixels("uint16")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(write(tmp_path / "a.tif", values, blockysize=211, compress="deflate"), "a.tif")
    check_windows(tmp_path / "a.zip" / "a.tif", values)


@pytest.mark.parametrize("layout", [JPEG2000, TILED, {"blockysize": 211, "compress": "lzw"}])
def test_blocks_that_were_written_over_are_decoded_again(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(blocks, "shared_scratch", lambda: scratch.Scratch(100_000))
    values = pixels("uint16")
    check_windows(write(tmp_path / "a", values, **layout), values)


@pytest.mark.parametrize("layout", [JPEG2000, TILED, {"blockysize": 211, "compress": "deflate"}])
def test_a_picture_is_gdals(tmp_path, layout):
    path = write(tmp_path / "a", pixels("uint16"), **layout)
    with rasterio.open(path) as plain, pickle.loads(pickle.dumps(Raster(path))).borrowed() as dataset:
        np.testing.assert_array_equal(dataset.read(2, out_shape=(9, 31)), plain.read(2, out_shape=(9, 31)))


@pytest.mark.parametrize("compress", ["deflate", "lzw"])
@pytest.mark.parametrize("cut", [False, True])
def test_a_damaged_strip_is_refused_each_time(tmp_path, compress, cut):
    path = write(tmp_path / "a.tif", pixels("uint16"), blockysize=211, compress=compress)
    data = path.read_bytes()
    path.write_bytes(data[:50_000] + (b"" if cut else b"\xff" * 4000 + data[54_000:]))
    raster = Raster(path)
    for _ in range(2):
        with pytest.raises(InputError, match="damaged"), raster.borrowed() as dataset:
            dataset.read(1)


def test_the_scratch_file_goes_with_its_last_raster(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "_shared", type(scratch._shared)())
    check_windows(write(tmp_path / "a.jp2", pixels("uint16"), **JPEG2000), pixels("uint16"))
    gc.collect()
    assert not scratch._shared


def test_whole_tiles_of_a_tiff_are_not_kept(tmp_path, monkeypatch):
    monkeypatch.delattr(blocks.Blocks, "_keep")
    with Raster(write(tmp_path / "a.tif", pixels("uint16"), **TILED)).borrowed() as dataset:
        np.testing.assert_array_equal(
            dataset.read(window=((64, 211), (0, 128))), pixels("uint16")[:, 64:, :128]
        )


def test_a_run_decodes_each_block_of_jpeg_2000_once(tmp_path, monkeypatch):
    files = rsclass.demo.simulate(tmp_path / "demo", size=256)
    with rasterio.open(files.scene) as source:
        place = {"crs": source.crs, "transform": source.transform}
        scene = write(tmp_path / "scene.jp2", source.read(), **JPEG2000, **place)
        plain = write(tmp_path / "scene.tif", source.read(), photometric="minisblack", **place)
    decoded, keep = Counter(), blocks.Blocks._keep
    monkeypatch.setattr(blocks.Blocks, "_keep", lambda *given: decoded.update(given[1:2]) or keep(*given))
    options = {"field": "class", "C": 10, "gamma": 0.2, "smooth": 3, "tile_size": 50, "threads": 2}
    maps = [
        rsclass.run(each, files.labels, tmp_path / each.suffix[1:], **options).maps[0]
        for each in (scene, plain)
    ]
    assert decoded == Counter(range(16))
    with rasterio.open(maps[0]) as first, rasterio.open(maps[1]) as second:
        np.testing.assert_array_equal(first.read(), second.read())
