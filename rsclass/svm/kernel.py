"""The RBF kernel, for training and prediction alike, in float32 or float64.

Points are scaled so that the kernel is 2^-distance². They meet in two layouts: a *block* is (band, lane),
one point a lane, and *vectors* are plain rows, taken four at a time so that each load serves four sums.
Distances come from differences, since the expanded form cancels on outliers.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rsclass.base.jit import inlined
from rsclass.svm.simd import add_into, exp2_negative, filled, load

GROUP = 4


def kernel_scale(gamma: float) -> float:
    """The factor that turns exp(-gamma * distance²) into 2^-distance²."""
    return math.sqrt(gamma / math.log(2))


def rough_median(points: np.ndarray) -> np.ndarray:
    """The median of a few ``points``. One outlier can drag a mean so far that all the rest cancel."""
    few = np.sort(points[:: len(points) // 128 + 1], axis=0)
    return few[len(few) // 2] if len(few) else np.zeros(points.shape[1])


class Expansion(NamedTuple):
    """Weighted sums of the kernel, one a column, with the zero weights left out.

    Group g of the vectors has the entries ``first[g]`` to ``first[g + 1]``: a column and four weights each.
    """

    vectors: np.ndarray
    first: np.ndarray
    columns: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(
        cls,
        vectors: np.ndarray,
        rows: np.ndarray,
        columns: np.ndarray,
        weights: np.ndarray,
        dtype: Any = None,
    ) -> "Expansion":
        """From the weight of vector ``rows[i]`` in column ``columns[i]``, as ``dtype`` or theirs."""
        width = int(columns.max(initial=0)) + 1
        keys, entries = np.unique(rows // GROUP * width + columns, return_inverse=True)
        table = np.zeros((len(keys), GROUP), dtype or vectors.dtype)
        table[entries, rows % GROUP] = weights
        first = np.searchsorted(keys // width, np.arange(-(-len(vectors) // GROUP) + 1))
        return cls(np.ascontiguousarray(vectors), first, keys % width, table)

    @classmethod
    def dense(cls, vectors: np.ndarray, weights: np.ndarray) -> "Expansion":
        """From ``weights`` by (vector, column)."""
        groups, width = -(-len(vectors) // GROUP), weights.shape[1]
        table = np.zeros((groups * GROUP, width), vectors.dtype)
        table[: len(weights)] = weights
        table = np.ascontiguousarray(table.reshape(groups, GROUP, width).swapaxes(1, 2)).reshape(-1, GROUP)
        return cls(vectors, np.arange(groups + 1) * width, np.tile(np.arange(width), groups), table)


@inlined
def _square(x: Any) -> Any:
    return x * x


@inlined
def squared_distances(block: np.ndarray, vectors: np.ndarray, i0: int, i1: int, i2: int, i3: int) -> Any:
    """From the points of a block to four vectors."""
    bands, lanes = block.shape
    t0 = t1 = t2 = t3 = filled(block, 0)
    v0, v1, v2, v3 = vectors[i0], vectors[i1], vectors[i2], vectors[i3]
    for band in range(bands):
        x = load(block, band * lanes)
        # One after another: with all four differences in flight, registers run out and speed halves.
        t0 += _square(x - v0[band])
        t1 += _square(x - v1[band])
        t2 += _square(x - v2[band])
        t3 += _square(x - v3[band])
    return t0, t1, t2, t3


@inlined
def dot(block: np.ndarray, vector: np.ndarray) -> Any:
    """The dot products of a block's points with one vector."""
    total = filled(block, 0)
    for band in range(len(block)):
        total += load(block, band * block.shape[1]) * vector[band]
    return total


@inlined
def group_of(group: int, count: int) -> tuple[int, int, int, int]:
    """The four vectors of a group. A last group that is short repeats the last vector."""
    i, last = group * GROUP, count - 1
    return i, min(i + 1, last), min(i + 2, last), min(i + 3, last)


@inlined
def add_group(
    expansion: Expansion, group: int, t0: Any, t1: Any, t2: Any, t3: Any, sums: np.ndarray, lanes: int
) -> None:
    """Add a group's terms to ``sums``, given its squared distances from the points of a block."""
    k0, k1, k2, k3 = exp2_negative(t0), exp2_negative(t1), exp2_negative(t2), exp2_negative(t3)
    for entry in range(expansion.first[group], expansion.first[group + 1]):
        w = expansion.weights[entry]
        add_into(sums, expansion.columns[entry] * lanes, k0 * w[0] + k1 * w[1] + k2 * w[2] + k3 * w[3])


@inlined
def add_expansion(block: np.ndarray, expansion: Expansion, sums: np.ndarray) -> None:
    """Add the expansion's value at the points of a block to ``sums``: float64, (column, lane)."""
    for group in range(len(expansion.first) - 1):
        i0, i1, i2, i3 = group_of(group, len(expansion.vectors))
        t0, t1, t2, t3 = squared_distances(block, expansion.vectors, i0, i1, i2, i3)
        add_group(expansion, group, t0, t1, t2, t3, sums, block.shape[1])
