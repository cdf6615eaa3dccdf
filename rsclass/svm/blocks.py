"""Scaling pixels and copying them from the caller's array into a block for the kernel."""

from typing import Any, NamedTuple

import numpy as np

from rsclass.base.jit import BYTES, inlined
from rsclass.svm.simd import aligned_empty, lane_count, prefetch

AHEAD = 128  # pixels between those that are read and those that are prefetched


class PixelArray(NamedTuple):
    """An array of (pixel, band) in either memory order, so that one compiled function serves both."""

    flat: np.ndarray
    pixel_step: int
    band_step: int

    @classmethod
    def of(cls, X: np.ndarray) -> "PixelArray":
        """``X`` is float32 or float64. It is copied only if it is not contiguous."""
        by_band = X.flags.f_contiguous
        flat = X.ravel("F" if by_band else "C").view()
        flat.flags.writeable = False
        return cls(flat, 1, len(X)) if by_band else cls(flat, X.shape[1], 1)


class Scaler(NamedTuple):
    """Standardises each band, as ``(value - origin) * scale``."""

    origin: np.ndarray
    scale: np.ndarray

    def then(self, origin: np.ndarray, scale: float) -> "Scaler":
        """The scaler that applies this one, and then ``(coordinate - origin) * scale``."""
        return Scaler(self.origin + origin / self.scale, self.scale * scale)

    def apply(self, X: np.ndarray) -> np.ndarray:
        return (X - self.origin) * self.scale


def empty_block(bands: int, dtype: Any) -> np.ndarray:
    """Zeros, since the lanes that no pixel fills are computed too, and stray denormal numbers are slow."""
    block = aligned_empty((bands, lane_count(dtype)), dtype)
    block.fill(0)
    return block


@inlined
def fill_block(block: np.ndarray, pixels: PixelArray, chosen: np.ndarray, scaler: Scaler) -> None:
    """Put the ``chosen`` pixels in the first lanes. They are scaled in float64, and rounded only then."""
    in_a_row = pixels.pixel_step == 1
    for lane in range(len(chosen)):
        in_a_row &= chosen[lane] == chosen[0] + lane
    for band in range(len(block)):
        origin, scale, values = (
            scaler.origin[band],
            scaler.scale[band],
            pixels.flat[band * pixels.band_step :],
        )
        if in_a_row:  # the usual case in a scene, which vectorises
            values = values[chosen[0] :]
            # The processor reads ahead by itself in only a few bands at once.
            for ahead in range(AHEAD, AHEAD + BYTES // 4, 16):
                prefetch(values, ahead)
            for lane in range(len(chosen)):
                block[band, lane] = (values[lane] - origin) * scale
        else:
            for lane in range(len(chosen)):
                block[band, lane] = (values[np.uint64(chosen[lane] * pixels.pixel_step)] - origin) * scale
