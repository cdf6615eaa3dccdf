"""Fill: pixels that hold no measurement, though no tag says so."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rsclass.io.imagery.bands import Band, sample_patches
from rsclass.io.imagery.names import without_optical_band
from rsclass.io.imagery.white_fill import WhiteFill, white_values
from rsclass.io.voids import VOIDS, type_limits
from rsclass.tiling import Tile

Layers = Sequence[np.ndarray] | np.ndarray
ReadStored = Callable[[Tile], tuple[Layers, np.ndarray]]  # the stored numbers, and where files declare data


@dataclass(frozen=True)
class FillFinder:
    """Finds the fill of ``bands``. Each of ``groups`` has the positions of bands that have it together."""

    bands: Sequence[Band]
    groups: list[list[int]]
    white_fill: WhiteFill

    def clear(self, tile: Tile, layers: Layers, valid: np.ndarray, read: ReadStored) -> None:
        """Clear the fill in ``valid``, which so far lacks only what the files declare missing.

        ``layers`` and ``valid`` are what ``read`` gives for ``tile``, or that decimated.
        """
        whites = [self._white(group, layers, valid) for group in self.groups]
        for layer in layers:
            _clear_voids(layer, valid)
        for group, white in zip(self.groups, whites, strict=True):
            found = _all_equal([layers[i] for i in group], _fill_values(self.bands[group[0]]))
            if found is not None:
                valid &= ~found
            if not white.any():
                continue
            if white.shape == tile.shape:
                valid &= ~self.white_fill.find(white, tile, partial(self._read_white, group, read))
            else:
                valid &= ~self.white_fill.find_in_picture(white, tile)

    def _white(self, group: list[int], layers: Layers, declared: np.ndarray) -> np.ndarray:
        white = _all_equal([layers[i] for i in group], white_values(self.bands[group[0]], len(group)))
        return np.zeros_like(declared) if white is None else white & declared

    def _read_white(self, group: list[int], read: ReadStored, window: Tile) -> np.ndarray:
        return self._white(group, *read(window))


def with_voids(band: Band) -> Band:
    """A layer of one band, such as heights, with the values that mark its voids as nodata."""
    dtype = np.dtype(band.dtype)
    voids = [*VOIDS, *type_limits(dtype)] if dtype.itemsize > 1 else []
    # These can be measurements too, so they count only where the layer's values keep far from them.
    marker, far = {"uint8": (255, 55), "int8": (-128, 27)}.get(band.dtype, (-999, 500))
    if marker not in band.nodata and (dtype.kind != "u" or dtype.itemsize == 1):
        with band.file.raster.borrowed() as dataset:
            seen = np.unique(sample_patches(dataset, band.index)).astype(float)
        others = seen[~np.isin(seen, [marker, *voids, *band.nodata])]
        if len(others) > 1 and not (np.abs(others - marker) < far).any():
            voids.append(marker)
    held = [float(value) for value in voids if dtype.kind != "u" or value > 0]
    return replace(band, nodata=(*band.nodata, *held))


def optical_groups(names: Sequence[str]) -> list[list[int]]:
    """The positions of the bands that have fill together: the optical ones of each date, or else all.

    In an export of several sources, a cloud mask leaves the heights and the other dates as they were.
    """
    groups = defaultdict(list)
    for position, name in enumerate(names):
        if (rest := without_optical_band(name)) is not None:
            groups[rest].append(position)
    least = 2 if len(groups) == 1 else 3
    return [group for group in groups.values() if len(group) >= least] or [list(range(len(names)))]


def _clear_voids(layer: np.ndarray, valid: np.ndarray) -> None:
    """Clear the pixels where one band holds a value that is never a measurement."""
    if layer.dtype.kind == "u" or layer.itemsize == 1 or layer.min() > max(VOIDS):
        return
    if (valid & (layer <= max(VOIDS))).any():  # most often they are declared, and cleared already
        for void in VOIDS:
            valid &= layer != void


def _fill_values(band: Band) -> list[int]:
    """The values that are fill wherever all bands hold them."""
    dtype = np.dtype(band.dtype)
    return [0] if dtype.kind == "u" else [0, -999, *type_limits(dtype)[:1]]


def _all_equal(layers: Sequence[np.ndarray], values: Sequence[int]) -> np.ndarray | None:
    """Where all layers hold the same one of ``values``, or None if nowhere.

    Most tiles have none of them in their first band, and the other bands then cost nothing.
    """
    first = layers[0]
    found = np.zeros(first.shape, bool)
    for value in values:
        found |= first == value
    for layer in layers[1:]:
        if not found.any():
            return None
        found &= layer == first
    return found if found.any() else None
