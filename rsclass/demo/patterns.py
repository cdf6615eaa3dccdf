"""Random patterns on arrays: smooth noise for nature, and quadrilaterals for what people lay out."""

import numpy as np
from PIL import Image

Shape = tuple[int, int]


def noise(shape: Shape, size: float, rng: np.random.Generator, octaves: int = 1) -> np.ndarray:
    """A smooth float32 field with a spread near 1 and features ``size`` wide; each octave adds finer ones."""
    field = np.zeros((1, 1), np.float32)
    for octave in range(octaves):
        knots = (int(shape[0] * 2**octave / size) + 2, int(shape[1] * 2**octave / size) + 2)
        field = _resized(field, knots) + 0.55**octave * rng.standard_normal(knots, np.float32)
    return _resized(field, shape)


def _resized(field: np.ndarray, shape: Shape) -> np.ndarray:
    return np.asarray(Image.fromarray(field).resize(shape[::-1], Image.Resampling.BICUBIC))


def subdivided(quads: np.ndarray, size: float, rng: np.random.Generator, skew: float = 0.04) -> np.ndarray:
    """Cut quadrilaterals, (count, 4, 2) corners in order, unevenly until they are about ``size`` long."""
    done = [quads[:0]]
    while len(quads):
        sides = np.linalg.norm(quads - np.roll(quads, 1, axis=1), axis=2)
        lengths = (sides[:, :2] + sides[:, 2:]) / 2 * rng.uniform(0.75, 1.25, (len(quads), 2))
        small = lengths.max(axis=1) < size * rng.uniform(1, 1.7, len(quads))
        done.append(quads[small])
        turned = np.where((lengths[:, 0] > lengths[:, 1])[:, None, None], np.roll(quads, 1, axis=1), quads)
        a, b, c, d = turned[~small].transpose(1, 0, 2)
        near, far = rng.uniform(0.35, 0.65, (len(a), 1)) + rng.uniform(-skew, skew, (2, len(a), 1))
        start, end = a + near * (b - a), d + far * (c - d)
        quads = np.concatenate([np.stack([a, start, end, d], 1), np.stack([start, b, c, end], 1)])
    return np.concatenate(done)


def shrunk(quads: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Each quadrilateral, scaled about its centre."""
    centres = quads.mean(axis=1, keepdims=True)
    return centres + (quads - centres) * factors[:, None, None]


def sides(quads: np.ndarray) -> np.ndarray:
    """The (count * 4, 2, 2) segments around the quadrilaterals."""
    return np.stack([quads, np.roll(quads, 1, axis=1)], axis=2).reshape(-1, 2, 2)
