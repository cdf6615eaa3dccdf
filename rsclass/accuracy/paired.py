"""Two maps' figures on the same ground, and whether they differ by more than noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np

LEVEL = 0.05
_ENUMERATED = 16


@dataclass(frozen=True)
class PairedFigures:
    """The agreement ``before`` and ``after`` on the same ``units``, such as polygons.

    ``better`` and ``worse`` count the units that changed. ``p_value`` is the chance of a difference this
    large, either way, if each unit were as likely to gain what it lost.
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

    @property
    def significant(self) -> bool:
        return self.p_value < LEVEL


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
