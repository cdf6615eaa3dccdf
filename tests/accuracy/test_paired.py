import numpy as np
import pytest
from scipy import stats

from rsclass.accuracy.paired import PairedFigures, sign_flip_test


@pytest.mark.parametrize("seed", range(5))
def test_the_p_value_is_that_of_a_permutation_test(seed):
    gains = np.random.default_rng(seed).normal(0.5, 1, 9)
    expected = stats.permutation_test([gains], np.sum, permutation_type="samples").pvalue
    assert sign_flip_test(gains) == pytest.approx(expected)


@pytest.mark.parametrize(("better", "worse"), [(6, 0), (12, 5), (15, 5), (70, 45), (500, 500)])
def test_on_points_it_is_mcnemars_exact_test(better, worse):
    gains = np.repeat([1.0, -1.0, 0.0], [better, worse, 50])
    assert sign_flip_test(gains) == pytest.approx(stats.binomtest(better, better + worse).pvalue, abs=0.012)


def test_one_large_polygon_is_no_evidence_however_many_pixels_it_has():
    unit, weight = np.arange(30), np.r_[1e6, np.ones(29)]
    found = PairedFigures.of(unit, weight, unit > 0, unit >= 0)
    assert (found.after, found.better, found.worse, found.p_value) == (1, 1, 0, 1)


def test_a_lucky_deal_is_no_evidence_however_many_polygons_it_moves():
    unit, weight, before = np.arange(30), np.ones(30), np.repeat([[1.0], [0], [0], [1]], 30, axis=1)
    lucky = np.repeat([[1.0], [1], [0], [1]], 30, axis=1)
    assert PairedFigures.of(unit, weight, before.mean(axis=0), lucky.mean(axis=0)).significant
    assert not PairedFigures.of_deals(unit, weight, before, lucky).significant
    assert PairedFigures.of_deals(unit, weight, before * 0, before * 0 + 1).significant
