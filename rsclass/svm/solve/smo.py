"""Sequential minimal optimisation of a small two-class problem, vectorised.

The unknowns are signed weights, each between its ``low`` and ``high``, whose sum stays as it is. A sample's
*residual* is its label less the kernel expansion there. At the optimum, no sample whose weight can rise has
a greater residual than one whose weight can fall; the *gap* is by how much that fails.
Pairs are chosen by second-order gain (Fan, Chen and Lin 2005).
"""

from typing import Any, NamedTuple

import numpy as np

from rsclass.base.jit import compiled, compiled_without_unrolling, inlined
from rsclass.svm.kernel import GROUP, group_of, squared_distances
from rsclass.svm.simd import (
    aligned_empty,
    exp2_negative,
    filled,
    greater_of,
    if_greater,
    lane_count,
    lane_numbers,
    largest,
    load,
    store,
)
from rsclass.svm.solve.pool import SolverPool

RESIDUAL, WEIGHT, LOW, HIGH = range(4)  # the rows of a problem's state
# The table begins with the residuals, and then masks: 0 where their name holds, else minus infinity.
CAN_RISE, CAN_FALL, UNCACHED, ZEROS = range(1, 5)
WORK = 5  # the rows before the kernel's
ROUGH = 0.1  # the gap to which a start is solved
LEAST_CURVATURE = 1e-12
OVERSHOOT = 1.35  # as in over-relaxation, going past the best step saves about a sixth of the steps


class Points(NamedTuple):
    """Samples in both of the kernel's layouts. A problem is made of the blocks that are ``listed``."""

    rows: np.ndarray
    blocks: np.ndarray
    listed: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Points":
        lanes = lane_count(rows.dtype)
        blocks = aligned_empty((-(-len(rows) // lanes), rows.shape[1], lanes), rows.dtype)
        _fill_blocks(rows, np.arange(len(rows)), blocks)
        return cls(rows, blocks, np.arange(len(blocks)))


class Cache(NamedTuple):
    """Room for SMO: a flat ``table`` of ``WORK`` rows and then every kernel row, and two spare groups.

    ``owners`` has the index in ``Points.rows`` of each kernel row's sample, and ``slots`` each sample's row.
    """

    table: np.ndarray
    owners: np.ndarray
    slots: np.ndarray

    @classmethod
    def of(cls, size: int, dtype: np.dtype, pool: SolverPool) -> "Cache":
        """An empty cache for samples whose blocks have ``size`` lanes in all."""
        table = pool.scratch((WORK + size + 2 * GROUP) * size, dtype)
        return cls(table, np.empty(size + 2 * GROUP, np.intp), np.full(size, -1))


@inlined
def gather(rows: np.ndarray, chosen: np.ndarray, start: int, block: np.ndarray) -> None:
    """Fill a block with the ``chosen`` rows from ``start`` on. Spare lanes repeat the last."""
    for lane in range(0, block.shape[1], GROUP):
        i0, i1, i2, i3 = group_of((start + lane) // GROUP, len(chosen))
        r0, r1, r2, r3 = rows[chosen[min(i0, i3)]], rows[chosen[i1]], rows[chosen[i2]], rows[chosen[i3]]
        for band in range(len(block)):
            block[band, lane], block[band, lane + 1] = r0[band], r1[band]
            block[band, lane + 2], block[band, lane + 3] = r2[band], r3[band]


@compiled
def _fill_blocks(rows: np.ndarray, chosen: np.ndarray, blocks: np.ndarray) -> None:
    for block in range(len(blocks)):
        gather(rows, chosen, block * blocks.shape[2], blocks[block])


@inlined
def argmax(best: Any, start: Any) -> int:
    """The first sample with the top score, from each lane's best score and the start of its block."""
    return int(-largest(if_greater(largest(best), best, -1e9, 0 - start - lane_numbers(best))))


@inlined
def apply_step(table: np.ndarray, size: int, lanes: int, rising: int, falling: int, step: float) -> Any:
    """Apply a step along two rows to the residuals. Returns the best to raise, its residual, and the gap."""
    top = bottom = filled(table, -np.inf)
    start = filled(table, 0)
    for at in range(0, size, lanes):
        residual = load(table, at) - (load(table, rising + at) - load(table, falling + at)) * step
        store(table, at, residual)
        score = residual + load(table, CAN_RISE * size + at)
        start, top = if_greater(score, top, at, start), greater_of(score, top)
        bottom = greater_of(load(table, CAN_FALL * size + at) - residual, bottom)
    return argmax(top, start), largest(top), largest(top) + largest(bottom)


@inlined
def _partner(table: np.ndarray, size: int, lanes: int, row: int, top: float) -> int:
    """The sample to lower against the one that has this kernel row and the residual ``top``."""
    best = start = filled(table, 0)
    for at in range(0, size, lanes):
        slope = greater_of(top - load(table, at) + load(table, CAN_FALL * size + at), 0)
        gain = slope * slope / greater_of(1 - load(table, row + at), LEAST_CURVATURE)
        start, best = if_greater(gain, best, at, start), greater_of(gain, best)
    return argmax(best, start)


@inlined
def _likely_next(table: np.ndarray, size: int, lanes: int, middle: float) -> int:
    """The worst violator whose kernel row is not cached."""
    best, start = filled(table, -np.inf), filled(table, 0)
    for at in range(0, size, lanes):
        excess = load(table, at) - middle
        score = greater_of(
            load(table, CAN_RISE * size + at) + excess, load(table, CAN_FALL * size + at) - excess
        )
        score += load(table, UNCACHED * size + at)
        start, best = if_greater(score, best, at, start), greater_of(score, best)
    return argmax(best, start)


@inlined
def _fill_group(points: Points, owners: np.ndarray, first: int, linear: bool, table: np.ndarray) -> None:
    """The kernel rows of the group of ``owners`` that begins at ``first``."""
    rows, blocks, listed = points
    lanes = blocks.shape[2]
    size = len(listed) * lanes
    i0, i1, i2, i3 = owners[first], owners[first + 1], owners[first + 2], owners[first + 3]
    for block in range(len(listed)):
        t0, t1, t2, t3 = squared_distances(blocks[listed[block]], rows, i0, i1, i2, i3)
        if linear:  # as the weights sum to 0, this differs from the dot product only in the intercept
            k0, k1, k2, k3 = 1 - t0 * 0.5, 1 - t1 * 0.5, 1 - t2 * 0.5, 1 - t3 * 0.5
        else:
            k0, k1, k2, k3 = exp2_negative(t0), exp2_negative(t1), exp2_negative(t2), exp2_negative(t3)
        at = (WORK + first) * size + block * lanes
        store(table, at, k0)
        store(table, at + size, k1)
        store(table, at + 2 * size, k2)
        store(table, at + 3 * size, k3)


@compiled
def fill_rows(points: Points, owners: np.ndarray, start: int, stop: int, table: np.ndarray) -> None:
    """Put the RBF kernel's rows of ``owners[start:stop]``, which are whole groups, in a cache's table."""
    for first in range(start, stop, GROUP):
        _fill_group(points, owners, first, False, table)


@inlined
def _mark(table: np.ndarray, size: int, sample: int, state: np.ndarray) -> None:
    table[CAN_RISE * size + sample] = 0 if state[WEIGHT, sample] < state[HIGH, sample] else -np.inf
    table[CAN_FALL * size + sample] = 0 if state[WEIGHT, sample] > state[LOW, sample] else -np.inf


@inlined
def take_steps(
    points: Points,
    state: np.ndarray,
    moved: np.ndarray,
    tolerance: float,
    steps: int,
    linear: bool,
    cache: Cache,
    used: int,
    overshoot: float,
) -> tuple[int, int, float, float]:
    """Improve the weights until the gap is within ``tolerance``, for at most ``steps`` steps.

    ``moved`` has a flag for each sample. Those that are set, if any, are solved roughly before the others are
    let in; it then marks every sample whose weight changes. ``used`` rows of the ``cache`` are filled.
    Returns the steps left, the rows now filled, the greatest residual whose weight can rise, and the gap.
    """
    table, owners, slots = cache
    count, lanes = len(moved), points.blocks.shape[2]
    size = len(points.listed) * lanes
    for at in range(0, size, lanes):
        for row in range(WORK):
            store(table, row * size + at, filled(table, -np.inf if CAN_RISE <= row <= CAN_FALL else 0))
    for sample in range(count):
        table[sample] = state[RESIDUAL, sample]
        table[UNCACHED * size + sample] = 0 if slots[sample] < 0 else -np.inf
        if moved[sample]:
            _mark(table, size, sample, state)

    starting, step = True, 0.0
    rising = falling = ZEROS * size
    while True:
        i, top, gap = apply_step(table, size, lanes, rising, falling, step)
        if starting and not gap > ROUGH:
            for sample in range(count):
                _mark(table, size, sample, state)
            starting, step = False, 0.0
            continue
        # After an overflow, the search for likely rows would repeat itself and overrun the cache.
        if not tolerance < gap < np.inf or steps == 0:
            break
        j = i
        for turn in range(2):
            if turn:
                j = _partner(table, size, lanes, (WORK + slots[i]) * size, top)
            if slots[j] < 0:
                # Four rows cost little more than one, so three likely ones come too.
                for slot in range(used, used + GROUP):
                    owner = _likely_next(table, size, lanes, top - gap / 2) if slot > used else j
                    owners[slot] = points.listed[owner // lanes] * lanes + owner % lanes
                    slots[owner], table[UNCACHED * size + owner] = slot, -np.inf
                _fill_group(points, owners, used, linear, table)
                used += GROUP
        rising, falling = (WORK + slots[i]) * size, (WORK + slots[j]) * size
        room_i, room_j = state[HIGH, i] - state[WEIGHT, i], state[WEIGHT, j] - state[LOW, j]
        step = overshoot * (top - table[j]) / max(2.0 - 2.0 * table[rising + j], LEAST_CURVATURE)
        step = min(min(room_i, room_j), step)
        state[WEIGHT, i] = state[HIGH, i] if step == room_i else state[WEIGHT, i] + step
        state[WEIGHT, j] = state[LOW, j] if step == room_j else state[WEIGHT, j] - step
        _mark(table, size, i, state)
        _mark(table, size, j, state)
        moved[i] = moved[j] = True
        steps -= 1
    for sample in range(count):
        state[RESIDUAL, sample] = table[sample]
    return steps, used, top, np.inf if starting else gap


@compiled_without_unrolling
def optimise(
    points: Points,
    state: np.ndarray,
    moved: np.ndarray,
    tolerance: float,
    steps: int,
    linear: bool,
    cache: Cache,
    used: int,
) -> int:
    """``take_steps``, for calls from Python. Returns the steps taken."""
    return steps - take_steps(points, state, moved, tolerance, steps, linear, cache, used, OVERSHOOT)[0]
