"""How many more points a sample needs, and in which strata, for its intervals to be trusted."""

from dataclasses import dataclass

import numpy as np

from rsclass.accuracy.estimates import PADDING, Estimates

# Less than the widening at which an interval is flagged, since new points will not repeat the old rates.
_AIM = 1.15
_AFFORDABLE = 3  # new points for each present one
_GROWTH = 0.1  # of a stratum, in one step of the search


@dataclass(frozen=True, eq=False)
class Advice:
    """``points`` to add to each stratum. They should lift the flag of the classes that are ``helped``.

    ``needs`` are the new points that each class would take alone; infinite if no number can be given.
    """

    points: np.ndarray
    helped: np.ndarray
    needs: np.ndarray


def advise(estimates: Estimates, pixels: int) -> Advice:
    """Points for the flagged classes that take an affordable number, or else for the one that takes fewest.

    A stratum's new points are assumed to show each class as often as its present ones do. No sample is
    larger than the map's ``pixels``.
    """
    strata, narrow = estimates.strata, estimates.narrow
    needs, most = np.zeros(len(narrow)), pixels - strata.size.sum()
    for k in np.flatnonzero(narrow):
        points, enough = _search(estimates, np.array([k]), most)
        needs[k] = points.sum() if enough else np.inf
    helped = narrow & np.isfinite(needs)
    helped &= needs <= max(_AFFORDABLE * strata.size.sum(), needs[helped].min(initial=np.inf))
    return Advice(_search(estimates, np.flatnonzero(helped), most)[0], helped, needs)


def _search(estimates: Estimates, classes: np.ndarray, most: float) -> tuple[np.ndarray, bool]:
    """Add points, a few at a time, where they do most for ``classes``. Also returns whether they suffice."""
    strata = estimates.strata
    present, weights = np.maximum(strata.size, 2.0), np.where(strata.whole, 0, strata.areas**2)[:, None]
    rates = estimates.found[:, classes] / present[:, None]

    def excess(points: np.ndarray) -> np.ndarray:
        """What each stratum adds to a class's padded variance, beyond what the aim allows."""
        size = points[:, None]
        padded = (rates * size + PADDING) / (size + 2 * PADDING)
        plain = rates * (1 - rates) / (size - 1)
        return weights * (padded * (1 - padded) / (size + 2 * PADDING - 1) - _AIM**2 * plain)

    added, scale = np.zeros(len(present), int), abs(excess(present)).sum(axis=0)
    while ((left := (parts := excess(present + added)).sum(axis=0)) > 0).any():
        steps = 5 * np.ceil(_GROWTH * (present + added) / 5).astype(int)
        after = left + excess(present + added + steps) - parts
        gains = ((left.clip(0) - after.clip(0)) / scale).sum(axis=1) / steps
        if gains.max() <= 0 or added.sum() > most:
            return added, False
        added += steps * (gains >= 0.8 * gains.max())
    return added, True
