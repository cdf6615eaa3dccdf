import geopandas as gpd
import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.enums import ColorInterp
from scipy import ndimage
from shapely import box

from rsclass.grid.patches import find_runs
from rsclass.scenes import fill as white_fill
from tests.builders import CRS, striped_scene, write_raster
from tests.scenes.products import assert_same_in_tiles, scene_of, whole

VALUES = striped_scene()[0]
ROWS, COLS = np.indices((60, 90))


def area(top, left, height, width):
    return (top <= ROWS) & (top + height > ROWS) & (left <= COLS) & (left + width > COLS)


def missing(source, **options):
    return ~whole(scene_of(source, **options))[1]


@pytest.mark.parametrize("seed", range(5))
def test_patches_are_those_that_scipy_finds(seed):
    mask = np.random.default_rng(seed).random((40, 50)) < 0.4 + seed / 15
    runs, (labels, count) = find_runs(mask), ndimage.label(mask)
    pairs = set(zip(runs.patch, labels[runs.row, runs.start], strict=True))
    assert len(pairs) == len(set(runs.patch)) == count
    assert np.array_equal(runs.mask(runs.patch >= 0, mask.shape), mask)


@pytest.mark.parametrize(
    "border",
    [
        ROWS < 1,
        COLS > 85,
        ROWS + COLS < 9,
        abs(ROWS - 30) / 34 + abs(COLS - 45) / 50 > 1,
        area(10, 9, 25, 30),
    ],
    ids=["top row", "right side", "corner", "rotated scene", "large hole"],
)
@pytest.mark.parametrize(
    ("dtype", "white"), [("uint8", 255), ("uint16", 65535), ("int16", 32767), ("float32", 255)]
)
def test_white_fill_is_nodata_and_roofs_are_not(tmp_path, border, dtype, white):
    values = (VALUES[:3] // 8).astype(dtype)
    values[:, border | area(38, 42, 8, 8)] = white
    values[:2, area(20, 50, 15, 30) & ~border] = white
    path = write_raster(tmp_path / "a.tif", values)
    assert np.array_equal(missing(path), border)
    assert_same_in_tiles(scene_of(path), (23, 44))
    assert not missing(path, keep_zeros=True).any()


def test_a_small_white_roof_on_the_edge_is_ground(tmp_path):
    values = (VALUES[:3] // 8).astype("uint8")
    values[:, area(0, 40, 6, 6) | area(57, 87, 3, 3)] = 255
    assert not missing(write_raster(tmp_path / "a.tif", values)).any()


def test_a_roof_is_measured_on_the_ground(tmp_path):
    values = np.full((3, 300, 300), 90, "uint8")
    values[:, 100:160, 100:160] = 255
    drone = write_raster(tmp_path / "drone.tif", values, transform=Affine(0.1, 0, 5e5, 0, -0.1, 5e6))
    assert missing(drone).sum() == 0
    assert missing(write_raster(tmp_path / "satellite.tif", values)).sum() == 60 * 60


@pytest.mark.parametrize("longest", [12, 2048])
@pytest.mark.parametrize("seed", range(3))
def test_white_fill_does_not_depend_on_the_tiles(tmp_path, seed, longest, monkeypatch):
    monkeypatch.setattr(white_fill, "LONGEST", longest)
    values = (VALUES[:3] // 8).astype("uint8")
    white = np.random.default_rng(seed).random((60, 90)) < 0.56
    values[:, white] = 255
    scene = scene_of(write_raster(tmp_path / "a.tif", values))
    assert 0 < (~whole(scene)[1]).sum() < white.sum()
    assert_same_in_tiles(scene, (9, 11))


def test_an_area_of_interest_does_not_turn_a_border_into_a_roof(tmp_path):
    values = (VALUES[:3] // 8).astype("uint8")
    values[:, :4] = 255
    aoi = gpd.GeoDataFrame(geometry=[box(500_100, 4_999_930, 500_130, 4_999_980)], crs=CRS)
    found = missing(write_raster(tmp_path / "a.tif", values), aoi=aoi)
    assert found.sum(axis=1).tolist() == [3, 3, 0, 0, 0]


@pytest.mark.parametrize(
    ("dtype", "void"),
    [
        *(("int16", void) for void in (-32768, -32767, -9999, -999, 32767)),
        *(("float32", void) for void in (-32768, -99999, -999)),
        ("int32", -(2**31)),
        ("uint16", 65535),
        ("uint8", 255),
    ],
)
def test_voids_in_a_stack_of_one_band_are_nodata(tmp_path, dtype, void):
    heights, voids = COLS.astype(dtype), area(5, 5, 1, 2)
    heights[voids] = void
    scene, stack = write_raster(tmp_path / "a.tif", VALUES), write_raster(tmp_path / "dem.tif", heights)
    assert np.array_equal(missing(scene, stack=stack), voids)


@pytest.mark.parametrize(
    "layer", [(COLS * 3).clip(0, 255).astype("uint8"), np.uint8(255) * (COLS > 40), np.int16(-990 - COLS)]
)
def test_a_value_among_the_others_of_its_layer_is_no_void(tmp_path, layer):
    stack = write_raster(tmp_path / "layer.tif", layer)
    assert not missing(write_raster(tmp_path / "a.tif", VALUES), stack=stack).any()


@pytest.mark.parametrize(
    "names",
    [
        ["B2", "B3", "B4", "B8", "elevation", "slope", "VV"],
        ["SR_B2", "SR_B3", "SR_B4", "SR_B5", "ST_B10", "QA_RADSAT", "NDVI"],
        ["blue", "green", "red", "nir", "dem", "slope", "aspect"],
        ["B2", "B3", "B4", "B8", "B2_1", "B3_1", "B4_1"],
        ["0_B2", "0_B3", "0_B4", "0_B8", "1_B2", "1_B3", "1_B4"],
    ],
)
def test_zeros_in_the_optical_bands_of_one_date_are_fill(tmp_path, names):
    values = np.concatenate([VALUES, VALUES[:3]])
    values[:4, :4] = values[:3, 10] = values[4, 20] = 0
    assert np.array_equal(missing(write_raster(tmp_path / "a.tif", values, names)), ROWS < 4)


@pytest.mark.parametrize(("opaque", "tagged"), [(255, False), (2047, True), (65535, False), (1000, True)])
def test_band_files_may_each_carry_an_alpha_band(tmp_path, opaque, tagged):
    alpha = np.where(ROWS < 4, 0, opaque).astype("uint16")
    for name, band in zip(["blu", "grn", "red", "nir"], VALUES, strict=True):
        path = write_raster(tmp_path / f"po_1_{name}_0000000.tif", [band, alpha])
        if tagged:
            with rasterio.open(path, "r+") as dataset:
                dataset.colorinterp = [ColorInterp.gray, ColorInterp.alpha]
    scene = scene_of(tmp_path)
    assert (scene.info.sensor, scene.info.bands) == ("IKONOS", ("blue", "green", "red", "nir"))
    assert np.array_equal(whole(scene)[0], VALUES)
    assert np.array_equal(missing(tmp_path), ROWS < 4)


def test_files_of_two_measured_bands_keep_both(tmp_path):
    files = [write_raster(tmp_path / f"{name}.tif", VALUES[:2]) for name in ("may", "june")]
    assert len(scene_of(files).info.bands) == 4


@pytest.mark.parametrize(("count", "layers"), [(4, 1), (6, 1), (6, 3), (12, 2)])
def test_zeros_in_unnamed_bands_are_fill_beside_the_layers_that_follow(tmp_path, count, layers):
    values = np.concatenate([VALUES] * 4)[: count + layers]
    values[:count, area(5, 5, 9, 9)] = 0
    values[:3, area(20, 5, 9, 9)] = values[1:, area(40, 5, 9, 9)] = 0  # dark ground, with negatives cut off
    assert np.array_equal(missing(write_raster(tmp_path / "a.tif", values)), area(5, 5, 9, 9))
    assert not missing(write_raster(tmp_path / "b.tif", (values > 0).astype("uint8"))).any()


@pytest.mark.parametrize(("side", "warnings"), [(3, 0), (25, 1)])
def test_white_that_is_taken_as_fill_is_named_once(tmp_path, caplog, side, warnings):
    scene = scene_of(write_raster(tmp_path / "a.tif", np.where(area(9, 9, side, side), 65535, VALUES)))
    assert_same_in_tiles(scene, (17, 23))
    assert caplog.text.count("such as snow") == warnings


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("int16", -28672), *(("float32", v) for v in (-999.9, -9999.9, -1e30, 1e20, 9.96921e36, 32767))],
)
def test_one_far_value_in_every_band_is_fill(tmp_path, dtype, value):
    values = VALUES.astype(dtype)
    values[:, ROWS < 9] = value
    values[:, 30, 30] = [-1200, -1200, -1200, -1100]
    assert np.array_equal(missing(write_raster(tmp_path / "a.tif", values)), ROWS < 9)
