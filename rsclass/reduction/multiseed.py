"""The multiseed reduction of Sharif and Chaudhuri (2019): a tree over seeds, and its equivalent points."""

from dataclasses import dataclass

import numpy as np

from rsclass.grouping import class_members
from rsclass.reduction.distances import blocks, squared_distances


@dataclass(frozen=True)
class SeedTree:
    """The minimum spanning tree over the seeds of all classes."""

    edges: np.ndarray  # (seeds - 1, 2) indices of samples
    squared_lengths: np.ndarray

    def between_classes(self, y: np.ndarray) -> "SeedTree":
        """Only the edges whose ends differ in class."""
        crossing = y[self.edges[:, 0]] != y[self.edges[:, 1]]
        return SeedTree(self.edges[crossing], self.squared_lengths[crossing])


def seed_tree(X: np.ndarray, seeds: np.ndarray) -> SeedTree:
    """Join the samples ``seeds`` by Prim's algorithm, a row of distances at a time. Seeds may coincide."""
    points = np.asfortranarray(X[seeds], np.float64)
    gaps = np.full(len(seeds), np.inf)  # from each seed to the tree
    links = np.zeros(len(seeds), np.intp)
    outside = np.ones(len(seeds), bool)
    lengths = np.zeros(len(seeds))
    newest = 0
    for _ in range(len(seeds) - 1):
        outside[newest], gaps[newest] = False, np.inf
        distances = squared_distances(points[newest : newest + 1], points)[0]
        closer = (distances < gaps) & outside
        gaps[closer], links[closer] = distances[closer], newest
        newest = int(gaps.argmin())
        lengths[newest] = gaps[newest]
    return SeedTree(np.column_stack([seeds[links[1:]], seeds[1:]]), lengths[1:])


def equivalent_points(X: np.ndarray, y: np.ndarray, tree: SeedTree) -> np.ndarray:
    """Sorted indices of the samples that face another class across an edge of ``tree``.

    For each edge between two classes, these are the samples of either class that are no farther from the
    other class's seed than the edge is long (section 3.3). The edge's own seeds are among them, so no class
    is lost. The paper shows one such edge; we take the union over all. A lone class is kept whole.
    """
    borders = tree.between_classes(y)
    if not len(borders.edges):
        return np.arange(len(y))
    own, facing = borders.edges.ravel(), borders.edges[:, ::-1].ravel()
    limits = np.repeat(borders.squared_lengths, 2)
    kept = np.zeros(len(y), bool)
    for label, members in class_members(y).items():
        ours = y[own] == label
        enemies, reach = X[facing[ours]], limits[ours, None]
        for block in blocks(len(members), max(enemies.shape)):
            kept[members[block]] = (squared_distances(enemies, X[members[block]]) <= reach).any(axis=0)
    return np.flatnonzero(kept)


def class_tree(X: np.ndarray, y: np.ndarray, seeds: np.ndarray) -> list[tuple[int, int]]:
    """The K-1 pairs (i, j), i < j, of adjacent classes, nearest first.

    The paper counts K-1 edges between classes (section 3.5), but the tree over seeds has more wherever
    classes interleave. We contract each class to one node, and keep the shortest edges that join them all.
    """
    borders = seed_tree(X, seeds).between_classes(y)
    component = np.arange(int(y.max()) + 1)
    pairs = []
    for first, second in np.sort(y[borders.edges[np.argsort(borders.squared_lengths, kind="stable")]]):
        if component[first] != component[second]:
            component[component == component[second]] = component[first]
            pairs.append((int(first), int(second)))
    return pairs
