import csv
import io
import zipfile
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import pyproj
import pytest
import shapely
from affine import Affine
from PIL import Image
from rasterio.features import rasterize
from scipy import ndimage

from rsclass.errors import InputError, OutputError
from rsclass.grid import outlines
from rsclass.jobs.export import export
from tests.builders import CRS, TRANSFORM, pixel_box
from tests.map_builders import AWKWARD, blotches, grid_of, legend_of, write_map

INDEX, LEGEND = blotches((60, 90), 4), legend_of(AWKWARD, [0, 1, 5, 22531])
HECTARES = "hectares (mapped area, not corrected for error)"


@pytest.fixture
def map_path(tmp_path):
    return write_map(tmp_path / "map.tif", INDEX, LEGEND)


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson"])
@pytest.mark.parametrize("noise", [0.1, 0.9])
def test_each_patch_is_one_valid_polygon(tmp_path, suffix, noise):
    index = blotches((60, 90), 4, noise=noise) if noise < 0.5 else blotches((60, 90), 4, noise=noise) // 3 % 4
    index[:12] = 255
    frame = gpd.read_file(export(write_map(tmp_path / "m.tif", index, LEGEND), tmp_path / f"p{suffix}"))
    assert frame.crs == ("EPSG:4326" if suffix == ".geojson" else CRS)
    assert frame.is_valid.all()
    assert set(frame.geom_type) == {"Polygon"}
    for position, entry in enumerate(LEGEND):
        own = frame[frame["class"] == entry.name].to_crs(CRS)
        sizes = np.bincount(ndimage.label(index == position)[0].ravel())[1:]
        np.testing.assert_allclose(np.sort(own.area_ha), np.sort(sizes) / 100)
        if len(own):
            assert set(own.code) == {entry.code}
            np.testing.assert_array_equal(
                rasterize(own.geometry, index.shape, transform=TRANSFORM), index == position
            )


def test_polygons_in_degrees_have_their_ground_area(tmp_path, monkeypatch):
    monkeypatch.setattr(outlines, "STRIP_PIXELS", 900)
    grid = grid_of(INDEX.shape, Affine(0.01, 0, 10, 0, -0.01, 65), "EPSG:4326")
    frame = gpd.read_file(export(write_map(tmp_path / "m.tif", INDEX, LEGEND, grid), tmp_path / "p.geojson"))
    geod = pyproj.Geod(ellps="WGS84")
    expected = [geod.geometry_area_perimeter(outline)[0] / 1e4 for outline in frame.segmentize(0.001)]
    np.testing.assert_allclose(frame.area_ha, expected, rtol=1e-5)


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson", ".png", ".kmz", ".csv"])
def test_an_empty_map_can_be_exported(tmp_path, suffix):
    path = export(write_map(tmp_path / "m.tif", np.full((4, 4), 255)), tmp_path / f"e{suffix}")
    assert path.stat().st_size
    assert suffix not in (".gpkg", ".shp", ".geojson") or gpd.read_file(path).empty


def test_the_table_gives_hectares_and_holds_no_formula(map_path, tmp_path, cli):
    assert cli("export", map_path, "-o", tmp_path / "a.CSV").exit_code == 0
    rows = table(tmp_path / "a.CSV")
    assert [row["name"] for row in rows] == [AWKWARD[0], "'=1+1", *AWKWARD[2:]]
    assert [float(row[HECTARES]) for row in rows] == [np.sum(k == INDEX) / 100 for k in range(4)]


def zone_pixels(path):
    pixels = {}
    for row in table(path):
        pixels.setdefault(row["zone"], []).append(int(row["pixels"]))
    return pixels


def counts(index):
    return np.bincount(index.ravel(), minlength=256)[:4].tolist()


def test_overlapping_zones_each_count_across_tiles_and_crs(tmp_path, caplog):
    index = blotches((1100, 1200), 4)
    boxes = [(0, 0, 1050, 1100), (900, 1000, 400, 400), (5, 5, 10, 10), (10, 5, 10, 10), (-50, 0, 10, 10)]
    zones = gpd.GeoDataFrame({"district": [*"abccd"]}, geometry=[pixel_box(*box) for box in boxes], crs=CRS)
    zones.to_crs(4326).to_file(tmp_path / "zones.gpkg")
    source = write_map(tmp_path / "m.tif", index, LEGEND)
    export(source, tmp_path / "z.csv", zones=tmp_path / "zones.gpkg", zone_field="District")
    parts = {"a": index[:1050, :1100], "b": index[900:, 1000:], "c": index[5:20, 5:15], "d": index[:0]}
    assert zone_pixels(tmp_path / "z.csv") == {name: counts(part) for name, part in parts.items()}
    assert "1 of 4 zones hold no mapped pixel" in caplog.text


def test_zones_that_meet_on_pixel_centres_share_none_and_equal_names_stay_apart(map_path, tmp_path):
    halves = [pixel_box(0, 0, 30.5, 90), pixel_box(30.5, 0, 29.5, 90)]
    export(
        map_path, tmp_path / "z.csv", zones=gpd.GeoDataFrame({"name": ["x", "x"]}, geometry=halves, crs=CRS)
    )
    pixels = zone_pixels(tmp_path / "z.csv")
    assert np.add(pixels["x (0)"], pixels["x (1)"]).tolist() == counts(INDEX)


def test_the_overlay_puts_each_class_where_it_is(tmp_path):
    index = blotches((60, 90), 4, noise=0)
    grid = grid_of(index.shape, Affine(30, 0, 8e5, 0, -30, 7e6))
    with zipfile.ZipFile(
        export(write_map(tmp_path / "m.tif", index, LEGEND, grid), tmp_path / "m.kmz")
    ) as kmz:
        root = ElementTree.fromstring(kmz.read("doc.kml"))
        image = np.array(Image.open(io.BytesIO(kmz.read(root.findtext(".//{*}href")))).convert("RGBA"))
    assert "&lt;b&gt;a &amp; b" in root.findtext(".//{*}description")
    north, south, east, west = (
        float(root.findtext(f".//{{*}}{s}")) for s in ("north", "south", "east", "west")
    )
    rows, cols = np.indices(index.shape) + 0.5
    lon, lat = pyproj.Transformer.from_crs(CRS, 4326, always_xy=True).transform(
        *(grid.transform * (cols, rows))
    )
    shares = (north - lat) / (north - south), (lon - west) / (east - west)
    seen = image[tuple((share * side).astype(int) for share, side in zip(shares, image.shape, strict=False))]
    np.testing.assert_array_equal(seen[..., 3] == 0, index == 255)
    for position, color in enumerate(LEGEND.colors):
        assert (seen[index == position][:, :3] == list(bytes.fromhex(color[1:]))).all()


def test_the_style_lists_every_class(map_path, tmp_path):
    entries = ElementTree.parse(export(map_path, tmp_path / "map.qml")).iter("paletteEntry")
    found = [(int(entry.get("value")), entry.get("label"), entry.get("color")) for entry in entries]
    assert found == [(entry.code, entry.name, entry.color) for entry in LEGEND]


@pytest.mark.parametrize("transform", [TRANSFORM, TRANSFORM * Affine.rotation(30)])
def test_the_figure_shows_the_classes_in_proportion(tmp_path, transform):
    source = write_map(tmp_path / "m.tif", INDEX, LEGEND, grid_of(INDEX.shape, transform))
    image = np.array(Image.open(export(source, tmp_path / "m.png", title=r"$\nonsense{$", dpi=80)))[..., :3]
    seen = np.array([(image == list(bytes.fromhex(color[1:]))).all(axis=-1).sum() for color in LEGEND.colors])
    np.testing.assert_allclose(seen / seen.sum(), counts(INDEX) / np.sum(INDEX != 255), atol=0.01)
    assert (image[-len(image) // 9 :] < 100).any()  # the scale bar and notes below the map
    assert export(source, tmp_path / "m.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.docx", {}, "End it with .gpkg"),
        ("a.png", {"zones": "z.gpkg"}, "Give a .csv"),
        ("a.csv", {"zone_field": "name"}, "zones="),
        ("a.csv", {"zones": gpd.GeoSeries([shapely.Point(5e5, 5e6)], crs=CRS)}, "no polygons"),
        (
            "a.csv",
            {"zones": gpd.GeoSeries([pixel_box(0, 0, 5, 5)], crs=CRS), "zone_field": "x"},
            "no field 'x'",
        ),
        ("a.csv", {"zones": gpd.GeoSeries([pixel_box(900, 0, 5, 5)], crs=CRS)}, "does not overlap"),
    ],
)
def test_mistakes_are_named_and_write_nothing(map_path, tmp_path, name, options, cause):
    with pytest.raises(InputError, match=cause):
        export(map_path, tmp_path / "out" / name, **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson", ".png", ".pdf", ".kmz", ".qml", ".csv"])
def test_an_extension_in_upper_case_gives_the_same_format(map_path, tmp_path, suffix):
    lower, upper = (export(map_path, tmp_path / name) for name in (f"a{suffix}", f"B{suffix.upper()}"))
    assert upper.name in [path.name for path in tmp_path.iterdir()]
    assert upper.read_bytes()[:4] == lower.read_bytes()[:4]
    assert suffix not in (".gpkg", ".shp", ".geojson") or gpd.read_file(upper).equals(gpd.read_file(lower))


@pytest.mark.parametrize("name", ["p.shp", "p.SHP"])
def test_a_shapefile_replaces_all_parts_of_one_in_upper_case(map_path, tmp_path, name):
    export(map_path, tmp_path / "out/p.shp")
    for path in list((tmp_path / "out").iterdir()):
        path.rename(path.with_suffix(path.suffix.upper()))
    with pytest.raises(OutputError, match="already exists"):
        export(map_path, tmp_path / "out" / name)
    export(map_path, tmp_path / "out" / name, overwrite=True)
    assert {path.name for path in (tmp_path / "out").iterdir()} == {name, "p.shx", "p.dbf", "p.prj", "p.cpg"}
