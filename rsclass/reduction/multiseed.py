"""The multiseed reduction of Sharif and Chaudhuri (2019): seeds, their tree, and its equivalent points."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from rsclass.base.grouping import class_members
from rsclass.reduction.distances import blocks, squared_distances
from rsclass.reduction.drawing import draw

CANDIDATES = 1024  # of each class; this bounds the time, the memory and the number of seeds
REACH = 1.5  # a seed's ball, in median neighbourhood radii


def find_seeds(X: np.ndarray, y: np.ndarray, seed: int = 0) -> np.ndarray:
    """Find the seeds of every class: one for a compact class, several along an elongated one.

    Sharif and Chaudhuri (2019) take their detector from Chaudhuri and Chaudhuri (1997), which we have not
    read. **The rule here is ours.** Of each class, at most 1,024 random samples are candidates. Among m
    candidates, a sample's neighbourhood radius is the distance to its floor(sqrt(m))-th neighbour, and the
    smaller it is, the denser the sample. The reach is 1.5 times the median radius, leaving out radii of 0,
    which come from duplicates. A candidate whose radius exceeds the reach is an outlier, and is dropped.
    Then the densest candidate becomes a seed, those within its reach are dropped, and so on until none is
    left. The rule needs no parameter, and rescaling all bands alike changes nothing.

    Parameters
    ----------
    X : array of shape (samples, bands)
    y : array of classes, 0..K-1
    seed : int
        Seed of the draw of candidates.

    Returns
    -------
    array of int
        Indices into ``X``, class by class and densest first. Every class has at least one.
    """
    rng = np.random.default_rng(seed)
    candidates = (draw(members, CANDIDATES, rng) for members in class_members(y).values())
    return np.concatenate([members[_cover(X[members])] for members in candidates])


def _cover(points: np.ndarray) -> list[int]:
    """The centres of balls that cover the dense ``points``, densest first. All distances are squared."""
    distances = squared_distances(points, points)
    neighbour = min(isqrt(len(points)), len(points) - 1)
    radii = np.partition(distances, neighbour, axis=1)[:, neighbour].copy()
    positive = np.sort(radii[radii > 0])
    reach = REACH**2 * positive[len(positive) // 2] if len(positive) else 0.0
    radii[radii > reach] = np.inf
    centres = []
    while radii[densest := int(radii.argmin())] < np.inf:
        centres.append(densest)
        radii[distances[densest] <= reach] = np.inf
    return centres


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
