"""The solvers reach the optimum of all samples, which plain NumPy can check without solving."""

import tracemalloc
from itertools import product

import numpy as np
import pytest
from sklearn.svm import SVC

from rsclass.progress import listening
from rsclass.svm.machine import TreePlanes
from rsclass.svm.predict.predictor import Predictor
from rsclass.svm.solve.pool import SolverPool
from rsclass.svm.solve.working_set import select_working_set
from rsclass.training.learner import Method
from rsclass.training.learners import LEARNERS
from rsclass.training.svm import SVMLearner, grid_labels
from tests.svm.oracles import blobs, decision_values, voted, worst_violation


@pytest.mark.parametrize("seed", range(24))
def test_no_sample_violates_the_optimality_conditions(seed):
    rng = np.random.default_rng(seed)
    count, bands = int(rng.choice([2, 7, 65, 900, 2500, 7000])), int(rng.integers(1, 12))
    X, y = blobs(rng, count, bands, 2, spread=rng.uniform(0.3, 2))
    X[:3] *= 50 if seed % 4 == 0 else 1
    weights = rng.uniform(0.2, 3, count)
    method = Method(10 ** rng.uniform(-2, 2.5), None if seed % 3 == 0 else 10 ** rng.uniform(-2, 0.5) / bands)
    with SolverPool(2) as pool:
        assert (
            worst_violation(
                SVMLearner().fit(X + 1000, y, weights, method, pool), X + 1000, y, method.C * weights
            )
            < 2e-3
        )


@pytest.mark.parametrize(
    ("C", "gamma", "tolerance"), [(1e5, 0.5, 1e-3), (1e6, 1e-5, 1e-3), (1, 0.5, 1e-9), (1e6, None, 1e-3)]
)
def test_what_float32_cannot_resolve_is_still_solved(C, gamma, tolerance):
    X, y = blobs(np.random.default_rng(0), 300, 3, 2, spread=2)
    result = SVMLearner().fit(X, y, np.ones(300), Method(C, gamma, tolerance=tolerance), SolverPool(1))
    assert worst_violation(result, X, y, np.full(300, C)) < 2 * tolerance


@pytest.mark.parametrize("seed", range(3))
def test_rounding_that_nears_the_tolerance_leaves_no_violator(seed):
    X, y = blobs(np.random.default_rng(seed), 6000, 3, 2, spread=2.5)
    result = SVMLearner().fit(X, y, np.ones(6000), Method(200, 0.01), SolverPool(1))
    assert worst_violation(result, X, y, np.full(6000, 200)) < 1e-3


def test_the_model_depends_neither_on_threads_nor_on_the_order_of_the_samples():
    rng = np.random.default_rng(0)
    X, y = blobs(rng, 9000, 4, 3, spread=1.5)
    order, ones = rng.permutation(len(y)), np.ones(len(y))
    with SolverPool(3) as pool:
        first, second = (
            SVMLearner().fit(X, y, ones, Method(5, 0.4), SolverPool(1)),
            SVMLearner().fit(X[order], y[order], ones, Method(5, 0.4), pool),
        )
    assert np.array_equal(first.classifier.weights, second.classifier.weights)
    assert np.array_equal(first.support, order[second.support])


def test_the_repair_needs_few_samples_of_classes_that_barely_meet():
    X, y = blobs(np.random.default_rng(1), 20_000, 4, 2, spread=0.5)
    result = SVMLearner().fit(X, y, np.ones(len(y)), Method(10, 0.25), SolverPool(1))
    assert set(result.kept) | set(result.support) <= set(result.needed)
    assert len(result.needed) < 2000


def test_tree_planes_separate_a_chain_of_classes_with_one_plane_fewer():
    y = np.repeat([2, 0, 3, 1], 50)
    X = np.repeat([0.0, 4, 8, 12], 50)[:, None] + np.random.default_rng(0).normal(0, 0.4, (200, 2))
    planes = (
        LEARNERS["mst-planes"]
        .fit(X, y, np.ones(200), Method(1, None, repair=False, classifier="mst-planes"), SolverPool(1))
        .classifier
    )
    assert {frozenset(pair) for pair in planes.pairs.tolist()} == {
        frozenset(p) for p in [(2, 0), (0, 3), (3, 1)]
    }
    assert np.allclose(np.linalg.norm(planes.normals(), axis=1), 1)
    assert (planes.choose(decision_values(planes, X))[0] == y).all()


@pytest.mark.parametrize("with_free", [False, True])
def test_a_subset_has_the_worst_violators_and_is_never_larger_than_asked(with_free):
    """One that is not smaller than its problem would recurse without end."""
    scores = np.random.default_rng(0).normal(size=(2, 500)).astype(np.float32)
    scores[0, :200], scores[1, 200:450], scores[1, 450:] = -np.inf, -np.inf, -scores[0, 450:]
    worst = set(scores.argmax(axis=1))
    chosen = set(select_working_set(scores, 120, 0.0, 50 * with_free))
    assert 100 < len(chosen) <= 120
    assert chosen >= worst | set(range(450, 450 + 50 * with_free))


@pytest.mark.parametrize("free", [1, 3000])
def test_a_subset_of_very_many_samples_has_the_free_and_the_worst_and_about_its_size(free):
    scores = np.random.default_rng(0).normal(size=(2, 50_000)).astype(np.float32) / 10
    scores[0, free:20_000], scores[1, 20_000:], scores[1, :free] = -np.inf, -np.inf, -scores[0, :free]
    worst = set(np.argsort(scores)[:, -500:].ravel())
    chosen = set(select_working_set(scores, 6000, 0.0, free))
    assert 5000 < len(chosen) < 7000
    assert chosen >= worst | set(range(free))


@pytest.mark.parametrize("count", [4097, 6000])
def test_more_free_samples_than_smo_can_hold_are_solved(count):
    X, y = blobs(np.random.default_rng(0), count, 6, 2, spread=3)
    result = SVMLearner().fit(X, y, np.ones(count), Method(10, 1.0), SolverPool(1))
    assert len(result.support) > 0.95 * count
    assert worst_violation(result, X, y, np.full(count, 10)) < 2e-3


@pytest.mark.parametrize("count", [4096, 4097, 9000])
def test_many_bands_are_solved_from_no_start(count):
    X, y = blobs(np.random.default_rng(0), count, 40, 2, spread=5)
    result = SVMLearner().fit(X, y, np.ones(count), Method(1, 3e-4, reducer="none"), SolverPool(1))
    assert worst_violation(result, X, y, np.ones(count)) < 1e-3


@pytest.mark.parametrize("stray", [1e20, -3.4e38])
def test_a_stray_nodata_value_costs_the_other_samples_no_precision(stray):
    X, y = blobs(np.random.default_rng(0), 400, 4, 2, spread=1.5)
    X[0], ones = stray, np.ones(400)
    result = SVMLearner().fit(X, y, ones, Method(1, 0.3), SolverPool(1))
    assert worst_violation(result, X, y, ones) < 2e-3
    expected = voted(result.classifier, decision_values(result.classifier, X))
    assert np.array_equal(Predictor(result.classifier).decide(X).labels, expected)


def test_the_dual_weights_of_a_costly_linear_fit_give_its_plane():
    X, y = blobs(np.random.default_rng(0), 4000, 4, 2, spread=3)
    result = SVMLearner().fit(X, y, np.ones(4000), Method(1e6, None), SolverPool(1))
    assert np.allclose(decision_values(result.dual, X), decision_values(result.classifier, X), atol=1e-3)


@pytest.mark.parametrize("gamma", [0.3, None])
def test_one_long_pair_shows_its_progress(gamma):
    X, y = blobs(np.random.default_rng(0), 30_000, 4, 2, spread=3)
    shares = []
    with listening(lambda step, done, total: shares.append(done / total)), SolverPool(2) as pool:
        SVMLearner().fit(X, y, np.ones(len(y)), Method(1, gamma), pool)
    assert len(shares) > 3
    assert shares == sorted(set(shares))
    assert (shares[0], shares[-1]) == (0, 1)


def test_many_planes_label_many_pixels_in_little_memory():
    rng, planes = np.random.default_rng(0), np.arange(200)
    edges, normals = np.column_stack([planes + 1, planes // 2]), rng.normal(size=(200, 3))
    machine = TreePlanes(edges, rng.normal(size=200), normals, planes, planes, np.ones(200), None)
    X, predictor = rng.normal(size=(60_000, 3)), Predictor(machine)
    expected = machine.choose(decision_values(machine, X[::50]))[0]
    assert np.array_equal(predictor.decide(X, np.arange(0, len(X), 50)).labels[::50], expected)
    tracemalloc.start()
    labels = predictor.decide(X).labels
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(labels[::50], expected)
    assert peak < 40e6  # all the distances would take 96 MB


@pytest.mark.parametrize("seed", range(6))
def test_a_grid_gives_the_labels_of_libsvm(seed):
    rng = np.random.default_rng(seed)
    classes, bands = int(rng.choice([2, 5, 30])), int(rng.integers(1, 20))
    X, y = blobs(rng, 900, bands, classes, spread=rng.uniform(0.2, 2))
    weights, grid = rng.uniform(0.2, 3, 600), ([0.1, 1.0, 10.0, 100.0], [0.1 / bands, 1 / bands])
    labels = grid_labels(X[:600], y[:600], weights, X[600:], grid, 1e-3, SolverPool(1))
    for (row, C), (column, gamma) in product(*map(enumerate, grid)):
        expected = SVC(C=C, gamma=gamma).fit(X[:600], y[:600], weights).predict(X[600:])
        assert (labels[row, column] == expected).mean() > 0.98


def test_small_and_large_pairs_of_one_fit_give_the_values_of_libsvm():
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(6), [2900, 1, 64, 65, 400, 7])
    X = rng.normal(size=(6, 4))[y] * 1.5 + rng.normal(size=(len(y), 4))
    with SolverPool(2) as pool:
        machine = SVMLearner().fit(X, y, np.ones(len(y)), Method(10, 0.3), pool).classifier
    expected = SVC(C=10, gamma=0.3, decision_function_shape="ovo").fit(X, y).decision_function(X)
    assert np.abs(decision_values(machine, X) - expected).max() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_huge_cost_on_overlapping_classes_is_solved(seed, caplog):
    rng = np.random.default_rng(seed)
    X, y = blobs(rng, 700, 3, 2, spread=3)
    weights = rng.uniform(0.2, 3, len(y))
    result = SVMLearner().fit(X, y, weights, Method(1e7, 0.05), SolverPool(1))
    assert worst_violation(result, X, y, 1e7 * weights) < 2e-3
    assert not caplog.records
