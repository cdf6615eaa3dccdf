"""Many small pairs of classes, solved by SMO in one compiled loop, for one C or for several in turn.

Each class is laid out once, in whole blocks. A pair is then only a list of blocks, and nothing is copied.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rsclass.base.grouping import class_members
from rsclass.base.jit import compiled_without_unrolling
from rsclass.svm.simd import lane_count
from rsclass.svm.solve.pool import SolverPool
from rsclass.svm.solve.problem import FINEST_FLOAT32, WORST_ROUNDING, Scaled, rounding_shares
from rsclass.svm.solve.smo import HIGH, LOW, OVERSHOOT, RESIDUAL, WEIGHT, Cache, Points, take_steps

WHOLE = 3000  # SMO takes a pair of classes up to this size whole
BATCH = 400_000  # samples times (bands + 8) in the pairs of one call, which then takes a few milliseconds
COST, START, MOVED, ROUNDING = range(4)  # what is known of each place


class Classes(NamedTuple):
    """Samples by class. Class c has ``sizes[c]`` places from the block ``first[c]`` on.

    ``samples`` is the sample in each place. Spare places repeat one, with a C of 0.
    """

    points: Points
    first: np.ndarray
    sizes: np.ndarray
    samples: np.ndarray
    facts: np.ndarray

    @classmethod
    def of(
        cls, points: Scaled, y: np.ndarray, costs: np.ndarray, start: np.ndarray, wanted: np.ndarray
    ) -> "Classes":
        """Lay out the ``wanted`` classes. ``start`` indexes the samples to begin with."""
        lanes, members = lane_count(np.float32), class_members(y)
        sizes = np.bincount(y) * (np.bincount(wanted, minlength=len(members)) > 0)
        first = np.append(0, np.cumsum(-(-sizes // lanes)))
        samples, real = np.zeros(first[-1] * lanes, np.intp), np.zeros(first[-1] * lanes, bool)
        for c in np.flatnonzero(sizes).tolist():
            places = slice(first[c] * lanes, first[c] * lanes + sizes[c])
            samples[places], real[places] = members[c], True
        laid_out = Points.of(points.rows(samples, np.float32))
        starts = np.bincount(start, minlength=len(y))
        facts = [costs[samples] * real, starts[samples] * real, 0 * samples, rounding_shares(laid_out.rows)]
        return cls(laid_out, first, sizes, samples, np.array(facts))

    def moved(self) -> np.ndarray:
        """The samples that were ever given a weight."""
        return self.samples[self.facts[MOVED] > 0]

    def batches(self, pairs: np.ndarray) -> list[slice]:
        """Runs of ``pairs`` that are worth a call each."""
        work = np.cumsum(np.diff(self.first)[pairs].sum(axis=1)) * self.points.blocks[0, 0].size
        starts = np.unique(work * (self.points.rows.shape[1] + 8) // BATCH, return_index=True)[1].tolist()
        return [slice(a, b) for a, b in zip(starts, [*starts[1:], len(pairs)], strict=True)]


class Weights(NamedTuple):
    """SVMs by (pair, C). The n-th has the ``places`` and ``weights`` from ``ends[n]`` to ``ends[n + 1]``.

    One that is not ``solved`` needs more steps, or float64.
    """

    ends: np.ndarray
    places: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    solved: np.ndarray


def solve_small_pairs(
    classes: Classes,
    pairs: np.ndarray,
    factors: Sequence[float],
    tolerance: float,
    effort: int,
    pool: SolverPool,
) -> Weights:
    """Solve ``pairs`` with the costs times each of the rising ``factors``, in ``effort`` steps a sample."""
    pool.check()
    size = int(np.diff(classes.first)[pairs].sum(axis=1).max()) * lane_count(np.float32)
    count, room = len(pairs) * len(factors), classes.sizes[pairs].sum() * len(factors)
    found = Weights(
        np.zeros(count + 1, np.intp),
        np.empty(room, np.intp),
        np.empty(room),
        np.empty(count),
        np.empty(count, bool),
    )
    cache = Cache.of(size, classes.points.rows.dtype, pool)
    work = np.empty((4, size)), np.empty(size, bool), np.empty(size, np.intp), np.empty(size, np.intp)
    _solve(classes, pairs, np.array(factors, float), tolerance, effort, cache, *work, found)
    return found._replace(places=found.places[: found.ends[-1]], weights=found.weights[: found.ends[-1]])


@compiled_without_unrolling
def _solve(
    classes: Classes,
    pairs: np.ndarray,
    factors: np.ndarray,
    tolerance: float,
    effort: int,
    cache: Cache,
    state: np.ndarray,
    moved: np.ndarray,
    places: np.ndarray,
    listed: np.ndarray,
    found: Weights,
) -> None:
    rows, blocks = classes.points.rows, classes.points.blocks
    first, sizes, facts = classes.first, classes.sizes, classes.facts
    lanes, goal = blocks.shape[2], 0.9 * max(tolerance, FINEST_FLOAT32)
    entries = number = 0
    for pair in range(len(pairs)):
        count = length = 0
        for side in range(2):
            own, sign, count = pairs[pair, side], 1.0 - 2 * side, length * lanes
            for block in range(first[own], first[own + 1]):
                listed[length] = block
                for lane in range(lanes):
                    i, place = length * lanes + lane, block * lanes + lane
                    limit = sign * facts[COST, place] * factors[0]
                    state[RESIDUAL, i], state[WEIGHT, i] = sign, 0
                    state[LOW, i], state[HIGH, i] = min(limit, 0.0), max(limit, 0.0)
                    places[i], moved[i], cache.slots[i] = place, facts[START, place] > 0, -1
                length += 1
            count += sizes[own]
        points = Points(rows, blocks, listed[:length])
        used = free = bound = 0
        top = gap = 0.0
        for level in range(len(factors)):
            if level:
                # Where most weights are at their limits, most will be at the new limits too.
                growth = factors[level] / factors[level - 1]
                scale = growth if bound > free else 1.0
                for i in range(count):
                    sign = 1.0 if state[HIGH, i] > 0 else -1.0
                    state[RESIDUAL, i] = sign + scale * (state[RESIDUAL, i] - sign)
                    state[WEIGHT, i] *= scale
                    state[LOW, i] *= growth
                    state[HIGH, i] *= growth
                    moved[i] = False
            if bound or not level:
                _, used, top, gap = take_steps(
                    points, state, moved[:count], goal, effort * count + 2000, False, cache, used, OVERSHOOT
                )
            free = bound = 0
            total = rounding = 0.0
            for i in range(count):
                if moved[i]:
                    facts[MOVED, places[i]] = 1
                weight = state[WEIGHT, i]
                if weight != 0:
                    found.places[entries], found.weights[entries] = places[i], weight
                    entries += 1
                    rounding += weight * weight * facts[ROUNDING, places[i]]
                    if weight != state[LOW, i] + state[HIGH, i]:  # one of the limits is 0
                        total += state[RESIDUAL, i]
                        free += 1
                    else:
                        bound += 1
            found.intercepts[number] = total / free if free else top - gap / 2
            found.solved[number] = max(gap, FINEST_FLOAT32, WORST_ROUNDING * np.sqrt(rounding)) <= tolerance
            number += 1
            found.ends[number] = entries
