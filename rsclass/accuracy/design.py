"""How many points a stratified random sample needs, where they go, and which pixels they are."""

from math import ceil

import numpy as np


def points_for(standard_error: float, accuracy: float) -> int:
    """The points that give the overall accuracy this standard error, if every class has ``accuracy``."""
    return ceil(round(accuracy * (1 - accuracy) / standard_error**2, 6))


def allocate(count: int, areas: np.ndarray, pixels: np.ndarray, floor: int | np.ndarray) -> np.ndarray:
    """Share ``count`` points by area, with at least ``floor`` a stratum and at most one a pixel.

    The floors must fit into ``count``. The result adds up to it, unless the map has fewer pixels.
    """
    least, count = np.minimum(floor, pixels), min(count, int(pixels.sum()))
    low, high = 0.0, float((pixels / areas).max())
    for _ in range(100):
        density = (low + high) / 2
        low, high = (
            (density, high) if np.clip(density * areas, least, pixels).sum() < count else (low, density)
        )
    shares = np.clip(high * areas, least, pixels)
    points = shares.astype(np.int64)
    points[np.argsort(points - shares, kind="stable")[: count - points.sum()]] += 1
    return points


def candidates(
    strata: np.ndarray, pixel_areas: np.ndarray | float, limits: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The flat positions and the keys of a tile's pixels that may end up in the sample.

    Every pixel draws a key, and a stratum's sample is its smallest keys. Dividing by the pixel's area
    gives equal ground an equal chance, also where pixels differ in size.
    """
    keys = rng.random(strata.shape) / pixel_areas
    positions = np.flatnonzero(keys < limits[strata])
    return positions, keys.ravel()[positions]


def key_limits(points: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """The key in each stratum that far more pixels than ``points`` stay under, so that the rest can go."""
    return (2 * points + 100) / areas


def smallest(strata: np.ndarray, keys: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The positions of the ``points[h]`` smallest keys of each stratum ``h``."""
    order = np.lexsort((keys, strata))
    ranked = strata[order]
    return order[np.arange(len(order)) - np.searchsorted(ranked, ranked) < points[ranked]]
