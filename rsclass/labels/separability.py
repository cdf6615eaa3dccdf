"""How well the bands tell classes apart: the Jeffries-Matusita distance."""

import numpy as np

POOR, GOOD = 1.7, 1.9  # the customary marks on the scale of 0 to 2
_RIDGE = 1e-6  # of each band's variance; keeps a flat band or a copied one from making a covariance singular
_MAX_BANDS = 16  # in more dimensions, chance alone sets any two classes of a usual size apart
_SAMPLES_PER_BAND = 2  # a class with fewer borrows the shape of its covariance from the others


def jeffries_matusita(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The separability of each pair of classes, from 0 (alike) to 2 (no overlap).

    It is ``2 * (1 - exp(-B))``, where B is the Bhattacharyya distance between normal distributions fitted
    to the two classes. A class of few samples seems flat in most directions, and so apart from everything;
    its covariance is made up to two samples a band with the pooled covariance of all classes. Of more
    than 16 bands, the first 16 principal components are used.

    Parameters
    ----------
    X : ndarray of shape (sample, band)
    y : ndarray of shape (sample,)

    Returns
    -------
    ndarray of shape (class, class)
        In the order of the sorted classes; NaN for a class of one sample, which has no spread.
    """
    X = np.asarray(X, np.float64)
    classes, index, sizes = np.unique(y, return_inverse=True, return_counts=True)
    distances = np.zeros((len(classes), len(classes)))
    if len(classes) < 2:
        return distances
    X = X[:, np.ptp(X, axis=0) > 0]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    if X.shape[1] > _MAX_BANDS:
        X = X @ np.linalg.eigh(X.T @ X)[1][:, -_MAX_BANDS:]
    means, covariances = _normals([X[index == position] for position in range(len(classes))])
    volumes = np.linalg.slogdet(covariances)[1]
    for a in range(1, len(classes)):
        gaps, both = means[a] - means[:a], (covariances[a] + covariances[:a]) / 2
        shapes = np.linalg.slogdet(both)[1] / 2 - (volumes[a] + volumes[:a]) / 4
        bhattacharyya = (gaps * np.linalg.solve(both, gaps[..., None])[..., 0]).sum(axis=1) / 8 + shapes
        known = np.minimum(sizes[a], sizes[:a]) > 1
        distances[a, :a] = distances[:a, a] = np.where(known, -2 * np.expm1(-bhattacharyya.clip(0)), np.nan)
    return distances


def verdict(distance: float) -> str:
    """A word for a Jeffries-Matusita distance."""
    if np.isnan(distance):
        return "unknown"
    return "poor" if distance < POOR else "fair" if distance < GOOD else "good"


def _normals(members: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    bands = members[0].shape[1]
    means = [rows.mean(axis=0) for rows in members]
    scatters = [(rows - mean).T @ (rows - mean) for rows, mean in zip(members, means, strict=True)]
    freedoms = [len(rows) - 1 for rows in members]
    pooled = sum(scatters) / max(sum(freedoms), 1)
    covariances = []
    for scatter, freedom in zip(scatters, freedoms, strict=True):
        borrowed = max(_SAMPLES_PER_BAND * bands - freedom, 0)
        covariances.append(
            (scatter + borrowed * pooled) / max(freedom + borrowed, 1) + _RIDGE * np.eye(bands)
        )
    return np.array(means), np.array(covariances)
