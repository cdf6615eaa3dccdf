"""Features in which the samples do not cover the scene, such as a date with cloud over every label.

Standardising blows up such a feature's small spread. Clear ground then lies far from all samples, where an
RBF kernel gives everything one class. So the feature gets less weight.
"""

import numpy as np

from rsclass.base.grouping import class_members

FAR, FAR_SHARE = 2.5, 0.1  # a feature is not covered if this share of the scene lies so many deviations out
FEW = 1 / 3  # of a pixel's features. One that is far in more is other ground, and no weight could mend that.
TELLING = 0.5  # a feature tells the classes apart if they explain this share of what they do in the best one
ALLOWED = (0.7, 4.0)  # the deviations to which the scene is drawn in: if the feature does not, and if it does


def coverage_weights(X: np.ndarray, y: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """A power of 2, at most 1, for each feature. The samples and the scene's ``pixels`` are standardised."""
    offsets = np.abs(pixels)
    offsets[(offsets > FAR).mean(axis=1) > FEW] = 0
    reach = np.quantile(offsets, 1 - FAR_SHARE, axis=0) if len(offsets) else np.zeros(X.shape[1])
    if reach.max() <= FAR:
        return np.ones(X.shape[1])
    explained = _explained_shares(X, y)
    allowed = np.where(explained > TELLING * explained.max(), ALLOWED[1], ALLOWED[0])
    # Rounded, so that the model hardly depends on which pixels stand for the scene.
    return np.where(reach > FAR, 2 ** np.log2(allowed / np.maximum(reach, allowed)).round(), 1)


def _explained_shares(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The share of each feature's variance that lies between the classes, less what chance would give."""
    classes = [X[rows] for rows in class_members(y).values()]
    within = np.mean([each.var(axis=0) for each in classes], axis=0)
    total = within + np.var([each.mean(axis=0) for each in classes], axis=0)
    unexplained = np.divide(within, total, out=np.ones(len(total)), where=total > 0)
    return (1 - unexplained * (len(y) - 1) / max(len(y) - len(classes), 1)).clip(0)
