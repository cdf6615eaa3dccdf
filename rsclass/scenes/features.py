"""Features from bands: indices and neighbourhoods. A pixel's features do not depend on the tile it is in."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from rsclass.base.jit import compiled
from rsclass.base.wording import flag
from rsclass.errors import InputError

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
_DATE_SUFFIX = r"_(\d{4}-\d\d-\d\d|date\d+)$"


class Features(Protocol):
    """One kind of feature. ``margin`` is how many pixels around a pixel it needs."""

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def margin(self) -> int: ...

    def compute(self, values: np.ndarray, valid: np.ndarray, out: np.ndarray) -> None:
        """Fill ``out``, which is (feature, row, col), from the bands' ``values``."""


class Index:
    """A normalised difference of two bands, such as NDVI: one feature, or one for each date."""

    margin = 0

    def __init__(self, name: str, bands: Sequence[str]) -> None:
        if name not in INDICES:
            raise InputError(f"There is no index '{name}'. Choose from {', '.join(INDICES)}.")
        a, b = INDICES[name]
        dates = [found[0] for band in bands if (found := re.search(_DATE_SUFFIX, band))]
        complete = [end for end in dict.fromkeys(["", *dates]) if a + end in bands and b + end in bands]
        if not complete:
            raise InputError(
                f"{name} needs bands named {a} and {b}, but the scene has "
                f"{', '.join(bands[:12])}. Name them with {flag('band_names')}."
            )
        suffixes = [""] if "" in complete else complete
        self.names = [name + end for end in suffixes]
        self._pairs = [[bands.index(a + end), bands.index(b + end)] for end in suffixes]

    def compute(self, values: np.ndarray, valid: np.ndarray, out: np.ndarray) -> None:
        for index, (first, second) in zip(out, self._pairs, strict=True):
            a, b = values[first], values[second]
            with np.errstate(all="ignore"):
                index[:] = np.nan_to_num((a - b) / (a + b), nan=0).clip(-1, 1)


class WindowMeans:
    """Each band's mean over the valid pixels of a square window."""

    def __init__(self, size: int, bands: Sequence[str]) -> None:
        self.names, self.margin = [f"{band} mean" for band in bands], size // 2

    def compute(self, values: np.ndarray, valid: np.ndarray, out: np.ndarray) -> None:
        counts = np.empty(valid.shape, values.dtype)
        _window_sums(np.ones_like(counts), valid, self.margin, counts)
        np.maximum(counts, 1, out=counts)
        for band, mean in zip(values, out, strict=True):
            _window_sums(band, valid, self.margin, mean)
            mean /= counts


@dataclass(frozen=True)
class FeatureSet:
    """A model's features: the bands, and then those that are ``derived`` from them.

    ``log_offsets`` is empty, or has a number for each feature. Where that is positive, the feature is
    taken through ``signed_log`` with that offset.
    """

    bands: tuple[str, ...]
    indices: tuple[str, ...] = ()
    context: int | None = None
    log_offsets: tuple[float, ...] = ()

    @cached_property
    def derived(self) -> list[Features]:
        features: list[Features] = [Index(name, self.bands) for name in self.indices]
        if self.context and self.context > 1:
            features.append(WindowMeans(self.context, self.bands))
        return features

    @property
    def margin(self) -> int:
        """How many pixels around a pixel its features need."""
        return max((each.margin for each in self.derived), default=0)

    @property
    def names(self) -> list[str]:
        return [*self.bands, *(name for each in self.derived for name in each.names)]

    @property
    def only_bands(self) -> "FeatureSet":
        """The first features alone, which are the bands."""
        return FeatureSet(self.bands, log_offsets=self.log_offsets[: len(self.bands)])

    def take_logarithms(self, features: np.ndarray) -> np.ndarray:
        """Apply ``log_offsets`` along the first axis."""
        if not any(self.log_offsets):
            return features
        pairs = zip(features, self.log_offsets, strict=True)
        return np.array([signed_log(feature, offset) if offset else feature for feature, offset in pairs])

    def compute(self, values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """(feature, row, col) from (band, row, col)."""
        if not self.derived:
            return self.take_logarithms(values)
        features, start = np.empty((len(self.names), *valid.shape), values.dtype), len(values)
        features[:start] = values
        for each in self.derived:
            each.compute(values, valid, features[start : start + len(each.names)])
            start += len(each.names)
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
