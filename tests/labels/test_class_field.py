"""Which field, and which layers, give the classes."""

import numpy as np
import pytest

import rsclass
from rsclass.errors import InputError
from rsclass.labels.options import LabelFileOptions
from rsclass.labels.read import open_labels
from tests.accuracy.maps import points, write_map
from tests.builders import CLASSES, CRS, striped_labels, write_raster
from tests.label_builders import at, pixel_counts, ruler_scene

# Twelve points on the striped map, which is wrong at two of them.
COLS = np.arange(12) * 7 + 5
MAPPED = COLS // 30 + 1
TRUE = np.where(np.isin(np.arange(12), [1, 6]), 3, MAPPED)
NAMES = np.array(["", *CLASSES])


def reference(**columns):
    return points([5] * 12, COLS, TRUE).drop(columns="class").assign(**columns)


@pytest.fixture(scope="module")
def map_path(tmp_path_factory):
    return write_map(tmp_path_factory.mktemp("fields") / "map.tif")


@pytest.mark.parametrize(
    ("mapped", "true"),
    [
        ("Classified", "GrndTruth"),
        ("classification", "landcover"),
        ("classification", "class"),
        ("predicted", "Class"),
        ("class", "reference"),
        ("class", "ground_tru"),
        ("label", "ref_class"),
        ("map_class", "true_class"),
        ("MapClass", "checked"),
        ("pl_class", "Land cover"),
        ("RASTERVALU", "observed"),
        ("SAMPLE_1", "code"),
    ],
)
def test_a_reference_is_never_the_maps_own_class(map_path, mapped, true):
    result = rsclass.assess(map_path, reference(**{mapped: MAPPED, true: TRUE}))
    assert result.overall_accuracy == pytest.approx(10 / 12)
    assert f"field '{true}'" in str(result)
    assert result.as_dict()["reference_field"] == true


@pytest.mark.parametrize(
    "columns",
    [
        {"class": MAPPED, "label": TRUE},
        {"class": MAPPED, "visited": NAMES[TRUE]},
        {"ref1": TRUE, "ref2": MAPPED},
        {"Classified": MAPPED},
        {"class": TRUE, "ground_truth": [0, 1] * 6},
        {"Classified": MAPPED, "GrndTruth": -1},
        {"class": MAPPED, "reference": None},
    ],
)
def test_a_reference_whose_field_is_in_doubt_is_refused(map_path, columns):
    with pytest.raises(InputError, match="field="):
        rsclass.assess(map_path, reference(**columns))


@pytest.mark.parametrize(
    "more",
    [
        {"class_id": TRUE * 10, "code": TRUE},
        {"subclass": [f"{name} {k % 2}" for k, name in enumerate(NAMES[TRUE])]},
        {"confidence": [1, 2, 3] * 4, "visit": [1, 2] * 6, "ref": range(100, 112)},
    ],
)
def test_other_fields_raise_no_doubt(map_path, more):
    assert rsclass.assess(map_path, reference(**{"class": NAMES[TRUE]}, **more)).reference_field == "class"


def test_a_chosen_field_that_is_the_maps_own_is_called_so(map_path):
    result = rsclass.assess(map_path, reference(Classified=MAPPED, GrndTruth=TRUE), field="Classified")
    assert "filled in from the map" in result.warnings[-1]


@pytest.mark.parametrize("mark", [-1, -9999, "-1"])
def test_minus_one_is_unlabelled(map_path, mark):
    result = rsclass.assess(map_path, reference(GrndTruth=[mark, mark, *TRUE[2:]]))
    assert (result.overall_accuracy, result.left_out["blank"], result.classes) == (0.9, 2, list(CLASSES))


def test_minus_one_is_a_class_where_the_map_or_a_two_class_file_says_so(tmp_path):
    path = write_map(tmp_path / "map.tif", codes=[-1, 2, 3])
    assert rsclass.assess(path, reference(truth=np.where(MAPPED == 1, -1, MAPPED))).matrix.trace() == 12
    labels = striped_labels().assign(**{"class": [-1, 1, 1] * 5})
    assert rsclass.extract_samples(ruler_scene(tmp_path / "scene.tif"), labels).legend.codes == [-1, 1]


def test_a_class_that_is_the_maps_nodata_is_named(tmp_path):
    path = write_raster(tmp_path / "map.tif", np.tile(np.arange(90, dtype="uint8") // 30, (60, 1)), nodata=0)
    result = rsclass.assess(path, reference(truth=MAPPED - 1))
    assert "class '0' has the code that the map uses for nodata" in result.warnings[0]
    assert "not in the reference" not in str(result)


def test_a_recode_row_that_does_nothing_is_named(map_path):
    result = rsclass.assess(map_path, reference(truth=NAMES[TRUE]), recode={"watr": None, "Crop": "forest"})
    assert [warning for warning in result.warnings if "recoding of 'watr' does nothing" in warning]


@pytest.mark.parametrize(
    ("columns", "chosen"),
    [
        ({"type": NAMES[TRUE], "canopy_cover": [0, 10, 80] * 4}, "type"),
        ({"Classname": NAMES[TRUE], "Classvalue": TRUE, "RED": TRUE * 9, "Count": range(12)}, "Classname"),
        ({"Classified": MAPPED, "GrndTruth": TRUE}, "GrndTruth"),
        ({"classification": TRUE, "system:index": range(12)}, "classification"),
        ({"type": NAMES[TRUE], "cover": [0, 10, 80] * 4}, None),
        ({"type": NAMES[TRUE], "label": [f"plot {k}" for k in range(12)]}, None),
        ({"class": MAPPED, "truth": TRUE}, None),
        ({"macroclass_id": TRUE, "class_id": np.arange(12) // 2}, None),
        ({"class": None, "note": ["edge", "core"] * 6}, None),
    ],
)
def test_the_field_of_training_labels(columns, chosen):
    if chosen:
        assert open_labels(reference(**columns)).field == chosen
    else:
        with pytest.raises(InputError, match="field="):
            open_labels(reference(**columns))


@pytest.mark.parametrize(
    ("layers", "field"),
    [(("north", "south"), "class"), (("a", "b"), "type"), (("training", "validation"), "x")],
)
def test_layers_that_are_no_classes_are_refused(tmp_path, layers, field):
    labels = striped_labels().rename(columns={"class": field})
    for start, layer in enumerate(layers):
        labels[start::2].to_file(tmp_path / "labels.gpkg", layer=layer)
    with pytest.raises(InputError, match="layer="):
        open_labels(tmp_path / "labels.gpkg")


def test_a_layer_for_each_class_is_read_by_its_field(tmp_path):
    for name, part in striped_labels().groupby("class"):
        part.to_file(tmp_path / "labels.gpkg", layer=f"{name}_2024")
    assert open_labels(tmp_path / "labels.gpkg").legend.names == list(CLASSES)


def test_the_layers_of_gpx_are_no_classes(tmp_path):
    track = '<trk><trkseg><trkpt lat="1" lon="1"/><trkpt lat="2" lon="2"/></trkseg></trk>'
    waypoint = '<wpt lat="1" lon="1"><type>crop</type></wpt>'
    (tmp_path / "walk.gpx").write_text(f'<gpx version="1.1" creator="x">{waypoint}{track}</gpx>')
    with pytest.raises(InputError, match="layer="):
        open_labels(tmp_path / "walk.gpx")
    options = LabelFileOptions(layer="waypoints", field="type")
    assert open_labels(tmp_path / "walk.gpx", options).legend.names == ["crop"]


@pytest.mark.parametrize(("field", "names"), [("note", ["forest", "water"]), ("class", ["oak", "pine"])])
def test_kml_folders_of_one_name_are_one_class_unless_a_field_has_the_class(tmp_path, field, names):
    def folder(name, inside):
        return f"<Folder><name>{name}</name>{inside}</Folder>"

    marks = "".join(
        f'<Placemark><ExtendedData><Data name="{field}"><value>{value}</value></Data></ExtendedData>'
        "<Point><coordinates>1,2</coordinates></Point></Placemark>"
        for value in ("oak", "pine")
    )
    sites = "".join(folder(site, folder("forest", marks) + folder("water", marks)) for site in "NS")
    path = tmp_path / "labels.kml"
    path.write_text(f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{sites}</Document></kml>')
    labels = open_labels(path)
    assert (labels.legend.names, np.bincount(labels.classes).tolist()) == (names, [4, 4])
    assert len(open_labels(path, LabelFileOptions(layer="forest", field=field)).frame) == 4


def test_curves_in_a_csv_give_the_pixels_inside_them(tmp_path):
    (x, y), (left, top) = at(20, 20), at(40, 40)
    circle = f"CurvePolygon (CircularString ({x - 100} {y}, {x + 100} {y}, {x - 100} {y}))"
    ring = f"{left} {top}, {left + 50} {top}, {left + 50} {top - 50}, {left} {top - 50}, {left} {top}"
    rows = [f'"{circle}",a', f'"MULTISURFACE((({ring})))",b', '"CURVEPOLYGON(1",b', "POINT(0 0),b"]
    (tmp_path / "labels.csv").write_text("\n".join(["WKT,class", *rows]))
    scene = ruler_scene(tmp_path / "scene.tif")
    samples = rsclass.extract_samples(scene, tmp_path / "labels.csv", labels_crs=CRS)
    inside = np.hypot(*(np.indices((40, 40)) - 19.5)) < 10
    assert pixel_counts(samples) == {"a": inside.sum(), "b": 25}
