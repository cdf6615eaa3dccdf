import dask.array
import numpy as np
import pytest
import rioxarray
import xarray
from odc.geo.geobox import GeoBox
from odc.geo.xr import xr_coords
from rasterio.env import get_gdal_config

import rsclass
from rsclass.errors import InputError
from rsclass.grid.tiles import Tile
from rsclass.io.decoding.scratch import Scratch
from tests.builders import CRS, TRANSFORM, pixel_box, read_band, striped_labels
from tests.scenes.products import assert_same_in_tiles, scene_of, whole

NAMES = ["blue", "green", "red", "nir"]


@pytest.fixture(scope="module")
def expected(striped, tmp_path_factory):
    return read_band(
        rsclass.classify(striped.scene, striped.model, tmp_path_factory.mktemp("map") / "map.tif").path
    )


def cube(values, scl):
    """Two dates, laid out as odc-stac does."""
    coords = xr_coords(GeoBox(values.shape[-2:], TRANSFORM, CRS))
    coords["time"] = np.array(["2020-05-01", "2020-09-01"], "datetime64[ns]")
    variables = {name: (("time", "y", "x"), values[:, n], {"nodata": 0}) for n, name in enumerate(NAMES)}
    return xarray.Dataset({**variables, "scl": (("time", "y", "x"), scl)}, coords).chunk(time=1, y=25, x=40)


@pytest.mark.parametrize("options", [{}, {"chunks": 32}, {"masked": True}, {"band_as_variable": True}])
def test_rioxarrays_scene_gives_the_files_map_as_a_data_array(striped, expected, options):
    scene = rioxarray.open_rasterio(striped.scene, **options)
    assert scene_of(scene).info.bands == tuple(NAMES)
    made = rsclass.classify(scene, striped.model)
    assert np.array_equal(made, expected)
    assert (made.rio.crs, made.rio.transform(), made.rio.nodata) == (CRS, TRANSFORM, 0)
    assert made.attrs["class_names"] == ["crop", "forest", "water"]


def test_a_selection_keeps_its_place_and_its_band_names(striped):
    part = rioxarray.open_rasterio(striped.scene).sel(band=[4, 3]).isel(x=slice(10, 70, 2), y=slice(5, None))
    scene = scene_of(part.transpose("x", "y", "band"))
    assert scene.info.bands == ("nir", "red")
    assert scene.grid.transform.almost_equals(part.rio.transform(recalc=True))
    assert np.array_equal(whole(scene)[0], part)
    with pytest.raises(InputError, match="unevenly"):
        scene_of(part.isel(x=[0, 1, 2, 20]))


def test_an_area_and_layers_come_back_as_a_dataset(striped, tmp_path):
    scene, area = (
        rioxarray.open_rasterio(striped.scene),
        striped_labels()[:1].set_geometry([pixel_box(5, 20, 9, 30)], crs=CRS),
    )
    made = rsclass.classify(scene, striped.model, aoi=area, confidence=True)
    assert list(made) == ["land_cover", "confidence"]
    from_file = rsclass.classify(striped.scene, striped.model, tmp_path / "map.tif", aoi=area)
    assert np.array_equal(made.land_cover, read_band(from_file))
    assert np.array_equal(made.x, scene.x[20:50])


def test_times_are_dates_and_the_quality_variable_masks(striped, tmp_path):
    values, scl = np.array([striped.values, striped.values + 50]), np.full((2, 60, 90), 4, "uint8")
    scl[0, :10] = scl[1, 5:20] = 9
    data = cube(values, scl)
    scene = scene_of(data)
    assert scene.info.bands == tuple(f"{name}_2020-{month}-01" for month in ("05", "09") for name in NAMES)
    read, valid = whole(scene)
    assert np.flatnonzero(~valid.all(axis=1)).tolist() == [5, 6, 7, 8, 9]
    assert np.array_equal(read[:4, :5], values[1, :, :5])
    assert_same_in_tiles(scene, (17, 23))
    result = rsclass.run(data, striped.labels, tmp_path / "run", C=1, gamma=0.1, threads=1)
    made = rsclass.classify(data, result.model)
    assert np.array_equal(made, read_band(result.maps[0]))
    assert made.odc.geobox == data.odc.geobox
    assert rsclass.composite(data, tmp_path / "median.tif").clear_share == pytest.approx(55 / 60)


def test_only_the_chunks_under_a_window_are_computed():
    computed = []

    def note(chunk, block_id=None):
        computed.append(block_id)
        return chunk

    lazy = dask.array.ones((3, 4000, 4000), chunks=(3, 100, 100)).map_blocks(note, meta=np.empty((0, 0, 0)))
    scene = scene_of(xarray.DataArray(lazy, dims=("band", "y", "x")))
    computed.clear()
    for row in (150, 160):
        assert scene.read(Tile(row, 250, 10, 100))[0].sum() == 3000
    assert sorted(computed) == [(0, 1, 2), (0, 1, 3)]


def test_a_numpy_array_with_its_transform_gives_the_same_back(striped, expected, tmp_path):
    values = np.ma.masked_array(striped.values.copy())
    values[2, 3] = np.ma.masked
    codes, transform = rsclass.classify((values, TRANSFORM), striped.model, band_names=NAMES)
    assert transform == TRANSFORM
    assert np.flatnonzero(codes.mask.any(axis=1)).tolist() == [3]
    assert np.array_equal(codes[20:], expected[20:])
    heights = (striped.truth, TRANSFORM, CRS)
    result = rsclass.run((values, TRANSFORM, CRS), striped.labels, tmp_path, stack=heights, C=1, gamma=0.1)
    assert len(result.model.scene.bands) == 5
    for scene, message in ((values, "needs its place"), ((values.T, TRANSFORM), "bands last")):
        with pytest.raises(InputError, match=message):
            rsclass.classify(scene, striped.model)


def test_a_batch_refuses_arrays(striped, tmp_path):
    with pytest.raises(InputError, match="Give each array"):
        rsclass.batch([rioxarray.open_rasterio(striped.scene)], striped.model, tmp_path)


@pytest.mark.parametrize("room", [None, 3000, 2**20])
def test_computed_chunks_wait_in_the_scratch_file(monkeypatch, room):
    values, computed = np.random.default_rng(0).integers(1, 999, (2, 50, 400), "int16"), []

    def note(chunk, block_id=None):
        computed.append(block_id)
        return chunk

    monkeypatch.setattr("rsclass.io.arrays.shared_scratch", lambda: room and Scratch(room))
    lazy = dask.array.from_array(values, (2, (7, 30, 13), 20)).map_blocks(note, meta=values[:0, :0, :0])
    scene = scene_of(xarray.DataArray(lazy, dims=("band", "y", "x")))
    for tile in (Tile(0, 0, 50, 400), Tile(9, 15, 33, 70)):
        assert np.array_equal(scene.read(tile)[0], values[:, *tile.within(Tile(0, 0, 50, 400))])
    assert np.array_equal(scene.read_decimated(Tile(0, 0, 50, 400), (10, 80))[0], values[:, 2::5, 2::5])
    assert (len(computed) == 60) == (room == 2**20)


def test_gdal_keeps_few_blocks_of_a_file_behind_a_lazy_array(striped):
    limits = []

    def note(chunk):
        limits.append(get_gdal_config("GDAL_CACHEMAX"))
        return chunk

    before, lazy = get_gdal_config("GDAL_CACHEMAX"), rioxarray.open_rasterio(striped.scene, chunks=32)
    rsclass.classify(lazy.copy(data=lazy.data.map_blocks(note, meta=lazy.data._meta)), striped.model)
    assert (set(limits), get_gdal_config("GDAL_CACHEMAX")) == ({2**23}, before)
