import pickle

import numpy as np
import pytest
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.data import SCENES, standardised, table
from rsclass import MultiseedSVC
from rsclass.grid.tiles import Tile
from tests.svm.oracles import blobs


@parametrize_with_checks([MultiseedSVC(), MultiseedSVC(kernel="linear")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "settings",
    [{}, {"C": 30, "gamma": 0.1, "class_weight": "balanced"}, {"kernel": "linear", "class_weight": {"b": 3}}],
)
def test_it_stands_in_for_svc(classes, settings):
    rng = np.random.default_rng(classes)
    X, y = blobs(rng, 500, 5, classes, spread=1.6)
    y, pixels = np.array(list("abcd"))[np.where(rng.random(500) < 0.2, 0, y)], rng.normal(size=(300, 5))
    ours, theirs = (kind(tol=1e-6, **settings).fit(X, y) for kind in (MultiseedSVC, SVC))
    for shape in "ovr", "ovo":
        found, expected = (
            m.set_params(decision_function_shape=shape).decision_function(pixels) for m in (ours, theirs)
        )
        assert found == pytest.approx(expected, abs=1e-3)
    assert sorted(ours.support_) == sorted(theirs.support_)
    assert ours.n_support_.tolist() == theirs.n_support_.tolist()
    assert ours.intercept_ == pytest.approx(theirs.intercept_, abs=1e-3)
    duals = [m.dual_coef_[:, np.argsort(m.support_)] for m in (ours, theirs)]
    assert duals[0] == pytest.approx(duals[1], abs=0.02)
    if "kernel" in settings:
        assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-3)
    assert (pickle.loads(pickle.dumps(ours)).predict(pixels) == theirs.predict(pixels)).all()


def test_sample_weights_act_as_in_svc_and_a_class_of_no_weight_is_absent():
    rng = np.random.default_rng(0)
    X, y = blobs(rng, 600, 3, 3)
    weights = rng.uniform(0.1, 4, 600) * (y > 0)
    ours = MultiseedSVC(gamma=0.5).fit(X, y, sample_weight=weights)
    theirs = SVC(gamma=0.5).fit(X[y > 0], y[y > 0], sample_weight=weights[y > 0])
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=5e-3)
    assert np.array_equal(X[ours.support_], ours.support_vectors_)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("reducer", ["multiseed", "pca", "mahalanobis", "euclidean", "random", "none"])
def test_every_reducer_with_repair_gives_the_full_svm(reducer, kernel):
    X, y = blobs(np.random.default_rng(5), 9000, 4, 3, spread=1.3)
    ours = MultiseedSVC(kernel=kernel, reducer=reducer).fit(X[:5000], y[:5000])
    assert (
        ours.predict(X[5000:]) == SVC(kernel=kernel).fit(X[:5000], y[:5000]).predict(X[5000:])
    ).mean() >= 0.998


def test_without_repair_it_is_the_svm_of_the_reduced_set():
    X, y = blobs(np.random.default_rng(6), 3000, 4, 3, spread=1.3)
    ours = MultiseedSVC(gamma=0.3, repair=False).fit(X, y)
    kept = ours.reduced_indices_
    assert len(kept) < 1500
    assert (ours.predict(X) == SVC(gamma=0.3).fit(X[kept], y[kept]).predict(X)).mean() >= 0.998


@pytest.mark.parametrize(
    "settings", [{"C": 0}, {"gamma": -1}, {"gamma": "big"}, {"kernel": "poly"}, {"reducer": "x"}]
)
def test_a_bad_parameter_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        MultiseedSVC(**settings).fit([[0], [1]], [0, 1])


def agreement(X, y, pixels):
    X, pixels = standardised(X, pixels)
    ours, theirs = (
        kind(C=10, gamma=2 / X.shape[1]).fit(X, y).predict(pixels) for kind in (MultiseedSVC, SVC)
    )
    return (ours == theirs).mean()


@pytest.mark.parametrize(
    "name", ["bupa", "covtype_50k", "german", "ijcnn1", "letter", "pima", "satimage", "shuttle", "usps"]
)
def test_real_tables_get_the_labels_of_libsvm(data, name):
    arrays = table(name)
    if "X" in arrays:
        assert agreement(arrays["X"][:8000], arrays["y"][:8000], arrays["X"][-2000:]) >= 0.998
    else:
        assert agreement(arrays["X_train"], arrays["y_train"], arrays["X_test"][:4000]) >= 0.998


@pytest.mark.parametrize("name", ["Gewata", "Chiapas", "North Carolina", "Para Landsat"])
def test_real_scenes_get_the_labels_of_libsvm(data, name):
    samples = SCENES[name].samples()
    with samples.scenes[0] as scene:
        values, valid = scene.read(Tile(0, 0, *scene.grid.shape))
    assert agreement(samples.X, samples.y, values[:, valid].T[:: valid.sum() // 10_000]) >= 0.998
