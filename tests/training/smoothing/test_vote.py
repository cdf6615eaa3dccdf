import json
import tomllib
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pytest
from scipy import ndimage
from sklearn.neighbors import KNeighborsClassifier

import rsclass
from rsclass.accuracy.held_out import held_out_map
from rsclass.classification.options import MapOptions
from rsclass.demo import simulate
from rsclass.errors import InputError
from rsclass.training.options import TrainOptions
from rsclass.training.smoothing import held_out
from rsclass.training.train import train_and_validate
from tests.builders import CRS, pixel_box, read_band, striped_labels, striped_scene, write_raster

FIXED = {"C": 1, "gamma": 0.2}


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """A scene of which the SVM alone gets over a tenth wrong, and its samples."""
    scene = write_raster(tmp_path_factory.mktemp("noisy") / "s.tif", striped_scene(noise=260, seed=3)[0])
    return scene, rsclass.extract_samples(scene, striped_labels())


def map_of(scene, model, folder, **options):
    return read_band(rsclass.classify(scene, model, folder / "map.tif", overwrite=True, **options))


def test_the_default_votes_and_classify_can_overrule_the_stored_reach(noisy, striped, tmp_path):
    rsclass.train(noisy[1], **FIXED).save(tmp_path / "model.npz")
    model = rsclass.load_model(tmp_path / "model.npz")
    voted, short, plain = (map_of(noisy[0], model, tmp_path, smooth=each) for each in ("auto", 1, 0))
    errors = [(each != striped.truth).mean() for each in (voted, short, plain)]
    assert max(errors[:2]) < 0.02 < 0.1 < errors[2]
    assert not np.array_equal(voted, short)
    assert np.array_equal(plain[noisy[1].row, noisy[1].col], model.predict(noisy[1].X))
    assert np.array_equal(voted, map_of(noisy[0], model, tmp_path, smooth=model.smooth))


def test_a_model_without_a_guide_votes_only_when_asked(noisy, striped, tmp_path):
    scene, samples = noisy
    for model in rsclass.train(samples, smooth=0, **FIXED), KNeighborsClassifier().fit(samples.X, samples.y):
        assert (map_of(scene, model, tmp_path) != striped.truth).mean() > 0.1
        assert (map_of(scene, model, tmp_path, smooth=7) != striped.truth).mean() < 0.02
    with pytest.raises(InputError, match="trained without a vote"):
        map_of(scene, rsclass.train(samples, smooth=0, **FIXED), tmp_path, smooth=3, confidence=True)


def test_the_demo_keeps_its_roads_of_one_pixel(tmp_path):
    files = simulate(tmp_path, sensor="irs-1d")
    model = rsclass.train(rsclass.extract_samples(files.scene, files.labels, legend=files.legend))
    truth = read_band(files.truth)
    voted, plain = (map_of(files.scene, model, tmp_path, smooth=reach) for reach in (15, 0))
    concrete = truth == model.legend.codes[model.legend.names.index("concrete")]
    pieces = ndimage.label(concrete & ~ndimage.binary_opening(concrete, np.ones((2, 2))), np.ones((3, 3)))[0]
    roads = (pieces > 0) & (np.bincount(pieces.ravel())[pieces] >= 6) & (plain == truth)
    assert roads.sum() > 100
    assert (voted == truth)[roads].mean() > 0.85
    assert (voted != truth).mean() < 0.8 * (plain != truth).mean()


def test_points_on_fine_grained_ground_choose_no_long_reach(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 3, (80, 80))
    scene = write_raster(tmp_path / "s.tif", rng.normal(100 + 3 * truth, 1, (1, 80, 80)).astype("float32"))
    places = [(row, col) for row in range(2, 80, 5) for col in range(2, 80, 5)]
    points = [pixel_box(*place, 1, 1).centroid for place in places]
    labels = gpd.GeoDataFrame({"class": [truth[place] for place in places]}, geometry=points, crs=CRS)
    assert rsclass.train(rsclass.extract_samples(scene, labels), **FIXED).smooth == 0


def test_nodata_neither_votes_nor_changes(noisy, tmp_path):
    model, values = rsclass.train(noisy[1], smooth=7, **FIXED), striped_scene(noise=260, seed=3)[0]
    holes, maps = np.random.default_rng(0).random((60, 90)) < 0.3, []
    for nodata in 9999, 60000:
        scene = write_raster(tmp_path / f"{nodata}.tif", np.where(holes, nodata, values), nodata=nodata)
        maps.append(map_of(scene, model, tmp_path))
    assert np.array_equal(*maps)
    assert np.array_equal(maps[0] == 0, holes)


@pytest.mark.parametrize("reach", [1, 3])
def test_confidence_is_the_share_of_voted_labels_that_are_right(tmp_path, reach):
    values, truth = striped_scene(noise=700, seed=1)
    scene = write_raster(tmp_path / "s.tif", values)
    model = rsclass.train(rsclass.extract_samples(scene, striped_labels()), **FIXED)
    made = rsclass.classify(scene, model, tmp_path / "map.tif", smooth=reach, confidence=True)
    confidence, right = read_band(made.layers["confidence"]), read_band(made) == truth
    for own in confidence < confidence.mean(), confidence >= confidence.mean():
        assert right[own].mean() == pytest.approx(confidence[own].mean(), abs=0.09)


@pytest.mark.parametrize("options", [{}, {"context": 3}])
def test_the_held_out_vote_is_that_of_the_tile_function(noisy, options):
    samples = noisy[1]
    training = train_and_validate(samples, TrainOptions(smooth=7, **FIXED, **options))
    quick, by_tiles = (
        held_out_map(samples, training, training.deals[0], MapOptions(**each), 0) for each in ({}, {"mmu": 1})
    )
    assert np.array_equal(quick, by_tiles)
    assert (quick == samples.class_index).mean() > (training.held_out == samples.class_index).mean()


def test_training_pixels_next_to_a_held_out_one_do_not_flatter_it(tmp_path):
    """The image is pure noise, and a classifier that learns by heart is right at its training pixels."""
    rng = np.random.default_rng(0)
    scene = write_raster(tmp_path / "s.tif", rng.normal(100, 10, (4, 60, 60)).astype("float32"))
    boxes = [(1 + col // 30, pixel_box(row, col, 4, 4)) for row in range(0, 60, 6) for col in range(0, 60, 6)]
    labels = gpd.GeoDataFrame(boxes, columns=["class", "geometry"], crs=CRS)
    result = rsclass.run(scene, labels, tmp_path / "result", smooth=15, C=1000, gamma=10)
    assert result.assessment.overall_accuracy < 0.65


def test_a_folds_own_labels_do_not_choose_its_reach(noisy):
    [voted] = train_and_validate(noisy[1], TrainOptions(**FIXED)).voted
    correct = voted.correct.copy()
    correct[1:, voted.data.fold == 0] = False
    assert replace(voted, correct=correct).best(0) == voted.best(0) > 0
    assert replace(voted, correct=correct).scores(1)[-1] < voted.scores(1)[-1]


def test_some_cells_stand_for_samples_that_are_spread_widely(noisy, tmp_path, monkeypatch):
    monkeypatch.setattr(held_out, "CELL", 3)
    monkeypatch.setattr(held_out, "MOST_CELLS", 90)
    weights = held_out.voting_weights(noisy[1], 0)
    assert 0.3 < (weights == 0).mean() < 0.7
    assert np.bincount(noisy[1].class_index, weights) == pytest.approx(300, rel=0.3)
    result = rsclass.run(noisy[0], striped_labels(), tmp_path, **FIXED).assessment
    assert result.overall_accuracy > 0.95
    assert result.tally.count.sum() == pytest.approx(weights.sum(), abs=3)


def test_a_run_toml_from_before_the_vote_repeats_its_map(noisy, cli, tmp_path):
    striped_labels().to_file(tmp_path / "labels.gpkg")
    rsclass.run(noisy[0], tmp_path / "labels.gpkg", tmp_path / "new", **FIXED)
    text = (tmp_path / "new/run.toml").read_text()
    assert tomllib.loads(text)["smooth"] == "auto"
    # Version 0.1.0 wrote no smooth, and always wrote max_samples.
    (tmp_path / "new/old.toml").write_text(text.replace('smooth = "auto"', "max_samples = 200000"))
    assert cli("run", "--config", tmp_path / "new/old.toml", "-o", tmp_path / "old").exit_code == 0
    assert rsclass.load_model(tmp_path / "old/model.npz").smooth == 0


@pytest.mark.parametrize("value", [-1, 32, 1.5, "much", True])
def test_a_reach_that_makes_no_sense_is_refused(noisy, value):
    with pytest.raises(InputError, match="smooth"):
        rsclass.train(noisy[1], smooth=value)


@pytest.mark.parametrize("damage", [{"reach": 10**6}, {"origin": [0]}, {"axes": [[1, 1, 1, 1]]}])
def test_a_damaged_vote_is_refused(striped, tmp_path, damage):
    with np.load(striped.model_file) as file:
        arrays = dict(file)
    header = json.loads(str(arrays["header"]))
    header["vote"] |= damage
    np.savez(tmp_path / "model.npz", **arrays | {"header": np.array(json.dumps(header))})
    with pytest.raises(InputError, match="'vote' is malformed"):
        rsclass.load_model(tmp_path / "model.npz")
