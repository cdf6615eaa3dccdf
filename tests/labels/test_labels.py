import os
import subprocess
import sys

import numpy as np
import pytest
from affine import Affine

from rsclass import extract_samples
from rsclass.errors import InputError
from rsclass.labels.options import LabelFileOptions
from rsclass.labels.read import open_labels
from tests.builders import TRANSFORM, striped_labels, write_raster
from tests.label_builders import assert_same, centre, frame, pixel_counts, ruler_scene


def table(**columns):
    count = len(next(iter(columns.values())))
    return frame(*[(0, centre(0, 0))] * count).drop(columns="class").assign(**columns)


@pytest.mark.parametrize(
    ("values", "codes", "names", "positions"),
    [
        ([22531, 0, 7], [0, 7, 22531], ["0", "7", "22531"], [2, 0, 1]),
        ([2.0, np.nan, 0.0], [0, 2], ["0", "2"], [1, -1, 0]),
        (["10", " 2", "2.0", ""], [2, 10], ["2", "10"], [1, 0, 0, -1]),
        (["Water", "forest ", "Forest", "forest\u200b", None], [1, 2], ["forest", "Water"], [1, 0, 0, 0, -1]),
        (["for\u00eat", "fore\u0302t", "NULL", "1.1"], [1, 2], ["1.1", "for\u00eat"], [1, 1, -1, 0]),
    ],
)
def test_classes_as_people_type_them(values, codes, names, positions):
    labels = open_labels(table(cover=values))
    assert (labels.legend.codes, labels.legend.names, labels.classes.tolist()) == (codes, names, positions)


@pytest.mark.parametrize(
    ("columns", "field", "chosen"),
    [
        (["id", "Class", "class_id"], None, "Class"),
        (["id", "LandCover", "note"], None, "LandCover"),
        (["OBJECTID", "Shape_Area", "nutzung"], None, "nutzung"),
        (["Kind", "other"], "KIND", "Kind"),
        (["vegetation", "other"], "vegetation_type", "vegetation"),
    ],
)
def test_the_class_field_is_found(columns, field, chosen):
    labels = table(**{name: ["a", "b", "a"] for name in columns})
    assert open_labels(labels, LabelFileOptions(field=field)).field == chosen


@pytest.mark.parametrize(
    ("columns", "field", "message"),
    [
        ({"class_86": ["a", "b"], "class_01": [1, 2]}, None, r"class_86 \(a, b\); class_01 \(1, 2\)"),
        ({"name": ["plot 1", "plot 2"]}, None, "no single evident class field"),
        ({"class": ["a", "b"]}, "kind", r"no field 'kind'.*class \(a, b\)"),
        ({"class": [0.5, 1]}, None, "fractions"),
        ({"class": ["", None]}, "class", "empty in every row"),
        ({"id": range(256)}, "id", "256 different values.*255 classes"),
    ],
)
def test_a_doubtful_field_is_refused(columns, field, message):
    with pytest.raises(InputError, match=message):
        open_labels(table(**columns), LabelFileOptions(field=field))


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_an_id_field_is_refused_under_a_memory_cap(tmp_path, scene):
    (tmp_path / "ids.csv").write_text("x,y,id\n" + "".join(f"1,2,{number}\n" for number in range(50_000)))
    capped = (
        "import resource as r; r.setrlimit(r.RLIMIT_DATA, (2**30,) * 2); import rsclass.cli as c; c.main()"
    )
    words = ["inspect", scene, "--labels", tmp_path / "ids.csv", "--field", "id"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # its buffers grow with the cores
    result = subprocess.run(
        [sys.executable, "-c", capped, *words], capture_output=True, text=True, env=environment
    )
    assert result.returncode == 1
    assert "50,000 different values" in result.stderr


def test_255_classes_are_allowed():
    assert len(open_labels(table(label=range(255))).legend) == 255


@pytest.fixture
def scene(tmp_path):
    return ruler_scene(tmp_path / "scene.tif")


@pytest.fixture
def codes():
    """The striped labels as a raster."""
    codes = np.zeros((60, 90), "uint8")
    for position in range(3):
        for top in range(2, 60, 12):
            codes[top : top + 6, 10 + 30 * position : 20 + 30 * position] = position + 1
    return codes


@pytest.mark.parametrize("kind", ["plain", "float", "finer", "cropped", "other crs"])
def test_a_label_raster_gives_the_samples_of_its_polygons(tmp_path, scene, codes, kind):
    shifted_utm = "+proj=tmerc +lon_0=15 +k=0.9996 +x_0=0 +datum=WGS84"
    values, profile = {
        "plain": (codes, {}),
        "float": (np.where(codes, codes, np.nan).astype("float32"), {}),
        "finer": (codes.repeat(3, 0).repeat(3, 1), {"transform": TRANSFORM @ Affine.scale(1 / 3)}),
        "cropped": (codes[2:, 5:], {"transform": TRANSFORM @ Affine.translation(5, 2), "nodata": 0}),
        "other crs": (codes, {"crs": shifted_utm, "transform": Affine.translation(-5e5, 0) @ TRANSFORM}),
    }[kind]
    polygons = striped_labels().assign(**{"class": np.repeat([1, 2, 3], 5)})
    samples = extract_samples(scene, write_raster(tmp_path / "labels.tif", values, **profile))
    assert_same(samples, extract_samples(scene, polygons))
    assert samples.outlines.union_all().equals(polygons.union_all())


def test_zero_in_a_raster_is_a_class_only_when_something_says_so(tmp_path, scene, codes):
    plain = write_raster(tmp_path / "plain.tif", codes)
    assert "taken as unlabelled" in extract_samples(scene, plain).notes[0]
    named = extract_samples(scene, plain, legend=[{"code": 0, "name": "other"}])
    declared = extract_samples(scene, write_raster(tmp_path / "declared.tif", codes, nodata=255))
    assert pixel_counts(named)["other"] == pixel_counts(declared)["0"] == 60 * 90 - 900


def test_a_raster_names_its_classes_and_takes_a_buffer(tmp_path, scene, codes):
    names = "".join(f"<Category>{name}</Category>" for name in ("Unclassified", "crop", "forest", "water"))
    band = f'<PAMRasterBand band="1"><CategoryNames>{names}</CategoryNames></PAMRasterBand>'
    labels = write_raster(tmp_path / "labels.tif", codes)
    (tmp_path / "labels.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    assert_same(extract_samples(scene, labels, buffer=1), extract_samples(scene, striped_labels(), buffer=1))


@pytest.mark.parametrize(
    ("profile", "message"),
    [({"transform": TRANSFORM @ Affine.translation(500, 0)}, "does not overlap"), ({"crs": None}, "no CRS")],
)
def test_a_raster_that_cannot_be_placed_is_refused(tmp_path, scene, codes, profile, message):
    with pytest.raises(InputError, match=message):
        extract_samples(scene, write_raster(tmp_path / "labels.tif", codes, **profile))


def test_plain_images_must_be_of_one_size(tmp_path, codes):
    plain = {"crs": None, "transform": None}
    image = ruler_scene(tmp_path / "image.tif", **plain)
    assert len(extract_samples(image, write_raster(tmp_path / "same.tif", codes, **plain))) == 900
    with pytest.raises(InputError, match="90 x 59 pixels"):
        extract_samples(image, write_raster(tmp_path / "short.tif", codes[1:], **plain))
