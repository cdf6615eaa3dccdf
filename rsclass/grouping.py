"""Samples by class."""

import numpy as np


def class_members(y: np.ndarray) -> dict[int, np.ndarray]:
    """The sorted indices of each class that occurs in ``y``."""
    counts = np.bincount(y)
    order = np.argsort(y.astype(np.min_scalar_type(len(counts))), kind="stable")  # narrow types radix-sort
    groups = np.split(order, np.cumsum(counts)[:-1])
    return {label: members for label, members in enumerate(groups) if len(members)}
