"""Pixels decided by every term of a model, a block at a time.

Each ``settle`` function decides the pixels listed in ``todo``, moves the unsure ones to the front of that
list, and returns their number.
"""

import numpy as np

from rsclass.svm.compiled import compiled
from rsclass.svm.kernel import GROUP, Expansion, add_expansion, group_of, squared_distances
from rsclass.svm.lanes import filled, if_greater, load, store
from rsclass.svm.pixels import Frame, Pixels, fill_block
from rsclass.svm.vote import Ballot, Duels, Outcome, vote


@compiled
def settle_rbf(
    pixels: Pixels,
    todo: np.ndarray,
    duels: Duels,
    ballot: Ballot,
    outcome: Outcome,
    block: np.ndarray,
    frame: Frame,
    expansion: Expansion,
) -> int:
    left, lanes = 0, block.shape[1]
    for start in range(0, len(todo), lanes):
        chosen = todo[start : start + lanes]
        fill_block(block, pixels, chosen, frame)
        ballot.sums.fill(0)
        add_expansion(block, expansion, ballot.sums)
        left = vote(duels, ballot, chosen, outcome, todo, left)
    return left


@compiled
def settle_linear(
    pixels: Pixels,
    todo: np.ndarray,
    duels: Duels,
    ballot: Ballot,
    outcome: Outcome,
    block: np.ndarray,
    frame: Frame,
    normals: np.ndarray,
) -> int:
    left, lanes = 0, block.shape[1]
    for start in range(0, len(todo), lanes):
        chosen = todo[start : start + lanes]
        fill_block(block, pixels, chosen, frame)
        for p in range(len(normals)):
            total = filled(block, 0)
            for band in range(len(block)):
                total += load(block, band * lanes) * normals[p, band]
            store(ballot.sums, p * lanes, total)
        left = vote(duels, ballot, chosen, outcome, todo, left)
    return left


@compiled
def find_nearest(
    pixels: Pixels,
    todo: np.ndarray,
    block: np.ndarray,
    frame: Frame,
    vectors: np.ndarray,
    nearest: np.ndarray,
    distances: np.ndarray,
) -> None:
    """For each pixel in ``todo``, the first of the nearest vectors, and how far it is."""
    lanes = block.shape[1]
    found = np.empty((2, lanes), block.dtype)
    for start in range(0, len(todo), lanes):
        chosen = todo[start : start + lanes]
        fill_block(block, pixels, chosen, frame)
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
