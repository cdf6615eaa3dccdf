import numpy as np
import pytest
import rasterio
import shapely
from rasterio.features import rasterize

from rsclass import extract_samples
from rsclass.errors import InputError
from rsclass.scenes.scene import Scene
from tests.builders import TRANSFORM, pixel_box, striped_labels, write_raster
from tests.io.range_server import ranges_sent, serving
from tests.label_builders import assert_same, at, centre, frame, pixel_counts, ruler_scene

OTHER = ("z", pixel_box(50, 80, 2, 2))


@pytest.fixture
def scene(tmp_path):
    return ruler_scene(tmp_path / "scene.tif")


@pytest.mark.parametrize("all_touched", [False, True])
@pytest.mark.parametrize("layout", [{}, {"tiled": True, "blockxsize": 128, "blockysize": 128}])
def test_tiles_give_the_pixels_of_one_whole_rasterising(tmp_path, layout, all_touched):
    rng = np.random.default_rng(0)
    corners = np.column_stack(at(*rng.uniform(-20, 820, (2, 40))))
    shapes = list(shapely.buffer(shapely.points(corners[:30]), rng.uniform(3, 400, 30), quad_segs=70))
    shapes += [shapely.LineString(corners[30:35]), shapely.MultiPoint(corners[35:])]
    classes = rng.integers(1, 4, len(shapes))
    claims = np.array(
        [
            rasterize(
                np.array(shapes)[classes == code], (800, 800), transform=TRANSFORM, all_touched=all_touched
            )
            for code in (1, 2, 3)
        ]
    )
    scene = ruler_scene(tmp_path / "scene.tif", (800, 800), **layout)
    samples = extract_samples(scene, frame(*zip(classes, shapes, strict=True)), all_touched=all_touched)
    rows, cols = np.nonzero(claims.sum(axis=0) == 1)
    np.testing.assert_array_equal(samples.X - 1, np.column_stack([rows, cols]))
    np.testing.assert_array_equal(samples.ground, np.column_stack([rows, cols]))
    np.testing.assert_array_equal(samples.y, claims.argmax(axis=0)[rows, cols] + 1)
    assert f"Dropped {(claims.sum(axis=0) > 1).sum():,} pixels: claimed by two classes." in samples.notes


def test_samples_remember_their_feature(tmp_path, scene):
    striped_labels().to_file(tmp_path / "labels.gpkg")
    samples = extract_samples(scene, tmp_path / "labels.gpkg")
    outlines = samples.outlines.iloc[samples.polygon]
    assert shapely.contains_xy(outlines.geometry.to_numpy(), *at(samples.row + 0.5, samples.col + 0.5)).all()
    assert samples.outlines["id"].tolist() == list(range(1, 16))


def test_centres_on_a_shared_edge_go_to_one_side(scene):
    samples = extract_samples(scene, frame(("a", pixel_box(0.5, 0, 2, 4)), ("b", pixel_box(2.5, 0, 2, 4))))
    assert (pixel_counts(samples), samples.notes) == ({"a": 8, "b": 8}, ())


def test_invalid_rings_and_collections_are_mended(scene):
    bow_tie = shapely.Polygon([at(0, 0), at(10, 20), at(0, 20), at(10, 0)])
    overlapping = shapely.MultiPolygon([pixel_box(20, 0, 4, 4), pixel_box(22, 0, 4, 4)])
    mixed = shapely.GeometryCollection([shapely.MultiPolygon([pixel_box(40, 0, 2, 2)]), centre(45, 45)])
    samples = extract_samples(scene, frame(("a", bow_tie), ("b", overlapping), ("c", mixed)))
    assert pixel_counts(samples) == {"a": 100, "b": 24, "c": 5}


def test_a_buffer_shrinks_polygons_and_leaves_points(scene):
    samples = extract_samples(scene, frame(("a", pixel_box(0, 0, 6, 10)), ("b", centre(30, 30))), buffer=2)
    assert pixel_counts(samples) == {"a": 12, "b": 1}


def test_every_drop_is_counted_explained_and_logged(tmp_path, caplog):
    values = np.ones((2, 60, 90), "int16")
    values[1, 30:40] = -1
    labels = frame(
        ("a", pixel_box(0, 0, 2, 2)),
        ("a", pixel_box(0, 0, 2, 2)),
        ("a", pixel_box(5.6, 5.6, 0.2, 0.2)),
        ("a", pixel_box(100, 0, 2, 2)),
        ("a", None),
        (" ", pixel_box(20, 0, 2, 2)),
        ("b", pixel_box(30, 0, 2, 3)),
        ("c", pixel_box(58, 0, 4, 2)),
        ("c", shapely.Point(np.inf, 0)),
    )
    samples = extract_samples(write_raster(tmp_path / "scene.tif", values, nodata=-1), labels)
    said = "\n".join(samples.notes).replace(" of the GeoDataFrame", "")
    for words in (
        "(id 0): all their pixels are also in other features",
        "(id 2): no pixel of their own",
        "(id 3): outside the scene",
        "(id 4, 8): no geometry",
        "(id 5): no class",
        "(id 6): only on nodata",
        "Cut 1 feature (id 7)",
        "Dropped 6 pixels: nodata or masked (b: 6)",
        "Class 'b' has no usable pixel",
    ):
        assert words in said
    assert caplog.messages == list(samples.notes)
    assert (samples.legend.codes, pixel_counts(samples)) == ([1, 3], {"a": 4, "b": 0, "c": 4})


def test_one_class_or_none_is_refused(scene):
    with pytest.raises(InputError, match="Only one class, 'z'"):
        extract_samples(scene, frame(OTHER, ("a", pixel_box(500, 0, 2, 2))))
    with pytest.raises(InputError, match="No label covers a valid pixel"):
        extract_samples(scene, striped_labels(), buffer=5)
    with pytest.raises(InputError, match="Did you mean 'field'"):
        extract_samples(scene, striped_labels(), feild="class")


def test_an_open_dataset_serves_as_the_scene(scene):
    with rasterio.open(scene) as dataset:
        assert_same(extract_samples(dataset, striped_labels()), extract_samples(scene, striped_labels()))
        assert not dataset.closed


def test_scenes_have_their_own_field_and_mask_and_the_first_one_s_bands(tmp_path):
    values = np.indices((60, 90), "uint16") + 1
    first = write_raster(tmp_path / "first.tif", values, ["red", "nir"])
    second = write_raster(tmp_path / "second.tif", values[::-1], ["nir", "red"])
    labels = striped_labels().assign(later=np.repeat(["Water", "ice", "crop"], 5))
    own = {"scene": second, "field": "later", "mask": frame(("", pixel_box(0, 60, 60, 30)))}
    samples = extract_samples([{"scene": first}, own], labels, field="class")
    assert pixel_counts(samples) == {"crop": 300, "forest": 300, "ice": 300, "water": 600}
    np.testing.assert_array_equal(samples.X - 1, samples.ground)
    assert "Dropped 300 pixels in second: nodata or masked (crop: 300)." in samples.notes


def test_a_huge_scene_is_read_only_under_its_labels_and_at_a_few_probes(tmp_path, scene, monkeypatch):
    band = (
        '<VRTRasterBand dataType="UInt16" band="1"><SimpleSource><SourceFilename relativeToVRT="1">scene.tif'
        '</SourceFilename><SrcRect xOff="0" yOff="0" xSize="90" ySize="60"/>'
        '<DstRect xOff="999000" yOff="999000" xSize="90" ySize="60"/></SimpleSource></VRTRasterBand>'
    )
    place = f"<SRS>EPSG:32633</SRS><GeoTransform>{str(TRANSFORM.to_gdal())[1:-1]}</GeoTransform>"
    (tmp_path / "huge.vrt").write_text(
        f'<VRTDataset rasterXSize="1000000" rasterYSize="1000000">{place}{band}</VRTDataset>'
    )
    corners = shapely.MultiPolygon([pixel_box(0, 0, 5, 5), pixel_box(999_000, 999_000, 5, 5)])
    read, tiles = Scene.read, []
    monkeypatch.setattr(Scene, "read", lambda self, tile: tiles.append(tile) or read(self, tile))
    samples = extract_samples(tmp_path / "huge.vrt", frame(("a", corners), ("b", centre(999_050, 999_050))))
    assert pixel_counts(samples) == {"a": 25, "b": 1}
    sizes = [tile.height * tile.width for tile in tiles]
    assert sum(sizes[:-48]) < 3000
    assert max(sizes[-48:]) <= 128 * 128


def test_only_the_blocks_under_labels_are_fetched(tmp_path):
    values = np.random.default_rng(0).integers(1, 60_000, (2, 1536, 1536), "uint16")
    write_raster(tmp_path / "cog.tif", values, driver="COG", blocksize=256, overviews="none")
    labels = frame(("a", pixel_box(9, 9, 5, 5)), ("b", pixel_box(300, 300, 5, 5)))
    with serving(tmp_path) as host:
        samples = extract_samples(f"http://{host}/cog.tif", labels)
    np.testing.assert_array_equal(samples.X, values[:, samples.row, samples.col].T)
    block = (tmp_path / "cog.tif").stat().st_size / 36
    assert sum(stop - start for start, stop in ranges_sent(tmp_path)) < 3 * block


# Features and valid pixels by class, as each folder's SOURCE.md gives them. North Carolina's forest points
# are 275 there: two of them share a pixel, which counts once.
REAL = [
    ("chiapas-landsat7", "*1999*.gtif", "training_data.zip", None, "6 109 11 383 6 145 2 65 5 16"),
    ("costarica-landsat5", "*2001.tif", "training.gpkg", "class_2001", "17 68 13 52"),
    ("gewata-landsat7", "*.tif", "trainingPoly.shp", "class", "6 15703 5 13719 5 9343"),
    ("nc-landsat7", "lsat7*.tif", "landsat96_polygons.shp", None, "1 0 3 343 7 749 4 411 5 57 7 202 7 149"),
    ("nc-landsat7", "lsat7*.tif", "landsat96_points.shp", None, "10 3 295 161 501 274 109 76 3 3 62 36 20 8"),
    ("para-landsat5", "*.TIF", "training.gpkg", None, "10 1124 8 220 9 2271 9 795"),
    ("para-sentinel2", "sen2.tif", "training.geojson", None, "4 204 8 1056 9 614 4 496"),
    ("rondonia-landsat8", "*.tif", "endmembers.shp", None, "8 8 27 27 30 30 26 26"),
    ("slovenia-sentinel2", "*07-11.tif", "LULC.gpkg", "LULC_NAME", "11 198 4 11 10 7601 26 1777 33 358"),
]


@pytest.mark.parametrize(("folder", "bands", "labels", "field", "expected"), REAL)
def test_real_scenes_give_their_published_counts(data, folder, bands, labels, field, expected):
    samples = extract_samples(sorted((data / folder).glob(bands)), data / folder / labels, field=field)
    assert " ".join(f"{count.features} {count.pixels}" for count in samples.counts.values()) == expected
    assert len(samples) == sum(pixel_counts(samples).values())


def test_indian_pines_gives_its_published_counts(data):
    samples = extract_samples(
        data / "indian-pines/indian_pines.tif", data / "indian-pines/indian_pines_gt.tif"
    )
    expected = [0, 46, 1428, 830, 237, 483, 730, 28, 478, 20, 972, 2455, 593, 205, 1265, 386, 93]
    assert np.bincount(samples.y).tolist() == expected
    assert samples.X.shape == (10_249, 200)
