import geopandas as gpd
import numpy as np
import pytest
from affine import Affine

import rsclass
from rsclass.accuracy.options import AssessOptions
from rsclass.accuracy.reference import assess_maps
from rsclass.errors import InputError
from tests.accuracy.maps import STRIPES, points, write_map
from tests.builders import CRS, TRANSFORM, pixel_box, striped_labels, striped_scene, write_raster


@pytest.fixture
def stripes(tmp_path):
    return write_map(tmp_path / "map.tif")


def boxes(*rows):
    return gpd.GeoDataFrame(
        [(name, pixel_box(*box)) for name, *box in rows], columns=["class", "geometry"], crs=CRS
    )


def test_polygons_in_another_crs_are_counted_by_pixel_with_the_map_in_the_rows(stripes):
    reference = boxes(("crop", 0, 25, 4, 10), ("water", 20, 70, 5, 5)).to_crs(4326)
    result = rsclass.assess(stripes, reference)
    assert result.matrix.tolist() == [[20, 0, 0], [20, 0, 0], [0, 0, 25]]
    assert (result.kind, result.units, result.estimates) == ("reference", 2, None)
    assert "not a probability sample" in str(result)
    assert result.mapped_ha == pytest.approx([18, 18, 18])


def test_assess_writes_nothing(stripes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = set(tmp_path.iterdir())
    rsclass.assess(stripes, striped_labels(), field="class")
    assert set(tmp_path.iterdir()) == before


def test_names_join_whatever_their_case_spaces_and_order(stripes):
    result = rsclass.assess(stripes, points([0, 0], [70, 40], [" WATER", "Forest "]))
    assert result.matrix.tolist() == [[0, 0, 0], [0, 1, 0], [0, 0, 1]]


def test_numbers_join_with_codes_and_a_new_one_takes_its_place_by_code(tmp_path):
    coded = write_map(tmp_path / "coded.tif", codes=[0, 20, 22531])
    result = rsclass.assess(coded, points([0, 0, 0], [70, 5, 5], [22531, 0, 7]))
    assert (result.classes, result.legend.codes) == (["crop", "7", "forest", "water"], [0, 7, 20, 22531])
    assert result.matrix.tolist() == [[1, 1, 0, 0], [0] * 4, [0] * 4, [0, 0, 0, 1]]
    assert result.mapped_pixels.tolist() == [1800, 0, 1800, 1800]


def test_a_class_missing_from_either_side_has_a_row_a_column_and_nulls(stripes, caplog):
    record = rsclass.assess(stripes, points([0, 0], [5, 5], ["crop", "bog"])).as_dict()
    assert record["classes"] == ["crop", "forest", "water", "bog"]
    assert record["users_accuracy"] == [0.5, None, None, None]
    assert record["producers_accuracy"] == [1, None, None, 0]
    assert "'bog', which the map's legend lacks" in caplog.text
    assert "--class-weight" not in caplog.text


def test_codes_that_mean_other_classes_are_warned_of(stripes, caplog):
    rsclass.assess(stripes, points([0] * 3, [0, 30, 60], [2, 3, 1]))
    assert "no better than chance" in caplog.text
    assert "--class-weight" not in caplog.text


def test_how_numbers_were_read_is_on_record_unless_a_recoding_says_so(stripes):
    reference = points([0] * 3, [0, 30, 60], [1, 2, 3], name=["Crop", "wood", "water"])
    assert "1 = crop, 2 = forest, 3 = water" in rsclass.assess(stripes, reference).cautions[0]
    assert not rsclass.assess(stripes, reference, recode={1: 1, 2: 2, 3: 3}).cautions


def test_codes_that_the_reference_itself_names_otherwise_are_refused(stripes):
    reference = points([0] * 3, [0, 30, 60], [1, 3, 2], name=["crop", "forest", "water"])
    with pytest.raises(InputError, match=r"2 is 'water', but on the map it is 'forest'.*field= name"):
        rsclass.assess(stripes, reference)


def test_a_class_that_lost_its_pixels_in_training_gets_its_code_back(tmp_path):
    path = write_map(tmp_path / "map.tif", codes=[2, 3, 5])
    result = rsclass.assess(path, points([0] * 3, [0, 0, 60], ["bog", "crop", "urban"]))
    assert (result.classes, result.legend.codes) == (
        ["bog", "crop", "forest", "urban", "water"],
        [1, 2, 3, 4, 5],
    )
    assert result.matrix[[1, 4]].tolist() == [[1, 1, 0, 0, 0], [0, 0, 0, 1, 0]]


def test_a_class_of_the_reference_that_was_never_compared_is_not_called_an_error(stripes):
    result = rsclass.assess(stripes, points([0, 500], [0, 0], ["crop", "bog"]))
    assert (result.left_out["outside"], result.warnings) == (1, [])


def test_when_nothing_joins_both_lists_are_shown(stripes):
    with pytest.raises(InputError, match=r"'Acker', 'Wald'.*'1 crop', '2 forest', '3 water'.*recode="):
        rsclass.assess(stripes, points([0, 0], [5, 40], ["Acker", "Wald"]))


def test_a_recoding_merges_renames_and_leaves_out(tmp_path):
    foreign = write_raster(tmp_path / "foreign.tif", (STRIPES * 10 + 10).astype("int16"))
    (tmp_path / "recode.csv").write_text("From;To\nwheat;10\nMaize ;10\noak;20\ncloud;\n", "utf-8-sig")
    reference = points([0] * 4, [5, 5, 70, 70], ["wheat", "maize", "oak", "cloud"])
    for recode in (tmp_path / "recode.csv", {"wheat": 10, "maize": "10", "oak": 20, "cloud": None}):
        result = rsclass.assess(foreign, reference, recode=recode)
        assert result.matrix.tolist() == [[2, 0, 0], [0, 0, 0], [0, 1, 0]]
        assert result.left_out["blank"] == 1


@pytest.mark.parametrize(
    ("text", "fault"), [("a,b\n1,2\n", "from and to"), ("from,to\nx,1\nX,2\n", "two different")]
)
def test_a_faulty_recoding_is_refused(stripes, tmp_path, text, fault):
    (tmp_path / "recode.csv").write_text(text)
    with pytest.raises(InputError, match=fault):
        rsclass.assess(stripes, striped_labels(), recode=tmp_path / "recode.csv")


def test_unclassified_is_a_row_and_an_area_while_nodata_is_counted_apart(tmp_path):
    index = STRIPES.copy()
    index[0], index[1] = -1, 3
    path = write_map(tmp_path / "map.tif", index, ["crop", "forest", "water", "Unclassified"])
    result = rsclass.assess(path, points([0, 1, 2, 2, 500], [5] * 5, ["crop"] * 5))
    assert result.matrix[:, 0].tolist() == [2, 0, 0, 1]
    assert result.mapped_ha[3] == pytest.approx(0.9)
    assert (result.left_out["nodata"], result.left_out["outside"]) == (1, 1)
    assert "1 reference point on nodata" in str(result)


def test_a_finer_reference_raster_is_read_at_the_maps_pixels(stripes, tmp_path):
    truth = (STRIPES + 1).astype("uint8")
    truth[:10, :30], truth[-1] = 3, 0
    fine = np.kron(truth, np.ones((3, 3), "uint8"))
    path = write_raster(tmp_path / "truth.tif", fine, transform=TRANSFORM * Affine.scale(1 / 3), nodata=0)
    result = rsclass.assess(stripes, path)
    assert result.matrix.tolist() == [[49 * 30, 0, 300], [0, 59 * 30, 0], [0, 0, 59 * 30]]
    assert result.unit == "block"


def test_two_named_maps_join_by_name_and_not_by_code(stripes, tmp_path):
    other = write_map(tmp_path / "other.tif", 2 - STRIPES, ["water", "forest", "crop"])
    assert rsclass.assess(stripes, other).overall_accuracy == 1


@pytest.mark.parametrize("reference", ["polygons", "raster"])
def test_a_design_refuses_what_cannot_be_a_sample(stripes, reference):
    with pytest.raises(InputError, match="single points or pixels"):
        rsclass.assess(stripes, striped_labels() if reference == "polygons" else stripes, design="random")


def test_squares_of_single_pixels_are_sampling_units(stripes):
    squares = boxes(*(("crop", 3, col, 1, 1) for col in (0, 1, 30, 31, 60, 61)))
    assert rsclass.assess(stripes, squares, design="stratified").estimates.areas == pytest.approx([54, 0, 0])


class TestInARun:
    @pytest.fixture
    def scene(self, tmp_path):
        return write_raster(tmp_path / "scene.tif", striped_scene()[0])

    def test_reference_pixels_that_trained_the_model_are_left_out(self, scene, stripes):
        training = rsclass.extract_samples(scene, striped_labels())
        result = assess_maps([stripes], boxes(("crop", 0, 0, 10, 30)), AssessOptions(), training)
        assert (result.matrix.sum(), result.left_out["training"]) == (240, 60)

    def test_the_training_file_leaves_nothing_even_when_samples_were_capped(self, scene, stripes, caplog):
        training = rsclass.extract_samples(scene, striped_labels(), max_samples=60)
        result = assess_maps([stripes], striped_labels(), AssessOptions(), training)
        assert result.as_dict()["overall_accuracy"] is None
        assert "nothing is left" in caplog.text

    def test_so_does_a_training_raster(self, scene, stripes):
        training = rsclass.extract_samples(scene, stripes, max_samples=30)
        result = assess_maps([stripes], stripes, AssessOptions(), training, [[stripes]])
        assert (result.matrix.sum(), result.left_out["training"]) == (0, 5400)

    def test_no_point_of_a_probability_sample_is_dropped(self, scene, stripes):
        training = rsclass.extract_samples(scene, striped_labels())
        sample = points([3] * 6, [12, 12, 42, 43, 72, 73], ["crop"] * 6)
        assert assess_maps([stripes], sample, AssessOptions(design="stratified"), training).matrix.sum() == 6

    def test_training_points_are_no_probability_sample(self, scene, stripes):
        own = points([3] * 4, [12, 13, 42, 43], ["crop", "crop", "forest", "forest"])
        result = assess_maps(
            [stripes], own, AssessOptions(design="random"), rsclass.extract_samples(scene, own)
        )
        assert (result.estimates, result.matrix.sum()) == (None, 0)

    def test_training_classes_reach_the_class_that_they_were_merged_into(self, scene, tmp_path):
        (tmp_path / "legend.csv").write_text("code,name,map_class\n1,crop,land\n2,forest,land\n3,water,\n")
        training = rsclass.extract_samples(scene, striped_labels(), legend=tmp_path / "legend.csv")
        merged = write_map(tmp_path / "merged.tif", STRIPES // 2, ["land", "water"], [1, 3])
        for classes in (["crop", "Forest", "water"], [1, 2, 3]):
            result = assess_maps([merged], points([0] * 3, [0, 30, 60], classes), AssessOptions(), training)
            assert result.matrix.tolist() == [[2, 0], [0, 1]]

    def test_several_maps_are_pooled_and_given_each_alone(self, stripes, tmp_path):
        wrong = write_map(tmp_path / "wrong.tif", STRIPES * 0)
        away = write_map(tmp_path / "away.tif", transform=TRANSFORM * Affine.translation(900, 0))
        record = assess_maps([stripes, wrong, away], striped_labels(), AssessOptions()).as_dict()
        assert [scene["overall_accuracy"] for scene in record["scenes"]] == [1, pytest.approx(1 / 3), None]
        assert (record["overall_accuracy"], record["units"]) == (pytest.approx(2 / 3), 15)


@pytest.mark.parametrize(("columns", "overlap"), [(60, True), (90, False)])
def test_areas_of_overlapping_maps_are_said_to_count_ground_twice(stripes, tmp_path, columns, overlap):
    beside = write_map(tmp_path / "beside.tif", transform=TRANSFORM * Affine.translation(columns, 0))
    result = assess_maps([stripes, beside], striped_labels(), AssessOptions.parse({}))
    assert any("The scenes overlap" in caution for caution in result.cautions) == overlap
