"""Several label files give what one file of all their labels gives."""

import json
import tomllib

import numpy as np
import pytest
from rasterio.features import rasterize

import rsclass
from rsclass import extract_samples
from rsclass.errors import InputError
from tests.builders import CLASSES, TRANSFORM, striped_labels, write_raster
from tests.label_builders import assert_same, centre, frame, pixel_counts, ruler_scene

CODES = {"crop": 1, "forest": 2, "water": 3}
LEGEND = [{"code": code, "name": name} for name, code in CODES.items()]
WHOLE = striped_labels()
FIRST, SECOND = WHOLE[::2], WHOLE[1::2]


@pytest.fixture
def scene(tmp_path):
    return ruler_scene(tmp_path / "scene.tif")


def saved(labels, path, **options):
    labels.to_file(path, **options)
    return path


def coded(labels):
    return labels.assign(**{"class": labels["class"].map(CODES)})


def burnt(labels, path):
    shapes = zip(labels.geometry, coded(labels)["class"], strict=True)
    return write_raster(path, rasterize(shapes, (60, 90), transform=TRANSFORM, dtype="uint8"), nodata=0)


@pytest.mark.parametrize("seed", range(4))
def test_any_split_over_formats_crss_and_fields_gives_the_same_samples(tmp_path, scene, seed):
    rng = np.random.default_rng(seed)
    shuffled = WHOLE.iloc[rng.permutation(15)]
    files = [
        saved(shuffled[:6], tmp_path / "a.gpkg"),
        saved(shuffled[4:10].to_crs(4326).rename(columns={"class": "LandCover"}), tmp_path / "b.geojson"),
        saved(shuffled[10:13].to_crs(3857).rename(columns={"class": "label"}), tmp_path / "c.shp"),
        shuffled[13:].rename_geometry("shape"),
    ]
    samples = extract_samples(scene, [files[k] for k in rng.permutation(4)], field=[None, "class"][seed % 2])
    assert_same(samples, extract_samples(scene, WHOLE))


@pytest.mark.parametrize("rasters", [1, 2])
def test_rasters_and_polygons_add_up_and_shared_pixels_count_once(tmp_path, scene, rasters):
    first = burnt(WHOLE[:9], tmp_path / "a.tif") if rasters == 2 else WHOLE[:9]
    samples = extract_samples(scene, [burnt(WHOLE[6:], tmp_path / "b.tif"), first], legend=LEGEND)
    assert_same(samples, extract_samples(scene, WHOLE))
    assert len(samples.scenes) == 1


def test_a_pixel_that_two_files_disagree_on_is_dropped(tmp_path, scene):
    point = frame(("water", centre(3, 12)))
    for labels in (WHOLE, burnt(WHOLE, tmp_path / "whole.tif")):
        samples = extract_samples(scene, [labels, point], legend=LEGEND)
        assert pixel_counts(samples) == {"crop": 299, "forest": 300, "water": 300}
        assert sum("Dropped 1 pixel: claimed by two classes" in note for note in samples.notes) == 1


def test_names_and_codes_are_joined_by_a_legend_or_a_file_that_has_both(scene):
    expected, both = extract_samples(scene, WHOLE), FIRST.assign(code=coded(FIRST)["class"])
    assert_same(extract_samples(scene, [FIRST, coded(SECOND)], legend=LEGEND), expected)
    assert_same(extract_samples(scene, [both, coded(SECOND)]), expected)
    assert_same(extract_samples(scene, [both, SECOND], field="code"), expected)
    with pytest.raises(InputError, match=r"numbers them.*legend="):
        extract_samples(scene, [FIRST, coded(SECOND)])
    apart = extract_samples([{"scene": scene, "labels": labels} for labels in (FIRST, coded(SECOND))])
    assert "numbers them" in apart.notes[0]


def test_blank_rows_and_files_are_skipped_without_a_warning(tmp_path, scene, caplog):
    blank = WHOLE.assign(**{"class": None, "reason": ["rare", "typical", "new"] * 5})
    partly = WHOLE.assign(**{"class": WHOLE["class"].where(np.arange(15) % 2 == 1)})
    files = [saved(blank, tmp_path / "blank.gpkg"), FIRST, partly, saved(WHOLE[:0], tmp_path / "none.gpkg")]
    assert_same(extract_samples(scene, files), extract_samples(scene, WHOLE))
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    with pytest.raises(InputError, match="empty in every row"):
        extract_samples(scene, [blank, blank.copy()])


def test_a_field_or_layer_that_no_file_has_is_refused(tmp_path, scene):
    files = [saved(FIRST, tmp_path / "a.gpkg", layer="mine"), saved(SECOND, tmp_path / "b.shp")]
    assert len(extract_samples(scene, files, layer="mine")) == 900
    for option in ("field", "layer"):
        with pytest.raises(InputError, match="typo"):
            extract_samples(scene, files, **{option: "typo"})


def test_notes_and_outlines_name_each_features_own_file(tmp_path, scene):
    far = saved(frame(("crop", centre(500, 500))), tmp_path / "far.gpkg")
    samples = extract_samples(scene, [saved(WHOLE, tmp_path / "a.gpkg"), far, tmp_path / "a.gpkg"])
    assert samples.notes == ("Dropped 1 feature (id 1) of far.gpkg: outside the scene.",)
    assert samples.outlines["file"].value_counts().to_dict() == {"a.gpkg": 15, "far.gpkg": 1}


def test_each_scene_can_have_several_files(tmp_path, scene):
    entries = [{"scene": scene, "labels": [FIRST, burnt(SECOND, tmp_path / "b.tif")]}, {"scene": scene}]
    samples = extract_samples(entries, [FIRST[:4], FIRST[4:]], legend=LEGEND)
    assert np.bincount(samples.scene).tolist() == [900, 480]


def test_the_command_line_and_the_config_that_it_writes_add_them_up(cli, tmp_path, scene):
    first, second = saved(FIRST, tmp_path / "a.gpkg"), saved(SECOND, tmp_path / "b.shp")
    given = (scene, "--labels", first, "--labels", second)
    result = cli("inspect", *given, "--json")
    assert [json.loads(result.stdout)["classes"][name]["pixels"] for name in CLASSES] == [300] * 3
    assert "b.shp are read from its field 'class'" in cli("inspect", *given).stdout
    result = cli("run", *given, "-o", tmp_path / "out", "-C", 1, "--gamma", 1)
    assert "a.gpkg are read from its field 'class'" in result.stdout
    assert len(tomllib.loads((tmp_path / "out/run.toml").read_text())["labels"]) == 2
    again = rsclass.run(scene, output=tmp_path / "again", config=tmp_path / "out/run.toml")
    assert sum(again.model.provenance.samples.values()) == 900


def test_a_reference_leaves_out_the_ground_of_every_file(tmp_path, scene):
    files = [WHOLE[::3], burnt(WHOLE[1::3], tmp_path / "b.tif")]
    truth = WHOLE.assign(truth=WHOLE["class"], **{"class": ["water", *WHOLE["class"][1:]]})
    options = {"legend": LEGEND, "field": "class", "reference": truth, "C": 1, "gamma": 1}
    result = rsclass.run(scene, files, tmp_path / "out", **options).assessment
    assert (result.left_out["training"], result.matrix.sum(), result.reference_field) == (600, 300, "truth")
