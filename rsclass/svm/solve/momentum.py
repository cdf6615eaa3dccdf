"""SMO with momentum, for long solves. See ``smo`` for the terms.

Where classes overlap, most of SMO's steps go into moving many weights slowly the same way. So after each
short run of steps, the weights go on by a share of their last move, as in Nesterov's method. The residuals
are linear in the weights, and follow at no cost.
"""

import numpy as np

from rsclass.base.jit import compiled, inlined
from rsclass.svm.simd import add_into, filled, greater_of, if_greater, load
from rsclass.svm.solve.smo import (
    CAN_FALL,
    CAN_RISE,
    HIGH,
    LOW,
    RESIDUAL,
    WEIGHT,
    WORK,
    Cache,
    Points,
    apply_step,
    argmax,
    take_steps,
)

RUNS = 6  # in as many steps as there are samples
GREATEST_SHARE = 0.93
OVERSHOOT = 1.1  # more, as in plain SMO, makes a noise that momentum would magnify


@inlined
def _mark_room(state: np.ndarray, moved: np.ndarray, table: np.ndarray, size: int, i: int) -> None:
    """Rate a sample as a taker of weight and as a giver. Only those that moved surely have kernel rows."""
    rises, falls = state[WEIGHT, i] < state[HIGH, i], state[WEIGHT, i] > state[LOW, i]
    table[CAN_RISE * size + i] = np.float64(falls) if rises & moved[i] else -np.inf
    table[CAN_FALL * size + i] = np.float64(rises) if falls & moved[i] else -np.inf


@inlined
def _pass_excess(state: np.ndarray, moved: np.ndarray, cache: Cache, size: int, lanes: int, i: int) -> None:
    """Bring a weight back to its limit. Its nearest neighbours take the excess, which disturbs least."""
    table, weights = cache.table, state[WEIGHT]
    limit = min(max(weights[i], state[LOW, i]), state[HIGH, i])
    excess, row = weights[i] - limit, (WORK + cache.slots[i]) * size
    rating, side = (CAN_RISE * size, HIGH) if excess > 0 else (CAN_FALL * size, LOW)
    weights[i] = limit
    while excess != 0:
        best, start = filled(table, -np.inf), filled(table, 0)
        for at in range(0, size, lanes):
            score = load(table, row + at) + load(table, rating + at)
            start, best = if_greater(score, best, at, start), greater_of(score, best)
        j = argmax(best, start)
        if table[rating + j] < 0:  # no sample has room, so what is left is rounding
            break
        room = state[side, j] - weights[j]
        step = room if abs(room) < abs(excess) else excess
        weights[j] = state[side, j] if step == room else weights[j] + step
        apply_step(table, size, lanes, (WORK + cache.slots[j]) * size, row, step)
        _mark_room(state, moved, table, size, j)
        excess -= step


def optimise_with_momentum(
    points: Points,
    state: np.ndarray,
    moved: np.ndarray,
    tolerance: float,
    steps: int,
    cache: Cache,
    used: int,
) -> int:
    """As ``optimise``, with no start."""
    first = state[: WEIGHT + 1].copy()
    taken = _take_runs(points, state, moved, tolerance, steps, cache, used, first.copy(), moved.copy())
    if taken > 2 * len(moved):  # momentum has magnified the residuals' rounding, so they are summed afresh
        sums = np.zeros(len(cache.slots))
        _add_rows(cache, state[WEIGHT] - first[WEIGHT], points.blocks.shape[2], sums)
        state[RESIDUAL] = first[RESIDUAL] - sums[: len(moved)]
    return taken


@compiled
def _add_rows(cache: Cache, weights: np.ndarray, lanes: int, sums: np.ndarray) -> None:
    for i in range(len(weights)):
        if weights[i] != 0:
            row = (WORK + cache.slots[i]) * len(sums)
            for at in range(0, len(sums), lanes):
                add_into(sums, at, load(cache.table, row + at) * weights[i])


@compiled
def _take_runs(
    points: Points,
    state: np.ndarray,
    moved: np.ndarray,
    tolerance: float,
    steps: int,
    cache: Cache,
    used: int,
    before: np.ndarray,
    no_start: np.ndarray,
) -> int:
    """``before`` has the residuals and weights at the end of the last run."""
    table, count, lanes = cache.table, len(moved), points.blocks.shape[2]
    size, residuals, weights = len(points.listed) * lanes, state[RESIDUAL], state[WEIGHT]
    taken, run, streak = 0, count, -1  # the first run is long: its moves are no guide
    while True:
        for i in range(count):
            no_start[i] = False
        left, used, _, gap = take_steps(
            points, state, no_start, tolerance, run, False, cache, used, OVERSHOOT
        )
        for i in range(count):
            moved[i] |= no_start[i]
        taken, run = taken + run - left, count // RUNS + 1
        if not tolerance < gap < np.inf or taken >= steps:
            break
        gain = 0.0  # of the dual objective; after a loss, momentum starts again from nothing
        for i in range(count):
            gain += (weights[i] - before[WEIGHT, i]) * (residuals[i] + before[RESIDUAL, i])
        streak = streak + 1 if gain > 0 else 0
        share = min(GREATEST_SHARE, streak / (streak + 3))
        for i in range(count):
            residual, weight = residuals[i], weights[i]
            table[i] = residual + share * (residual - before[RESIDUAL, i])
            weights[i] += share * (weight - before[WEIGHT, i])
            before[RESIDUAL, i], before[WEIGHT, i] = residual, weight
        for i in range(count):
            _mark_room(state, moved, table, size, i)
        for i in range(count):
            if not state[LOW, i] <= weights[i] <= state[HIGH, i]:
                _pass_excess(state, moved, cache, size, lanes, i)
                _mark_room(state, moved, table, size, i)
        for i in range(count):
            residuals[i] = table[i]
    return taken
