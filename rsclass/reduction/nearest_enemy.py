"""The distance-based reductions of Güraksın and Uğuz (2018), section 3.2."""

from itertools import combinations

import numpy as np

from rsclass.reduction.distances import blocks, squared_distances
from rsclass.reduction.drawing import class_members


def nearest_enemy_pairs(X: np.ndarray, y: np.ndarray, metric: str) -> dict[tuple[int, int], np.ndarray]:
    groups = class_members(y)
    pairs = {}
    for i, j in combinations(groups, 2):
        a, b = groups[i], groups[j]
        near = lambda A, B: np.concatenate([squared_distances(A[s], B).argmin(1) for s in blocks(len(A), len(B))])
        pairs[i, j] = np.union1d(b[near(X[a], X[b])], a[near(X[b], X[a])])
    return pairs
