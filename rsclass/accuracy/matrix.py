"""The confusion matrix, its figures and their 95% intervals. Rows are the map, and NaN is undefined."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import nan, prod, sqrt

import numpy as np
from numpy.typing import ArrayLike


def ratio(part: ArrayLike, whole: ArrayLike) -> np.ndarray:
    """``part / whole``, and NaN where ``whole`` is 0."""
    return np.divide(part, np.where(np.equal(whole, 0), np.nan, whole))


@dataclass(frozen=True, eq=False)
class Tally:
    """Pixels counted by unit (a polygon, a point or a stratum), map class and reference class.

    Only the combinations that occur have a row, so the size follows the units and not the pixels.
    Counts are whole, or else a mean over deals that ``rounded`` gives a whole matrix.
    """

    unit: np.ndarray
    mapped: np.ndarray
    reference: np.ndarray
    count: np.ndarray

    @classmethod
    def of(
        cls, unit: ArrayLike, mapped: ArrayLike, reference: ArrayLike, count: ArrayLike | None = None
    ) -> "Tally":
        """Add up rows that are alike."""
        columns = [np.asarray(values, np.int64) for values in (unit, mapped, reference)]
        shape = [int(column.max(initial=0)) + 1 for column in columns]
        keys = (columns[0] * shape[1] + columns[1]) * shape[2] + columns[2]
        if prod(shape) <= len(keys):  # as for the pixels of a tile, which then need no sorting
            distinct = np.arange(prod(shape))
        else:
            distinct, keys = np.unique(keys, return_inverse=True)
        sums = np.bincount(keys, count)
        if np.asarray(0 if count is None else count).dtype.kind != "f":
            sums = sums.astype(np.int64)
        found = np.flatnonzero(sums)
        units, rows, cols = np.unravel_index(distinct[found], shape)
        return cls(units, rows, cols, sums[found])

    @classmethod
    def pooled(cls, parts: Iterable["Tally"]) -> "Tally":
        """One tally of several that number their units and classes alike."""
        columns = [np.stack([part.unit, part.mapped, part.reference, part.count]) for part in parts]
        return cls.of(*np.hstack([np.empty((4, 0), np.int64), *columns]))

    @classmethod
    def of_deals(
        cls,
        unit: np.ndarray,
        mapped: np.ndarray,
        reference: np.ndarray,
        scored: np.ndarray,
        pixels: np.ndarray,
    ) -> "Tally":
        """The mean over deals, given ``mapped`` and ``scored`` as (deal, sample).

        The ``pixels`` that a sample stands for are shared equally by the deals that score it.
        """
        share = pixels / scored.sum(axis=0).clip(1)
        return cls.pooled(
            cls.of(unit[rows], found[rows], reference[rows], share[rows])
            for found, rows in zip(mapped, scored, strict=True)
        )

    def rounded(self, classes: int) -> "Tally":
        """Scaled so that each cell of the matrix is whole. The class totals and the agreement are kept."""
        exact = self._cells(classes)
        totals, right = exact.sum(axis=0).round(), exact.diagonal()
        right = np.minimum(_whole_shares(right, right.sum().round()), totals)
        wrong = [
            _whole_shares(*each)
            for each in zip((exact * (1 - np.eye(classes))).T, totals - right, strict=True)
        ]
        factors = ratio(np.diag(right) + np.transpose(wrong), exact)
        return replace(self, count=self.count * factors[self.mapped, self.reference])

    def where(self, keep: np.ndarray) -> "Tally":
        return Tally(self.unit[keep], self.mapped[keep], self.reference[keep], self.count[keep])

    def matrix(self, classes: int) -> np.ndarray:
        return self._cells(classes).round().astype(np.int64)

    def _cells(self, classes: int) -> np.ndarray:
        cells = np.bincount(self.mapped * classes + self.reference, self.count, classes * classes)
        return cells.reshape(classes, classes)


def _whole_shares(sizes: np.ndarray, total: float) -> np.ndarray:
    """``total`` in whole parts in proportion to ``sizes``; the largest remainders are rounded up."""
    if not sizes.any():
        return sizes
    shares, remainders = np.divmod(sizes * total / sizes.sum(), 1)
    shares[np.argsort(-remainders, kind="stable")[: round(total - shares.sum())]] += 1
    return shares


@dataclass(frozen=True, eq=False)
class Figures:
    """What a confusion matrix says, as fractions.

    Attributes
    ----------
    class_averaged
        The mean of the producer's accuracies that are defined: every class counts the same.
    quantity, allocation
        The two parts of the disagreement: wrong amounts of the classes, and right amounts in wrong places.
    """

    overall: float
    class_averaged: float
    kappa: float
    quantity: float
    allocation: float
    users: np.ndarray
    producers: np.ndarray
    f1: np.ndarray

    @classmethod
    def of(cls, matrix: ArrayLike) -> "Figures":
        """The figures of a matrix of counts or of areas."""
        cells = np.asarray(matrix, float)
        hits, mapped, reference, total = cells.diagonal(), cells.sum(axis=1), cells.sum(axis=0), cells.sum()
        producers, chance = ratio(hits, reference), mapped @ reference
        return cls(
            overall=float(ratio(hits.sum(), total)),
            class_averaged=float(ratio(np.nansum(producers), np.isfinite(producers).sum())),
            kappa=float(ratio(total * hits.sum() - chance, total * total - chance)),
            quantity=float(ratio(np.abs(mapped - reference).sum() / 2, total)),
            allocation=float(ratio((np.minimum(mapped, reference) - hits).sum(), total)),
            users=ratio(hits, mapped),
            producers=producers,
            f1=ratio(2 * hits, mapped + reference),
        )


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
    """The 97.5% point of Student's t."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))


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
