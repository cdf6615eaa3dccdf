"""The distance to the nearest of some points.

Pixels and points are sorted along one axis. A block of pixels then meets the points from its own place
outwards, until the gap along that axis alone exceeds what each pixel has found.
"""

from typing import Any, NamedTuple

import numpy as np

from rsclass.base.jit import compiled, inlined
from rsclass.svm.blocks import PixelArray, Scaler, empty_block, fill_block
from rsclass.svm.kernel import GROUP, dot, squared_distances
from rsclass.svm.simd import filled, greater_of, largest, lesser_of, square_root, store

STEP = 4 * GROUP  # points that are taken at once
SORTED = 8192  # pixels that are sorted together, so that they stay in the cache
BUCKETS = 256


class Landmarks(NamedTuple):
    """Float32 ``points`` in the order of their ``keys``, which are their places along ``axis``.

    The axis is a little short of unit length, and gaps count less ``allowance``, which covers all rounding.
    ``middles`` has the step at which to start, for each of the equal buckets that the keys span.
    """

    points: np.ndarray
    axis: np.ndarray
    keys: np.ndarray
    allowance: float
    middles: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> "Landmarks":
        count, bands = points.shape
        points, rounding = np.resize(points, (count + -count % STEP, bands)), (bands + 8) * 2.0**-22
        offsets, axis = points - points.mean(axis=0, dtype=np.float64), np.linspace(1, 2, bands)
        for _ in range(8):  # towards the first principal axis
            axis = np.einsum("i,ij->j", np.einsum("ij,j->i", offsets, axis), offsets)
            axis *= (1 - rounding) / (np.linalg.norm(axis) or 1)
        keys = np.einsum("ij,j->i", points, axis)
        order, allowance = keys.argsort(), rounding * np.linalg.norm(points, axis=1).max()
        middles = keys[order].searchsorted(np.linspace(keys.min(), keys.max(), BUCKETS)) // STEP
        return cls(points[order], axis.astype(np.float32), keys[order], float(allowance), middles)

    def distances(self, X: np.ndarray, todo: np.ndarray, scaler: Scaler) -> np.ndarray:
        """For the rows ``todo`` of ``X``."""
        distances = np.zeros(len(X), np.float32)
        _measure(PixelArray.of(X), todo, empty_block(X.shape[1], np.float32), scaler, self, distances)
        return distances


@inlined
def _least(block: np.ndarray, landmarks: Landmarks, middle: int) -> Any:
    key, least = dot(block, landmarks.axis), filled(block, np.inf)
    for direction in (1, -1):
        step = middle if direction == 1 else middle - 1
        while 0 <= step < len(landmarks.keys) // STEP:
            edge = landmarks.keys[step * STEP + (0 if direction == 1 else STEP - 1)]
            gap = greater_of((edge - key) * direction - landmarks.allowance, 0)
            if largest(greater_of(least - gap * gap, 0)) == 0:
                break
            for i in range(step * STEP, (step + 1) * STEP, GROUP):
                t0, t1, t2, t3 = squared_distances(block, landmarks.points, i, i + 1, i + 2, i + 3)
                least = lesser_of(lesser_of(lesser_of(t0, t1), lesser_of(t2, t3)), least)
            step += direction
    return least


@compiled
def _measure(
    pixels: PixelArray,
    todo: np.ndarray,
    block: np.ndarray,
    scaler: Scaler,
    landmarks: Landmarks,
    distances: np.ndarray,
) -> None:
    lanes, lowest = block.shape[1], landmarks.keys[0]
    scale = (BUCKETS - 1) / max(landmarks.keys[-1] - lowest, 1e-9)
    buckets, found = np.empty(SORTED + lanes, np.float32), np.empty(lanes, np.float32)
    order, ends = np.empty(SORTED, np.intp), np.empty(BUCKETS + 1, np.intp)
    for first in range(0, len(todo), SORTED):
        some = todo[first : first + SORTED]
        for start in range(0, len(some), lanes):
            fill_block(block, pixels, some[start : start + lanes], scaler)
            place = (dot(block, landmarks.axis) - lowest) * scale
            store(buckets, start, lesser_of(greater_of(place, 0), BUCKETS - 1))
        ends.fill(0)
        for i in range(len(some)):
            ends[np.uint32(buckets[i]) + 1] += 1
        for bucket in range(BUCKETS):
            ends[bucket + 1] += ends[bucket]
        for i in range(len(some)):
            own = np.uint32(buckets[i])
            order[np.uint64(ends[own])] = some[i]
            ends[own] += 1
        bucket = 0
        for start in range(0, len(some), lanes):
            while ends[bucket] <= start:
                bucket += 1
            chosen = order[start : min(start + lanes, len(some))]
            fill_block(block, pixels, chosen, scaler)
            store(found, 0, square_root(_least(block, landmarks, landmarks.middles[bucket])))
            for lane in range(len(chosen)):
                distances[np.uint64(chosen[lane])] = found[lane]
