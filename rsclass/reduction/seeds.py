"""Seed detection: a few samples that stand for the dense parts of each class."""

from math import isqrt

import numpy as np

from rsclass.grouping import class_members
from rsclass.reduction.distances import squared_distances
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
