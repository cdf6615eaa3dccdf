import numpy as np
import pytest

from rsclass.accuracy.design import allocate, candidates, key_limits, points_for, smallest


def test_the_count_for_a_standard_error():
    assert points_for(0.01, 0.8) == 1600


@pytest.mark.parametrize(
    ("count", "pixels", "expected"),
    [
        (100, [6000, 3000, 1000], [60, 30, 10]),
        (100, [6000, 3000, 30], [60, 30, 10]),
        (94, [6000, 3000, 4], [60, 30, 4]),
        (30, [6000, 3000, 1000], [10, 10, 10]),
        (500, [20, 10, 5], [20, 10, 5]),
    ],
)
def test_points_follow_area_above_the_floor(count, pixels, expected):
    assert list(allocate(count, np.array(pixels) * 0.09, np.array(pixels), 10)) == expected


def test_equal_ground_has_an_equal_chance():
    strata, areas = np.zeros((200, 200), int), np.repeat([3.0, 1.0], 100)[:, None]
    points = np.array([2000])
    limits = key_limits(points, np.array([80_000.0]))
    positions, keys = candidates(strata, areas, limits, np.random.default_rng(0))
    chosen = positions[smallest(strata.ravel()[positions], keys, points)]
    assert len(set(chosen)) == 2000
    assert np.mean(chosen < 20_000) == pytest.approx(0.75, abs=0.03)
