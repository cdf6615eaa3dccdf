from dataclasses import replace

import numpy as np
import pyproj
import pytest
import rasterio
from affine import Affine

from rsclass.errors import InputError
from rsclass.grid import align as alignment
from rsclass.scenes.info import SceneInfo
from tests.builders import CRS, TRANSFORM, striped_scene, write_raster
from tests.scenes.products import assert_same_in_tiles, scene_of, whole

X, Y = TRANSFORM.c, TRANSFORM.f
GRIDS = {
    "shifted": (CRS, Affine(10, 0, X + 50, 0, -10, Y + 30)),
    "coarser": (CRS, Affine(70.5, 0, X - 13, 0, -70.5, Y + 13)),
    "a little finer": (CRS, Affine(8, 0, X + 0.5, 0, -8, Y - 0.5)),
    "rotated": (CRS, Affine(9.01, 4.003, X - 300, 4.003, -9.01, Y - 100)),
    "geographic": ("EPSG:4326", Affine(3e-4, 0, 14.999, 0, -3e-4, 45.154)),
}


@pytest.fixture
def scene(tmp_path):
    return write_raster(tmp_path / "scene.tif", striped_scene()[0])


@pytest.mark.parametrize("grid", GRIDS)
def test_a_stack_gives_the_pixel_under_each_centre_in_any_tiling(tmp_path, scene, grid, monkeypatch):
    monkeypatch.setattr(alignment, "WINDOW_VALUES", 500)
    crs, transform = GRIDS[grid]
    layer = np.random.default_rng(0).integers(0, 20, (150, 200), dtype="int16")
    stacked = scene_of(
        scene, stack=write_raster(tmp_path / "l.tif", layer, crs=crs, transform=transform, nodata=7)
    )

    x, y = np.meshgrid(X + 5 + 10 * np.arange(90), Y - 5 - 10 * np.arange(60))
    x, y = pyproj.Transformer.from_crs(CRS, crs, always_xy=True).transform(x, y)
    col, row = np.floor(~transform * (x, y)).astype(int)
    expected = layer[row.clip(0, 149), col.clip(0, 199)]
    inside = (row >= 0) & (row < 150) & (col >= 0) & (col < 200) & (expected != 7)

    values, valid = whole(stacked)
    assert inside.mean() > 0.3
    assert (valid != inside).mean() < 1e-3
    assert (values[4] != expected)[valid].mean() < 1e-3
    assert_same_in_tiles(stacked, (17, 23))


def test_a_coarse_band_is_brought_to_the_finest_grid(tmp_path):
    swir = np.arange(1, 5, dtype="uint8").reshape(2, 2)
    fine = np.full((6, 6), 9, "uint8")
    fine[0, 0] = 0
    files = [write_raster(tmp_path / "B5.tif", swir, transform=Affine(30, 0, X, 0, -30, Y))]
    files += [write_raster(tmp_path / f"B{n}.tif", fine) for n in (2, 3)]
    values, valid = whole(scene_of(files))
    assert np.array_equal(values[0], np.kron(swir, np.ones((3, 3))))
    assert np.array_equal(valid, fine > 0)


def test_a_layer_of_the_whole_world_can_be_stacked(tmp_path, scene):
    layer = np.arange(8, dtype="uint8").reshape(2, 4)
    world = write_raster(
        tmp_path / "w.tif", layer, crs="EPSG:4326", transform=Affine(90, 0, -180, 0, -90, 90)
    )
    assert (whole(scene_of(scene, stack=world))[0][4] == 2).all()


def test_layers_that_cannot_be_aligned_are_refused(tmp_path, scene):
    ones = np.ones((9, 9), "uint8")
    far = write_raster(tmp_path / "far.tif", ones, transform=Affine(10, 0, 0, 0, -10, 0))
    bare = write_raster(tmp_path / "bare.tif", ones, transform=None, crs=None)
    lost = write_raster(tmp_path / "lost.tif", ones, transform=GRIDS["coarser"][1], crs=None)
    for layer, message in [(far, "does not overlap"), (bare, "no georeferencing"), (lost, "has no CRS")]:
        with pytest.raises(InputError, match=message):
            scene_of(scene, stack=layer)
    with pytest.raises(InputError, match="band files of one scene"):
        scene_of([scene, far])


FINE = TRANSFORM @ Affine.scale(1 / 3)


def test_a_finer_stack_is_averaged_without_its_nodata_and_fill(tmp_path, scene):
    layers = np.random.default_rng(0).integers(100, 200, (3, 180, 270), dtype="uint8")
    layers[:, :4], layers[:, :, :31], layers[1, 50::7, 50::5] = 0, 255, 7
    stacked = scene_of(scene, stack=write_raster(tmp_path / "l.tif", layers, transform=FINE, nodata=7))
    gaps = np.broadcast_to(((layers < 100) | (layers > 200)).any(axis=0), layers.shape)
    expected = np.ma.array(layers, mask=gaps).reshape(3, 60, 3, 90, 3).mean((2, 4))
    values, valid = whole(stacked)
    assert np.array_equal(valid, ~expected.mask[0])
    assert np.allclose(values[4:, valid], expected[:, valid])
    assert_same_in_tiles(stacked, (17, 23))


def test_classes_and_the_stacks_of_older_models_are_not_averaged(tmp_path, scene):
    layer = np.random.default_rng(0).integers(1, 9, (180, 270), dtype="uint8")
    path = write_raster(tmp_path / "l.tif", layer, transform=FINE)
    with scene_of(scene, stack=path) as stacked:
        assert np.allclose(
            whole(stacked.matched(stacked.info))[0][4], layer.reshape(60, 3, 90, 3).mean((1, 3))
        )
        older = replace(stacked.info, averaged=SceneInfo("", ()).averaged)
        assert np.array_equal(whole(stacked.matched(older))[0][4], layer[1::3, 1::3])
    with rasterio.open(path, "r+") as dataset:
        dataset.write_colormap(1, {1: (0, 90, 0)})
    assert np.array_equal(whole(scene_of(scene, stack=path))[0][4], layer[1::3, 1::3])
