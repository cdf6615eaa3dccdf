import json

import numpy as np
import pytest

from rsclass.accuracy.estimates import Strata, estimate
from rsclass.accuracy.matrix import Tally


def by_map_class(counts, areas, **more):
    """The estimates of a sample whose strata are the rows of `counts`."""
    counts = np.asarray(counts)
    size, (rows, columns) = len(counts), np.nonzero(counts)
    strata = Strata(
        ("",) * size, np.asarray(areas, float), counts.sum(1), np.zeros(size), np.arange(size), **more
    )
    return estimate(Tally.of(rows, rows, columns, counts[rows, columns]), strata, size)


def halves(intervals):
    return [interval.half for interval in intervals]


def test_olofssons_worked_example(data):
    example = json.loads((data / "accuracy-examples/olofsson2014.json").read_text())
    areas = np.array(example["mapped_pixels"]) * example["pixel_ha"]
    result = by_map_class(example["counts_rows_map_cols_reference"], areas)
    found = {
        "area_ha": result.areas,
        "area_ci95": halves(result.area_intervals),
        "users": result.figures.users,
        "users_ci95": halves(result.intervals.users),
        "producers": result.figures.producers,
        "producers_ci95": halves(result.intervals.producers),
        "overall": result.figures.overall,
        "overall_ci95": result.intervals.overall.half,
    }
    for name, expected in example["recomputed_z196_no_fpc"].items():
        np.testing.assert_allclose(found[name], expected, atol=1e-4, err_msg=name)
    for name in ("area_ha", "area_ci95"):
        np.testing.assert_allclose(found[name], example["published"][name], atol=1)


def test_stehmans_worked_example_where_strata_are_not_the_maps_classes(data):
    example = json.loads((data / "accuracy-examples/stehman2014.json").read_text())
    columns = [["ABCD".index(letter) for letter in example[key]] for key in ("stratum", "map", "reference")]
    shares = np.array(list(example["stratum_pixels"].values())) / 100_000
    result = estimate(Tally.of(*columns), Strata(tuple("ABCD"), shares, np.full(4, 10), np.zeros(4)), 4)
    found = {
        "area_A": (result.areas[0], result.area_intervals[0]),
        "area_C": (result.areas[2], result.area_intervals[2]),
        "overall": (result.figures.overall, result.intervals.overall),
        "users_B": (result.figures.users[1], result.intervals.users[1]),
        "producers_B": (result.figures.producers[1], result.intervals.producers[1]),
    }
    for name, (value, interval) in found.items():
        expected = example["recomputed_estimate_se"][name]
        assert (value, interval.half / 1.96) == pytest.approx(expected, abs=1e-4), name
    assert result.proportions[1, 2] == pytest.approx(0.08)


def simulate(shares, areas, points, runs):
    """For each of `runs` samples from a known map: whether each interval holds the truth, and the flags."""
    rng, cells = np.random.default_rng(1), np.array(shares) * np.array(areas)[:, None]
    hits = cells.diagonal()
    truth = [*cells.sum(0), hits.sum() / cells.sum(), *hits / cells.sum(1), *hits / cells.sum(0)]
    covered, flagged = [], []
    for _ in range(runs):
        result = by_map_class(rng.multinomial(points, shares), areas)
        both = (*result.intervals.users, *result.intervals.producers)
        intervals = (*result.area_intervals, result.intervals.overall, *both)
        covered.append([each.low <= value <= each.high for each, value in zip(intervals, truth, strict=True)])
        flagged.append(result.narrow)
    return np.array(covered), np.array(flagged)


def test_intervals_cover_the_truth_95_times_in_100():
    shares = [[0.8, 0.12, 0.08], [0.15, 0.75, 0.1], [0.1, 0.2, 0.7]]
    covered, flagged = simulate(shares, [600, 300, 100], [200, 150, 150], 2000)
    assert 0.93 <= covered.mean(axis=0).min() <= covered.mean(axis=0).max() <= 0.97
    assert flagged.mean() < 0.01


def test_a_rare_class_that_hides_in_a_large_stratum_is_flagged():
    covered, flagged = simulate([[0.995, 0.005], [0.1, 0.9]], [990, 10], [100, 50], 300)
    assert covered[:, 1].mean() < 0.6
    assert flagged[~covered[:, 1], 1].all()


def test_a_sample_without_errors_gives_no_interval_of_no_width():
    result = by_map_class([[50, 0], [0, 50]], [900, 100])
    assert np.isnan(halves(result.area_intervals) + halves(result.intervals.producers)).all()
    assert result.narrow.all()
    assert result.intervals.users[0].low == pytest.approx(50 / (50 + 1.96**2))


def test_an_area_interval_stops_at_nothing():
    interval = by_map_class([[49, 1], [5, 45]], [990, 10]).area_intervals[1]
    assert interval.half > 990 / 50 + 9
    assert interval.low == 0


def test_a_stratum_of_one_point_gives_no_interval_unless_it_is_one_pixel():
    counts, areas = [[40, 10, 0], [5, 45, 0], [0, 0, 1]], [600, 399, 1]
    result = by_map_class(counts, areas)
    assert np.isnan([result.intervals.overall.low, *halves(result.area_intervals)]).all()
    assert result.intervals.users[0].half == pytest.approx(1.96 * np.sqrt(0.8 * 0.2 / 49))
    assert by_map_class(counts, areas, whole=np.array([False, False, True])).intervals.overall.half > 0


def test_a_stratum_without_points_leaves_totals_unknown():
    result = by_map_class([[40, 10], [0, 0]], [600, 400])
    assert np.isnan([result.figures.overall, *result.areas, *result.figures.producers]).all()
    assert result.figures.users[0] == pytest.approx(0.8)
