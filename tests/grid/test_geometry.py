"""Seeded properties of the aligner and the rasteriser, against exact projection and point-in-polygon."""

import geopandas as gpd
import numpy as np
import pyproj
import pytest
import shapely
from affine import Affine
from rasterio.crs import CRS

from rsclass.grid import align as alignment
from rsclass.grid.align import Alignment
from rsclass.grid.grid import Grid
from rsclass.grid.placement import to_pixels
from rsclass.grid.rasterise import Rasteriser
from rsclass.grid.tiles import Tile, Tiling

# Longitude, latitude, and the CRSs that reach the place. A turn is added to a grid in "4326+360".
PLACES = {
    "Fiji": (180, -17, ["32760", "32701", "4326", "4326-360", "3857", "3832"]),
    "Greenwich": (0, 51, ["32630", "4326", "4326+360", "3035"]),
    "Peru": (-75, -10, ["32718", "4326", "4326+360", "3857"]),
    "Ross Sea": (180, -78, ["3031", "4326", "32760"]),
    "North Pole": (0, 90, ["3413", "3995"]),
}
WORLDS = [Grid(1800, 3600, Affine(0.1, 0, west, 0, -0.1, 90), CRS.from_epsg(4326)) for west in (-180, 0)]
TURN = {4326: 360, 3857: 2 * np.pi * 6378137}
SEEDS = range(8)


def project(x, y, source, target):
    return pyproj.Transformer.from_crs(source, target, always_xy=True).transform(x, y)


def random_grid(rng, place, metres, shape=(70, 90)):
    lon, lat, systems = PLACES[place]
    name = rng.choice(systems)
    code, turn = (4326, float(name[4:] or 0)) if name.startswith("4326") else (int(name), 0)
    x, y = project(lon, lat, 4326, code)
    size = metres / 1e5 if code == 4326 else metres
    angle = 0 if code == 4326 else rng.choice([0, 25])
    corner = Affine.translation(*-np.array(shape[::-1]) * rng.uniform(0.3, 0.7, 2))
    transform = Affine.translation(x + turn, y) @ Affine.rotation(angle) @ Affine.scale(size, -size) @ corner
    return Grid(*shape, transform, CRS.from_epsg(code))


def centres(grid):
    rows, cols = np.indices(grid.shape) + 0.5
    return grid.transform @ (cols, rows)


def exact_positions(target, source):
    x, y = project(*centres(target), target.crs, source.crs)
    if turn := TURN.get(source.crs.to_epsg()):
        x = (x - source.transform.c + turn / 4 * (source.width < 3600)) % turn + source.transform.c
        x -= turn / 4 * (source.width < 3600)
    return np.array((~source.transform @ (x, y))[::-1])


def reader(values, valid=None, windows=None):
    def read(window, shape):
        if windows is not None:
            windows.append(window.height * window.width)
        where = np.ix_(*window.spread(shape))
        return values[where][None], np.ones(shape, bool) if valid is None else valid[where]

    return read


def in_tiles(read, shape, tile_shape=(17, 23)):
    tiling = Tiling(shape, tile_shape)
    parts = [read(tile) for tile in tiling]
    return np.block([parts[start : start + tiling.across] for start in range(0, len(parts), tiling.across)])


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("seed", SEEDS)
def test_each_pixel_takes_the_one_under_its_centre_in_any_tiling(place, seed, monkeypatch):
    monkeypatch.setattr(alignment, "WINDOW_VALUES", 2000)
    rng = np.random.default_rng(seed)
    metres = rng.choice([30, 1000])
    target = random_grid(rng, place, metres)
    source = WORLDS[seed] if seed < 2 else random_grid(rng, place, metres * rng.uniform(0.6, 2))
    numbers = np.arange(source.height * source.width).reshape(source.shape)
    aligned, read = Alignment.of(target, source), reader(numbers)

    def classes(tile):
        return aligned.classes(lambda window: read(window, window.shape)[0][0], tile, -1)

    found, places = classes(Tile(0, 0, *target.shape)), exact_positions(target, source)
    row, col = np.floor(places).astype(int)
    inside = (row >= 0) & (row < source.height) & (col >= 0) & (col < source.width)
    clear = (abs(places - places.round()) > 0.01).all(axis=0)
    assert inside.any()
    assert np.array_equal(found[clear], np.where(inside, row * source.width + col, -1)[clear])
    assert np.array_equal(in_tiles(classes, target.shape), found)
    footprint = aligned.footprint().within(Tile(0, 0, 0, 0))
    assert (found[footprint] >= 0).sum() == (found >= 0).sum()


def test_a_picture_across_180_degrees_is_read_from_both_ends_of_a_world_raster():
    target = Grid(400, 400, Affine(0.01, 0, 178, 0, -0.01, 2), CRS.from_epsg(4326))
    columns = np.broadcast_to(np.arange(3600), (1800, 3600))
    values, _ = Alignment.of(target, WORLDS[0]).nearest(reader(columns), Tile(0, 0, 400, 400), (40, 40))
    assert values[0, 0].tolist() == [*range(3580, 3600), *range(20)]


@pytest.mark.parametrize("ratio", [1.5, 2, 2.5, 10])
def test_a_mean_weighs_valid_pixels_by_their_overlap_within_bounded_windows(ratio, monkeypatch):
    monkeypatch.setattr(alignment, "WINDOW_VALUES", 9000)
    rng, crs, side = np.random.default_rng(0), CRS.from_epsg(32633), int(20 * ratio)
    target = Grid(20, 20, Affine(30, 0, 5e5, 0, -30, 5e6), crs)
    values, valid, windows = rng.normal(size=(side, side)), rng.random((side, side)) > 0.3, []
    valid[:10, :10] = False
    values[~valid] = np.nan
    aligned = Alignment.of(target, target.resized((side, side)))
    mean, found = aligned.mean(reader(values, valid, windows), Tile(0, 0, 20, 20))

    def totals(layer):
        return np.kron(layer, np.ones((2, 2))).reshape(20, side // 10, 20, -1).sum((1, 3))

    assert np.array_equal(found, totals(valid) > 0)
    assert np.allclose(mean[0][found], totals(np.where(valid, values, 0))[found] / totals(valid)[found])
    assert max(windows) <= 9000


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("seed", range(3))
def test_the_mean_of_a_slope_is_its_value_at_the_centre_in_any_crs_and_tiling(place, seed):
    rng = np.random.default_rng(seed)
    target, source = random_grid(rng, place, 100, (12, 14)), random_grid(rng, place, 15, (500, 900))
    aligned, read = Alignment.of(target, source), reader(np.add(*np.indices(source.shape)) + 1.0)
    mean = aligned.mean(read, Tile(0, 0, 12, 14))[0][0]
    row, col = exact_positions(target, source)
    inside = (row > 30) & (row < 470) & (col > 30) & (col < 870)
    assert inside.any()
    assert np.allclose(mean[inside], (row + col)[inside], atol=1)
    assert np.array_equal(in_tiles(lambda tile: aligned.mean(read, tile)[0][0], (12, 14), (5, 3)), mean)


def burnt(shapes, crs, grid):
    rasteriser = Rasteriser(to_pixels(gpd.GeoDataFrame(geometry=shapes, crs=crs), grid, "shapes", False))
    covered = rasteriser.covers(Tile(0, 0, *grid.shape), grid.shape)
    assert np.array_equal(in_tiles(lambda tile: rasteriser.covers(tile, tile.shape), grid.shape), covered)
    return covered


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_polygon_covers_the_pixels_whose_centres_it_holds(place, seed):
    rng = np.random.default_rng(seed)
    metres = rng.choice([30, 5000])
    grid, drawn_on = random_grid(rng, place, metres), random_grid(rng, place, metres)
    angles, radii = np.linspace(0, 2 * np.pi, 9, endpoint=False), rng.uniform(15, 70, 9)
    star = shapely.Polygon(np.column_stack([45 + radii * np.cos(angles), 35 + radii * np.sin(angles)]))
    star -= shapely.Point(45, 35).buffer(6)
    shape = shapely.transform(star, lambda *xy: drawn_on.transform @ xy, interleaved=False)
    points = shapely.points(*exact_positions(grid, drawn_on)[::-1])
    clear = shapely.distance(star.boundary, points) > 0.1
    covered = burnt([shape], drawn_on.crs, grid)
    assert covered.any()
    assert np.array_equal(covered[clear], shapely.contains(star, points)[clear])


ACROSS_180 = {
    "cut": shapely.MultiPolygon(
        [shapely.box(179.8, -17.1, 180, -16.9), shapely.box(-180, -17.1, -179.9, -16.9)]
    ),
    "uncut": shapely.box(179.8, -17.1, -179.9, -16.9),
    "east": shapely.box(179.8, -17.1, 180.1, -16.9),
    "west": shapely.box(-180.2, -17.1, -179.9, -16.9),
}


@pytest.mark.parametrize("spelling", ACROSS_180)
def test_every_spelling_of_a_box_across_180_degrees_covers_the_same_ground(spelling):
    for grid in [*(random_grid(np.random.default_rng(seed), "Fiji", 1000) for seed in range(12)), *WORLDS]:
        grid = grid.cropped(Tile(1060, 0, 20, 3600)) if grid in WORLDS else grid
        lon, lat = project(*centres(grid), grid.crs, 4326)
        edge = np.minimum(0.15 - abs(lon % 360 - 179.95), 0.1 - abs(lat + 17))
        clear = abs(edge) > 3e-4
        assert np.array_equal(burnt([ACROSS_180[spelling]], 4326, grid)[clear], edge[clear] > 0)


@pytest.mark.parametrize("place", PLACES)
def test_the_whole_world_covers_any_grid_and_its_far_side_none(place):
    far = PLACES[place][0] % 360 - 180
    for grid in (random_grid(np.random.default_rng(seed), place, 30) for seed in range(4)):
        assert burnt([shapely.box(-180, -90, 180, 90)], 4326, grid).all()
        assert not burnt([shapely.box(far - 20, -30, far + 20, 30)], 4326, grid).any()


@pytest.mark.parametrize("code", [3413, 3031])
def test_a_cap_goes_round_the_pole_both_ways(code):
    sign = 1 if code == 3413 else -1
    polar = Grid(80, 80, Affine(1e4, 0, -405e3, 0, -1e4, 405e3), CRS.from_epsg(code))
    lat = abs(project(*centres(polar), code, 4326)[1])
    ring = shapely.Polygon([(lon, 88 * sign) for lon in range(-175, 180, 10)])
    for cap in (shapely.box(-180, 88 * sign, 180, 90 * sign), ring):
        assert np.array_equal(
            burnt([cap], 4326, polar)[abs(lat - 88) > 0.003], lat[abs(lat - 88) > 0.003] > 88
        )
    square = shapely.box(-3e5, -2e5, 1e5, 4e5)
    for world in WORLDS:
        grid = world.cropped(Tile(0 if sign > 0 else 1740, 0, 60, 3600)).resized((60, 360))
        points = shapely.points(*project(*centres(grid), 4326, code))
        clear = shapely.distance(square.boundary, points) > 500
        assert np.array_equal(burnt([square], code, grid)[clear], shapely.contains(square, points)[clear])


@pytest.mark.parametrize("seed", SEEDS)
def test_triangles_that_meet_on_pixel_centres_share_no_pixel_and_miss_none(seed):
    grid = Grid(70, 90, Affine(30, 0, 5e5, 0, -30, 5e6), CRS.from_epsg(32633))
    corners = [(-0.5, -0.5), (90.5, -0.5), (-0.5, 70.5), (90.5, 70.5)]
    vertices = np.vstack([np.random.default_rng(seed).integers(0, 7, (8, 2)) * 10 + 0.5, corners])
    mesh = shapely.delaunay_triangles(shapely.multipoints(np.column_stack(grid.transform @ vertices.T)))
    assert (sum(burnt([triangle], grid.crs, grid).astype(int) for triangle in mesh.geoms) == 1).all()
