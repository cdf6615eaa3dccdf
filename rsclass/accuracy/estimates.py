"""Map accuracy and class areas from a stratified random sample.

These are the ratio estimators of Stehman (2014), which hold for any strata. Where the strata are the
map's classes they equal those of Olofsson et al. (2014).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rsclass.accuracy.matrix import Figures, Interval, Intervals, Tally, Z, ratio, wilson

# An interval is doubtful if two more points on either side in each stratum would widen it this much,
# which is the case when it rests on fewer than five points.
DOUBTFUL_WIDENING, PADDING = 1.2, 2


@dataclass(frozen=True, eq=False)
class Strata:
    """The parts of a map that were sampled apart. Arrays have one entry a stratum.

    Attributes
    ----------
    areas
        In any unit; estimated areas come out in the same.
    points, blanks
        Points on the map, with and without a reference class.
    map_class
        The position of the map class that each stratum is, or None if the strata are something else.
    whole
        Whether every pixel of a stratum is a labelled point, so that it has no sampling error.
    off_map
        Points where the map has no data. They tell how much of their stratum is not mapped.
    """

    names: tuple[str, ...]
    areas: np.ndarray
    points: np.ndarray
    blanks: np.ndarray
    map_class: np.ndarray | None = None
    whole: np.ndarray | bool = False
    off_map: np.ndarray | int = 0

    @cached_property
    def size(self) -> np.ndarray:
        """The points that share each stratum's area: the labelled ones, and a like share of ``off_map``."""
        return self.points + self.off_map * np.nan_to_num(
            ratio(self.points, self.points + self.blanks), nan=1
        )

    @property
    def thin(self) -> np.ndarray:
        """Whether a stratum has too few points to give a variance."""
        return (self.size < 2) & ~np.asarray(self.whole)


@dataclass(frozen=True, eq=False)
class Estimates:
    """Area-adjusted figures. Arrays and tuples have one entry a class.

    Attributes
    ----------
    proportions
        The confusion matrix as shares of the map's area.
    narrow
        Whether the intervals of a class's area and producer's accuracy are too narrow to trust,
        because a large stratum showed few or no errors in it.
    found
        The points of each stratum (rows) that are truly of each class.
    """

    strata: Strata
    proportions: np.ndarray
    figures: Figures
    intervals: Intervals
    areas: np.ndarray
    area_intervals: tuple[Interval, ...]
    narrow: np.ndarray
    found: np.ndarray


def estimate(tally: Tally, strata: Strata, classes: int) -> Estimates:
    """Weight each point by the area that it stands for.

    Parameters
    ----------
    tally
        The points that have both classes, with their stratum as the unit.
    """
    cells, own = np.zeros((classes, classes)), _own_class(strata, classes)
    weights = ratio(strata.areas, strata.size)
    np.add.at(cells, (tally.mapped, tally.reference), tally.count * weights[tally.unit])
    # Whatever lies in a stratum without a point is unknown, and so is every total that it is part of.
    cells[own[strata.size == 0].any(axis=0)] = np.nan
    figures, areas = Figures.of(cells), cells.sum(axis=0)

    mapped, found = (_by_stratum(tally, side, strata, classes) for side in (tally.mapped, tally.reference))
    right = tally.where(tally.mapped == tally.reference)
    hits = _by_stratum(right, right.mapped, strata, classes)
    everywhere = np.ones(len(strata.areas), bool)
    intervals = Intervals(
        _accuracy(figures.overall, hits.sum(axis=1), mapped.sum(axis=1), strata, everywhere),
        tuple(
            _accuracy(figures.users[k], hits[:, k], mapped[:, k], strata, own[:, k]) for k in range(classes)
        ),
        tuple(_ratio_interval(figures.producers[k], hits[:, k], found[:, k], strata) for k in range(classes)),
    )
    halves = np.array([_half_width(strata, column, column) for column in found.T])
    padded = Strata(strata.names, strata.areas, strata.size + 2 * PADDING, strata.blanks, whole=strata.whole)
    cautious = np.array([_half_width(padded, column + PADDING, column + PADDING) for column in found.T])
    return Estimates(
        strata=strata,
        proportions=ratio(cells, cells.sum()),
        figures=figures,
        intervals=intervals,
        areas=areas,
        area_intervals=tuple(_around(*pair, strata.areas.sum()) for pair in zip(areas, halves, strict=True)),
        narrow=cautious > DOUBTFUL_WIDENING * halves,
        found=found,
    )


def _by_stratum(tally: Tally, side: np.ndarray, strata: Strata, classes: int) -> np.ndarray:
    counts = np.zeros((len(strata.areas), classes))
    np.add.at(counts, (tally.unit, side), tally.count)
    return counts


def _own_class(strata: Strata, classes: int) -> np.ndarray:
    """Whether each stratum can hold pixels that are mapped as each class."""
    if strata.map_class is None:
        return np.ones((len(strata.areas), classes), bool)
    return strata.map_class[:, None] == np.arange(classes)


def _half_width(
    strata: Strata, sums: np.ndarray, squares: np.ndarray, among: np.ndarray | bool = True
) -> float:
    """For the total of a variable over the area, from its sum and sum of squares in each stratum."""
    points = np.where(strata.size < 2, np.nan, strata.size)
    spread = np.maximum(squares - sums**2 / points, 0) / (points - 1)
    variances = np.where(among & ~np.asarray(strata.whole), strata.areas**2 * spread / points, 0)
    return float(Z * np.sqrt(variances.sum()))


def _around(value: float, half: float, most: float) -> Interval:
    # A width of nothing only says that the sample met no error, not that there is none.
    if not (half > 1e-7 * most and np.isfinite(value)):
        return Interval()
    return Interval(float(max(value - half, 0)), float(min(value + half, most)), float(half))


def _ratio_interval(
    share: float, hits: np.ndarray, trials: np.ndarray, strata: Strata, among: np.ndarray | bool = True
) -> Interval:
    squares = hits * (1 - share) ** 2 + (trials - hits) * share**2
    area = np.nansum(ratio(strata.areas, strata.size) * trials)
    return _around(share, float(ratio(_half_width(strata, hits - share * trials, squares, among), area)), 1)


def _accuracy(
    share: float, hits: np.ndarray, trials: np.ndarray, strata: Strata, among: np.ndarray
) -> Interval:
    """For an overall or user's accuracy, where points that all agree still set a lower bound."""
    if hits.sum() not in (0, trials.sum()) or trials.sum() < 2 or strata.thin[among].any():
        return _ratio_interval(share, hits, trials, strata, among)
    weights = np.nan_to_num(ratio(strata.areas, strata.size))
    return wilson(round(share), (weights @ trials) ** 2 / (weights**2 @ trials))
