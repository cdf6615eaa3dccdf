"""Momentum and the Hermite series, which only long fits reach, against plain NumPy and LIBSVM."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from rsclass.svm.solve import hermite, rbf
from rsclass.svm.solve.passes import subtract_sums
from rsclass.svm.solve.pool import SolverPool
from rsclass.svm.solve.smo import HIGH, LOW, RESIDUAL, WEIGHT
from rsclass.training.learner import Method
from rsclass.training.svm import SVMLearner
from tests.svm.oracles import blobs, decision_values, worst_violation


def kernel(a, b):
    return np.exp2(-cdist(a, b, "sqeuclidean"))


def cloud(rng, count, bands):
    """Correlated bands with long tails, as in a scene."""
    spreads = 10 ** rng.uniform(-1, 0.3) * 0.5 ** np.arange(bands)
    return rng.standard_t(5, (count, bands)) * spreads @ np.linalg.qr(rng.normal(size=(bands, bands)))[0]


@pytest.fixture
def long_at_once(monkeypatch):
    """Small problems take the ways of large ones. Gives the number of targets that each series served."""
    served, subtract = [], hermite.Series._subtract_series
    monkeypatch.setattr(rbf, "LONG_WORK", -1)
    monkeypatch.setattr(rbf, "LONG_PASSES", -1)
    monkeypatch.setattr(hermite, "LEAST_GAIN", 1)
    monkeypatch.setattr(
        hermite.Series, "_subtract_series", lambda *a: served.append(len(a[2])) or subtract(*a)
    )
    return served


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-5), (np.float64, 1e-13)])
@pytest.mark.parametrize("count", [0, 1, 17, 203])
def test_a_pass_sums_the_kernel(dtype, error, count):
    rng = np.random.default_rng(count)
    rows, weights = cloud(rng, 500, 7).astype(dtype), rng.normal(size=count)
    targets, sources = rng.permutation(500)[:333], rng.permutation(500)[:count]
    residuals, expected = np.ones((2, 500))
    subtract_sums(rows, targets, sources, weights, residuals, SolverPool(1))
    expected[targets] -= kernel(rows[targets], rows[sources]) @ weights
    assert np.abs(residuals - expected).max() < error


@pytest.mark.parametrize("seed", range(12))
def test_the_series_gives_each_kernel_value_that_it_promises(seed):
    rng = np.random.default_rng(seed)
    rows = (cloud(rng, 600, 1 + seed % 6) + rng.normal()).astype(np.float32)
    series = hermite.Series.of(rows)
    order = min(int(np.quantile(series.needs, rng.uniform(0.3, 0.95))), len(series.counts) - 1)
    held = np.flatnonzero(series.needs <= order)
    assert len(held) > 20
    for source in held[np.argsort(series.needs[held])[[0, -2, -1]], None]:
        values = np.zeros(len(rows))
        series._subtract_series(order, held, source, -np.ones(1), values, SolverPool(1))
        assert np.abs(values[held] - kernel(rows[held], rows[source])[:, 0]).max() < 8e-7  # with rounding


@pytest.mark.parametrize("bands", [1, 2])
def test_the_series_is_right_out_to_the_last_sample_that_it_serves(bands):
    rows = np.random.default_rng(0).uniform(-40, 40, (3000, bands)).astype(np.float32)
    series, values = hermite.Series.of(rows), np.zeros(len(rows))
    order = len(series.counts) - 1
    held = np.flatnonzero(series.needs <= order)
    source = held[[np.abs(series.points[held, 0]).argmax()]]
    series._subtract_series(order, held, source, -np.ones(1), values, SolverPool(1))
    assert np.abs(values[held] - kernel(rows[held], rows[source])[:, 0]).max() < 1e-5


@pytest.mark.parametrize("oddity", ["none", "constant band", "stray", "one point", "two clouds", "wide"])
def test_a_pass_through_the_series_sums_the_kernel(oddity, long_at_once):
    rng = np.random.default_rng(0)
    rows, weights = cloud(rng, 3000, 3).astype(np.float32), rng.normal(size=2001)
    if oddity == "constant band":
        rows[:, 1] = 7
    elif oddity == "stray":
        rows[::100] = -3.4e38
    elif oddity == "two clouds":
        rows[::3] += 500
    else:
        rows *= {"none": 1, "one point": 0, "wide": 1000}[oddity]
    sums = np.zeros(len(rows))
    with SolverPool(2) as pool:
        hermite.Series.of(rows).subtract_sums(rows, np.arange(3000), np.arange(2001), -weights, sums, pool)
    assert np.abs(sums - kernel(rows, rows[:2001]) @ weights).max() < 5e-5
    assert long_at_once or oddity in ("two clouds", "wide")


@pytest.mark.parametrize("seed", range(3))
def test_momentum_saves_steps_and_keeps_weights_and_residuals_true(seed):
    rng = np.random.default_rng(seed)
    X, y = blobs(rng, 900, 4, 2, spread=3)
    rows, signs, work = (X / 4).astype(np.float32), 1 - 2 * y, []
    limits = signs * rng.uniform(30, 100, len(y))
    for before in 0, int(rbf.LONG_WORK) + 1:
        problem = rbf.Problem(rows, rbf.initial_state(limits), SolverPool(1))
        problem.work = before
        problem.run_smo(1e-3, 10**6)
        work.append(problem.work - before)
    state = problem.state
    assert work[1] < 0.75 * work[0]
    assert ((state[LOW] <= state[WEIGHT]) & (state[WEIGHT] <= state[HIGH])).all()
    assert abs(state[WEIGHT].sum()) < 1e-7
    assert np.abs(signs - kernel(rows, rows) @ state[WEIGHT] - state[RESIDUAL]).max() < 3e-4


@pytest.mark.parametrize("seed", range(8))
def test_a_long_fit_meets_the_optimality_conditions(seed, long_at_once):
    rng = np.random.default_rng(seed)
    X = cloud(rng, 7000, 1 + seed % 4)
    y, weights = (
        (X[:, 0] / X[:, 0].std() + rng.normal(size=len(X)) > 0).astype(int),
        rng.uniform(0.2, 3, len(X)),
    )
    method = Method(10 ** rng.uniform(-1, 1.3), 10 ** rng.uniform(-1.5, -0.5) / X.var(axis=0).sum())
    with SolverPool(2) as pool:
        result = SVMLearner().fit(X, y, weights, method, pool)
    assert long_at_once
    assert worst_violation(result, X, y, method.C * weights) < 1.1e-3


def test_a_long_fit_gives_the_values_of_libsvm_on_any_threads(long_at_once):
    X, y = blobs(np.random.default_rng(0), 6000, 2, 2, spread=2)
    with SolverPool(3) as pool:
        one, three = (
            SVMLearner().fit(X, y, np.ones(len(y)), Method(3, 0.1), each).classifier
            for each in (SolverPool(1), pool)
        )
    expected = -SVC(C=3, gamma=0.1).fit(X, y).decision_function(X[:1000])
    assert long_at_once
    assert np.array_equal(one.weights, three.weights)
    assert np.abs(decision_values(one, X[:1000])[:, 0] - expected).max() < 0.01


def test_momentum_does_not_depend_on_which_rows_other_threads_have_filled(long_at_once):
    X, y = blobs(np.random.default_rng(0), 5000, 5, 2, spread=4)
    with SolverPool(2) as pool:
        one, two = (
            SVMLearner().fit(X, y, np.ones(len(y)), Method(30, 0.02), each) for each in (SolverPool(1), pool)
        )
    assert np.array_equal(one.classifier.weights, two.classifier.weights)
    assert set(one.support) <= set(one.needed)
