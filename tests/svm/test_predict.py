"""Every fast path gives the labels of a float64 evaluation."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import poisson

from rsclass.svm.blocks import PixelArray, Scaler
from rsclass.svm.machine import Machine, NearestSeed, TreePlanes
from rsclass.svm.predict import planning
from rsclass.svm.predict.landmarks import Landmarks
from rsclass.svm.predict.predictor import Predictor, nearest
from rsclass.svm.predict.products import blocks_for, settle_products
from rsclass.svm.predict.series import factors
from rsclass.svm.predict.vote import Prediction, VoteBuffers
from rsclass.svm.predict.winners import Winners
from rsclass.svm.solve.pool import SolverPool
from rsclass.training.learner import Method
from rsclass.training.svm import SVMLearner
from tests.svm.oracles import blobs, decision_values, random_machine, voted


def awkward_pixels(rng, machine):
    """Ordinary pixels, outliers, the vectors themselves, and pixels a hair from a class boundary."""
    bands = machine.vectors.shape[1]
    plain = rng.normal(size=(2000, bands))
    a, b = plain[:200].copy(), plain[200:400].copy()
    label = voted(machine, decision_values(machine, a))
    close = []
    for halving in range(24):
        middle = (a + b) / 2
        same = voted(machine, decision_values(machine, middle)) == label
        a[same], b[~same] = middle[same], middle[~same]
        close += [middle] if halving % 4 == 3 else []
    outliers = plain[:200] * 10.0 ** rng.uniform(0, 30, (200, 1))
    return np.vstack([plain, *close, outliers, machine.vectors])


def clear_of_ties(machine, values):
    """Within float64's own rounding of a tie, no two evaluations need agree."""
    clear = (np.abs(values) > 1e-15 * machine.weight_sums()).all(axis=1)
    assert clear.mean() > 0.7
    return clear


def smallest_margins(machine, values, labels):
    sides = (machine.pairs[:, 0] == labels[:, None]) * 1.0 - (machine.pairs[:, 1] == labels[:, None])
    return np.where(sides != 0, sides * values, np.inf).min(axis=1)


def with_cells(monkeypatch, machine, scaler, X, depth, degree):
    """Cells of several degrees, some of which lack some pairs; then the likely winners, maybe in 16 bits."""
    listed = np.random.default_rng(depth).random((2**depth, len(machine.pairs))) < 0.7
    listed[::2] = listed[:, 0] = True
    degrees = np.random.default_rng(depth).integers(max(degree - 2, 1), degree + 1, listed.shape) * listed
    degrees[::3, 0] = degree
    degrees = planning.in_couples(degrees, np.arange(9) * 100)
    monkeypatch.setattr(planning, "may_save_time", lambda *_: True)
    monkeypatch.setattr(planning, "direction_pays", lambda *_: depth != 7)
    monkeypatch.setattr(planning, "plan", lambda *_: degrees)
    predictor = Predictor(machine, scaler)
    cascade = predictor.cascade
    cascade.products = cascade.rounded(1) if degree % 2 == 0 else None
    cascade.winners = Winners(machine, cascade.double.vectors, cascade.scaler)
    predictor.compact(lambda: X, len(X), 1)
    assert predictor.cascade.cells is not None
    return predictor


@pytest.mark.parametrize("seed", range(40))
def test_random_models_give_the_float64_labels(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    bands, classes = int(rng.integers(1, 8)), int(rng.integers(2, 7))
    gamma = None if seed % 8 == 0 else 10 ** rng.uniform(-5, 1)
    machine = random_machine(rng, bands, classes, int(rng.integers(3, 150)), gamma, 10 ** rng.uniform(-2, 7))
    scaler = Scaler(rng.normal(size=bands) * 100, 10 ** rng.uniform(-3, 1, bands))
    raw = awkward_pixels(rng, machine) / scaler.scale + scaler.origin
    raw = raw.astype(np.float32 if seed % 2 else np.float64, order="F" if seed % 3 else "C")
    values = decision_values(machine, scaler.apply(raw))
    clear = clear_of_ties(machine, values)

    predictors = [Predictor(machine, scaler)]
    if gamma:
        predictors.append(with_cells(monkeypatch, machine, scaler, raw[:2000], 5 + seed % 3, 1 + seed % 5))
    for predictor in predictors:
        assert (predictor.decide(raw).labels == voted(machine, values))[clear].all()


@pytest.mark.parametrize(("C", "gamma"), [(1, 0.3), (10, 2.0), (1e5, 0.3), (1e4, 1e-4)])
def test_trained_models_give_the_float64_labels_and_margins_within_the_slack(C, gamma, monkeypatch):
    rng = np.random.default_rng(1)
    X, y = blobs(rng, 600, 3, 4)
    machine = SVMLearner().fit(X, y, np.ones(len(y)), Method(C, gamma), SolverPool(1)).classifier
    pixels = awkward_pixels(rng, machine)
    values = decision_values(machine, pixels)
    labels = voted(machine, values)
    margins = smallest_margins(machine, values, labels)

    prediction = with_cells(monkeypatch, machine, None, pixels[:2000], 6, 4).decide(pixels, slack=0.05)
    assert (prediction.labels == labels)[clear_of_ties(machine, values)].all()
    assert np.abs(prediction.margins - margins)[prediction.labels == labels].max() <= 0.05


@pytest.mark.parametrize("stray", [1e9, 1e37, 1e49, 1e100, 1e150])
def test_a_stray_vector_cannot_overflow_the_series(stray, monkeypatch):
    rng = np.random.default_rng(7)
    machine, X = random_machine(rng, 2, 3, 40, 0.01, 10.0), rng.normal(size=(2000, 2))
    machine.vectors[:2] = [[stray, 0], [-stray, stray]]
    monkeypatch.setattr(planning, "may_save_time", lambda *_: True)
    monkeypatch.setattr(planning, "plan", lambda *_: np.full((32, 3), planning.MAX_DEGREE))
    with np.errstate(over="ignore"):
        predictor = Predictor(machine)
        predictor.compact(lambda: X, len(X), 1)
    assert (predictor.decide(X).labels == voted(machine, decision_values(machine, X))).all()


def test_a_large_job_builds_cells_itself_and_they_settle_most_pixels():
    rng = np.random.default_rng(2)
    X, y = blobs(rng, 3000, 4, 3, spread=1.5)
    machine = SVMLearner().fit(X, y, np.ones(len(y)), Method(1, 0.1), SolverPool(1)).classifier
    pixels = blobs(rng, 400_000, 4, 3, spread=1.5)[0]
    predictor = Predictor(machine)
    found = predictor.decide_all(pixels, 2).labels
    assert (found == Predictor(machine).decide(pixels).labels).all()
    assert (found[:5000] == voted(machine, decision_values(machine, pixels[:5000]))).all()

    # With the vectors' weights gone, only what the cells settled can still be right.
    predictor.cascade.single.weights[:] = predictor.cascade.double.weights[:] = 0
    assert (predictor.decide(pixels).labels == found).mean() > 0.9


@pytest.mark.parametrize("seed", range(12))
def test_random_models_of_many_bands_and_classes_give_the_float64_labels_and_margins(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    bands, classes = int(rng.integers(8, 60)), int(rng.integers(2, 13))
    machine = random_machine(
        rng, bands, classes, 90, 10 ** rng.uniform(-2.5, 0) / bands, 10 ** rng.uniform(0, 4)
    )
    pixels = awkward_pixels(rng, machine).astype(np.float32, order="F" if seed % 2 else "C")
    values = decision_values(machine, pixels)
    labels, clear = voted(machine, values), clear_of_ties(machine, values)

    for predictor in Predictor(machine), with_cells(monkeypatch, machine, None, pixels[:2000], 5, 2):
        assert (predictor.decide(pixels).labels == labels)[clear].all()
        prediction = predictor.decide(pixels, slack=0.05)
        assert (prediction.labels == labels)[clear].all()
        margins = smallest_margins(machine, values, labels)[clear]
        np.testing.assert_allclose(prediction.margins[clear], margins, rtol=1e-7, atol=0.05)


def test_many_classes_are_mostly_settled_by_the_likely_winner_however_the_pixels_are_cut():
    rng = np.random.default_rng(5)
    X, y = blobs(rng, 2400, 70, 12, spread=4)
    machine = SVMLearner().fit(X, y, np.ones(len(y)), Method(10, 0.0005), SolverPool(1)).classifier
    pixels = np.vstack([X, rng.normal(size=X.shape) + X])
    predictor = Predictor(machine)
    predictor.compact(lambda: pixels, 10**6, 2)
    whole = predictor.decide(pixels, slack=0.05, threads=2)
    assert (whole.labels == voted(machine, decision_values(machine, pixels))).all()
    some = rng.permutation(len(pixels))[:777]
    assert (predictor.decide(pixels[some], slack=0.05).margins == whole.margins[some]).all()

    assert predictor.cascade.products
    predictor.cascade.single.weights[:] = predictor.cascade.double.weights[:] = 0
    assert (predictor.decide(pixels).labels == whole.labels).mean() > 0.95


@pytest.mark.parametrize("seed", range(16))
def test_the_error_of_16_bit_products_never_exceeds_its_bound(seed):
    rng = np.random.default_rng(seed)
    bands, vectors = int(rng.choice([1, 2, 17, 64, 301])), int(rng.choice([1, 5, 80]))
    machine = random_machine(
        rng, bands, 3, vectors, 10 ** rng.uniform(-4, 1) / bands, 10 ** rng.uniform(-1, 4)
    )
    machine.vectors[0, 0] *= 10.0 ** (seed % 4)
    X = np.vstack([awkward_pixels(rng, machine)[1800:], -machine.vectors, np.eye(bands) * 3])
    predictor, prediction = Predictor(machine), Prediction.empty(len(X), machine, False, True)
    cascade, buffers = predictor.cascade, VoteBuffers.of(machine, np.float32, 0, np.inf)
    work = *blocks_for(bands), cascade.scaler, cascade.rounded(1)
    exact, lanes = decision_values(machine, X), buffers.errors.shape[1]
    for block in np.array_split(np.arange(len(X)), len(X) // lanes + 1):
        settle_products(PixelArray.of(X), block.copy(), predictor._pair_table, buffers, prediction, *work)
        assert (np.abs(prediction.values - exact)[block] <= buffers.errors.T[: len(block)]).all()


@pytest.mark.parametrize(("bands", "degree"), [(1, 5), (2, 2), (3, 4), (4, 3), (9, 1)])
def test_the_series_error_never_exceeds_its_bound(bands, degree, monkeypatch):
    rng = np.random.default_rng(3)
    machine, X = random_machine(rng, bands, 2, 60, 1 / bands, 5.0), rng.normal(size=(3000, bands))
    cells = with_cells(monkeypatch, machine, None, X, 5, degree).cascade.cells
    exact = decision_values(machine, X)[:, 0] - machine.intercepts[0]
    entries, runs = cells.terms.sizes[degree]
    for cell in range(0, 32, 3):
        d = cells.scaler.apply(X) - cells.centres[cell]
        t, table = (d**2).sum(axis=1), [np.ones(len(X))]
        for earlier, band in cells.terms.table[degree, 1:entries]:
            table.append(table[earlier] * d[:, band])
        monomials = np.array([table[a] * x for a, n in cells.terms.runs[degree, :runs] for x in table[:n]])
        head = sum(t**k / math.factorial(k) for k in range(degree + 1))
        np.testing.assert_allclose(factors(degree, bands) @ monomials**2, head)  # each term is there once
        series = cells.series[cells.starts[cell, 0] :][: len(monomials), 0]
        error = np.abs(np.exp(-t / 2) * (series @ monomials) - exact)
        share = (np.square(d @ cells.steep[cell, 0]).sum(axis=1) / t + cells.gentle[cell, 0]).clip(max=1)
        assert (
            error <= cells.left_out[cell, 0] * np.sqrt(share * poisson.sf(degree, t)) + cells.floors[0]
        ).all()


def test_the_bound_by_direction_is_nearly_reached_where_one_vector_is_the_whole_function(monkeypatch):
    rng, vector = np.random.default_rng(6), np.array([[0.3, 0, 0, 0]])
    machine = Machine(
        np.array([[0, 1]]), np.zeros(1), vector, np.zeros(1, int), np.zeros(1, int), np.ones(1), 0.5
    )
    cells = with_cells(monkeypatch, machine, None, rng.normal(size=(3000, 4)) * 0.01, 5, 2).cascade.cells
    # The first term that is left out is (u·d)³/6, which grows fastest along u and vanishes across it.
    u = cells.scaler.apply(vector)[0] - cells.centres[0]
    along = np.square(u @ cells.steep[0, 0]).sum() / (u @ u) + cells.gentle[0, 0]
    assert cells.left_out[0, 0] * math.sqrt(along / 6) == pytest.approx(np.linalg.norm(u) ** 3 / 6, rel=0.05)
    assert cells.gentle[0, 0] < 0.01


def test_a_zero_favours_the_second_class_and_a_tied_vote_the_lowest():
    pairs, each = np.array([[0, 1], [0, 2], [1, 2]]), np.arange(3)
    machine = Machine(pairs, np.zeros(3), np.eye(3), each, each, np.ones(3), None)
    X = np.array([[0.0, 0, 0], [1, -1, 1], [-1, 1, -1], [-1, 1, 1]])
    assert Predictor(machine).decide(X).labels.tolist() == [2, 0, 0, 1]


def test_the_nearest_seed_wins():
    rng = np.random.default_rng(4)
    seeds, X = NearestSeed(rng.normal(size=(37, 5)), rng.integers(0, 4, 37)), rng.normal(size=(999, 5))
    closest = np.linalg.norm(X[:, None] - seeds.vectors, axis=2).argmin(axis=1)
    assert (Predictor(seeds).decide(X).labels == seeds.labels[closest]).all()


@pytest.mark.parametrize("seed", range(12))
def test_sorted_landmarks_give_the_distance_to_the_nearest_of_them_all(seed):
    rng = np.random.default_rng(seed)
    bands, count = int(rng.choice([1, 2, 6, 40])), [1, 17, 512][seed % 3]
    points = (rng.normal(size=(count, bands)) + rng.normal(size=(count, 1)) + 100 * (seed % 2)).astype("f4")
    X = points[rng.integers(0, count, 9000)] + rng.normal(size=(9000, bands)) * 10 ** rng.uniform(
        -6, 1, (9000, 1)
    )
    X[::500] *= 1e37
    todo, scaler = np.flatnonzero(rng.random(len(X)) < 0.95), Scaler(np.zeros(bands), np.ones(bands))
    found = Landmarks.of(points).distances(X, todo, scaler)
    assert (found == nearest(X, todo, scaler, points)[1]).all()
    usual = todo[todo % 500 > 0]
    np.testing.assert_allclose(found[usual], cdist(X[usual].astype("f4"), points).min(axis=1), rtol=1e-5)


def test_of_several_positive_planes_the_nearest_wins_and_of_none_the_root():
    # Classes 0, 1 and 2 lie along a line, with planes at 1 and 2.
    each = np.arange(2)
    planes = TreePlanes(
        np.array([[1, 0], [2, 1]]), np.array([-1.0, -2]), np.ones((2, 1)), each, each, np.ones(2), None
    )
    assert Predictor(planes).decide(np.array([[0.0], [1.9], [2.1], [9]])).labels.tolist() == [0, 1, 2, 2]


def test_a_class_that_loses_to_its_own_child_is_not_positive():
    # The planes x = 0 and y = 0. The pixel is nearer the first, but class 2 beats class 1 there.
    each = np.arange(2)
    planes = TreePlanes(np.array([[1, 0], [2, 1]]), np.zeros(2), np.eye(2), each, each, np.ones(2), None)
    assert Predictor(planes).decide(np.array([[1.0, 5]])).labels.tolist() == [2]
