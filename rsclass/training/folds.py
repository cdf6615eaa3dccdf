"""Folds of whole polygons."""

import numpy as np

NEVER = -1  # the fold of samples that are never held out


def deal_folds(y: np.ndarray, group: np.ndarray, count: int, seed: int | tuple[int, int]) -> np.ndarray:
    """Each sample's fold, with whole groups dealt at random and each class spread over the folds.

    A class's only group is ``NEVER`` held out, since nothing would be left to learn the class from.
    """
    _, group = np.unique(group, return_inverse=True)
    classes, groups = np.divmod(np.unique(y * (group.max() + 1) + group), group.max() + 1)
    sizes = np.bincount(classes)
    folds = np.full(group.max() + 1, count)
    folds[groups[sizes[classes] == 1]] = NEVER
    rng, dealt = np.random.default_rng(seed), np.zeros(count, int)
    for label in np.argsort(sizes, kind="stable"):
        own = groups[classes == label]
        # With several scenes a group can hold several classes, and so have its fold already.
        have = np.bincount(folds[own] + 1, minlength=count + 2)[1:-1]
        waiting = rng.permutation(own[folds[own] == count])
        folds[waiting] = np.resize(np.lexsort((dealt, have)), len(waiting))
        dealt += np.bincount(folds[waiting], minlength=count)
    return folds[group]


def scorable(folds: np.ndarray, ground: np.ndarray, reach: int) -> np.ndarray:
    """Which samples are held out, with no sample of another fold within ``reach`` pixels of ``ground``."""
    scored = folds != NEVER
    if reach:
        from scipy.spatial import KDTree

        for fold in np.unique(folds[scored]):
            held = folds == fold
            distances, _ = KDTree(ground[~held]).query(
                ground[held], p=np.inf, distance_upper_bound=reach + 0.5
            )
            scored[held] = np.isinf(distances)
    return scored
