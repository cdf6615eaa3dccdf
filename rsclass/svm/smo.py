"""Sequential minimal optimisation of a small two-class RBF problem, vectorised.

The unknowns are signed weights, each between its ``low`` and ``high``, whose sum stays as it is. A sample's
*residual* is its label less the kernel expansion there. At the optimum, no sample whose weight can rise has
a greater residual than one whose weight can fall; the *gap* is by how much that fails.
Pairs are chosen by second-order gain (Fan, Chen and Lin 2005).
"""

from typing import Any

import numpy as np

from rsclass.svm.compiled import compiled, inlined
from rsclass.svm.kernel import GROUP, kernels
from rsclass.svm.lanes import filled, greater_of, if_greater, lane_numbers, largest, load, store

RESIDUAL, WEIGHT, LOW, HIGH = range(4)  # the rows of a problem's state
# The working array has the residuals, and then masks: 0 where their name holds, else minus infinity.
CAN_RISE, CAN_FALL, UNCACHED = range(1, 4)
ROUGH = 0.1  # the gap to which a start is solved
LEAST_CURVATURE = 1e-12


@inlined
def _winner(best: Any, start: Any) -> int:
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
    return _winner(top, start), largest(top), largest(top) + largest(bottom)


@inlined
def _partner(work: np.ndarray, row: np.ndarray, top: float, lanes: int) -> int:
    """The sample to lower against the one that has this kernel row and the residual ``top``."""
    size = work.shape[1]
    best = start = filled(work, 0)
    for at in range(0, size, lanes):
        slope = greater_of(top - load(work, at) + load(work, CAN_FALL * size + at), 0)
        gain = slope * slope / greater_of(1 - load(row, at), LEAST_CURVATURE)
        start, best = if_greater(gain, best, at, start), greater_of(gain, best)
    return _winner(best, start)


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
    return _winner(best, start)


@inlined
def _cache_rows(
    sample: int,
    middle: float,
    points: np.ndarray,
    blocks: np.ndarray,
    work: np.ndarray,
    rows: np.ndarray,
    owners: np.ndarray,
) -> None:
    """Fill four rows of the cache: this sample's and, since they cost little more, three likely ones."""
    lanes, size = blocks.shape[2], work.shape[1]
    for slot in range(GROUP):
        owners[slot] = sample if slot == 0 else _likely_next(work, middle, lanes)
        work[UNCACHED, owners[slot]] = -np.inf
    for block in range(len(blocks)):
        k0, k1, k2, k3 = kernels(blocks[block], points, owners[0], owners[1], owners[2], owners[3])
        at = block * lanes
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
    scratch: np.ndarray,
) -> int:
    """Improve the weights until the gap is within ``tolerance``, for at most ``steps`` steps.

    The samples in ``start``, if any, are solved roughly before the others are let in. ``moved`` marks those
    whose weight changes. ``blocks`` holds the ``points`` again. ``scratch`` has room for eight more rows than
    there are points, each as long as the blocks. Returns the steps taken.
    """
    weight, low, high = state[WEIGHT], state[LOW], state[HIGH]
    count, lanes = len(points), blocks.shape[2]
    size = len(blocks) * lanes
    table = scratch[: (count + 8) * size].reshape(count + 8, size)
    work, cache = table[:4], table[4:]
    slots, owners = np.empty(count, np.int64), np.empty(GROUP, np.int64)
    for sample in range(size):
        work[RESIDUAL, sample] = cache[0, sample] = work[UNCACHED, sample] = 0
        _mark(work, sample, 0.0, 0.0, 0.0)
    for sample in range(count):
        work[RESIDUAL, sample], slots[sample] = state[RESIDUAL, sample], -1
    for sample in start:
        _mark(work, sample, weight[sample], low[sample], high[sample])

    used, taken, starting, step, rising, falling = 0, 0, True, 0.0, cache[0], cache[0]
    while True:
        i, top, gap = _step(work, rising, falling, step, lanes)
        if starting and not gap > ROUGH:
            for sample in range(count):
                _mark(work, sample, weight[sample], low[sample], high[sample])
            starting, step = False, 0.0
            continue
        if not gap > tolerance or taken == steps:
            break
        j = i
        for turn in range(2):
            if turn:
                j = _partner(work, cache[slots[i]], top, lanes)
            if slots[j] < 0:
                _cache_rows(j, top - gap / 2, points, blocks, work, cache[used:], owners)
                for slot in range(GROUP):
                    slots[owners[slot]] = used + slot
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
