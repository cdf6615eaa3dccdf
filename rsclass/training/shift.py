"""Whether a scene's values have moved since training.

Another mix of the same classes moves a band's middle quantiles and leaves its ends, while haze, sun and gain
move them all. So a band has shifted if every quantile has moved the same way, or if many pixels lie outside
the range that the training scene had.
"""

import numpy as np

LEVELS = (0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995)
LEAST_PIXELS = 200
MOVED = 0.1  # of the span from the 5% to the 95% quantile
OUTSIDE = 0.15  # of the pixels


def signature(pixels: np.ndarray) -> np.ndarray:
    """The quantiles of each band of (pixel, band), as (level, band)."""
    ordered = np.sort(np.asfortranarray(pixels), axis=0)  # many times quicker than np.quantile
    places = np.multiply(LEVELS, len(pixels) - 1)
    below, above = (ordered[side(places).astype(int)].astype(np.float64) for side in (np.floor, np.ceil))
    return below + (above - below) * (places % 1)[:, None]


def shifted_bands(trained: np.ndarray, pixels: np.ndarray) -> dict[int, str]:
    """The bands that are "darker" or "brighter" than in the scene whose signature is ``trained``."""
    if len(pixels) < LEAST_PIXELS:
        return {}
    pixels = np.asfortranarray(pixels)  # NumPy is slow to sum over rows as short as a pixel
    moves, least = signature(pixels) - trained, MOVED * (trained[-2] - trained[1])
    darker = (moves < -least).all(axis=0) | ((pixels < trained[0]).mean(axis=0) > OUTSIDE)
    brighter = (moves > least).all(axis=0) | ((pixels > trained[-1]).mean(axis=0) > OUTSIDE)
    return {int(band): "darker" if darker[band] else "brighter" for band in np.flatnonzero(darker | brighter)}
