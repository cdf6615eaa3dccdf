"""The round trip: draw points, label them, assess."""

import csv
import json

import geopandas as gpd
import numpy as np
import pytest

import rsclass
from rsclass.errors import InputError
from tests.accuracy.maps import STRIPES, pixels_of, points, write_map
from tests.builders import CLASSES, write_raster

# A simulated map of 400 ha that shows 280, 100 and 20 ha, and the ground, which differs in about 30% of it.
MAPPED = np.tile(np.repeat([0, 1, 2], [140, 50, 10]), (200, 1))
_RNG = np.random.default_rng(0)
TRUTH = np.where(_RNG.random(MAPPED.shape) < 0.55, MAPPED, _RNG.integers(0, 3, MAPPED.shape))


@pytest.fixture
def drawn(tmp_path):
    """The map, and a sample from it that is labelled with the truth."""
    path = write_map(tmp_path / "map.tif", MAPPED)
    rsclass.sample(path, tmp_path / "points.gpkg", count=3000, min_per_class=800)
    frame = gpd.read_file(tmp_path / "points.gpkg")
    return path, frame.assign(reference=np.array(CLASSES)[TRUTH[pixels_of(frame)]])


@pytest.fixture
def spelt_out(drawn):
    """The same sample with its strata in fields of their own, as version 0.1 wrote them."""
    path, frame = drawn
    classes = MAPPED[pixels_of(frame)]
    pixels = np.bincount(MAPPED.ravel())[classes]
    strata = {"stratum": np.array(list("CAB"))[classes], "stratum_ha": pixels / 100, "stratum_px": pixels}
    return path, frame.drop(columns="sample_key").assign(**strata)


def assert_near_the_truth(result, mapped):
    valid = mapped >= 0
    halves = np.array([interval.half for interval in result.estimates.area_intervals])
    assert (abs(result.estimates.areas - np.bincount(TRUTH[valid]) / 100) < 1.5 * halves).all()
    assert halves.max() < 12
    assert result.overall_accuracy == pytest.approx(np.mean((mapped == TRUTH)[valid]), abs=0.03)


def test_a_drawn_sample_needs_no_flag_and_its_headline_is_weighted_by_area(drawn):
    path, frame = drawn
    result = rsclass.assess(path, frame)
    right = (MAPPED == TRUTH)[pixels_of(frame)]
    by_class = [right[MAPPED[pixels_of(frame)] == k].mean() for k in range(3)]
    assert result.as_dict()["overall_accuracy"] == pytest.approx(np.dot(by_class, [0.7, 0.25, 0.05]))
    assert result.as_dict()["unweighted"]["overall_accuracy"] == pytest.approx(right.mean())
    assert_near_the_truth(result, MAPPED)
    assert str(result).index("adjusted area") < str(result).index("mapped area, not corrected for error")


def test_blanks_are_counted_by_stratum(drawn, caplog):
    path, frame = drawn
    frame.loc[2000:, "reference"] = None
    frame.loc[1990:1999, "reference"] = " "
    result = rsclass.assess(path, frame)
    assert result.estimates.strata.blanks.tolist() == np.bincount(MAPPED[pixels_of(frame[1990:])]).tolist()
    assert "left blank" in caplog.text
    assert_near_the_truth(result, MAPPED)


def test_a_map_that_was_revised_after_the_draw_is_still_assessed_rightly(drawn, tmp_path):
    revised = MAPPED.copy()
    revised[:100, :140], revised[100:, 140:] = TRUTH[:100, :140], 2
    result = rsclass.assess(write_map(tmp_path / "revised.tif", revised), drawn[1])
    assert_near_the_truth(result, revised)
    users = [np.mean(TRUTH[revised == k] == k) for k in range(3)]
    assert result.figures.users == pytest.approx(users, abs=0.04)


def test_ground_that_was_masked_after_the_draw_leaves_the_estimates(drawn, tmp_path, caplog):
    masked, frame = MAPPED.copy(), drawn[1]
    masked[:100, :100] = -1
    frame.loc[1800:, "reference"] = None
    result = rsclass.assess(write_map(tmp_path / "masked.tif", masked), frame)
    assert result.estimates.areas.sum() == pytest.approx(300, rel=0.04)
    assert f"no data at {np.sum(masked[pixels_of(frame)] < 0)} points" in caplog.text


def test_a_stratum_left_blank_gives_n_a_and_a_deleted_one_a_warning(drawn, caplog):
    path, frame = drawn
    water = MAPPED[pixels_of(frame)] == 2
    record = rsclass.assess(path, frame.assign(reference=frame["reference"].mask(water))).as_dict()
    assert record["estimates"]["area_ha"] == [None] * 3
    assert [value is None for value in record["users_accuracy"]] == [False, False, True]
    assert "under two labelled points" in caplog.text
    rsclass.assess(path, frame[~water])
    assert "cover 95.0% of the mapped area" in caplog.text


@pytest.mark.parametrize(("value", "fault"), [(None, "cannot be added"), (5.0, "differ in stratum_ha")])
def test_a_point_whose_stratum_was_edited_is_refused(spelt_out, value, fault):
    path, frame = spelt_out
    frame.loc[50, "stratum_ha"] = value
    with pytest.raises(InputError, match=fault):
        rsclass.assess(path, frame)


def test_the_design_survives_sorting_and_equals_one_that_is_spelt_out(drawn, spelt_out):
    path, frame = drawn
    edited = frame.assign(sample_key=frame["sample_key"].str.upper() + " ").sort_values("reference")
    areas = rsclass.assess(path, edited.rename(columns={"sample_key": "SAMPLE_KEY"})).estimates.areas
    np.testing.assert_allclose(areas, rsclass.assess(*spelt_out).estimates.areas)


def test_a_point_whose_key_is_lost_changed_or_copied_is_refused(drawn):
    path, frame = drawn
    for key in (None, frame["sample_key"][50][::-1], frame["sample_key"][50][:40], frame["sample_key"][49]):
        frame.loc[50, "sample_key"] = key
        with pytest.raises(InputError, match=r"Feature 50 .* cannot be added"):
            rsclass.assess(path, frame)


def test_stratum_areas_in_another_unit_are_warned_of(spelt_out, caplog):
    path, frame = spelt_out
    rsclass.assess(path, frame.assign(stratum_ha=frame["stratum_ha"] * 2.471))
    assert "add up to 247.1% of the mapped area" in caplog.text


def test_strata_that_are_not_the_maps_classes_need_their_areas(spelt_out, tmp_path):
    revised = write_map(tmp_path / "revised.tif", TRUTH)
    with pytest.raises(InputError, match="Add a field stratum_ha"):
        rsclass.assess(revised, spelt_out[1].drop(columns=["stratum_ha", "stratum_px"]), design="stratified")


def test_a_simple_random_sample_is_weighted_by_map_class_unless_one_has_too_few_points(tmp_path):
    path = write_map(tmp_path / "map.tif", STRIPES)
    sample = points([0] * 8, [0, 0, 1, 2, 30, 31, 60, 61], ["crop"] * 5 + ["forest", "water", "water"])
    assert rsclass.assess(path, sample, design="random").estimates.areas == pytest.approx([27, 9, 18])
    few = rsclass.assess(path, sample[:6], design="random")
    assert few.estimates.areas == pytest.approx([45, 9, 0])
    assert "± 0 " not in str(few)


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson", ".csv"])
def test_the_round_trip_by_command_in_each_format(cli, tmp_path, suffix):
    path, file = write_map(tmp_path / "map.tif", STRIPES), tmp_path / f"points{suffix}"
    assert "150 points" in cli("sample", path, "-o", file, "--count", 150).stdout
    unlabelled = cli("assess", path, "--reference", file, "-o", tmp_path / "out")
    assert unlabelled.exit_code == 1
    assert "'reference'" in unlabelled.stderr
    if suffix == ".csv":
        file.write_text(file.read_text().replace(",,", ",crop,"))
    else:
        gpd.read_file(file).assign(reference="crop").to_file(file)
    assert cli("assess", path, "--reference", file, "-o", tmp_path / "out").exit_code == 0
    record = json.loads((tmp_path / "out/accuracy.json").read_text())
    assert record["estimates"]["area_ha"] == pytest.approx([54, 0, 0])
    assert record["estimates"]["area_ci95"] == [None] * 3


def test_olofssons_example_from_a_map_and_points(cli, data, tmp_path):
    example = json.loads((data / "accuracy-examples/olofsson2014.json").read_text())
    codes = np.repeat(np.arange(1, 5, dtype="uint8"), np.array(example["mapped_pixels"]) // 1000)
    path = write_raster(tmp_path / "map.tif", codes.reshape(100, 100))
    mapped, reference = np.divmod(
        np.repeat(np.arange(16), np.ravel(example["counts_rows_map_cols_reference"])), 4
    )
    sample = points(*np.divmod(np.searchsorted(codes, mapped + 1), 100), reference + 1)
    sample.to_file(tmp_path / "points.gpkg")
    cli("assess", path, "--reference", tmp_path / "points.gpkg", "--design", "stratified", "-o", tmp_path)
    estimates = json.loads((tmp_path / "accuracy.json").read_text())["estimates"]
    for name in ("area_ha", "area_ci95"):  # this map has 100 ha, the paper's 900,000
        np.testing.assert_allclose(np.multiply(estimates[name], 9000), example["published"][name], atol=1)
    assert estimates["too_narrow"] == [True, True, False, False]
    assert next(csv.reader((tmp_path / "areas.csv").read_text().splitlines()))[2] == "adjusted area (ha)"


def test_a_sample_read_from_another_field_than_its_own_says_so(drawn):
    path, frame = drawn[0], drawn[1].assign(guess="crop")
    assert (
        "from its field 'guess', not from 'reference'"
        in rsclass.assess(path, frame, field="guess").cautions[0]
    )
