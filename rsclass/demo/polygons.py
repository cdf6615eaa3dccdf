"""Training polygons as an analyst draws them: small, scattered, and inside one class."""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely

TRIES = 400  # places looked at, for each class
RAYS = 16
LONGEST_RAY = 7  # pixels


def training_polygons(
    truth: np.ndarray, names: Sequence[str], per_class: int, rng: np.random.Generator
) -> list[tuple[str, shapely.Polygon]]:
    """Class names and polygons, in (column, row) pixel coordinates, for positions in ``names``."""
    drawn = []
    for position, name in enumerate(names):
        inside, centres = truth == position, np.empty((0, 2))
        for centre, polygon in _outlines(inside, rng):
            apart = np.linalg.norm(centres - centre, axis=1).min(initial=np.inf) > 2 * LONGEST_RAY
            if apart and _is_pure(polygon, inside):
                drawn.append((name, polygon))
                centres = np.vstack([centres, centre])
            if len(centres) == per_class:
                break
    return drawn


def _outlines(inside: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, shapely.Polygon]]:
    """Around random pixels of a class, outlines whose corners stop short of the class's edge."""
    pixels = np.argwhere(inside)
    centres = rng.choice(pixels, min(TRIES, len(pixels)), replace=False)[:, ::-1] + 0.5
    angles = (np.arange(RAYS) + rng.uniform(-0.3, 0.3, (len(centres), RAYS))) * 2 * np.pi / RAYS
    rays = np.stack([np.cos(angles), np.sin(angles)], axis=2)
    steps = np.arange(0, LONGEST_RAY + 0.1, 0.25)
    points = centres[:, None, None] + rays[:, :, None] * steps[:, None] + LONGEST_RAY
    cols, rows = np.moveaxis(points.astype(int), 3, 0)
    met = np.pad(inside, LONGEST_RAY)[rows, cols]
    reach = steps[np.cumprod(met, axis=2).sum(axis=2) - 1] * rng.uniform(0.65, 0.95, angles.shape)
    # Roomy places come first; the narrow ones are for classes, such as roads, that have no others.
    for index in np.argsort(-reach.min(axis=1).clip(max=1), kind="stable"):
        outline = shapely.MultiPoint(centres[index] + rays[index] * reach[index, :, None]).convex_hull
        if outline.area >= 3:
            yield centres[index], outline.simplify(0.05 * outline.area**0.5)


def _is_pure(polygon: shapely.Polygon, inside: np.ndarray) -> bool:
    left, top, right, bottom = map(int, polygon.bounds)
    rows, cols = np.mgrid[top : bottom + 1, left : right + 1]
    held = shapely.contains_xy(polygon, cols + 0.5, rows + 0.5)
    return bool(held.sum() >= 3 and inside[rows[held], cols[held]].all())
