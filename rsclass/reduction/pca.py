"""The principal-component reduction of Guraksin and Uguz (2018), section 3.1."""

from itertools import combinations

import numpy as np

from rsclass.base.grouping import class_members


def standardised(X: np.ndarray) -> np.ndarray:
    """``X`` in float64 with mean 0 and variance 1 in each band; a constant band becomes 0."""
    centred = X.astype(np.float64) - X[0]  # exactly 0 in a constant band, which its mean may not give
    centred -= centred.mean(axis=0)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 0, spread, 1)


def pca_pairs(X: np.ndarray, y: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
    """For each pair of classes, the samples outside the two far tails of the first principal component.

    A sample goes if it lies a standard deviation or more beyond its class's mean, on the side away from
    the other class (equations 10 and 11). Our readings: the bands are standardised first, which gives the
    paper's share on Pima; the component is that of all classes together; and the sample nearest the other
    class always stays, since the strict inequality would lose a class that has no spread.
    """
    bands = standardised(X)
    scores = bands @ np.linalg.svd(bands, full_matrices=False).Vh[0]
    means, upper, lower = {}, {}, {}
    for label, members in class_members(y).items():
        own = scores[members]
        means[label], spread = own.mean(), own.std(ddof=1) if len(own) > 1 else 0.0
        upper[label] = members[(own > means[label] - spread) | (own == own.max())]
        lower[label] = members[(own < means[label] + spread) | (own == own.min())]
    pairs = {}
    for pair in combinations(means, 2):
        below, above = sorted(pair, key=means.__getitem__)
        pairs[pair] = np.sort(np.concatenate([upper[below], lower[above]]), kind="stable")
    return pairs
