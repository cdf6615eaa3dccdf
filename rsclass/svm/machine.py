"""Trained classifiers as plain arrays. Classes are numbered from 0."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Machine:
    """Two-class SVMs, one for each row of ``pairs``; a positive value favours the pair's first class.

    Pair p's value at x is ``intercepts[p]`` plus ``weights[i] * kernel(x, vectors[rows[i]])`` over all i with
    ``columns[i] == p``. The kernel is exp(-gamma * distance²) or, where ``gamma`` is None, the dot product.
    The class with the most wins is the answer, and the lowest of those that tie, as in LIBSVM.
    """

    pairs: np.ndarray
    intercepts: np.ndarray
    vectors: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    gamma: float | None

    @property
    def classes(self) -> int:
        return int(self.pairs.max()) + 1

    def normals(self) -> np.ndarray:
        """A linear machine's planes, as (pair, band)."""
        table = np.zeros((len(self.pairs), self.vectors.shape[1]))
        np.add.at(table, self.columns, self.weights[:, None] * self.vectors[self.rows])
        return table

    def entries_by_pair(self) -> list[np.ndarray]:
        """For each pair, the places of its entries in ``rows`` and ``weights``."""
        ends = np.bincount(self.columns, minlength=len(self.pairs)).cumsum()
        return np.split(np.argsort(self.columns, kind="stable"), ends[:-1])

    def weight_sums(self, factors: np.ndarray | float = 1.0) -> np.ndarray:
        """For each pair, the sum of its absolute weights times ``factors``."""
        return np.bincount(self.columns, np.abs(self.weights) * factors, len(self.pairs))


@dataclass(frozen=True, eq=False)
class TreePlanes(Machine):
    """Sharif and Chaudhuri's N-1 planes: ``pairs`` are the (child, parent) edges of a tree over the classes.

    Values are signed distances. A plane counts as positive where its child wins it and the planes to its own
    children. The nearest such plane gives its child; where there is none, the answer is the root.
    """

    def choose(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The class for each row of ``distances``, and how far the nearest plane is."""
        (root,) = np.setdiff1d(self.pairs[:, 1], self.pairs[:, 0])
        positive = distances > 0
        for plane, parent in enumerate(self.pairs[:, 1]):
            positive[:, self.pairs[:, 0] == parent] &= distances[:, [plane]] <= 0
        nearest = np.where(positive, distances, np.inf).argmin(axis=1)
        labels = np.where(positive.any(axis=1), self.pairs[nearest, 0], root)
        return labels, np.abs(distances).min(axis=1)


@dataclass(frozen=True, eq=False)
class NearestSeed:
    """Gives a pixel the label of the nearest of the ``vectors``."""

    vectors: np.ndarray
    labels: np.ndarray


Classifier = Machine | NearestSeed
