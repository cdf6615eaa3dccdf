"""Sequential minimal optimisation of a small two-class problem, vectorised.

The unknowns are signed weights, each between its ``low`` and ``high``, whose sum stays as it is. A sample's
*residual* is its label less the kernel expansion there. At the optimum, no sample whose weight can rise has
a greater residual than one whose weight can fall; the *gap* is by how much that fails.
Pairs are chosen by second-order gain (Fan, Chen and Lin 2005).
"""

from typing import Any

import numpy as np

from rsclass.base.jit import compiled, inlined
from rsclass.svm.kernel import GROUP, squared_distances
from rsclass.svm.simd import exp2_negative, filled, greater_of, if_greater, lane_numbers, largest, load, store

RESIDUAL, WEIGHT, LOW, HIGH = range(4)  # the rows of a problem's state
# The working array has the residuals, and then masks: 0 where their name holds, else minus infinity.
CAN_RISE, CAN_FALL, UNCACHED = range(1, 4)
WORK = 5  # those, and a row of zeros
ROUGH = 0.1  # the gap to which a start is solved
LEAST_CURVATURE = 1e-12


@inlined
def _argmax(best: Any, start: Any) -> int:
    """The first sample with the top score, from each lane's best score and the start of its block."""
    return int(-largest(if_greater(largest(best), best, -1e9, 0 - start - lane_numbers(best))))


@inlined
def _step(work: np.ndarray, rising: np.ndarray, falling: np.ndarray, step: float, lanes: int) -> Any:
    """Apply a step to the residuals. Returns the best sample to raise, its residual, and the gap."""
    size = work.shape[1]
    top = bottom = filled(work, -np.inf)
    start = filled(work, 0)
    for at in range(0, size, lanes):
        residual = load(work, at) - (load(rising, at) - load(falling, at)) * step
        store(work, at, residual)
        score = residual + load(work, CAN_RISE * size + at)
        start, top = if_greater(score, top, at, start), greater_of(score, top)
        bottom = greater_of(load(work, CAN_FALL * size + at) - residual, bottom)
    return _argmax(top, start), largest(top), largest(top) + largest(bottom)


@inlined
def _partner(work: np.ndarray, row: np.ndarray, top: float, lanes: int) -> int:
    """The sample to lower against the one that has this kernel row and the residual ``top``."""
    size = work.shape[1]
    best = start = filled(work, 0)
    for at in range(0, size, lanes):
        slope = greater_of(top - load(work, at) + load(work, CAN_FALL * size + at), 0)
        gain = slope * slope / greater_of(1 - load(row, at), LEAST_CURVATURE)
        start, best = if_greater(gain, best, at, start), greater_of(gain, best)
    return _argmax(best, start)


@inlined
def _likely_next(work: np.ndarray, middle: float, lanes: int) -> int:
    """The worst violator whose kernel row is not cached."""
    size = work.shape[1]
    best, start = filled(work, -np.inf), filled(work, 0)
    for at in range(0, size, lanes):
        excess = load(work, at) - middle
        score = greater_of(
            load(work, CAN_RISE * size + at) + excess, load(work, CAN_FALL * size + at) - excess
        )
        score += load(work, UNCACHED * size + at)
        start, best = if_greater(score, best, at, start), greater_of(score, best)
    return _argmax(best, start)


@compiled
def fill_rows(
    points: np.ndarray, blocks: np.ndarray, owners: np.ndarray, linear: bool, rows: np.ndarray
) -> None:
    """The kernel rows of ``owners``, which are whole groups."""
    lanes, size = blocks.shape[2], rows.shape[1]
    for first in range(0, len(owners), GROUP):
        i0, i1, i2, i3 = owners[first], owners[first + 1], owners[first + 2], owners[first + 3]
        for block in range(len(blocks)):
            t0, t1, t2, t3 = squared_distances(blocks[block], points, i0, i1, i2, i3)
            if linear:  # as the weights sum to 0, this differs from the dot product only in the intercept
                k0, k1, k2, k3 = 1 - t0 * 0.5, 1 - t1 * 0.5, 1 - t2 * 0.5, 1 - t3 * 0.5
            else:
                k0, k1, k2, k3 = exp2_negative(t0), exp2_negative(t1), exp2_negative(t2), exp2_negative(t3)
            at = first * size + block * lanes
            store(rows, at, k0)
            store(rows, at + size, k1)
            store(rows, at + 2 * size, k2)
            store(rows, at + 3 * size, k3)


@inlined
def _mark(work: np.ndarray, sample: int, weight: float, low: float, high: float) -> None:
    work[CAN_RISE, sample] = 0 if weight < high else -np.inf
    work[CAN_FALL, sample] = 0 if weight > low else -np.inf


@compiled
def optimise(
    points: np.ndarray,
    blocks: np.ndarray,
    state: np.ndarray,
    moved: np.ndarray,
    start: np.ndarray,
    tolerance: float,
    steps: int,
    linear: bool,
    table: np.ndarray,
    cached: np.ndarray,
) -> int:
    """Improve the weights until the gap is within ``tolerance``, for at most ``steps`` steps.

    The samples in ``start``, if any, are solved roughly before the others are let in. ``moved`` marks those
    whose weight changes. ``blocks`` holds the ``points`` again. ``table`` has ``WORK`` rows and then room for
    every kernel row and two spare groups; it begins with those of ``cached``. Returns the steps taken.
    """
    weight, low, high = state[WEIGHT], state[LOW], state[HIGH]
    count, lanes, size = len(points), blocks.shape[2], table.shape[1]
    work, cache = table[: WORK - 1], table[WORK:]
    slots, owners = np.empty(count, np.int64), np.empty(GROUP, np.int64)
    for sample in range(size):
        work[RESIDUAL, sample] = table[WORK - 1, sample] = work[UNCACHED, sample] = 0
        _mark(work, sample, 0.0, 0.0, 0.0)
    for sample in range(count):
        work[RESIDUAL, sample], slots[sample] = state[RESIDUAL, sample], -1
    for slot, sample in enumerate(cached):
        slots[sample], work[UNCACHED, sample] = slot, -np.inf
    for sample in start:
        _mark(work, sample, weight[sample], low[sample], high[sample])

    used, taken, starting, step = len(cached), 0, True, 0.0
    rising = falling = table[WORK - 1]
    while True:
        i, top, gap = _step(work, rising, falling, step, lanes)
        if starting and not gap > ROUGH:
            for sample in range(count):
                _mark(work, sample, weight[sample], low[sample], high[sample])
            starting, step = False, 0.0
            continue
        # After an overflow, the search for likely rows would repeat itself and overrun the cache.
        if not tolerance < gap < np.inf or taken == steps:
            break
        j = i
        for turn in range(2):
            if turn:
                j = _partner(work, cache[slots[i]], top, lanes)
            if slots[j] < 0:
                # Four rows cost little more than one, so three likely ones come too.
                for slot in range(GROUP):
                    owner = owners[slot] = _likely_next(work, top - gap / 2, lanes) if slot else j
                    slots[owner], work[UNCACHED, owner] = used + slot, -np.inf
                fill_rows(points, blocks, owners, linear, cache[used:])
                used += GROUP
        rising, falling = cache[slots[i]], cache[slots[j]]
        room_i, room_j = high[i] - weight[i], weight[j] - low[j]
        step = min(room_i, room_j, (top - work[RESIDUAL, j]) / max(2 - 2 * rising[j], LEAST_CURVATURE))
        weight[i] = high[i] if step == room_i else weight[i] + step
        weight[j] = low[j] if step == room_j else weight[j] - step
        _mark(work, i, weight[i], low[i], high[i])
        _mark(work, j, weight[j], low[j], high[j])
        moved[i] = moved[j] = True
        taken += 1
    for sample in range(count):
        state[RESIDUAL, sample] = work[RESIDUAL, sample]
    return taken
