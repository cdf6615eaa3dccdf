import logging
import os
import traceback

import geopandas as gpd
import numpy as np
import pytest
import rasterio

import rsclass
from rsclass.base.threads import thread_map
from rsclass.errors import InputError
from rsclass.grid.tiles import Tile
from rsclass.io.gdal import Raster, display_name, open_raster, strip_urls
from rsclass.io.vectors import read_vectors
from tests.builders import CRS, pixel_box, write_raster
from tests.io.range_server import ranges_sent, serving
from tests.scenes.products import scene_of

VALUES = np.random.default_rng(0).integers(1, 2**16, (3, 1024, 1024), dtype="uint16")
BLOCK_BYTES = 3 * 128 * 128 * 2
SECRET = "hunter" + "2"  # in two parts, so that a traceback's source lines do not hold it


@pytest.fixture
def url(tmp_path, monkeypatch):
    """The address, with credentials, of a tiled scene that is also at tmp_path / "scene.tif"."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    write_raster(
        tmp_path / "scene.tif", VALUES, tiled=True, blockxsize=128, blockysize=128, interleave="pixel"
    )
    with serving(tmp_path) as host:
        yield f"http://ana:{SECRET}@{host}/{tmp_path.name}/scene.tif?sig=ab/{SECRET}"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("https://ana:pw@host/a.tif?sig=1&b=2", "https://host/a.tif"),
        ("https://ana:p@s/w@host/a.tif", "https://host/a.tif"),
        ("https://ana:p/w@host/a.tif", "https://host/a.tif"),
        ("https://host:8080/a@2x.tif?who=a@b", "https://host:8080/a@2x.tif"),
        ("/vsizip//vsicurl/http://token@host/a.zip/b.tif", "/vsizip//vsicurl/http://host/a.zip/b.tif"),
        ("/vsicurl?header.Authorization=pw&url=https%3A%2F%2Fhost", "/vsicurl"),
        ("maps/what? me@home.tif", "maps/what? me@home.tif"),
    ],
)
def test_sources_are_shown_without_credentials(source, expected):
    assert display_name(source) == expected


def test_urls_in_messages_lose_their_credentials():
    assert strip_urls("'http://a:pw@host/x?k=pw' and x?k=pw failed") == "'http://host/x' and x failed"


def test_a_tile_of_a_url_fetches_only_its_block(url, tmp_path):
    scene = scene_of(url)
    assert sum(stop - start for start, stop in ranges_sent(tmp_path)) < BLOCK_BYTES
    assert np.array_equal(scene.read(Tile(512, 256, 128, 128))[0], VALUES[:, 512:640, 256:384])
    with rasterio.open(tmp_path / "scene.tif") as dataset:
        offset = int(dataset.get_tag_item("BLOCK_OFFSET_2_4", "TIFF", bidx=1))
    slack = 2**15  # GDAL asks in chunks of 16 kB
    sent = ranges_sent(tmp_path)
    assert sent
    assert all(offset - slack <= start and stop <= offset + BLOCK_BYTES + slack for start, stop in sent)
    assert scene.remote
    assert SECRET not in repr((scene, scene.info, scene.files))


def test_training_reads_only_the_blocks_under_its_labels(url, tmp_path):
    boxes = [pixel_box(10, 10, 9, 9), pixel_box(800, 650, 9, 9)]
    labels = gpd.GeoDataFrame({"class": ["crop", "water"]}, geometry=boxes, crs=CRS)
    assert len(rsclass.extract_samples(url, labels)) == 162
    assert sum(stop - start for start, stop in ranges_sent(tmp_path)) < 4 * BLOCK_BYTES  # of 64


@pytest.mark.parametrize("fault", ["missing", "no raster", "gone", "cut"])
def test_failures_never_show_credentials(url, tmp_path, fault, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    path = tmp_path / "scene.tif"
    if fault == "missing":
        path.unlink()
    elif fault != "gone":
        path.write_bytes(b"<html>" if fault == "no raster" else path.read_bytes()[:100_000])

    def read():
        scene = scene_of(url)
        if fault == "gone":
            path.unlink()
        list(thread_map(scene.read, [Tile(900, 900, 9, 9)] * 2, threads=2))

    with pytest.raises(InputError, match=r"scene\.tif cannot be read") as caught:
        read()
    assert SECRET not in "".join(
        [*traceback.format_exception(caught.value), caplog.text, *capfd.readouterr()]
    )


def test_handles_do_not_pile_up_as_pools_come_and_go(tmp_path):
    raster = Raster(write_raster(tmp_path / "a.tif", VALUES[:, :9, :9]))

    def use(_):
        with raster.borrowed() as dataset:
            dataset.read()
            return dataset

    handles = {dataset for _ in range(20) for dataset in thread_map(use, range(8), threads=3)}
    assert len(handles) <= 3
    raster.close()
    assert all(dataset.closed for dataset in handles)


def test_missing_and_damaged_files_are_told_apart(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        open_raster(tmp_path / "a.tif")
    (tmp_path / "a.tif").write_bytes(b"II*\0")
    with pytest.raises(InputError, match="damaged"):
        open_raster(tmp_path / "a.tif")


@pytest.fixture
def nodata_after(url, tmp_path, monkeypatch):
    """Read the URL on a thread while the server has these faults, and give the nodata of its sidecar."""
    monkeypatch.setenv("GDAL_HTTP_RETRY_DELAY", "0.001")
    band = '<PAMRasterBand band="1"><NoDataValue>5</NoDataValue></PAMRasterBand>'
    (tmp_path / "scene.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")

    def read(raster):
        with raster.borrowed() as dataset:
            assert (dataset.read(1) == VALUES[0]).all()
            return dataset.nodata

    def after(faults):
        (tmp_path / "faults").write_text("\n".join(faults))
        return next(thread_map(read, [Raster(url.partition("?")[0])], 2))

    return after


@pytest.mark.parametrize("status", [0, 429, 503])
def test_a_passing_fault_of_the_server_is_retried(nodata_after, tmp_path, status):
    names = ("scene.tif", "scene.tif.aux.xml")
    assert nodata_after(f"{verb} {name} {status}" for verb in ("HEAD", "GET") for name in names) == 5
    assert not (tmp_path / "faults").read_text()


@pytest.mark.parametrize(
    ("verb", "status"), [("HEAD", 503), ("HEAD", 0), ("GET", 503), ("GET", 500), ("GET", 0)]
)
def test_a_sidecar_that_keeps_failing_is_not_passed_over(nodata_after, verb, status):
    for _ in range(2):
        with pytest.raises(InputError, match="sidecar"):
            nodata_after([f"{verb} scene.tif.aux.xml {status}"] * 99)


def test_a_passing_fault_is_retried_for_labels_too(url, tmp_path, monkeypatch):
    monkeypatch.setenv("GDAL_HTTP_RETRY_DELAY", "0.001")
    gpd.GeoDataFrame(geometry=[pixel_box(0, 0, 2, 2)], crs=CRS).to_file(tmp_path / "a.shp")
    (tmp_path / "faults").write_text("GET a.shp 503\nHEAD a.prj 503\nGET a.prj 503")
    assert read_vectors(url.partition("scene.tif")[0] + "a.shp").crs == CRS
    assert not (tmp_path / "faults").read_text()


@pytest.mark.parametrize("shape", [(16, 16), (37, 101)])
def test_a_thinned_read_of_plain_tiles_takes_the_pixel_under_each_centre(tmp_path, shape):
    path = write_raster(tmp_path / "tiles.tif", VALUES, tiled=True, blockxsize=256, blockysize=256)
    tile = Tile(10, 20, 1000, 990)
    values = scene_of(path).read_decimated(tile, shape)[0]
    assert np.array_equal(values, VALUES[:, *np.ix_(*tile.spread(shape))])


def test_a_thinned_read_notices_that_the_file_is_cut_short(tmp_path):
    path = write_raster(tmp_path / "tiles.tif", VALUES, tiled=True, blockxsize=256, blockysize=256)
    with scene_of(path) as scene:
        os.truncate(path, VALUES.nbytes // 2)
        with pytest.raises(InputError, match="cut short"):
            scene.picture(32)
