"""Pixels decided by every term of a model, a block at a time.

Each ``settle`` function decides the pixels listed in ``todo``, moves the unsure ones to the front of that
list, and returns their number.
"""

import numpy as np

from rsclass.base.jit import compiled, compiled_without_unrolling
from rsclass.svm.blocks import PixelArray, Scaler, fill_block
from rsclass.svm.kernel import GROUP, Expansion, add_expansion, dot, group_of, squared_distances
from rsclass.svm.predict.vote import PairTable, Prediction, VoteBuffers, vote
from rsclass.svm.simd import filled, if_greater, store


@compiled_without_unrolling
def settle_rbf(
    pixels: PixelArray,
    todo: np.ndarray,
    pair_table: PairTable,
    buffers: VoteBuffers,
    prediction: Prediction,
    block: np.ndarray,
    scaler: Scaler,
    expansion: Expansion,
) -> int:
    left, lanes = 0, block.shape[1]
    for start in range(0, len(todo), lanes):
        chosen = todo[start : start + lanes]
        fill_block(block, pixels, chosen, scaler)
        for p in pair_table.listed:
            store(buffers.sums, p * lanes, filled(block, 0))
        add_expansion(block, expansion, buffers.sums)
        left = vote(pair_table, pair_table.listed, buffers, chosen, prediction, todo, left)
    return left


@compiled
def settle_linear(
    pixels: PixelArray,
    todo: np.ndarray,
    pair_table: PairTable,
    buffers: VoteBuffers,
    prediction: Prediction,
    block: np.ndarray,
    scaler: Scaler,
    normals: np.ndarray,
) -> int:
    left, lanes = 0, block.shape[1]
    for start in range(0, len(todo), lanes):
        chosen = todo[start : start + lanes]
        fill_block(block, pixels, chosen, scaler)
        for p in range(len(normals)):
            store(buffers.sums, p * lanes, dot(block, normals[p]))
        left = vote(pair_table, pair_table.listed, buffers, chosen, prediction, todo, left)
    return left


@compiled
def find_nearest(
    pixels: PixelArray,
    todo: np.ndarray,
    block: np.ndarray,
    scaler: Scaler,
    vectors: np.ndarray,
    nearest: np.ndarray,
    distances: np.ndarray,
) -> None:
    """For each pixel in ``todo``, the first of the nearest vectors, and how far it is."""
    lanes = block.shape[1]
    found = np.empty((2, lanes), block.dtype)
    for start in range(0, len(todo), lanes):
        chosen = todo[start : start + lanes]
        fill_block(block, pixels, chosen, scaler)
        least, which = filled(block, np.inf), filled(block, 0)
        for group in range(-(-len(vectors) // GROUP)):
            i0, i1, i2, i3 = group_of(group, len(vectors))
            t0, t1, t2, t3 = squared_distances(block, vectors, i0, i1, i2, i3)
            least, which = if_greater(least, t0, t0, least), if_greater(least, t0, i0, which)
            least, which = if_greater(least, t1, t1, least), if_greater(least, t1, i1, which)
            least, which = if_greater(least, t2, t2, least), if_greater(least, t2, i2, which)
            least, which = if_greater(least, t3, t3, least), if_greater(least, t3, i3, which)
        store(found, 0, least)
        store(found, lanes, which)
        for lane in range(len(chosen)):
            distances[chosen[lane]], nearest[chosen[lane]] = np.sqrt(found[0, lane]), found[1, lane]
