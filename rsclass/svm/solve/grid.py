"""The labels that RBF SVMs give to a few test samples, for several values of C. This is the work of tuning.

Each C starts from the weights and the kernel rows of the one before, and all share the test samples' rows.
The votes are counted in float32, which is enough to rank a grid.
"""

from collections.abc import Sequence

import numpy as np

from rsclass.base.jit import compiled
from rsclass.svm.kernel import GROUP
from rsclass.svm.simd import add_into, filled, if_greater, load
from rsclass.svm.solve.pool import SolverPool
from rsclass.svm.solve.problem import Scaled
from rsclass.svm.solve.small_pairs import Classes, Weights, solve_small_pairs
from rsclass.svm.solve.smo import WORK, Points, fill_rows

EFFORT = 300  # steps for each sample


def labels_by_cost(
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    test: np.ndarray,
    costs: Sequence[float],
    gamma: float,
    tolerance: float,
    pool: SolverPool,
) -> np.ndarray | None:
    """The class of each ``test`` sample for each of the rising ``costs``, or None if SMO is not enough.

    The memory grows with the square of the samples, so they must be no more than a few thousand.
    """
    points, count = Scaled.of(X, gamma), y.max() + 1
    classes = Classes.of(points, y, weights, y[:0], np.arange(count))
    tested = Points.of(points._replace(X=test).rows(np.arange(len(test)), np.float32))
    tested, size = tested._replace(rows=classes.points.rows), tested.blocks[:, 0].size
    pairs = np.column_stack(np.triu_indices(count, 1))
    batches = classes.batches(pairs)
    found = [solve_small_pairs(classes, pairs[each], costs, tolerance, EFFORT, pool) for each in batches]
    if not all(each.solved.all() for each in found):
        return None

    used = np.zeros(len(classes.samples), bool)
    for each in found:
        used[each.places] = True
    support = np.flatnonzero(used)
    owners = np.append(support, np.zeros(-len(support) % GROUP, np.intp))
    kernel = pool.scratch((WORK + len(owners)) * size, tested.rows.dtype)
    fill_rows(tested, owners, 0, len(owners), kernel)
    offsets, wins = (WORK + np.cumsum(used) - 1) * size, np.zeros((len(costs), count, size), np.float32)
    for batch, each in zip(batches, found, strict=True):
        _count_wins(pairs[batch], each, kernel, offsets, tested.blocks.shape[2], wins)
    return wins[:, :, : len(test)].argmax(axis=1)


@compiled
def _count_wins(
    pairs: np.ndarray, found: Weights, kernel: np.ndarray, offsets: np.ndarray, lanes: int, wins: np.ndarray
) -> None:
    """Add to ``wins``, which is (C, class, sample). A place's row begins at its offset in ``kernel``."""
    levels, count, size = wins.shape
    for pair in range(len(pairs)):
        for at in range(0, size, lanes):
            for level in range(levels):
                number = pair * levels + level
                value = filled(kernel, found.intercepts[number])
                for entry in range(found.ends[number], found.ends[number + 1]):
                    value += load(kernel, offsets[found.places[entry]] + at) * found.weights[entry]
                first = if_greater(value, 0, 1, 0)
                add_into(wins, (level * count + pairs[pair, 0]) * size + at, first)
                add_into(wins, (level * count + pairs[pair, 1]) * size + at, 1 - first)
