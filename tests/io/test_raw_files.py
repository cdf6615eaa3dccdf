import gzip
import os

import numpy as np
import pytest
import rasterio.shutil

from rsclass.errors import InputError
from rsclass.maps.read import open_map
from tests.builders import striped_scene, write_raster
from tests.scenes.products import scene_of, whole

VALUES, TRUTH = striped_scene()


def cut(path, count=2):
    os.truncate(path, path.stat().st_size - count)


@pytest.mark.parametrize(
    ("name", "data", "profile"),
    [
        *(("a.dat", "a.dat", {"driver": "ENVI", "interleave": order}) for order in ("bsq", "bil", "bip")),
        ("a.bil", "a.bil", {"driver": "EHdr"}),
        ("a.ers", "a", {"driver": "ERS"}),
        ("a.grd", "a.gri", {"driver": "RRASTER"}),
        ("a.raw", "a.raw", {"driver": "PAux"}),
    ],
)
def test_a_raw_file_that_is_cut_short_is_refused(tmp_path, name, data, profile):
    path = write_raster(tmp_path / name, VALUES, **profile)
    assert np.array_equal(whole(scene_of(path))[0], VALUES)
    cut(tmp_path / data)
    with pytest.raises(InputError, match="cut short"):
        scene_of(path)


def test_a_cut_file_is_refused_as_a_map_and_behind_a_vrt(tmp_path):
    path = write_raster(tmp_path / "map.dat", TRUTH.astype("uint8"), driver="ENVI")
    rasterio.shutil.copy(path, tmp_path / "map.vrt", driver="VRT")
    cut(path)
    for source in (path, tmp_path / "map.vrt"):
        with pytest.raises(InputError, match="cut short"):
            open_map(source)


def test_the_header_offset_counts_and_a_compressed_file_is_whole(tmp_path):
    path = write_raster(tmp_path / "a.dat", VALUES, driver="ENVI")
    header, content = tmp_path / "a.hdr", path.read_bytes()
    text = header.read_text()
    (tmp_path / "a.dat.aux.xml").unlink(missing_ok=True)
    header.write_text(text.replace("header offset = 0", "header offset = 128"))
    with pytest.raises(InputError, match="cut short"):
        scene_of(path)
    header.write_text(text + "file compression = 1\n")
    path.write_bytes(gzip.compress(content))
    assert np.array_equal(whole(scene_of(path))[0], VALUES)
