import pickle

import geopandas as gpd
import numpy as np
import pytest
import shapely
from affine import Affine
from rasterio.control import GroundControlPoint

from rsclass.errors import InputError
from rsclass.grid.tiles import Tile
from tests.builders import CRS, TRANSFORM, pixel_box, striped_scene, write_raster
from tests.scenes.products import assert_same_in_tiles, scene_of, whole

VALUES = striped_scene()[0]


@pytest.fixture
def scene(tmp_path):
    return write_raster(tmp_path / "scene.tif", VALUES)


@pytest.fixture(params=["raster", "coarse raster", "file", "frame"])
def region(request, tmp_path):
    """Make a region of rectangles of pixels, whose edges are at even rows and columns."""

    def make(*boxes):
        path = tmp_path / f"region{len(list(tmp_path.iterdir()))}"
        if "raster" not in request.param:
            frame = gpd.GeoDataFrame(geometry=[pixel_box(*box) for box in boxes], crs=CRS).to_crs(4326)
            if request.param == "frame":
                return frame
            frame.to_file(path.with_suffix(".geojson"))
            return path.with_suffix(".geojson")
        pixels, step = np.zeros((200, 200), "uint8"), 1 + ("coarse" in request.param)
        for box in boxes:
            pixels[Tile(*box).within(Tile(0, 0, 200, 200))] = 3
        transform = TRANSFORM * Affine.scale(step)
        return write_raster(path.with_suffix(".tif"), pixels[::step, ::step], transform=transform)

    return make


def test_an_area_of_interest_keeps_and_crops_and_masks_remove(scene, region):
    aoi, masks = (
        region((10, 20, 10, 10), (30, 80, 10, 50)),
        [region((10, 20, 2, 4)), region((38, 0, 10, 200))],
    )
    cropped = pickle.loads(pickle.dumps(scene_of(scene, aoi=aoi, mask=masks)))
    expected = np.zeros((60, 90), bool)
    expected[10:20, 20:30] = expected[30:38, 80:] = True
    expected[10:12, 20:24] = False
    values, valid = whole(cropped)
    assert cropped.grid.transform == TRANSFORM * Affine.translation(20, 10)
    assert np.array_equal(valid, expected[10:40, 20:])
    assert np.array_equal(values[:, valid], VALUES[:, expected])
    assert np.array_equal(cropped.picture(35)[1], valid[1::2, 1::2])
    assert_same_in_tiles(cropped, (7, 11))


def test_a_mask_may_miss_the_scene_but_an_area_of_interest_may_not(scene, region):
    elsewhere = region((100, 100, 10, 10))
    assert whole(scene_of(scene, mask=elsewhere))[1].all()
    with pytest.raises(InputError, match="does not overlap"):
        scene_of(scene, aoi=elsewhere)


def test_an_empty_mask_removes_nothing(scene, tmp_path):
    gpd.GeoDataFrame(geometry=[], crs=CRS).to_file(tmp_path / "clouds.gpkg", geometry_type="Polygon")
    assert whole(scene_of(scene, mask=tmp_path / "clouds.gpkg"))[1].all()


def test_edges_through_pixel_centres_do_not_depend_on_the_tiles(scene):
    diamond = pixel_box(30, 40, 1, 1).centroid.buffer(200, quad_segs=1)
    assert_same_in_tiles(scene_of(scene, mask=gpd.GeoDataFrame(geometry=[diamond], crs=CRS)), (7, 11))


def test_nodata_in_a_mask_removes_nothing(scene, tmp_path):
    clouds = np.resize(np.uint8([0, 1, 255]), (60, 90))
    valid = whole(scene_of(scene, mask=write_raster(tmp_path / "clouds.tif", clouds, nodata=255)))[1]
    assert np.array_equal(valid, clouds != 1)


def test_points_are_no_area(scene):
    with pytest.raises(InputError, match="points or lines"):
        scene_of(scene, mask=gpd.GeoDataFrame(geometry=[shapely.Point(500_100, 4_999_900)], crs=CRS))


def test_a_crop_moves_the_control_points(tmp_path):
    points = [GroundControlPoint(row, col, col, -row) for row, col in [(0, 0), (0, 90), (60, 0)]]
    scene = write_raster(tmp_path / "scene.tif", VALUES, gcps=points, transform=None)
    aoi = np.zeros((60, 90), "uint8")
    aoi[5:, 8:] = 1
    grid = scene_of(scene, aoi=write_raster(tmp_path / "aoi.tif", aoi, transform=None, crs=None)).grid
    assert [(point.row, point.col) for point in grid.profile()["gcps"]] == [(-5, -8), (-5, 82), (55, -8)]


def test_only_a_mask_that_removes_nothing_is_named(scene, region, caplog):
    scene_of(scene, aoi=region((0, 0, 20, 20)), mask=region((18, 18, 2, 2)))
    assert not caplog.text
    scene_of(scene, aoi=region((0, 0, 20, 20)), mask=[region((100, 100, 10, 10)), region((40, 40, 2, 2))])
    assert caplog.text.count("removes nothing") == 2


def test_a_mask_whose_clouds_are_its_nodata_is_told_so(scene, tmp_path, caplog):
    clouds = np.resize(np.uint8([0, 255]), (60, 90))
    scene_of(scene, mask=write_raster(tmp_path / "clouds.tif", clouds, nodata=255))
    assert "clouds.tif removes nothing" in caplog.text
    assert "If 255 marks" in caplog.text


def test_an_area_of_interest_states_its_hectares_off_the_scene(scene, region, caplog):
    scene_of(scene, aoi=region((0, 0, 60, 90)))
    assert not caplog.text
    scene_of(scene, aoi=region((0, 80, 50, 110), (150, 0, 10, 10)))
    assert "About 51.0 ha of the area of interest" in caplog.text


def test_a_large_area_of_interest_on_the_scenes_grid_needs_no_crs(scene, tmp_path):
    aoi = write_raster(tmp_path / "aoi.tif", np.ones((60, 1100), "uint8"), crs=None)
    assert whole(scene_of(scene, aoi=aoi))[1].all()
