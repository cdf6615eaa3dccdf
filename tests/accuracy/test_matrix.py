import numpy as np
import pytest
from sklearn import metrics

from rsclass.accuracy.matrix import Figures, Tally


def test_figures_equal_scikit_learns():
    rng = np.random.default_rng(0)
    reference = rng.choice(4, 2000, p=[0.6, 0.25, 0.1, 0.05])
    mapped = np.where(rng.random(2000) < 0.7, reference, rng.integers(0, 4, 2000))
    matrix = Tally.of(rng.integers(0, 30, 2000), mapped, reference).matrix(4)
    figures = Figures.of(matrix)
    users, producers, f1, _ = metrics.precision_recall_fscore_support(reference, mapped)

    assert (matrix == metrics.confusion_matrix(reference, mapped).T).all()
    assert figures.overall == pytest.approx(metrics.accuracy_score(reference, mapped))
    assert figures.class_averaged == pytest.approx(metrics.balanced_accuracy_score(reference, mapped))
    assert figures.kappa == pytest.approx(metrics.cohen_kappa_score(reference, mapped))
    np.testing.assert_allclose([figures.users, figures.producers, figures.f1], [users, producers, f1])


def test_disagreement_splits_into_wrong_amounts_and_wrong_places():
    # 10 pixels swap places with 10 others; 5 more are mapped as the first class than exist.
    figures = Figures.of([[40, 15], [10, 35]])
    assert (figures.quantity, figures.allocation) == pytest.approx((0.05, 0.20))


def test_undefined_ratios_are_nan():
    figures = Figures.of([[5, 2, 0], [0, 0, 0], [1, 0, 0]])
    assert np.isnan(figures.users[1])
    assert np.isnan(figures.producers[2])
    assert figures.class_averaged == pytest.approx((5 / 6 + 0) / 2)
    assert np.isnan(Figures.of(Tally.pooled([]).matrix(3)).overall)


def test_pooling_adds_up_rows_that_are_alike():
    pooled = Tally.pooled([Tally.of([7, 7, 2], [1, 1, 0], [1, 1, 300]), Tally.of([7], [1], [1], [5])])
    assert (list(pooled.unit), list(pooled.reference), list(pooled.count)) == ([2, 7], [300, 1], [1, 7])
