"""The pass that brings many residuals up to date with a change in some weights."""

import numpy as np

from rsclass.base.jit import compiled
from rsclass.svm.kernel import GROUP, squared_distances
from rsclass.svm.simd import add_into, exp2_negative, filled, lane_count, load, store
from rsclass.svm.solve.pool import SolverPool
from rsclass.svm.solve.smo import gather

PART_COST = 4e7  # multiplications in the part of a pass that one thread takes: about 0.4 ms
RUN = 16  # terms that are added in the kernel's precision; their sums are added in float64


def subtract_sums(
    rows: np.ndarray,
    targets: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    residuals: np.ndarray,
    pool: SolverPool,
) -> None:
    """From each target's residual, take its kernel values with the ``sources`` times their ``weights``."""
    bands, lanes = rows.shape[1], lane_count(rows.dtype)
    vectors = rows.take(np.concatenate([sources, np.zeros(-len(sources) % GROUP, np.intp)]), axis=0)
    factors = weights.astype(rows.dtype)

    def subtract_part(start: int, stop: int) -> None:
        room = pool.scratch((RUN + bands) * lanes, rows.dtype).reshape(-1, lanes)
        _subtract_sums(rows, targets[start:stop], vectors, factors, room, np.empty(lanes), residuals)

    blocks = int(PART_COST / (lanes * (bands + 8) * (len(sources) + RUN))) + 1
    pool.share(subtract_part, len(targets), blocks * lanes)


@compiled
def _subtract_sums(
    rows: np.ndarray,
    targets: np.ndarray,
    vectors: np.ndarray,
    weights: np.ndarray,
    room: np.ndarray,
    sums: np.ndarray,
    residuals: np.ndarray,
) -> None:
    block, lanes = room[RUN:], room.shape[1]
    for start in range(0, len(targets), lanes):
        gather(rows, targets, start, block)
        store(sums, 0, filled(room, 0))
        for first in range(0, len(weights), RUN):
            # Distances and exponentials take turns, since together they need too many registers.
            count, total = min(RUN, len(weights) - first), filled(room, 0)
            for j in range(0, count, GROUP):
                t0, t1, t2, t3 = squared_distances(block, vectors[first + j :], 0, 1, 2, 3)
                store(room, j * lanes, t0)
                store(room, (j + 1) * lanes, t1)
                store(room, (j + 2) * lanes, t2)
                store(room, (j + 3) * lanes, t3)
            for j in range(count):
                total += exp2_negative(load(room, j * lanes)) * weights[np.uint64(first + j)]
            add_into(sums, 0, total)
        for lane in range(min(lanes, len(targets) - start)):
            residuals[targets[start + lane]] -= sums[lane]
