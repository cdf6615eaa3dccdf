import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine

from rsclass.errors import InputError, OutputError
from rsclass.grid.grid import Grid
from rsclass.grid.tiles import Tile
from rsclass.io.csv import from_text, write_csv
from rsclass.maps.read import NO_CLASS, open_map
from rsclass.maps.write import layer_writer, map_writer
from tests.builders import write_raster
from tests.map_builders import AWKWARD, blotches, grid_of, legend_of, write_map


def whole(map_file):
    return map_file.read(Tile(0, 0, *map_file.grid.shape))


def assert_cloud_optimized(path):
    """Directories first, then blocks from the smallest overview up, each framed as GDAL frames them."""
    content, end = path.read_bytes(), 0
    with rasterio.open(path) as dataset:
        assert dataset.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        levels = [None, *range(len(dataset.overviews(1)))]
        starts = [int(dataset.get_tag_item("IFD_OFFSET", "TIFF", 1, level)) for level in levels]
        assert starts == sorted(starts)
        for depth, level in reversed(list(enumerate(levels))):
            for row, col in np.ndindex(*(-(-side // (512 << depth)) for side in dataset.shape)):
                items = (f"BLOCK_{item}_{col}_{row}" for item in ("OFFSET", "SIZE"))
                offset, size = (int(dataset.get_tag_item(item, "TIFF", 1, level)) for item in items)
                assert offset > max(end, starts[-1])
                end = offset + size
                assert int.from_bytes(content[offset - 4 : offset], "little") == size
                assert content[end - 4 : end] == content[end : end + 4]
    assert len(content) == end + 4


@pytest.mark.parametrize("tile_shape", [(512, 512), (37, 1301), (300, 700)])
def test_the_file_is_the_same_cog_whatever_the_tiles_and_threads(tmp_path, tile_shape):
    index = blotches((1027, 1301))
    path = write_map(tmp_path / "a.tif", index, tile_shape=tile_shape, threads=3)
    assert_cloud_optimized(path)
    assert path.read_bytes() == write_map(tmp_path / "b.tif", index, threads=1).read_bytes()
    with rasterio.open(path) as dataset:
        np.testing.assert_array_equal(dataset.read(1), np.where(index == 255, 0, index + 1))


@pytest.mark.parametrize(
    ("codes", "dtype"),
    [
        ([0, 1, 2, 3], "uint8"),
        ([0, 1, 2, 255], "uint8"),
        ([0, 7, 22531, 65535], "uint16"),
        ([-5, 0, 1, 70000], "int32"),
        ([0, 1, 2, 2**40], "int64"),
    ],
)
def test_any_codes_and_names_survive_without_the_sidecar(tmp_path, codes, dtype):
    index, legend = blotches((40, 600), 4), legend_of([*AWKWARD[:3], "森\x01"], codes)
    path = write_map(
        tmp_path / "carte d'été & [1].tif", index, legend, tags={"sensor": "é <1>", "date": None}
    )
    sidecar = path.with_name(path.name + ".aux.xml")
    assert sidecar.stat().st_size < 10_000
    sidecar.unlink()
    with rasterio.open(path) as dataset:
        assert dataset.dtypes == (dtype,)
        assert dataset.nodata not in codes
        np.testing.assert_array_equal(dataset.read_masks(1) == 0, index == NO_CLASS)
        np.testing.assert_array_equal(dataset.read(1)[index != 255], np.take(codes, index[index != 255]))
        if dtype.startswith("u"):
            assert ["#" + bytes(dataset.colormap(1)[code][:3]).hex() for code in codes] == legend.colors
    with open_map(path) as map_file:
        assert (map_file.legend, map_file.tags["sensor"], "date" in map_file.tags) == (legend, "é <1>", False)
        np.testing.assert_array_equal(whole(map_file), index)


@pytest.mark.skipif(not shutil.which("gdalinfo"), reason="GDAL's programs are not installed")
@pytest.mark.parametrize("last", [9, 22531])
def test_gdalinfo_lists_the_class_names(tmp_path, last):
    path = write_map(tmp_path / "map.tif", blotches((9, 9), 4), legend_of(AWKWARD, [0, 1, 2, last]))
    info = json.loads(subprocess.check_output(["gdalinfo", "-json", "-noct", path]))
    table = info.get("rat") or info["bands"][0]["rat"]
    assert [row["f"][:2] for row in table["row"]] == [
        list(p) for p in zip([0, 1, 2, last], AWKWARD, strict=True)
    ]
    assert last > 9 or info["bands"][0]["categories"] == [*AWKWARD[:3], *[""] * 6, AWKWARD[3]]


@pytest.mark.parametrize("last", [9, 70_000])
def test_overviews_invent_no_class_with_a_palette_or_without(tmp_path, last):
    path = write_map(tmp_path / "map.tif", blotches((21, 515), noise=0.7), legend_of("abc", [1, 5, last]))
    with rasterio.open(path, overview_level=0) as overview:
        assert set(overview.read(1).ravel()) - {0} == {1, 5, last}


def test_a_write_that_gdal_loses_in_silence_is_not_published(tmp_path, monkeypatch):
    monkeypatch.setattr(rasterio.io.DatasetWriter, "write", lambda *_, **__: None)
    with pytest.raises(OutputError, match="cannot be written"):
        write_map(tmp_path / "map.tif", blotches((9, 9)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["byte_gcp.tif", "byte_rpc.tif", "rotated.tif", "geomatrix.tif", "aea.dat"])
def test_georeferencing_of_any_kind_is_carried(tmp_path, data, name):
    with rasterio.open(data / "formats" / name) as dataset:
        grid = Grid.of(dataset)
    written = open_map(write_map(tmp_path / "map.tif", blotches(grid.shape), grid=grid)).grid
    assert (written.crs, written.gcps_crs) == (grid.crs, grid.gcps_crs)
    assert written.transform.almost_equals(grid.transform)
    assert [(p.row, p.col, p.x, p.y) for p in written.gcps] == [(p.row, p.col, p.x, p.y) for p in grid.gcps]
    assert not grid.rpcs or written.rpcs.line_num_coeff == pytest.approx(grid.rpcs.line_num_coeff)


@pytest.mark.parametrize("crs", [None, "+proj=eqearth +lon_0=11 +datum=WGS84"])
def test_no_crs_or_one_that_geotiff_cannot_express_is_carried(tmp_path, crs):
    grid = grid_of((5, 5), Affine.scale(30, -30) if crs else Affine.identity(), crs)
    assert open_map(write_map(tmp_path / "map.tif", blotches((5, 5)), grid=grid)).grid == grid


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_making_the_cog_adds_little_to_the_memory_of_writing_the_tiles(tmp_path):
    script = """
import sys
from rsclass.maps.write import map_writer
from rsclass.grid.tiles import Tiling
from tests.map_builders import blotches, grid_of, legend_of

def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) // 1024

block, shape = blotches((512, 512), side=64, noise=0), (12_800, 12_800)
with map_writer(sys.argv[1], grid_of(shape), legend_of("abc"), threads=2) as out:
    for tile in Tiling(shape, block.shape):
        out.write(tile, block)
    before = peak()
print(peak() - before)
"""
    added = int(subprocess.check_output([sys.executable, "-c", script, tmp_path / "map.tif"]))
    assert added < 130  # MB; about 80, and 200 if GDAL fills its usual cache again


def test_a_map_with_a_tile_missing_is_not_published(tmp_path):
    with (
        pytest.raises(ValueError, match="exactly once"),
        map_writer(tmp_path / "map.tif", grid_of((9, 9)), legend_of("a")) as out,
    ):
        out.write(Tile(0, 0, 8, 9), np.zeros((8, 9), np.uint8))
    assert not list(tmp_path.iterdir())


def test_a_layer_keeps_its_values_and_its_overviews_take_the_nearest(tmp_path):
    values = np.random.default_rng(0).random((40, 600), np.float32)
    values[0, 0] = values[2:4, 2:4] = np.nan
    with layer_writer(tmp_path / "c.tif", grid_of(values.shape), "confidence") as out:
        out.write(Tile(0, 0, *values.shape), values)
    assert_cloud_optimized(tmp_path / "c.tif")
    with rasterio.open(tmp_path / "c.tif") as dataset:
        np.testing.assert_array_equal(dataset.read(1), values)
        assert dataset.descriptions == ("confidence",)
        small = dataset.read(1, out_shape=(20, 300))
    np.testing.assert_array_equal(small, values[::2, ::2])


@pytest.mark.parametrize(
    ("dtype", "nodata"), [("uint8", 0), ("int16", -1), ("float32", -9999.9), ("uint16", 9)]
)
def test_another_programs_map_is_read_by_its_codes(tmp_path, dtype, nodata):
    map_file = open_map(write_raster(tmp_path / "m.tif", np.array([[20, nodata, 3]], dtype), nodata=nodata))
    assert (map_file.legend.codes, map_file.legend.names) == ([3, 20], ["3", "20"])
    assert whole(map_file).tolist() == [[1, NO_CLASS, 0]]


@pytest.mark.parametrize("codes", [[1, 2, 3], [1, 2, 22531]])
def test_names_and_colours_come_from_categories_or_a_table_without_our_tag(tmp_path, codes):
    legend = legend_of(AWKWARD[1:], codes)
    write_map(tmp_path / "ours.tif", [[0, 1, 2]], legend)
    write_raster(tmp_path / "theirs.tif", np.array([codes], "uint16"))
    shutil.copy(tmp_path / "ours.tif.aux.xml", tmp_path / "theirs.tif.aux.xml")
    assert open_map(tmp_path / "theirs.tif").legend == legend


def test_a_code_painted_into_our_map_joins_its_legend(tmp_path):
    rasterio.shutil.copy(
        write_map(tmp_path / "map.tif", [[0, 1, 2]]), tmp_path / "edited.tif", driver="GTiff"
    )
    with rasterio.open(tmp_path / "edited.tif", "r+") as dataset:
        dataset.write(np.array([[1, 8, 3]], "uint8"), 1)
    assert open_map(tmp_path / "edited.tif").legend.names == ["crop", "forest", "water", "8"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [(np.ones((3, 2, 2), "uint8"), "3 bands"), ([[0.5]], "fractions"), ([np.arange(300.0)], "over 255")],
)
def test_a_raster_that_is_no_map_is_refused(tmp_path, values, cause):
    with pytest.raises(InputError, match=cause):
        open_map(write_raster(tmp_path / "scene.tif", values))


def test_a_csv_holds_no_formula_and_reads_back(tmp_path):
    texts = ["=1+1", "@x", "-a", " +b", "-5", "forêt", "'quoted"]
    write_csv(tmp_path / "t.csv", [[*texts, -2.5, None]])
    (row,) = csv.reader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines())
    assert row == ["'=1+1", "'@x", "'-a", "' +b", "-5", "forêt", "'quoted", "-2.5", ""]
    assert [from_text(cell) for cell in row[:-2]] == texts


def test_a_map_past_the_pixel_limit_is_refused_unread(tmp_path):
    (tmp_path / "huge.vrt").write_text(
        '<VRTDataset rasterXSize="2000000" rasterYSize="2000000"><VRTRasterBand band="1"/></VRTDataset>'
    )
    with pytest.raises(InputError, match=r"2,000,000 x 2,000,000 pixels; the limit is 10\^12"):
        open_map(tmp_path / "huge.vrt")


def test_the_picture_of_a_map_edited_by_hand_shows_the_edit(tmp_path):
    index = blotches((1500, 1200))
    path = write_map(tmp_path / "map.tif", index)
    with rasterio.open(path, "r+", IGNORE_COG_LAYOUT_BREAK="YES") as dataset:
        dataset.write(np.full((1, 700, 1200), 2, "uint8"), window=((0, 700), (0, 1200)))
    index[:700] = 1
    rasterio.shutil.copy(path, tmp_path / "copy.tif", driver="COG")  # which takes over the stale overviews
    for name in ("map.tif", "copy.tif"):
        with open_map(tmp_path / name) as edited:
            assert (edited.picture(500) == index[1::3, 1::3]).all()
