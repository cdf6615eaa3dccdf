"""The pass that brings many residuals up to date with a change in some weights."""

from typing import Any

import numpy as np

from rsclass.base.jit import compiled
from rsclass.svm.kernel import GROUP, squared_distances
from rsclass.svm.simd import add_into, exp2_negative, filled, lane_count, load, store
from rsclass.svm.solve.pool import SolverPool

PART_COST = 4e7  # multiplications in the part of a pass that one thread takes: about 0.4 ms
RUN = 16  # terms that are added in the kernel's precision; their sums are added in float64


def kernel_sums(
    points: np.ndarray,
    targets: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    dtype: Any,
    pool: SolverPool,
) -> np.ndarray:
    """At each of ``points[targets]``, the sum of the kernel with ``points[sources]`` times ``weights``."""
    bands, lanes, spare = points.shape[1], lane_count(dtype), np.zeros(-len(sources) % GROUP, np.intp)
    vectors = points.take(np.concatenate([sources, spare]), axis=0).astype(dtype, copy=False)
    factors, sums = weights.astype(dtype), np.zeros(len(targets) + lanes)

    def add_part(start: int, stop: int) -> None:
        room = pool.scratch((RUN + bands) * lanes, vectors.dtype).reshape(-1, lanes)
        _add_sums(points, targets[start:stop], vectors, factors, room, sums[start:])

    pool.share(
        add_part, len(targets), lanes * int(PART_COST / (lanes * (bands + 8) * (len(sources) + RUN)) + 1)
    )
    return sums[: len(targets)]


@compiled
def _add_sums(
    points: np.ndarray,
    targets: np.ndarray,
    vectors: np.ndarray,
    weights: np.ndarray,
    room: np.ndarray,
    sums: np.ndarray,
) -> None:
    block, lanes = room[RUN:], room.shape[1]
    for start in range(0, len(targets), lanes):
        for lane in range(lanes):
            point = points[targets[min(start + lane, len(targets) - 1)]]
            for band in range(len(block)):
                block[band, lane] = point[band]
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
            add_into(sums, start, total)
