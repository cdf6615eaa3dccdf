"""The same labels give the same samples in every format; what cannot be placed is refused."""

import zipfile

import numpy as np
import pytest
import shapely
from rasterio.control import GroundControlPoint

from rsclass import extract_samples
from rsclass.errors import InputError
from rsclass.io.vectors import read_vectors
from tests.builders import CRS, striped_labels
from tests.label_builders import assert_same, at, centre, frame, ruler_scene


@pytest.fixture
def scene(tmp_path):
    return ruler_scene(tmp_path / "scene.tif")


@pytest.mark.parametrize("name", ["a.gpkg", "a b#é.shp", "a.geojson", "a.fgb", "a.kml", "a.kmz"])
@pytest.mark.parametrize("crs", [CRS, "EPSG:4326"])
def test_format_crs_order_and_heights_change_nothing(tmp_path, scene, name, crs):
    labels = striped_labels().sample(frac=1, random_state=0).to_crs(crs)
    labels = labels.set_geometry(labels.force_3d(100))
    labels.to_file(tmp_path / name, driver="LIBKML" if "km" in name else None, index=False)
    assert_same(extract_samples(scene, tmp_path / name), extract_samples(scene, striped_labels()))


@pytest.mark.parametrize("folder", ["", "my labels/"])
def test_a_zipped_shapefile_is_found(tmp_path, scene, folder):
    striped_labels().to_file(tmp_path / "a.shp")
    with zipfile.ZipFile(tmp_path / "labels.zip", "w") as archive:
        for part in tmp_path.glob("a.*"):
            archive.write(part, folder + part.name)
        archive.writestr(f"__MACOSX/{folder}._a.shp", "")
    assert_same(extract_samples(scene, tmp_path / "labels.zip"), extract_samples(scene, striped_labels()))


def test_csv_points_in_lon_lat_or_in_a_stated_crs(tmp_path, scene):
    points = frame(("a", centre(3, 4)), ("b", centre(50, 70)), ("a", centre(9, 9)))
    for header, table in (("lon,lat", points.to_crs(4326)), ("X,Y", points)):
        rows = [f"{point.x},{point.y},{name}" for name, point in table.to_numpy()]
        (tmp_path / f"{header[0]}.csv").write_text("\n".join([f"{header},class", *rows]))
    expected = extract_samples(scene, points)
    assert_same(extract_samples(scene, tmp_path / "l.csv"), expected)
    assert_same(extract_samples(scene, tmp_path / "X.csv", labels_crs=CRS), expected)
    with pytest.raises(InputError, match=r"no CRS.*EPSG:32633.*labels_crs="):
        extract_samples(scene, tmp_path / "X.csv")


@pytest.mark.parametrize("name", ["a.gpkg", "a.kml"])
def test_layers_and_folders_are_classes_unless_a_field_is_named(tmp_path, scene, name):
    if name == "a.gpkg":
        for layer, rows in striped_labels().groupby("class"):
            rows.to_file(tmp_path / name, layer=layer)
    else:
        folders = [
            f"<Folder><name>{layer}</name>{''.join(map(placemark, rows.geometry))}</Folder>"
            for layer, rows in striped_labels().to_crs(4326).groupby("class")
        ]
        empty = "<Folder><name>unused</name></Folder>"
        (tmp_path / name).write_text(f"<kml><Document>{''.join(folders)}{empty}</Document></kml>")
    assert_same(extract_samples(scene, tmp_path / name), extract_samples(scene, striped_labels()))
    with pytest.raises(InputError, match=r"crop, forest, water\. Choose one with layer="):
        extract_samples(scene, tmp_path / name, field="cover")
    assert len(read_vectors(tmp_path / name, "Forest")) == 5


def placemark(polygon):
    ring = " ".join(f"{x},{y},0" for x, y in polygon.exterior.coords)
    outline = f"<outerBoundaryIs><LinearRing><coordinates>{ring}</coordinates></LinearRing></outerBoundaryIs>"
    return f"<Placemark><Polygon>{outline}</Polygon></Placemark>"


def test_a_shapefile_without_its_cpg_keeps_its_accents(tmp_path):
    frame(("forêt", centre(0, 0))).to_file(tmp_path / "a.shp")
    (tmp_path / "a.cpg").unlink()
    assert read_vectors(tmp_path / "a.shp")["class"].tolist() == ["forêt"]


@pytest.mark.parametrize("cpg", [None, "UTF-8"])
def test_text_in_an_unstated_encoding_is_refused(tmp_path, cpg):
    frame(("forêt", centre(0, 0))).to_file(tmp_path / "a.shp", encoding="cp1252")
    (tmp_path / "a.cpg").write_text(cpg) if cpg else (tmp_path / "a.cpg").unlink()
    with pytest.raises(InputError, match=r"\.cpg"):
        read_vectors(tmp_path / "a.shp")


@pytest.mark.parametrize("part", ["a.shp", "a.dbf", "a.shx", "a.gpkg", "a.geojson"])
@pytest.mark.parametrize("share", [0, 0.7])
def test_a_truncated_file_is_refused(tmp_path, scene, part, share):
    path = tmp_path / ("a.shp" if part in ("a.dbf", "a.shx") else part)
    striped_labels().to_file(path)
    content = (tmp_path / part).read_bytes()
    (tmp_path / part).write_bytes(content[: int(len(content) * share)])
    with pytest.raises(InputError, match=r"complete"):
        extract_samples(scene, path)


def test_a_malformed_geojson_feature_is_not_lost_in_silence(tmp_path):
    (tmp_path / "a.geojson").write_text(striped_labels().to_json().replace('"Feature"', '"feature"', 1))
    with pytest.raises(InputError, match="14 of the 15 features"):
        read_vectors(tmp_path / "a.geojson")


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.csv", "a.tif", "a.zip"])
def test_a_missing_file_is_named(tmp_path, scene, name):
    with pytest.raises(InputError, match=f"{name}.*Check the path"):
        extract_samples(scene, tmp_path / name)


def test_no_overlap_shows_both_extents_and_crss(scene):
    with pytest.raises(InputError, match=r"x 500100 to 500800.*EPSG:32634.*x 500000 to 500900.*EPSG:32633"):
        extract_samples(scene, striped_labels().set_crs(32634, allow_override=True))


def test_projected_coordinates_that_claim_lon_lat_need_their_crs(tmp_path, scene):
    (tmp_path / "a.geojson").write_text(striped_labels().set_crs(None, allow_override=True).to_json())
    with pytest.raises(InputError, match=r"claims longitude and latitude.*labels_crs="):
        extract_samples(scene, tmp_path / "a.geojson")
    stated = extract_samples(scene, tmp_path / "a.geojson", labels_crs="32633")
    assert_same(stated, extract_samples(scene, striped_labels()))


def test_a_scene_without_a_crs_needs_it_stated(tmp_path, scene):
    bare = ruler_scene(tmp_path / "bare.tif", crs=None)
    with pytest.raises(InputError, match="scene_crs="):
        extract_samples(bare, striped_labels())
    assert_same(
        extract_samples(bare, striped_labels(), scene_crs=CRS), extract_samples(scene, striped_labels())
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_labels_on_a_plain_image_count_rows_either_way(tmp_path, sign):
    image = ruler_scene(tmp_path / "plain.tif", crs=None, transform=None)
    points = frame(("a", shapely.Point(4.5, 2.5 * sign)), ("b", shapely.Point(8.5, 7.5 * sign)), crs=None)
    np.testing.assert_array_equal(extract_samples(image, points).X, [[3, 5], [8, 9]])


def test_control_points_place_labels(tmp_path, scene):
    gcps = [GroundControlPoint(row, col, *at(row, col)) for row in (0, 60) for col in (0, 90)]
    raw = ruler_scene(tmp_path / "raw.tif", transform=None, gcps=gcps)
    assert_same(extract_samples(raw, striped_labels()), extract_samples(scene, striped_labels()))
