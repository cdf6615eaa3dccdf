import numpy as np
import pyproj
import pytest
from affine import Affine

from rsclass.grid.ground import pixel_areas, scale_bar
from rsclass.grid.tiles import Tile
from rsclass.maps.areas import mapped_areas
from rsclass.maps.read import open_map
from tests.map_builders import blotches, grid_of, legend_of, write_map

GEOD = pyproj.Geod(ellps="WGS84")
GRIDS = {
    "degrees": (Affine(0.01, 0, 10, 0, -0.01, 65), "EPSG:4326"),
    "across the antimeridian": (Affine(0.01, 0, 178, 0, -0.01, -10), "EPSG:4326"),
    "rotated degrees": (
        Affine.translation(10, 60) * Affine.rotation(30) * Affine.scale(0.01, -0.01),
        "EPSG:4326",
    ),
    "web mercator": (Affine(500, 0, 1e6, 0, -500, 9e6), "EPSG:3857"),
    "web mercator at the equator": (Affine(10, 0, 0, 0, -10, 0), "EPSG:3857"),
    "around the pole": (Affine(2000, 0, -4e5, 0, -2000, 3e5), "EPSG:3413"),
    "far outside its zone": (Affine(30, 0, 1.6e6, 0, -30, 1e6), "EPSG:32633"),
}


def lon_lat(grid, cols, rows):
    to_degrees = pyproj.Transformer.from_crs(grid.crs, 4326, always_xy=True)
    return to_degrees.transform(*(grid.transform * (np.asarray(cols), np.asarray(rows))))


def geodesic_area(grid, tile):
    steps, ones = np.linspace(0, 1, 200), np.ones(200)
    cols, rows = np.r_[steps, ones, steps[::-1], 0 * ones], np.r_[0 * ones, steps, ones, steps[::-1]]
    outline = lon_lat(grid, tile.col + cols * tile.width, tile.row + rows * tile.height)
    return abs(GEOD.polygon_area_perimeter(*outline)[0])


@pytest.mark.parametrize("name", GRIDS)
@pytest.mark.parametrize("tile", [Tile(0, 0, 400, 500), Tile(399, 7, 1, 1), Tile(30, 310, 50, 20)])
def test_areas_are_those_on_the_ellipsoid(name, tile):
    grid = grid_of((400, 500), *GRIDS[name])
    total = np.broadcast_to(pixel_areas(grid, tile), tile.shape).sum()
    assert total == pytest.approx(geodesic_area(grid, tile), rel=1e-5)


@pytest.mark.parametrize(
    ("transform", "crs", "m2"),
    [
        (Affine(30, 0, 2e5, 0, -30, 1e6), "EPSG:32636", 900),
        (Affine.translation(5e5, 1e6) * Affine.rotation(20) * Affine.scale(30, -30), "EPSG:32636", 900),
        (Affine(100, 0, 2e6, 0, -100, 7e5), "EPSG:2264", (100 * 1200 / 3937) ** 2),
    ],
)
def test_a_nearly_true_projection_counts_at_face_value(transform, crs, m2):
    grid, tile = grid_of((400, 500), transform, crs), Tile(0, 0, 1, 1)
    assert pixel_areas(grid, tile).item() == pytest.approx(m2, rel=1e-12)
    assert m2 == pytest.approx(geodesic_area(grid, tile), rel=0.005)


@pytest.mark.parametrize("classes", [3, 40])
def test_a_global_map_adds_up_to_the_earth(tmp_path, classes):
    index = blotches((720, 1440), classes) % classes
    grid = grid_of(index.shape, Affine(0.25, 0, -180, 0, -0.25, 90), "EPSG:4326")
    areas = mapped_areas(
        open_map(write_map(tmp_path / "m.tif", index, legend_of(list(map(str, range(classes)))), grid))
    )
    assert areas.pixels.tolist() == np.bincount(index.ravel()).tolist()
    assert areas.hectares.sum() == pytest.approx(510_065_621.7 * 100, rel=1e-4)


def test_without_a_crs_there_are_pixels_but_no_hectares_or_scale(tmp_path):
    grid = grid_of((1, 3), crs=None)
    areas = mapped_areas(open_map(write_map(tmp_path / "m.tif", [[0, 0, 255]], grid=grid)))
    assert (areas.pixels.tolist(), areas.hectares, scale_bar(grid)) == ([2, 0, 0], None, None)


@pytest.mark.parametrize("name", GRIDS)
def test_the_scale_bar_is_round_and_true_at_the_centre(name):
    grid = grid_of((400, 500), *GRIDS[name])
    bar = scale_bar(grid)
    ends = lon_lat(grid, 250 + np.linspace(-250, 250, 50) * bar.share, [200] * 50)
    assert GEOD.line_length(*ends) == pytest.approx(bar.metres, rel=1e-3)
    assert bar.label.strip("0 km") in ("1", "2", "5")
    assert 0.1 < bar.share <= 0.3
