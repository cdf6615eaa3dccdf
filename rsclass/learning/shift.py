"""Whether a scene's values have moved since training."""

import numpy as np

LEVELS = (0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995)
LEAST_PIXELS = 200
OUTSIDE = 0.1


def signature(pixels: np.ndarray) -> np.ndarray:
    """The quantiles of each band of (pixel, band), as (level, band)."""
    return np.quantile(pixels.astype(np.float64), LEVELS, axis=0)


def shifted_bands(trained: np.ndarray, pixels: np.ndarray) -> dict[int, str]:
    """The bands that are "darker" or "brighter" than in the scene whose signature is ``trained``."""
    if len(pixels) < LEAST_PIXELS:
        return {}
    darker, brighter = (
        (pixels < trained[0]).mean(axis=0) > OUTSIDE,
        (pixels > trained[-1]).mean(axis=0) > OUTSIDE,
    )
    return {int(band): "darker" if darker[band] else "brighter" for band in np.flatnonzero(darker | brighter)}
