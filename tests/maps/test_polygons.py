import json
import sqlite3
from contextlib import closing

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.features import shapes

import rsclass
from rsclass.grid import outlines
from rsclass.maps import polygons
from rsclass.maps.patches import trace_patches
from rsclass.maps.read import open_map

NORTH_UP = Affine(10, 0, 500_000, 0, -10, 5_000_000)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(outlines, "STRIP_PIXELS", 150)
    monkeypatch.setattr(outlines, "BATCH_CORNERS", 100)


def speckled(path, shape, noise, seed=0, transform=NORTH_UP):
    rng = np.random.default_rng(seed)
    codes = np.where(rng.random(shape) < noise, rng.integers(0, 4, shape), 1).astype(np.uint8)
    with rasterio.open(path, "w", "GTiff", *shape[::-1], 1, "EPSG:32633", transform, "uint8", 0) as out:
        out.write(codes, 1)
    return codes


def rings_of(polygon):
    shell, *holes = (tuple(ring.coords) for ring in shapely.get_rings(polygon))
    return shell, sorted(holes)


@pytest.mark.parametrize("seed", range(20))
def test_the_rings_are_gdals_corner_for_corner(tmp_path, seed):
    rng = np.random.default_rng(seed)
    shape = (1, 200) if seed == 0 else (200, 1) if seed == 1 else tuple(rng.integers(2, 60, 2).tolist())
    codes = speckled(tmp_path / "map.tif", shape, rng.choice([0.05, 0.3, 0.5, 1]), seed)
    with open_map(tmp_path / "map.tif") as file:
        found = [
            (rings_of(outline), file.legend.codes[position], area)
            for batch in trace_patches(file, tmp_path / "out", np.inf)
            for outline, position, area in zip(batch.outlines, batch.positions, batch.areas, strict=True)
        ]
    expected = [(shapely.geometry.shape(outline), code) for outline, code in shapes(codes, codes > 0)]
    assert sorted(found) == sorted(
        (rings_of(outline), code, 100 * outline.area) for outline, code in expected
    )


@pytest.mark.parametrize("name", ["p.gpkg", "p.shp", "P.SHP", "p.geojson"])
@pytest.mark.parametrize("transform", [NORTH_UP, NORTH_UP @ Affine.scale(1, -1)])
def test_holes_that_are_written_apart_give_the_same_polygons(tmp_path, monkeypatch, name, transform):
    codes = speckled(tmp_path / "map.tif", (90, 12), 0.15, transform=transform)
    with rasterio.open(tmp_path / "map.tif", "r+") as file:
        codes[50] = 2
        file.write(codes, 1)
    monkeypatch.setattr(polygons, "MOST_POINTS", 10)
    placed, place = [], polygons._placed
    monkeypatch.setattr(polygons, "_placed", lambda *given: placed.append(1) or place(*given))
    path = rsclass.export(tmp_path / "map.tif", tmp_path / name)
    assert len(placed) == 2
    frame = gpd.read_file(path, layer=0).to_crs(32633)
    found = shapely.normalize(shapely.simplify(shapely.set_precision(frame.geometry.to_numpy(), 1), 0))
    expected = [
        shapely.geometry.shape(each).normalize() for each, _ in shapes(codes, codes > 0, 4, transform)
    ]
    assert sorted(map(rings_of, found)) == sorted(map(rings_of, expected))
    np.testing.assert_allclose(frame["area_ha"], shapely.area(found) / 10_000)
    if name == "p.geojson":
        for feature in json.loads(path.read_text())["features"]:
            shell, *holes = shapely.is_ccw(list(map(shapely.linearrings, feature["geometry"]["coordinates"])))
            assert shell
            assert not any(holes)
    if name == "p.gpkg":
        with closing(sqlite3.connect(path)) as database:
            assert database.execute("SELECT count(*) FROM rtree_land_cover_geom").fetchone() == (len(frame),)
            assert database.execute("SELECT count(*) FROM layer_styles").fetchone() == (1,)
