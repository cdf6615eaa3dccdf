import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine

from rsclass.errors import InputError
from rsclass.reduction.methods import METHODS, reduce, reduce_pairs
from rsclass.reduction.nearest_enemy import nearest


def first_of_each_class(X, y, counts):
    rows = np.concatenate([np.flatnonzero(y == label)[:count] for label, count in enumerate(counts)])
    return X[rows], y[rows]


@pytest.mark.parametrize(("method", "share"), [("pca", 87.76), ("mahalanobis", 43.49), ("euclidean", 40.10)])
def test_pima_shares_are_the_papers(data, method, share):
    pima = np.load(data / "tables" / "pima.npz")
    X, y = first_of_each_class(pima["X"], pima["y"], (250, 134))
    assert round(100 * len(reduce(method, X, y)) / 384, 2) == share


def test_the_euclidean_share_of_wine_summed_over_pairs_is_the_papers():
    X, y = first_of_each_class(*load_wine(return_X_y=True), (30, 36, 24))
    assert round(100 * sum(map(len, reduce_pairs("euclidean", X, y).values())) / 180, 2) == 22.78


@pytest.mark.parametrize("sign", [1, -1])
def test_pca_drops_only_the_far_tails(sign):
    # The means are 2 and 12, and both standard deviations 1.58.
    X = sign * np.array([0, 1, 2, 3, 4, 10, 11, 12, 13, 14.0])[:, None]
    assert reduce("pca", X, np.repeat([0, 1], 5)).tolist() == [1, 2, 3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize("metric", ["euclidean", "mahalanobis"])
def test_nearest_enemies_are_scipys(metric):
    rng = np.random.default_rng(0)
    y = np.arange(600) % 3
    X = (rng.normal(size=(600, 4)) + y[:, None]) @ rng.normal(size=(4, 4))
    for (i, j), kept in reduce_pairs(metric, X, y).items():
        a, b = np.flatnonzero(y == i), np.flatnonzero(y == j)
        distances = cdist(X[a], X[b], metric)  # by default, with the covariance of both together
        assert np.array_equal(kept, np.union1d(a[distances.argmin(0)], b[distances.argmin(1)]))


def test_a_redundant_band_does_not_change_mahalanobis_enemies():
    y = np.arange(400) % 2
    X = np.random.default_rng(0).normal(size=(400, 3)) + y[:, None]
    redundant = np.column_stack([X * [1, 1e6, 1e-6], X.sum(axis=1), np.full(400, 0.1)])
    assert np.array_equal(reduce("mahalanobis", redundant, y), reduce("mahalanobis", X, y))


@pytest.mark.parametrize(("count", "bands"), [(50, 3), (5001, 3), (3000, 40)])
@pytest.mark.parametrize("offset", [0, 100])
def test_the_first_of_equally_near_points_is_found(count, bands, offset):
    rng = np.random.default_rng(0)
    points = rng.integers(0, 20, (count, bands)) + 1e9
    queries = rng.integers(0, 20, (500, bands)) + 1e9 + offset * np.eye(bands)[0]
    assert np.array_equal(nearest(queries, points), cdist(queries, points).argmin(axis=1))


@pytest.mark.parametrize("method", METHODS)
def test_pairs_hold_their_two_classes_and_together_make_the_union(method):
    y = np.array([0, 1, 3])[np.arange(300) % 3]
    X = np.random.default_rng(0).normal(size=(300, 3)) + y[:, None]
    pairs = reduce_pairs(method, X, y)
    assert [tuple(np.unique(y[kept])) for kept in pairs.values()] == list(pairs) == [(0, 1), (0, 3), (1, 3)]
    assert all((np.diff(kept) > 0).all() for kept in pairs.values())
    assert np.array_equal(np.unique(np.concatenate(list(pairs.values()))), reduce(method, X, y))


@pytest.mark.parametrize("method", METHODS[:-1])
def test_a_quick_reduction_is_small_and_keeps_a_rare_class(method):
    y = np.append(np.arange(50_000) % 2, 2)
    X = np.random.default_rng(0).normal(size=(len(y), 6))
    kept = reduce(method, X, y, quick=True)
    assert len(kept) < 1000
    assert set(y[kept]) == {0, 1, 2}
    assert (np.diff(kept) > 0).all()


def test_the_plain_functions_import_no_scikit_learn():
    code = (
        "import sys, numpy as np; from rsclass.reduction.methods import METHODS, reduce\n"
        "for method in METHODS: reduce(method, np.eye(4), np.arange(4) % 2, quick=True)\n"
        "sys.exit('sklearn' in sys.modules or 'scipy.spatial' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_an_unknown_method_is_refused():
    with pytest.raises(InputError, match="Choose from multiseed"):
        reduce("kmeans", np.eye(2), np.arange(2))
