import geopandas as gpd
import numpy as np
import pytest

import rsclass
from rsclass.errors import InputError, OutputError
from rsclass.io.vectors import read_vectors
from tests.accuracy.maps import pixels_of, write_map

NAMES = np.array(["crop", "forest", "water"])
MAP = np.tile(np.repeat([0, 1, 2], [130, 50, 20]), (200, 1))
# Simulated: the map misses a little of each class, which a small sample seldom meets.
CHANCES = np.array([[0.97, 0.02, 0.01], [0.08, 0.9, 0.02], [0.2, 0.1, 0.7]])
TRUTH = (np.random.default_rng(0).random((*MAP.shape, 1)) > CHANCES.cumsum(axis=1)[MAP]).sum(axis=2)


@pytest.fixture
def path(tmp_path):
    return write_map(tmp_path / "map.tif", MAP, NAMES.tolist())


def labelled(drawn):
    frame = read_vectors(drawn.path)
    return frame.assign(reference=NAMES[TRUTH[pixels_of(frame)]])


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson", ".csv"])
def test_old_rows_keep_their_labels_and_new_ones_follow_blank(path, tmp_path, suffix):
    old = labelled(rsclass.sample(path, tmp_path / "old.gpkg", count=150)).assign(note="é", sure=3)
    old.loc[old.index[:5], "reference"] = None
    old.to_file(tmp_path / "old.gpkg")
    more = tmp_path / f"more{suffix}"
    rsclass.sample(path, more, add_to=tmp_path / "old.gpkg", add=["Crop=40", "C=2"])
    again = rsclass.sample(path, tmp_path / "again.gpkg", add_to=more, count=200)
    frame = read_vectors(again.path)
    assert frame["point"].astype(int).tolist() == list(range(1, 201))
    assert frame["reference"].fillna("").tolist() == [*old["reference"].fillna(""), *[""] * 50]
    assert frame["note"][:150].eq("é").all()
    assert frame["sure"][:150].astype(int).eq(3).all()
    assert np.array_equal(np.array(pixels_of(frame))[:, :150], pixels_of(old))
    assert np.bincount(MAP[pixels_of(frame[150:192])]).tolist() == [40, 0, 2]
    assert len(set(zip(*pixels_of(frame), strict=True))) == 200
    assert rsclass.assess(path, labelled(again)).estimates.strata.points.tolist() == again.points.tolist()


def test_following_the_advice_lifts_the_flags_and_the_intervals_cover_the_truth(path, tmp_path):
    truth, covered, before, after = np.bincount(TRUTH.ravel()) / 100, [], [], []
    for seed in range(20):
        first = labelled(rsclass.sample(path, tmp_path / f"a{seed}.gpkg", count=240, seed=seed))
        result = rsclass.assess(path, first)
        before += list(result.estimates.narrow)
        if advised := result.advice.points.sum():
            assert f"About {advised:,} more points" in result.warnings[-1]
            more = rsclass.sample(path, tmp_path / f"b{seed}.gpkg", add_to=first, seed=seed)
            assert more.added == advised
            result = rsclass.assess(path, labelled(more))
        after += list(result.estimates.narrow)
        covered += [
            i.low <= area <= i.high for i, area in zip(result.estimates.area_intervals, truth, strict=True)
        ]
    assert np.mean(after) < np.mean(before) / 2
    assert np.mean(covered) >= 0.85


def test_points_are_added_only_on_the_map_that_was_sampled(path, tmp_path):
    old = rsclass.sample(path, tmp_path / "old.gpkg", count=150).path
    mirrored = write_map(tmp_path / "other.tif", MAP[:, ::-1], NAMES.tolist())
    with pytest.raises(InputError, match="was not drawn on"):
        rsclass.sample(mirrored, tmp_path / "more.gpkg", add_to=old, count=200)
    with pytest.raises(OutputError, match="also an input"):
        rsclass.sample(path, old, add_to=old, count=200, overwrite=True)
    for options, fault in [
        ({"add_to": old, "count": 100}, "150 points already"),
        ({"add_to": old, "add": "ice=5"}, "CLASS=POINTS"),
        ({"add": "crop=5"}, "with add_to="),
        ({"add_to": gpd.read_file(old).drop(columns="sample_key")}, "has no sample_key"),
    ]:
        with pytest.raises(InputError, match=fault):
            rsclass.sample(path, tmp_path / "more.gpkg", **options)


def test_a_sample_of_version_0_1_0_gets_keys_and_more_points(path, tmp_path):
    keyed = labelled(rsclass.sample(path, tmp_path / "keyed.gpkg", count=150))
    strata = MAP[pixels_of(keyed)]
    sizes = np.bincount(MAP.ravel())[strata]
    old = keyed.drop(columns="sample_key").assign(
        stratum=np.array(["C", "A", "B"])[strata], stratum_ha=sizes * 0.09, stratum_px=sizes
    )
    more = read_vectors(rsclass.sample(path, tmp_path / "more.gpkg", add_to=old.to_crs(4326), count=200).path)
    assert set(more.columns) == set(keyed.columns)
    assert more["sample_key"][:150].tolist() == keyed["sample_key"].tolist()
    assert len(set(zip(*pixels_of(more), strict=True))) == 200
    with pytest.raises(InputError, match="was not drawn on"):
        rsclass.sample(path, tmp_path / "other.gpkg", add_to=old.assign(stratum_px=sizes + 1), count=200)
