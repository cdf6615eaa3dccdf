"""Lengths in the kernel's space, on which the bounds of the faster stages rest."""

import numpy as np

from rsclass.base.jit import compiled
from rsclass.base.threads import thread_map
from rsclass.progress import check_cancelled
from rsclass.svm.blocks import empty_block
from rsclass.svm.kernel import Expansion, add_expansion
from rsclass.svm.machine import Machine


def inner_products(
    machine: Machine, ours: np.ndarray, theirs: np.ndarray, factors: np.ndarray, threads: int | None
) -> np.ndarray:
    """For each pair, a matrix of inner products: of functions over ``ours`` with some over ``theirs``.

    Both are the machine's vectors, or nearly, in the kernel's coordinates. Each column of ``factors``, times
    the pair's weights, gives the weights of one function.
    """

    def of_pair(own: np.ndarray) -> np.ndarray:
        check_cancelled()
        rows = machine.rows[own]
        weights, work = machine.weights[own, None] * factors[rows], empty_block(ours.shape[1], np.float64)
        values, sums = np.empty(weights.shape), empty_block(factors.shape[1], np.float64)
        _evaluate(Expansion.dense(theirs[rows], weights), ours[rows], work, sums, values)
        return np.einsum("ia,ib->ab", weights, values)

    return np.array(list(thread_map(of_pair, machine.entries_by_pair(), threads)))


@compiled
def _evaluate(
    expansion: Expansion, points: np.ndarray, block: np.ndarray, sums: np.ndarray, values: np.ndarray
) -> None:
    bands, lanes = block.shape
    for start in range(0, len(points), lanes):
        count = min(lanes, len(points) - start)
        for lane in range(count):
            for band in range(bands):
                block[band, lane] = points[start + lane, band]
        add_expansion(block, expansion, sums)
        for lane in range(count):
            for column in range(len(sums)):
                values[start + lane, column], sums[column, lane] = sums[column, lane], 0
