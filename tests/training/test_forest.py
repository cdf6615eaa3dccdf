import pickle
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.naive_bayes import GaussianNB

import rsclass
from rsclass.errors import InputError
from rsclass.training.trees import Forest, ForestPredictor
from tests.builders import read_band, striped_labels, striped_scene, write_raster


@pytest.fixture(scope="module")
def forest(striped, tmp_path_factory):
    folder = tmp_path_factory.mktemp("forest")
    options = {"classifier": "random-forest", "confidence": True, "novelty": True, "threads": 1}
    return rsclass.run(striped.scene, striped.labels, folder, **options)


@pytest.mark.parametrize("seed", range(12))
def test_labels_and_margins_are_those_of_scikit_learn(seed):
    """Few trees and few distinct values give ties, mixed leaves, and pixels that lie on a threshold."""
    rng = np.random.default_rng(seed)
    bands, classes, step = rng.integers(1, 9), rng.integers(2, 9), rng.choice([1, 0.1])
    X = rng.integers(0, 6, (300, bands)) * step
    y = np.unique((X[:, 0] / step + rng.integers(0, 3, 300)).round() % classes, return_inverse=True)[1]
    kind = (RandomForestClassifier, ExtraTreesClassifier)[seed % 2]
    theirs = kind(rng.choice([1, 2, 10, 30]), min_samples_leaf=rng.choice([1, 1, 7]), random_state=seed)
    theirs.fit(X, y, sample_weight=rng.random(300) if seed % 3 == 0 else None)
    pixels = (rng.integers(-1, 13, (rng.choice([1, 65, 20_001]), bands)) * step / 2).astype(
        rng.choice(["f4", "f8"]), order=rng.choice(["C", "F"])
    )
    merges = np.arange(y.max() + 1) // (1 + seed % 2)
    ours, labels = ForestPredictor(Forest.of(theirs), bands, merges), theirs.predict(pixels)
    assert np.array_equal(ours.decide_all(pixels, 2).labels, labels)

    todo = np.flatnonzero(rng.random(len(pixels)) < 0.7)
    shares, found = theirs.predict_proba(pixels), ours.decide(pixels, todo, slack=0.05)
    margins = shares.max(axis=1) - (shares * (merges != merges[labels, None])).max(axis=1)
    assert np.array_equal(found.labels[todo], labels[todo])
    assert found.margins[todo] == pytest.approx(margins[todo], abs=1e-6)


@pytest.mark.parametrize("y", [[0, 0, 0], [0, 1, 1]])
def test_a_tree_may_be_a_single_leaf(y):
    X = np.ones((3, 2))
    theirs = RandomForestClassifier(9, random_state=0).fit(X, y)
    assert np.array_equal(ForestPredictor(Forest.of(theirs), 2).decide(X).labels, theirs.predict(X))


def test_the_saved_model_is_scikit_learns_default_forest(striped, forest):
    theirs = RandomForestClassifier(random_state=0).fit(striped.samples.X, striped.samples.y)
    pixels = striped.values.reshape(4, -1).T
    assert np.array_equal(
        rsclass.load_model(forest.folder / "model.npz").predict(pixels), theirs.predict(pixels)
    )


def test_a_run_has_its_layers_and_pages(striped, forest):
    assert (read_band(forest.maps[0]) == striped.truth).mean() > 0.95
    assert read_band(forest.folder / "map_confidence.tif").mean() == pytest.approx(
        forest.assessment.overall_accuracy, abs=0.03
    )
    assert np.median(read_band(forest.folder / "map_novelty.tif")) < 1
    assert "random forest of 100 trees" in (forest.folder / "report.html").read_text()
    assert "Support vectors" not in (forest.folder / "diagnostics.html").read_text()
    settings = tomllib.loads((forest.folder / "run.toml").read_text())
    assert settings["classifier"] == "random-forest"
    assert "kernel" not in settings


def test_classifying_imports_no_scikit_learn(striped, forest, tmp_path):
    code = "import rsclass, sys; rsclass.classify(*sys.argv[1:]); assert 'sklearn' not in sys.modules"
    words = [striped.scene, forest.folder / "model.npz", tmp_path / "map.tif"]
    subprocess.run([sys.executable, "-c", code, *words], check=True)
    assert np.array_equal(read_band(tmp_path / "map.tif"), read_band(forest.maps[0]))


def test_a_predictor_can_be_sent_to_a_worker(striped, forest):
    predictor, X = forest.model.predictor(), striped.samples.X
    assert np.array_equal(pickle.loads(pickle.dumps(predictor)).decide(X).labels, predictor.decide(X).labels)


def test_class_weights_favour_their_class(tmp_path):
    values = striped_scene(noise=400)[0]
    samples = rsclass.extract_samples(write_raster(tmp_path / "scene.tif", values), striped_labels())
    options = {"classifier": RandomForestClassifier(10, min_samples_leaf=10), "hold_out": False}
    plain, weighted = (
        (rsclass.train(samples, class_weight=weight, **options).predict(values.reshape(4, -1).T) == 1).mean()
        for weight in (None, {"crop": 10})
    )
    assert weighted > plain + 0.1


@pytest.mark.parametrize(
    "words", [["-C", "3"], ["--gamma", "1"], ["--kernel", "linear"], ["--reducer", "pca"], ["--no-repair"]]
)
def test_an_option_of_the_svm_is_refused(cli, striped, tmp_path, words):
    job = ["train", striped.scene, "--labels", striped.labels, "-o", tmp_path / "model.npz"]
    result = cli(*job, "--classifier", "random-forest", *words)
    assert result.exit_code
    assert f" {words[0]} is an option of the SVM" in result.stderr


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("children", np.zeros_like),  # a loop
        ("children", lambda array: np.column_stack([array[:, 0], np.arange(len(array))])),
        ("children", lambda array: array + 1),
        ("children", lambda array: -array),
        ("children", lambda array: array[1:]),
        ("roots", lambda array: array + 10**6),
        ("roots", lambda array: array.astype(np.int64) + 2**32),
        ("roots", lambda array: array[:0]),
        ("features", lambda array: array + 1),
        ("features", lambda array: array[1:]),
        ("thresholds", lambda array: array * np.nan),
        ("thresholds", lambda array: array.astype(float) * 1e300),
        ("shares", lambda array: array[:, 1:]),
        ("shares", lambda array: 2 * array),
    ],
)
def test_a_damaged_forest_is_refused(forest, tmp_path, name, damage):
    with np.load(forest.folder / "model.npz") as file:
        np.savez(tmp_path / "model.npz", **{**file, name: damage(file[name])})
    with pytest.raises(InputError, match=f"'{name}' is malformed"):
        rsclass.load_model(tmp_path / "model.npz")


@pytest.mark.parametrize("classifier", [RandomForestClassifier(10), GaussianNB()])
def test_the_vote_follows_a_forest_or_any_other_classifier(tmp_path, classifier):
    values, truth = striped_scene(noise=250)
    scene = write_raster(tmp_path / "scene.tif", values)
    model = rsclass.train(rsclass.extract_samples(scene, striped_labels()), classifier=classifier)
    voted = rsclass.classify(scene, model, tmp_path / "voted.tif", confidence=True)
    plain = read_band(rsclass.classify(scene, model, tmp_path / "plain.tif", smooth=0).path)
    assert np.array_equal(plain.ravel(), model.predict(values.reshape(4, -1).T))
    right = read_band(voted.path) == truth
    assert right.mean() > (plain == truth).mean() + 0.05
    assert read_band(voted.layers["confidence"]).mean() == pytest.approx(right.mean(), abs=0.05)


@pytest.mark.parametrize("powers", [(-40, -40, -40, -40), (-40, -25, 0, -70)])
def test_bands_of_tiny_values_give_the_same_map(striped, tmp_path, powers):
    maps = []
    for name, exponents in {"plain": (0, 0, 0, 0), "tiny": powers}.items():
        values = np.ldexp(striped.values.astype("f4"), np.reshape(exponents, (4, 1, 1)))
        scene = write_raster(tmp_path / f"{name}.tif", values)
        result = rsclass.run(scene, striped.labels, tmp_path / name, classifier="random-forest", threads=1)
        maps.append(read_band(result.maps[0]))
    assert np.array_equal(*maps)
    assert (maps[1] == striped.truth).mean() > 0.95
