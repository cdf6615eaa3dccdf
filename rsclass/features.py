"""Features from bands: indices and neighbourhoods. A pixel's features do not depend on the tile it is in."""

import math
from dataclasses import dataclass

import numpy as np

from rsclass.errors import InputError
from rsclass.svm.compiled import compiled

# Each index is (a - b) / (a + b).
INDICES = {
    "ndvi": ("nir", "red"),
    "gndvi": ("nir", "green"),
    "ndwi": ("green", "nir"),
    "mndwi": ("green", "swir"),
    "ndmi": ("nir", "swir"),
    "ndbi": ("swir", "nir"),
    "nbr": ("nir", "swir2"),
}


@dataclass(frozen=True)
class Recipe:
    """A model's features: bands, then indices, then each band's mean over ``context`` pixels square.

    ``log_offsets`` is empty, or has a number for each feature. Where that is positive, the feature is
    taken through ``signed_log`` with that offset.
    """

    bands: tuple[str, ...]
    indices: tuple[str, ...] = ()
    context: int | None = None
    log_offsets: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        for index in self.indices:
            if index not in INDICES:
                raise InputError(f"There is no index '{index}'. Choose from {', '.join(INDICES)}.")
            if not set(INDICES[index]) <= set(self.bands):
                raise InputError(
                    f"{index} needs bands named {' and '.join(INDICES[index])}, but the scene has "
                    f"{', '.join(self.bands[:12])}. Name them with --band-names."
                )

    @property
    def margin(self) -> int:
        """How far a pixel's features reach."""
        return (self.context or 1) // 2

    @property
    def names(self) -> list[str]:
        return [*self.bands, *self.indices, *(f"{band} mean" for band in self.bands if self.margin)]

    @property
    def only_bands(self) -> "Recipe":
        """The recipe of the first features, which are the bands."""
        return Recipe(self.bands, log_offsets=self.log_offsets[: len(self.bands)])

    def take_logarithms(self, features: np.ndarray) -> np.ndarray:
        """Apply ``log_offsets`` along the first axis."""
        if not any(self.log_offsets):
            return features
        pairs = zip(features, self.log_offsets, strict=True)
        return np.array([signed_log(feature, offset) if offset else feature for feature, offset in pairs])

    def compute(self, values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """(feature, row, col) from (band, row, col). Pixels that are not valid enter no mean."""
        if not self.margin and not self.indices:
            return self.take_logarithms(values)
        features = np.empty((len(self.names), *valid.shape), values.dtype)
        count = len(values)
        features[:count] = values
        for row, index in enumerate(self.indices, count):
            a, b = (values[self.bands.index(band)] for band in INDICES[index])
            with np.errstate(all="ignore"):
                features[row] = np.nan_to_num((a - b) / (a + b), nan=0).clip(-1, 1)
        if self.margin:
            counts = np.empty(valid.shape, values.dtype)
            _window_sums(np.ones_like(counts), valid, self.margin, counts)
            np.maximum(counts, 1, out=counts)
            for band, mean in zip(values, features[-count:], strict=True):
                _window_sums(band, valid, self.margin, mean)
                mean /= counts
        return self.take_logarithms(features)


def signed_log(values: np.ndarray, offset: float) -> np.ndarray:
    """log(1 + value / offset), mirrored for negative values. It is finite for every finite value."""
    logs = np.log(np.abs(values) + offset)
    logs -= math.log(offset)
    return np.copysign(logs, values, out=logs)


@compiled
def _window_sums(band: np.ndarray, valid: np.ndarray, reach: int, sums: np.ndarray) -> None:
    """Each sum is added up afresh, in a fixed order: a running sum's rounding would depend on the tile."""
    height, width = band.shape
    columns = np.zeros(width + 2 * reach, band.dtype)
    inner = columns[reach : reach + width]
    for row in range(height):
        inner.fill(0)
        for near in range(max(row - reach, 0), min(row + reach + 1, height)):
            for col in range(width):
                value, total = band[near, col], inner[col]
                inner[col] = total + value if valid[near, col] else total
        out = sums[row]
        out.fill(0)
        for shift in range(2 * reach + 1):
            shifted = columns[shift:]
            for col in range(width):
                out[col] += shifted[col]
