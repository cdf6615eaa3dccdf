"""Every reduction, by name."""

from contextlib import nullcontext
from itertools import combinations
from math import isqrt

import numpy as np

from rsclass.base.grouping import class_members
from rsclass.base.threads import one_blas_thread
from rsclass.errors import InputError
from rsclass.reduction.drawing import capped_sample, random_sample
from rsclass.reduction.multiseed import equivalent_points, find_seeds, seed_tree
from rsclass.reduction.nearest_enemy import FEW_BANDS, nearest_enemy_pairs
from rsclass.reduction.pca import pca_pairs

PAIRWISE = ("pca", "mahalanobis", "euclidean")
METHODS = ("multiseed", *PAIRWISE, "random", "none")
QUICK_WORK = 5_000_000  # differences of two band values that a quick reduction may take: about a millisecond
RANKING_WORK = 24  # what ranking one distance costs, in the same unit


def reduce(method: str, X: np.ndarray, y: np.ndarray, seed: int = 0, quick: bool = False) -> np.ndarray:
    """Choose the samples to train on.

    Parameters
    ----------
    method : {"multiseed", "pca", "mahalanobis", "euclidean", "random", "none"}
        Those that work per pair of classes give the union over all pairs.
    X : array of shape (samples, bands)
        Finite values.
    y : array of classes, 0..K-1
    seed : int
        Seed of every random choice.
    quick : bool
        Run the method on a small random sample of each class. This is enough for a solver's start.

    Returns
    -------
    array of int
        Sorted indices of the kept samples. Every class is among them.
    """
    if method not in METHODS:
        raise InputError(f"Unknown reducer {method!r}. Choose from {', '.join(METHODS)}.")
    classes = int(np.count_nonzero(np.bincount(y)))
    if method == "none" or classes < 2:
        return np.arange(len(y))
    if quick:
        comparisons = classes * (classes if method in PAIRWISE else 1)  # of one class with one class
        per_class = isqrt(QUICK_WORK // (comparisons * (X.shape[1] + RANKING_WORK)))
        sample = capped_sample(y, max(min(per_class, len(y) // classes // 8 + 16), 2), seed)
        with one_blas_thread if method in PAIRWISE else nullcontext():  # the others call no BLAS
            return sample[reduce(method, X[sample], y[sample], seed)]
    if method == "multiseed":
        return equivalent_points(X, y, seed_tree(X, find_seeds(X, y, seed)))
    if method == "random":
        return random_sample(y, seed=seed)
    kept = np.zeros(len(y), bool)
    for indices in reduce_pairs(method, X, y, seed).values():
        kept[indices] = True
    return np.flatnonzero(kept)


def reduce_pairs(
    method: str, X: np.ndarray, y: np.ndarray, seed: int = 0
) -> dict[tuple[int, int], np.ndarray]:
    """For each pair of classes (i, j), i < j, the sorted indices of the samples that train its SVM.

    This is how the second paper trains. With a method that does not work per pair, each pair gets the kept
    samples of its two classes. The arguments are those of :func:`reduce`.
    """
    if method in PAIRWISE:
        # With few bands the products are tiny, and on a busy machine their threads wait long for each other.
        with one_blas_thread if X.shape[1] <= FEW_BANDS else nullcontext():
            return pca_pairs(X, y) if method == "pca" else nearest_enemy_pairs(X, y, method)
    kept = reduce(method, X, y, seed)
    groups = class_members(y[kept])
    return {(i, j): kept[np.union1d(groups[i], groups[j])] for i, j in combinations(groups, 2)}
