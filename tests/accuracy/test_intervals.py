import numpy as np
import pytest
from scipy import stats

from rsclass.accuracy.matrix import share_interval, student, wilson


@pytest.mark.parametrize("freedom", [1, 2, 3, 5, 15, 500])
def test_students_quantile_is_near_scipys(freedom):
    assert student(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.01)


@pytest.mark.parametrize("right", [0, 160, 200])
def test_points_get_wilsons_interval(right):
    interval = share_interval(np.arange(200) < right, np.ones(200)) if right in (0, 200) else wilson(0.8, 200)
    expected = stats.binomtest(right, 200).proportion_ci(method="wilson")
    assert (interval.low, interval.high) == pytest.approx(tuple(expected), abs=1e-4)


def test_more_pixels_in_the_same_polygons_do_not_narrow_the_interval():
    hits, sizes = np.array([90, 20, 100, 75, 98, 60]), np.full(6, 100)
    few, many = share_interval(hits, sizes), share_interval(hits * 1000, sizes * 1000)
    assert (many.low, many.high) == pytest.approx((few.low, few.high))


def test_one_polygon_gives_no_interval():
    assert np.isnan(share_interval(np.array([90, 0]), np.array([100, 0])).low)


def test_intervals_cover_the_truth_when_errors_come_in_polygons():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        sizes = rng.lognormal(5, 0.8, 30).astype(int) + 1
        interval = share_interval(rng.binomial(sizes, rng.beta(2, 0.5, 30)), sizes)
        covered += interval.low <= 0.8 <= interval.high
    assert 920 <= covered <= 980
