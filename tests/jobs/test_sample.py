import geopandas as gpd
import numpy as np
import pyproj
import pytest
from affine import Affine

import rsclass
from rsclass.accuracy.sample_file import stated_strata
from rsclass.errors import InputError, OutputError
from tests.accuracy.maps import STRIPES, pixels_of, write_map

# 1,100 x 1,100 pixels span several tiles: 90% crop, 9% forest, 7 pixels of water, and nodata.
INDEX = np.tile(np.repeat([0, 1, -1], [990, 99, 11]), (1100, 1))
INDEX[-1, :7] = 2


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    return write_map(tmp_path_factory.mktemp("sampling") / "map.tif", INDEX)


def draw(path, folder, **options):
    rsclass.sample(path, folder / "points.gpkg", overwrite=True, **options)
    return gpd.read_file(folder / "points.gpkg")


def test_points_are_distinct_shuffled_blank_and_do_not_give_their_class_away(uneven, tmp_path):
    frame = draw(uneven, tmp_path, count=307)
    classes = INDEX[pixels_of(frame)]
    assert np.bincount(classes).tolist() == [250, 50, 7]
    assert not frame.geometry.duplicated().any()
    assert np.count_nonzero(np.diff(classes)) > 50
    assert frame[["reference", "typed_name"]].isna().all(axis=None)
    assert list(frame) == ["point", "reference", "sample_key", "typed_name", "geometry"]
    hectares = stated_strata(frame, "points")["stratum_ha"]
    np.testing.assert_allclose(hectares, np.bincount(INDEX[INDEX >= 0])[classes] / 100)
    # Neither sorting by the key nor any one of its letters sets a class apart.
    assert np.count_nonzero(np.diff(classes[np.argsort(frame["sample_key"])])) > 50
    letters = np.array([list(key) for key in frame["sample_key"][classes == 1]])
    assert min(len(set(column)) for column in letters.T) > 15


def test_points_spread_evenly_over_their_class(uneven, tmp_path):
    rows, cols = pixels_of(draw(uneven, tmp_path, count=4400))
    counts = np.histogram2d(rows, cols, 4, [(0, 1100), (0, 990)])[0]
    assert abs(counts - 250).max() < 4 * np.sqrt(250)


def test_the_seed_alone_decides_the_points(uneven, tmp_path):
    first = draw(uneven, tmp_path, threads=1)
    assert first.equals(draw(uneven, tmp_path, threads=2))
    assert not first.geometry.equals(draw(uneven, tmp_path, seed=1).geometry)


def test_a_target_standard_error_is_met_with_the_floor_in_place(uneven, tmp_path):
    frame = draw(uneven, tmp_path, standard_error=0.02, expected_accuracy=0.8)
    counts, weights = (
        np.bincount(INDEX[pixels_of(frame)]),
        np.bincount(INDEX[INDEX >= 0]) / np.sum(INDEX >= 0),
    )
    assert 0.019 < np.sqrt(np.sum(weights**2 * 0.8 * 0.2 / counts)) <= 0.02
    assert counts[1] == 50


def test_a_small_count_lowers_the_default_floor_but_not_a_stated_one(uneven, tmp_path, caplog):
    assert len(draw(uneven, tmp_path, count=60)) == 60
    assert "only 20 for a class" in caplog.text
    with pytest.raises(InputError, match="Raise count= to 87"):
        draw(uneven, tmp_path, count=60, min_per_class=40)


def test_in_degrees_strata_have_ground_areas_and_points_follow_them(tmp_path):
    north = Affine(0.01, 0, 0, 0, -0.1, 80)
    path = write_map(tmp_path / "map.tif", np.zeros((800, 100), int), ["ice"], crs=4326, transform=north)
    frame, earth = draw(path, tmp_path, count=2000), pyproj.Geod(ellps="WGS84")
    whole, south = (earth.polygon_area_perimeter([0, 1, 1, 0], [0, 0, top, top])[0] for top in (80, 40))
    assert stated_strata(frame, "points")["stratum_ha"][0] == pytest.approx(whole / 10_000, rel=1e-3)
    assert np.mean(frame.geometry.y < 40) == pytest.approx(south / whole, abs=0.03)


def test_a_map_without_georeferencing_makes_the_round_trip_in_pixels(tmp_path):
    path = write_map(tmp_path / "map.tif", STRIPES, crs=None, transform=Affine.identity())
    frame = draw(path, tmp_path, count=150).assign(reference="water")
    estimates = rsclass.assess(path, frame).as_dict()["estimates"]
    assert (estimates["area_pixels"], estimates["area_ha"]) == (pytest.approx([0, 0, 5400]), [None] * 3)


def test_labelled_points_are_never_overwritten_unasked(uneven, tmp_path):
    draw(uneven, tmp_path)
    with pytest.raises(OutputError, match="overwrite="):
        rsclass.sample(uneven, tmp_path / "points.gpkg")


@pytest.mark.parametrize(
    ("name", "options", "fault"),
    [("points.xlsx", {}, r"\.gpkg"), ("points.gpkg", {"count": 99, "standard_error": 0.1}, "not both")],
)
def test_what_cannot_be_done_is_refused(uneven, tmp_path, name, options, fault):
    with pytest.raises(rsclass.RsclassError, match=fault):
        rsclass.sample(uneven, tmp_path / name, **options)
