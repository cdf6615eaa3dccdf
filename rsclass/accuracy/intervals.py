"""95% intervals that treat polygons, not pixels, as the units."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan, pi, sqrt, tan

import numpy as np

from rsclass.accuracy.matrix import Tally

Z = 1.96


@dataclass(frozen=True)
class Interval:
    """A 95% interval. ``half`` is set where it is an estimate plus or minus that, cut to what is possible."""

    low: float = nan
    high: float = nan
    half: float = nan


@dataclass(frozen=True)
class Intervals:
    """The intervals of the overall figure and of each class's."""

    overall: Interval
    users: tuple[Interval, ...]
    producers: tuple[Interval, ...]


def wilson(share: float, size: float) -> Interval:
    """Wilson's interval for a share of ``size`` independent trials. It has width at 0 and 1 too."""
    pull = Z * Z / size
    centre = (share + pull / 2) / (1 + pull)
    half = sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull)
    return Interval(max(centre - half, 0.0), min(centre + half, 1.0))


def student(freedom: int) -> float:
    """The 97.5% point of Student's t, within 1%. SciPy's takes longer to import than a report to write."""
    if freedom == 1:
        return tan(0.475 * pi)
    return Z + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3 + 1.59 / freedom**4


def share_interval(hits: np.ndarray, sizes: np.ndarray, added: float = 0) -> Interval:
    """The interval of ``hits.sum() / sizes.sum()``, given each unit's right pixels and all its pixels.

    Leaving out one unit at a time gives the variance, and so the number of independent pixels that
    would be as informative. That number, lowered where the units are few, goes into Wilson's interval.
    ``added`` is a variance from another source.
    """
    hits, sizes = hits[sizes > 0], sizes[sizes > 0]
    units, total = len(sizes), sizes.sum()
    if units < 2:
        return Interval()
    share = float(hits.sum() / total)
    variance = (units - 1) * np.var((hits.sum() - hits) / (total - sizes))
    # Were every unit wholly right or wholly wrong, there would be this many trials; never fewer.
    fewest = total**2 / (sizes @ sizes)
    if not 1e-9 < share < 1 - 1e-9:
        return wilson(round(share), fewest)
    trials = share * (1 - share) / max(variance, 1e-12) * (Z / student(units - 1)) ** 2
    return wilson(share, float(1 / (1 / np.clip(trials, fewest, total) + added / (share * (1 - share)))))


def unit_intervals(tally: Tally, classes: int, deals: Sequence[float] = ()) -> Intervals:
    """Intervals for the overall, user's and producer's figures of a tally by polygon or point.

    Where the tally is a mean, ``deals`` has each deal's overall figure. Their spread widens its interval.
    """
    right = tally.count * (tally.mapped == tally.reference)

    def among(rows: np.ndarray, added: float = 0) -> Interval:
        unit = np.unique(tally.unit[rows], return_inverse=True)[1]
        return share_interval(np.bincount(unit, right[rows]), np.bincount(unit, tally.count[rows]), added)

    return Intervals(
        among(tally.count > 0, float(np.var(deals)) / (len(deals) - 1) if len(deals) > 1 else 0),
        tuple(among(tally.mapped == k) for k in range(classes)),
        tuple(among(tally.reference == k) for k in range(classes)),
    )
