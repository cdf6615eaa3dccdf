"""What standardising alone gets wrong: extreme values, and features whose noise grows with their level.

Both are judged by each class's median and median deviation, which a few values cannot move.
"""

import numpy as np

from rsclass.base.grouping import class_members
from rsclass.scenes.features import signed_log

EXTREME = 3  # a value this many spans beyond the span of the classes is extreme,
ABSURD = 100  # and at this many it is no measurement
COMMON_SHARE, COMMON_COUNT = 0.05, 5  # so many extreme samples are a part of their class
LOG_GAIN = 2  # logarithms must narrow the classes by this factor,
LOG_SPREAD = 0.1  # and most classes must deviate by this share of their median, as speckle makes them
CLASS_SAMPLES = 2000  # enough for a median


def value_limits(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The lowest and the highest value of each feature that is not extreme, as (2, feature)."""
    medians, deviations = _medians_and_deviations(X, y)
    low, high = (medians - 2 * deviations).min(axis=0), (medians + 2 * deviations).max(axis=0)
    reach = np.where(high > low, EXTREME * (high - low), np.inf)  # a constant gives no scale to judge by
    return np.array([low - reach, high + reach])


def outside(X: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Which values are extreme, as (sample, feature)."""
    return (limits[0] > X) | (limits[1] < X)


def outliers(X: np.ndarray, y: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Which samples to leave out of every fit: the extreme ones, unless their class has many such."""
    extreme, sizes = outside(X, limits).any(axis=1), np.bincount(y)
    further = (limits[1] - limits[0]) * (ABSURD - EXTREME) / (2 * EXTREME + 1)
    absurd = outside(X, np.array([limits[0] - further, limits[1] + further])).any(axis=1)
    common = np.bincount(y, extreme & ~absurd) >= np.maximum(COMMON_SHARE * sizes, COMMON_COUNT)
    left_out = absurd | (extreme & ~common[y])
    return left_out & (np.bincount(y, left_out) < sizes)[y]  # no class may be lost


def log_offsets(X: np.ndarray, y: np.ndarray) -> tuple[float, ...]:
    """For each feature, the offset of its ``signed_log``, or 0 to leave it. Empty if all are left.

    In radar power a bright class varies by more than the dark ones differ, so no one scale suits both.
    The gain is that of Box and Cox: the deviation within classes, against that of the logarithms times
    the geometric mean. The offset, about a quarter of the darkest class, keeps noise around zero small.
    """
    medians, deviations = _medians_and_deviations(X, y)
    offsets = np.zeros(X.shape[1])
    limits, classes = value_limits(X, y), _classes(X, y)
    for feature in np.flatnonzero(medians.min(axis=0) > 0):
        if np.median(deviations[:, feature] / medians[:, feature]) < LOG_SPREAD:
            continue
        offset, (low, high) = (medians + deviations)[:, feature].min() / 4, limits[:, feature]
        values = [each[(each >= low) & (each <= high)] for each in (own[:, feature] for own in classes)]
        logs = [signed_log(each, offset) for each in values]
        geometric_mean = offset * np.exp(np.mean([np.abs(each).mean() for each in logs]))
        if _deviation_within(values) > LOG_GAIN * _deviation_within(logs) * geometric_mean:
            offsets[feature] = offset
    return tuple(offsets.tolist()) if offsets.any() else ()


def _deviation_within(classes: list[np.ndarray]) -> float:
    return float(np.sqrt(np.mean([each.var() for each in classes])))


def _classes(X: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """Some samples of each class that has at least three: of fewer, one value is the median."""
    members = list(class_members(y).values())
    members = [rows for rows in members if len(rows) > 2] or [np.arange(len(y))]
    return [X[rows[:: len(rows) // CLASS_SAMPLES + 1]] for rows in members]


def _medians_and_deviations(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    classes = _classes(X, y)
    medians = [np.median(each, axis=0) for each in classes]
    deviations = [np.median(np.abs(each - m), axis=0) for each, m in zip(classes, medians, strict=True)]
    return np.array(medians), np.array(deviations)
