"""Lengths in the kernel's space, on which the bounds of the faster stages rest."""

import numpy as np

from rsclass.base.jit import compiled
from rsclass.base.threads import thread_map
from rsclass.progress import check_cancelled
from rsclass.svm.blocks import empty_block
from rsclass.svm.kernel import Expansion, add_expansion
from rsclass.svm.machine import Machine


def inner_products(machine: Machine, ours: np.ndarray, theirs: np.ndarray, threads: int | None) -> np.ndarray:
    """For each pair, that of two functions with its weights: over ``ours`` and over ``theirs``.

    Both are the machine's vectors, or nearly, in the kernel's coordinates.
    """

    def of_pair(own: np.ndarray) -> float:
        check_cancelled()
        rows, weights = machine.rows[own], machine.weights[own]
        work = empty_block(ours.shape[1], np.float64), empty_block(1, np.float64)
        return _weighted_sum(Expansion.single(theirs[rows], weights), ours[rows], weights, *work)

    return np.array(list(thread_map(of_pair, machine.entries_by_pair(), threads)))


@compiled
def _weighted_sum(
    expansion: Expansion, points: np.ndarray, weights: np.ndarray, block: np.ndarray, sums: np.ndarray
) -> float:
    (bands, lanes), total = block.shape, 0.0
    for start in range(0, len(points), lanes):
        count = min(lanes, len(points) - start)
        for lane in range(count):
            sums[0, lane] = 0
            for band in range(bands):
                block[band, lane] = points[start + lane, band]
        add_expansion(block, expansion, sums)
        for lane in range(count):
            total += weights[start + lane] * sums[0, lane]
    return total
