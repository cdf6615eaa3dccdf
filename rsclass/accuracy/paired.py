"""Two maps' figures on the same ground, and whether they differ by more than noise."""

from dataclasses import dataclass, replace
from math import erfc, sqrt
from typing import Self

import numpy as np

from rsclass.accuracy.matrix import ratio

LEVEL = 0.05
_ENUMERATED = 16


@dataclass(frozen=True)
class PairedFigures:
    """The agreement ``before`` and ``after`` on the same ``units``, such as polygons.

    ``better`` and ``worse`` count the units that changed. ``p_value`` is the chance of a difference this
    large, either way, if each unit were as likely to gain what it lost, or by the deals into folds alone.
    """

    units: int
    before: float
    after: float
    better: int
    worse: int
    p_value: float

    @classmethod
    def of(cls, unit: np.ndarray, weight: np.ndarray, before: np.ndarray, after: np.ndarray) -> Self | None:
        """From rows of ``weight`` pixels, and the share of each that was right. None if there are none."""
        if not len(unit):
            return None
        gains = np.bincount(np.unique(unit, return_inverse=True)[1], weight * (after * 1.0 - before))
        gains[np.abs(gains) < 1e-12 * weight.sum()] = 0
        first, second = (float(np.average(right, weights=weight)) for right in (before, after))
        better, worse = int((gains > 0).sum()), int((gains < 0).sum())
        return cls(len(gains), first, second, better, worse, sign_flip_test(gains))

    @classmethod
    def of_deals(
        cls, unit: np.ndarray, weight: np.ndarray, before: np.ndarray, after: np.ndarray
    ) -> Self | None:
        """``of`` for (deal, sample) arrays of 1 for right, 0 for wrong and NaN for not scored.

        One deal moves many units the same way, which a test by unit would take for evidence. So the
        difference must also stand out from the spread of the deals' own figures.
        """
        found = cls.of(
            unit, weight, *(np.nansum(x, axis=0) / np.isfinite(x).sum(axis=0) for x in (before, after))
        )
        variance = _variance_of_mean(before, weight) + _variance_of_mean(after, weight)
        if not (found and variance):
            return found
        return replace(
            found, p_value=max(found.p_value, erfc(abs(found.after - found.before) / sqrt(2 * variance)))
        )

    @property
    def significant(self) -> bool:
        return self.p_value < LEVEL


def _variance_of_mean(right: np.ndarray, weight: np.ndarray) -> float:
    figures = ratio(np.nan_to_num(right) @ weight, np.isfinite(right) @ weight)
    figures = figures[np.isfinite(figures)]
    return float(figures.var(ddof=1)) / len(figures) if len(figures) > 1 else 0


def sign_flip_test(gains: np.ndarray) -> float:
    """The two-sided p-value of the sum of ``gains``, among all choices of their signs.

    The signs of the largest are enumerated, and the sum of any others is taken as normal.
    """
    from scipy.special import ndtr

    sizes, total = np.sort(np.abs(gains[gains != 0]))[::-1], abs(gains.sum())
    sums, rest = np.zeros(1), sizes[_ENUMERATED:]
    for size in sizes[:_ENUMERATED]:
        sums = np.concatenate([sums + size, sums - size])
    if not len(rest):
        return float(np.mean(np.abs(sums) >= total - 1e-9 * sizes.sum()))
    total -= rest[-1]  # half the smallest step between sums, as a correction for continuity
    return min(2 * float(ndtr((sums - total) / np.sqrt(rest @ rest)).mean()), 1)
