"""Grouping by class, and by links."""

import numpy as np


def class_members(y: np.ndarray) -> dict[int, np.ndarray]:
    """The sorted indices of each class that occurs in ``y``."""
    counts = np.bincount(y)
    order = np.argsort(y.astype(np.min_scalar_type(len(counts))), kind="stable")  # narrow types radix-sort
    groups = np.split(order, np.cumsum(counts)[:-1])
    return {label: members for label, members in enumerate(groups) if len(members)}


def components(count: int, links: np.ndarray) -> np.ndarray:
    """For each of ``count`` nodes, the lowest node that a chain of ``links`` (2, n) joins it to.

    SciPy has this too, but takes longer to import than a small scene takes to classify.
    """
    root = np.arange(count)
    while links.size:
        np.minimum.at(root, links.max(axis=0), links.min(axis=0))
        while (root[root] != root).any():
            root = root[root]
        links = root[links]
        links = links[:, links[0] != links[1]]
    return root
