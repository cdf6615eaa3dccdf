"""The distance-based reductions of Guraksin and Uguz (2018), section 3.2."""

from itertools import combinations

import numpy as np

from rsclass.grouping import class_members
from rsclass.reduction.neighbours import nearest
from rsclass.reduction.pca import standardised

NO_SPREAD = 1e-5  # of the widest direction; less is the rounding of bands that depend on each other


def nearest_enemy_pairs(X: np.ndarray, y: np.ndarray, metric: str) -> dict[tuple[int, int], np.ndarray]:
    """For each pair of classes, the samples that are the nearest of their class to a sample of the other.

    Our readings, which give the paper's shares on Pima: ``"euclidean"`` takes the bands as they are, and
    ``"mahalanobis"`` uses the covariance of the pair's two classes together. Where that is singular,
    directions without spread are ignored. Of identical samples, only the first is kept.
    """
    groups = class_members(y)
    distinct = {label: _first_of_each(X[members]) for label, members in groups.items()}
    pairs = {}
    for i, j in combinations(groups, 2):
        both = np.concatenate([groups[i], groups[j]])
        points = _whitened(X[both], len(groups[i])) if metric == "mahalanobis" else X[both].astype(np.float64)
        first, second = distinct[i], distinct[j] + len(groups[i])
        ours, theirs = points[first], points[second]
        pairs[i, j] = np.union1d(both[first[nearest(theirs, ours)]], both[second[nearest(ours, theirs)]])
    return pairs


def _first_of_each(points: np.ndarray) -> np.ndarray:
    rows = np.ascontiguousarray(points).view(f"V{points.shape[1] * points.itemsize}")
    return np.sort(np.unique(rows, return_index=True)[1])


def _whitened(points: np.ndarray, first: int) -> np.ndarray:
    """Coordinates in which Euclidean distance is proportional to the Mahalanobis distance of ``points``.

    The axes are those of the class in the ``first`` rows, so that the search's boxes fit the classes closely.
    """
    coordinates, spreads, _ = np.linalg.svd(standardised(points), full_matrices=False)
    coordinates = coordinates[:, spreads >= NO_SPREAD * spreads[0]]
    centred = coordinates[:first] - coordinates[:first].mean(axis=0)
    return coordinates @ np.linalg.eigh(centred.T @ centred).eigenvectors
