"""Identical samples, merged."""

import numpy as np

from rsclass.base.jit import compiled


@compiled
def _hash_rows(bits: np.ndarray, y: np.ndarray, hashes: np.ndarray) -> None:
    for i in range(len(bits)):
        value = np.uint64(y[i] + 1)
        for band in range(bits.shape[1]):
            value = (value ^ bits[i, band]) * np.uint64(0x9E3779B97F4A7C15)
            value ^= value >> np.uint64(32)
        hashes[i] = value


def merge_duplicates(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One index for each distinct (row, label), and the summed weights.

    They come in the order of a hash. That shuffles them, and makes the model independent of the order in
    which the samples came and of whether a sample was repeated or weighted.
    """
    hashes = np.empty(len(y), np.uint64)
    _hash_rows(np.ascontiguousarray(X).view(np.uint64), y, hashes)
    order = np.argsort(hashes)
    ties = np.flatnonzero(np.diff(hashes[order]) == 0)
    a, b = order[ties], order[ties + 1]
    is_first = np.ones(len(y), bool)
    is_first[ties + 1] = (X[a] != X[b]).any(axis=1) | (y[a] != y[b])
    runs = np.flatnonzero(is_first)
    return np.minimum.reduceat(order, runs), np.add.reduceat(weights[order], runs)
