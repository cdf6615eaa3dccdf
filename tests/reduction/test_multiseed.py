import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from rsclass.reduction import MultiseedReducer
from rsclass.reduction.multiseed import class_tree, equivalent_points, find_seeds, seed_tree


def test_a_case_worked_on_paper():
    # Class a has 6 samples, so radii go to the 2nd neighbour: 2, 1, 2 in each clump, and the reach is 3.
    # Its seeds are 1 and 11. Class b's radii are 3, 2, 1, 2, 3, so its one seed, 23, reaches all of it.
    # The tree is 1 - 11 - 23. Within 12 of 23 lie a's 11 and 12; within 12 of 11 lie b's 20, 22 and 23.
    X = np.array([0, 1, 2, 10, 11, 12, 20, 22, 23, 24, 26])[:, None]
    reducer = MultiseedReducer()
    X_small, y_small = reducer.fit_resample(X, list("aaaaaabbbbb"))
    assert reducer.seeds_.ravel().tolist() == [1, 11, 23]
    assert X[reducer.edges_, 0].tolist() == [[1, 11], [11, 23]]
    assert X_small.ravel().tolist() == [11, 12, 20, 22, 23]
    assert "".join(y_small) == "aabbb"


def test_an_elongated_class_has_seeds_along_it_and_an_outlier_is_none():
    X = np.random.default_rng(0).uniform(size=(401, 2)) * [100, 1]
    X[400] = 1000
    along = np.sort(X[find_seeds(X, np.zeros(401, int)), 0])
    assert len(along) > 5
    assert 0 < np.diff([0, *along, 100]).min() <= np.diff([0, *along, 100]).max() < 15


def test_seeds_do_not_depend_on_units():
    X, y = np.random.default_rng(0).normal(size=(3000, 3)), np.arange(3000) % 2
    assert np.array_equal(find_seeds(X, y), find_seeds(X * 1024 + 500, y))


def test_the_tree_is_as_short_as_scipys_even_where_seeds_coincide():
    X = np.random.default_rng(0).integers(0, 6, (80, 2)).astype(float)
    tree = seed_tree(X, np.arange(80))
    shortest = minimum_spanning_tree(cdist(X, X) + 1).sum() - 79  # scipy takes 0 for no edge
    assert np.linalg.norm(X[tree.edges[:, 0]] - X[tree.edges[:, 1]], axis=1).sum() == pytest.approx(shortest)
    assert set(tree.edges.ravel()) == set(range(80))


def test_equivalent_points_follow_the_papers_definition():
    y = np.arange(900) % 3
    X = np.random.default_rng(0).normal(size=(900, 3)) + y[:, None]
    tree, distances = seed_tree(X, find_seeds(X, y)), cdist(X, X)
    expected = np.zeros(900, bool)
    for a, b in tree.edges:
        if y[a] != y[b]:
            expected |= (y == y[a]) & (distances[b] <= distances[a, b])
            expected |= (y == y[b]) & (distances[a] <= distances[a, b])
    assert np.array_equal(equivalent_points(X, y, tree), np.flatnonzero(expected))


def test_interleaved_classes_are_joined_by_their_shortest_edges():
    # The seed tree joins 2-0 (length 5), 0-1 (1), 1-0 (2) and 0-1 (3), and then 1-2 (4).
    X, y = np.array([0.0, 5, 6, 8, 11, 15])[:, None], np.array([2, 0, 1, 0, 1, 2])
    assert class_tree(X, y, np.arange(6)) == [(0, 1), (1, 2)]
