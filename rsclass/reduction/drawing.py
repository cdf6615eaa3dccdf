"""Random draws that keep every class."""

import numpy as np

from rsclass.base.grouping import class_members

DEFAULT_FRACTION = 0.1


def draw(members: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """At most ``count`` of ``members``, in their order."""
    if len(members) <= count:
        return members
    return members[np.sort(rng.choice(len(members), count, replace=False, shuffle=False))]


def capped_sample(y: np.ndarray, per_class: int, seed: int = 0) -> np.ndarray:
    """Sorted indices of at most ``per_class`` random samples of each class."""
    rng = np.random.default_rng(seed)
    return np.sort(np.concatenate([draw(members, per_class, rng) for members in class_members(y).values()]))


def random_sample(y: np.ndarray, fraction: float = DEFAULT_FRACTION, seed: int = 0) -> np.ndarray:
    """Sorted indices of the same ``fraction`` of each class, and at least one sample of each."""
    rng = np.random.default_rng(seed)
    groups = class_members(y).values()
    # Rounding the running total, not each class, makes the whole as large as was asked for.
    totals = np.rint(np.cumsum([len(members) for members in groups]) * fraction).astype(int)
    counts = np.diff(totals, prepend=0).clip(min=1)
    drawn = [draw(members, count, rng) for members, count in zip(groups, counts, strict=True)]
    return np.sort(np.concatenate(drawn))
