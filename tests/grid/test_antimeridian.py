"""Each job across 180 degrees, in 0-360 longitudes and at a pole."""

import csv
import io
import zipfile
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from affine import Affine
from PIL import Image

import rsclass
from tests.builders import CLASSES, write_raster
from tests.map_builders import blotches, grid_of, write_map

INDEX = ((np.arange(60)[:, None] // 20 + np.arange(60) // 20) % 3).astype("uint8")
GRIDS = {
    "UTM across 180": (32760, Affine(30, 0, 818_600, 0, -30, 8_140_000)),
    "past 180": (4326, Affine(0.001, 0, 179.97, 0, -0.001, -16.8)),
    "before -180": (4326, Affine(0.001, 0, -180.03, 0, -0.001, -16.8)),
    "0-360": (4326, Affine(0.001, 0, 285, 0, -0.001, -10)),
    "Mercator past 180": (3857, Affine(100, 0, 20_034_500, 0, -100, -1_900_000)),
    "South Pole": (3031, Affine(1000, 0, -28_300, 0, -1000, 31_400)),
}


@pytest.fixture(params=GRIDS)
def grid(request):
    code, transform = GRIDS[request.param]
    return grid_of(INDEX.shape, transform, code)


@pytest.fixture
def map_path(grid, tmp_path):
    return write_map(tmp_path / "map.tif", INDEX, grid=grid)


def lon_lat(grid, cols, rows):
    project = pyproj.Transformer.from_crs(grid.crs, 4326, always_xy=True).transform
    lon, lat = project(*(grid.transform @ (cols, rows)))
    return (lon + 180) % 360 - 180, lat


def drawn(grid, boxes, **columns):
    """Boxes of pixels as a GIS saves them in lon/lat: within 180 degrees, and not cut."""
    shapes = shapely.segmentize([shapely.box(*box) for box in boxes], 0.25)
    shapes = shapely.transform(shapes, lambda x, y: lon_lat(grid, x, y), interleaved=False)
    return gpd.GeoDataFrame(columns, geometry=shapes, crs=4326)


def zone_table(map_path, zones):
    with rsclass.export(map_path, map_path.with_suffix(".csv"), zones=zones).open(
        encoding="utf-8-sig"
    ) as file:
        return list(csv.reader(file))[1:]


def test_labels_masks_and_references_lie_where_they_were_drawn(grid, map_path, tmp_path):
    values = np.random.default_rng(0).normal(500 + 400.0 * INDEX, 20, (2, 60, 60)).astype("uint16")
    scene = write_raster(tmp_path / "scene.tif", values, crs=grid.crs, transform=grid.transform)
    corners = [(col, row) for row in (5, 25, 45) for col in (5, 25, 45)]
    names = [CLASSES[INDEX[row, col]] for col, row in corners]
    labels = drawn(grid, [(col, row, col + 10, row + 10) for col, row in corners], name=names)
    mask, aoi = drawn(grid, [(25, 25, 35, 28)]), drawn(grid, [(3, 2, 58, 57)])
    samples = rsclass.extract_samples(scene, labels, mask=mask, aoi=aoi)
    assert sorted(count.pixels for count in samples.counts.values()) == [270, 300, 300]
    assert samples.scenes[0].grid.shape == (55, 55)
    assert np.trace(rsclass.assess(map_path, labels).matrix) == 900


def test_a_zone_holds_its_pixels_and_states_the_rest(grid, map_path):
    rows = zone_table(map_path, drawn(grid, [(10, 10, 50, 50), (20, 10, 100, 50)], name=["in", "half"]))
    for name, share in (("in", 0), ("half", 1)):
        own = [row for row in rows if row[0] == name]
        assert sum(int(row[3]) for row in own) == 1600
        assert float(own[0][-1]) == pytest.approx(share * sum(float(row[4]) for row in own), rel=2e-3)


def test_nodata_and_a_distant_island_count_as_unmapped(tmp_path, caplog):
    index, grid = INDEX.copy(), grid_of(INDEX.shape, Affine(30, 0, 5e5, 0, -30, 5e6), 32633)
    index[:10] = 255
    zone = drawn(grid, [(0, 0, 60, 60), (900, 0, 910, 10)]).dissolve()
    rows = zone_table(write_map(tmp_path / "map.tif", index, grid=grid), zone)
    assert float(rows[0][-1]) == pytest.approx(700 * 0.09, abs=0.01)
    assert "of the 333.0 ha" in caplog.text


def test_geojson_is_cut_at_180_degrees_and_gives_each_pixel_its_class(grid, map_path, tmp_path):
    patches = gpd.read_file(rsclass.export(map_path, tmp_path / "map.geojson"))
    assert patches.is_valid.all()
    assert abs(patches.total_bounds[::2]).max() <= 180
    rows, cols = np.indices(INDEX.shape).reshape(2, -1) + 0.5
    pixel, patch = patches.sindex.query(shapely.points(*lon_lat(grid, cols, rows)), "intersects", sort=True)
    assert np.array_equal(pixel, np.arange(INDEX.size))
    assert np.array_equal(patches.code[patch], INDEX.ravel() + 1)


@pytest.mark.parametrize("seed", range(12))
def test_geojson_gives_the_pixels_at_a_pole_their_classes(seed, tmp_path):
    """The pole is at a pixel's corner, centre or edge, or anywhere in it."""
    col, row = np.add(10, [(0, 0), (0.5, 0.5), (0.5, 0), (0.33, 0.98)][seed % 4])
    grid = grid_of((20, 20), Affine(1000, 0, -1000 * col, 0, -1000, 1000 * row), (3031, 3413, 3995)[seed % 3])
    index = blotches(grid.shape, seed=seed, side=3, noise=0.2) % 3
    path = write_map(tmp_path / "map.tif", index, grid=grid)
    patches = gpd.read_file(rsclass.export(path, tmp_path / "map.geojson"))
    assert patches.is_valid.all()
    rows, cols = (np.indices((60, 60)).reshape(2, -1) + 0.45) / 3
    point, patch = patches.sindex.query(shapely.points(*lon_lat(grid, cols, rows)), "intersects", sort=True)
    assert np.array_equal(point, np.arange(len(rows)))
    assert np.array_equal(patches.code[patch], index[rows.astype(int), cols.astype(int)] + 1)


def test_an_overlay_shows_each_class_where_it_is(grid, map_path, tmp_path):
    with zipfile.ZipFile(rsclass.export(map_path, tmp_path / "map.kmz")) as kmz:
        root = ElementTree.fromstring(kmz.read("doc.kml"))
        image = np.array(Image.open(io.BytesIO(kmz.read("map.png"))))
    north, south, east, west = (
        float(root.findtext(f".//{{*}}{s}")) for s in ("north", "south", "east", "west")
    )
    assert abs(east + west) / 2 <= 180
    assert -90 <= south < north <= 90
    lon, lat = lon_lat(grid, *np.indices(INDEX.shape)[::-1] + 0.5)
    rows, cols = (
        (north - lat) / (north - south) * len(image),
        (lon - west) % 360 / (east - west) * image.shape[1],
    )
    assert (image[rows.astype(int), cols.astype(int)] == INDEX).mean() > 0.97


@pytest.mark.parametrize(
    ("wests", "step"), [((179.94, -180), 0.001), ((359.94, 0), 0.001), ((-180, -60, 60), 2)]
)
def test_maps_in_lon_lat_join_side_by_side(tmp_path, wests, step):
    grids = [grid_of(INDEX.shape, Affine(step, 0, west, 0, -step, 60), 4326) for west in wests]
    maps = [write_map(tmp_path / f"{n}.tif", (INDEX + n) % 3, grid=grid) for n, grid in enumerate(grids)]
    with rasterio.open(rsclass.mosaic(maps, tmp_path / "all.tif").path) as dataset:
        assert dataset.transform.c == pytest.approx(wests[0])
        assert np.array_equal(dataset.read(1), np.hstack([(INDEX + n) % 3 + 1 for n in range(len(maps))]))


def test_sample_points_have_longitudes_within_180_degrees(map_path, tmp_path):
    rsclass.sample(map_path, tmp_path / "points.geojson")
    assert gpd.read_file(tmp_path / "points.geojson").geometry.x.abs().max() <= 180
