"""The distance-based reductions of Guraksin and Uguz (2018), section 3.2."""

from itertools import combinations
from math import isqrt

import numpy as np

from rsclass.base.grouping import class_members
from rsclass.base.jit import compiled
from rsclass.reduction.distances import blocks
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


FEW_BANDS = 16  # past this, boxes rule out too little to beat matrix products
FEW_POINTS = 2048  # below this, sorting into boxes does not pay


def nearest(queries: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each float64 query, the index of the nearest of ``points``: the first of any that tie."""
    if points.shape[1] > FEW_BANDS or len(points) < FEW_POINTS:
        return _by_products(queries, points)
    boxes = _split(points, np.arange(len(points)), isqrt(len(points)))
    # Repeating a box's last point gives all boxes one size, and changes no answer.
    size = max(map(len, boxes))
    members = np.array([np.pad(box, (0, size - len(box)), "edge") for box in boxes])
    values = np.ascontiguousarray(points[members].transpose(0, 2, 1))
    low, high = (np.ascontiguousarray(side.T) for side in (values.min(axis=2), values.max(axis=2)))
    found = np.zeros(len(queries), np.intp)
    _search(np.ascontiguousarray(queries), values, members, low, high, found)
    return found


def _by_products(queries: np.ndarray, points: np.ndarray) -> np.ndarray:
    # The expanded distance cancels badly far from the origin. A median keeps whole numbers whole.
    centre = np.partition(points, len(points) // 2, axis=0)[len(points) // 2]
    points = points - centre
    half_norms = np.einsum("ij,ij->i", points, points) / 2
    found = np.empty(len(queries), np.intp)
    for block in blocks(len(queries), max(points.shape), 2**22):
        scores = (queries[block] - centre) @ points.T
        scores -= half_norms
        found[block] = scores.argmax(axis=1)
    return found


def _split(points: np.ndarray, members: np.ndarray, size: int) -> list[np.ndarray]:
    """Halve ``members`` across their most varied band until no part has more than ``size``."""
    if len(members) <= size:
        return [np.sort(members)]
    values, half = points[members], len(members) // 2
    members = members[np.argpartition(values[:, values.var(axis=0).argmax()], half)]
    return _split(points, members[:half], size) + _split(points, members[half:], size)


@compiled
def _search(
    queries: np.ndarray,
    values: np.ndarray,
    members: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    found: np.ndarray,
) -> None:
    """Search the nearest box first, and then only those that could hold something as near.

    The boxes hug their points. A k-d tree's cells do not, and so rule out little for a distant query.
    """
    count, bands, size = values.shape
    bounds, distances = np.empty(count), np.empty(size)
    for query in range(len(queries)):
        bounds[:] = 0.0
        for band in range(bands):
            value = queries[query, band]
            for box in range(count):
                gap = max(max(low[band, box] - value, value - high[band, box]), 0.0)
                bounds[box] += gap * gap
        first = 0
        for box in range(count):
            if bounds[box] < bounds[first]:
                first = box
        best = np.inf
        for step in range(-1, count):
            box = first if step < 0 else step
            if bounds[box] > best or step == first:
                continue
            distances[:] = 0.0
            for band in range(bands):
                value = queries[query, band]
                for point in range(size):
                    gap = values[box, band, point] - value
                    distances[point] += gap * gap
            for point in range(size):
                if distances[point] <= best and (
                    distances[point] < best or members[box, point] < found[query]
                ):
                    best, found[query] = distances[point], members[box, point]
