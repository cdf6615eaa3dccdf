import numpy as np
import pytest
from scipy.stats import multivariate_normal

from rsclass.labels.separability import jeffries_matusita


def two_classes(first, second):
    return np.vstack([first, second]), np.repeat([7, 9], [len(first), len(second)])


def test_it_equals_the_integral_that_defines_it():
    rng = np.random.default_rng(0)
    classes = rng.normal(size=(300, 2)), rng.normal(size=(200, 2)) @ [[1.5, 0.7], [0, 0.6]] + [2, 0]
    grid = np.dstack(np.mgrid[-12:14:0.05, -12:12:0.05])
    p, q = (multivariate_normal(rows.mean(axis=0), np.cov(rows.T)).pdf(grid) for rows in classes)
    integral = ((np.sqrt(p) - np.sqrt(q)) ** 2).sum() * 0.05**2
    expected = np.array([[0, integral], [integral, 0]])
    assert jeffries_matusita(*two_classes(*classes)) == pytest.approx(expected, abs=1e-4)


def test_flat_and_copied_bands_and_units_change_nothing():
    rng = np.random.default_rng(1)
    X, y = two_classes(rng.normal(size=(99, 3)), rng.normal(1, size=(99, 3)))
    awkward = np.column_stack([X * [1e-6, 1, 1e6], X[:, 0], np.full(len(X), 5)])
    assert jeffries_matusita(awkward, y) == pytest.approx(jeffries_matusita(X, y), abs=1e-4)


def test_a_tiny_class_does_not_seem_distinct_for_being_tiny():
    rng = np.random.default_rng(2)
    assert jeffries_matusita(*two_classes(rng.normal(size=(500, 6)), rng.normal(size=(4, 6))))[0, 1] < 1


def test_constant_classes_are_distinct_or_alike():
    assert jeffries_matusita(*two_classes(np.ones((9, 2)), np.zeros((9, 2))))[0, 1] == 2
    assert jeffries_matusita(*two_classes(np.ones((9, 2)), np.ones((9, 2))))[0, 1] == 0


def test_a_class_of_one_sample_has_no_figure():
    assert np.isnan(jeffries_matusita(*two_classes(np.eye(3), np.ones((1, 3))))[0, 1])


def test_many_bands_do_not_set_like_classes_apart():
    rng = np.random.default_rng(3)
    assert jeffries_matusita(*two_classes(*rng.normal(size=(2, 400, 200))))[0, 1] < 0.5
