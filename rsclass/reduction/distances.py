"""Squared Euclidean distances between samples.

They are summed from differences, without BLAS: equal samples are exactly 0 apart, a distance is the same
wherever it is computed, and no BLAS thread is left spinning beside the solver's own.
"""

from collections.abc import Iterator

import numpy as np

from rsclass.base.jit import compiled

BLOCK = 2**17  # distances at a time, which stay in the processor's cache


@compiled
def _accumulate(rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    for row in range(rows.shape[0]):
        for band in range(rows.shape[1]):
            value = rows[row, band]
            for column in range(columns.shape[1]):
                difference = columns[band, column] - value
                out[row, column] += difference * difference


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """The (len(A), len(B)) squared distances. ``B`` is not copied if it is float64 in Fortran order."""
    out = np.zeros((len(A), len(B)))
    _accumulate(np.ascontiguousarray(A, np.float64), np.ascontiguousarray(B.T, np.float64), out)
    return out


def blocks(count: int, width: int, size: int = BLOCK) -> Iterator[slice]:
    """Slices over ``count`` rows of ``width`` values, with about ``size`` values in each."""
    step = max(size // width, 1)
    return (slice(start, start + step) for start in range(0, count, step))
