"""The choice of sites among squares, on arrays.

Each site is the square that most lowers the summed distance from the scene's ground to the nearest sample or
earlier site: greedy k-medoids clustering. That alone would neglect whatever is scarce, so some turns are kept
for rare classes and for novel ground. Distances are mostly in the bands, and a little on the ground.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

UNKNOWN = -1  # the kind of ground that is unlike any sample, and of all ground while there is no model
RARE_TURN, NOVEL_TURN = 3, 8  # every so many sites, one is of a rare class, and one of novel ground
LIKELIEST = 10  # squares of a rare class that compete for its turn
FURTHEST = 20  # squares of novel ground that do
ENOUGH = 5  # polygons or sites, from which a rare class gets no more turns
BALANCE = 0.5  # 0 would weigh ground by its area, and 1 would weigh all classes alike
# The weight of the place beside that of the bands: to cover the scene, and to find more of a rare class.
PLACE, RARE_PLACE = 0.3, 1.0


@dataclass(frozen=True, eq=False)
class Points:
    """Squares or samples: their scaled values, their row and column, and their class or ``UNKNOWN``."""

    values: np.ndarray
    ground: np.ndarray
    kind: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Points":
        return Points(self.values[rows], self.ground[rows], self.kind[rows])


class Choice(NamedTuple):
    """A site: its square, the share of the scene that it is now nearest to, and the class it may add to."""

    square: int
    share: float
    rare_class: int | None


def choose_sites(
    squares: Points, area: np.ndarray, eligible: np.ndarray, samples: Points, have: np.ndarray, gap: float
) -> Iterator[Choice]:
    """Sites in the order of their worth, until no square is left.

    Parameters
    ----------
    squares, area
        Squares that stand for the scene, and the share of it that each stands for.
    eligible
        Which of them may be a site.
    samples, have
        Some labelled pixels, and how many separate polygons each class has.
    gap
        The least distance between the middles of two sites, along a row or a column.
    """
    index = np.flatnonzero(eligible)
    if not len(index):
        return
    candidates, extent = squares[index], max(np.sqrt(squares.ground.var(axis=0).mean()), 1)
    between = _distances(candidates, squares, PLACE / extent)
    nearest = _distances(squares, samples, PLACE / extent).min(axis=1, initial=np.inf)
    if not len(samples.kind):
        nearest = between.max(axis=0) + 1
    shares = np.bincount(squares.kind + 1, area, len(have) + 1)
    power = np.where(squares.kind == UNKNOWN, BALANCE / 2, BALANCE)  # novel ground has turns of its own
    weight = (area / shares[squares.kind + 1] ** power).astype(np.float32)
    unlikeness = _unlikeness(candidates, samples, RARE_PLACE / extent)
    rare = [kind for kind in unlikeness if kind != UNKNOWN and shares[kind + 1] < 1 / len(unlikeness)]

    have, free = have.copy(), np.ones(len(index), bool)
    gains = np.full(len(index), np.inf)
    for turn in count(1):
        if not free.any():
            return
        allowed, rare_class = np.flatnonzero(free), None
        novel = allowed[candidates.kind[allowed] == UNKNOWN]
        # A square that is nearer to another class's samples is not worth a rare class's turn.
        wanted = [kind for kind in rare if have[kind] < ENOUGH and unlikeness[kind][allowed].min() < 1]
        if turn % NOVEL_TURN == 2 and len(novel):
            allowed = novel[np.argsort(-nearest[index[novel]], kind="stable")[:FURTHEST]]
        elif turn % RARE_TURN == 0 and wanted:
            rare_class = min(wanted, key=lambda kind: (have[kind], shares[kind + 1]))
            allowed = allowed[np.argsort(unlikeness[rare_class][allowed], kind="stable")[:LIKELIEST]]
            allowed = allowed[unlikeness[rare_class][allowed] < 1]
        best = _most_gain(allowed, gains, between, nearest, weight)
        yield Choice(int(index[best]), float(area[between[best] < nearest].sum()), rare_class)
        np.minimum(nearest, between[best], out=nearest)
        free &= np.abs(candidates.ground - candidates.ground[best]).max(axis=1) >= gap
        if (kind := candidates.kind[best] if rare_class is None else rare_class) != UNKNOWN:
            have[kind] += 1


def _distances(some: Points, others: Points, place: float) -> np.ndarray:
    """As (some, others)."""
    a, b = (np.hstack([each.values, each.ground * place]) for each in (some, others))
    return cdist(a, b).astype(np.float32)


def _unlikeness(squares: Points, samples: Points, place: float) -> dict[int, np.ndarray]:
    """By class: each square's distance to its samples, over that to the samples of any other."""
    distances, kinds = _distances(squares, samples, place) + 1e-9, np.unique(samples.kind).tolist()
    return {
        kind: distances[:, samples.kind == kind].min(axis=1) / distances[:, samples.kind != kind].min(axis=1)
        for kind in (kinds if len(kinds) > 1 else ())
    }


def _most_gain(
    allowed: np.ndarray, gains: np.ndarray, between: np.ndarray, nearest: np.ndarray, weight: np.ndarray
) -> int:
    """Gains only fall as sites are added, so few of the earlier ``gains`` need to be updated."""
    best = allowed[0]
    for number, each in enumerate(allowed[np.argsort(-gains[allowed], kind="stable")]):
        if number and gains[each] <= gains[best]:
            break
        gains[each] = (np.maximum(nearest - between[each], 0) * weight).sum()
        if not number or gains[each] > gains[best]:
            best = each
    return int(best)
