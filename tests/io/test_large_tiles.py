"""Large uncompressed tiles are read straight from the file, which must change nothing."""

import os
from contextlib import closing

import numpy as np
import pytest
import rasterio

from rsclass.errors import InputError
from rsclass.io.gdal import Raster


@pytest.fixture
def path(tmp_path):
    """Ten bands, of whose four tiles the second was never written."""
    path, values = tmp_path / "scene.tif", np.random.default_rng(0).integers(0, 999, (10, 600, 700), np.int16)
    layout = {"tiled": True, "blockxsize": 512, "blockysize": 512, "sparse_ok": True, "endianness": "big"}
    profile = {"count": 10, "height": 600, "width": 700, "dtype": "int16", "nodata": -7}
    with rasterio.open(path, "w", transform=rasterio.Affine(10, 0, 0, 0, -10, 0), **profile, **layout) as out:
        out.write(values[:, :512, :512], window=((0, 512), (0, 512)))
        out.write(values[:, 512:], window=((512, 600), (0, 700)))
    return path


@pytest.mark.parametrize("bands", [None, [7, 2, 3], [5]])
@pytest.mark.parametrize("shape", [(80, 300), (160, 600), (240, 900)])
def test_windows_are_those_that_gdal_usually_gives(path, bands, shape):
    where = {"window": ((480, 560), (333, 633)), "out_shape": shape}
    with closing(Raster(path)) as raster, raster.borrowed() as ours, rasterio.open(path) as usual:
        np.testing.assert_array_equal(ours.read(bands, **where), usual.read(bands, **where))
        np.testing.assert_array_equal(ours.read_masks(1, **where), usual.read_masks(1, **where))


def test_a_file_that_is_cut_short_is_refused(path):
    os.truncate(path, path.stat().st_size - 5_000_000)
    with (
        closing(Raster(path)) as raster,
        pytest.raises(InputError, match="cut short"),
        raster.borrowed() as ours,
    ):
        ours.read()
