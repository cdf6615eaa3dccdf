"""Fill: pixels that hold no measurement, though no tag says so."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath
from weakref import WeakSet

import numpy as np

from rsclass.base.log import log
from rsclass.base.wording import flag
from rsclass.grid.grid import Grid
from rsclass.grid.patches import find_runs
from rsclass.grid.tiles import Tile
from rsclass.io.voids import VOIDS, type_limits
from rsclass.scenes.band_names import without_optical_band
from rsclass.scenes.bands import Band, File, sample_patches

EARTH_RADIUS = 6_371_000
ROOF_M2 = 20_000  # a white patch of this area is too large for a roof
ROOF_PIXELS = (400, 2**18)  # the least and the most that this area is taken to be
EDGE_PIXELS = 64  # a white patch that follows the raster's edge this far is a border
CORNER_PIXELS = 8  # and this far, if it covers a corner
LONGEST = 2048  # a patch that is longer is fill, which bounds what has to be read around a tile
LEADING_BANDS = 4  # of unnamed bands, the fewest that are taken as optical
TRAILING_LAYERS = 3  # and the most that are not
FAR = (-999, 1e19)  # no ground has one value this low or high in three bands, such as NetCDF's 9.97e36

_warned_of: WeakSet[File] = WeakSet()


def white_values(band: Band, band_count: int) -> list[int]:
    """The values that are either fill or saturation. A white border outlasts a change to a wider type."""
    dtype = np.dtype(band.dtype)
    values = {int(np.iinfo(dtype).max)} if dtype.kind in "iu" else set()
    if band.file.bits:
        values.add(2**band.file.bits - 1)
    if band_count > 2 and dtype.itemsize > 1:
        values |= {255, 32767, 65535} if dtype.itemsize > 2 else {255}
    return sorted(values - set(band.nodata))


@dataclass(frozen=True)
class WhiteFill:
    """Tells white fill from a white roof, on a raster of ``shape``: fill is large, or follows the edge."""

    shape: tuple[int, int]
    least_pixels: float

    @classmethod
    def on(cls, grid: Grid) -> "WhiteFill":
        pixels = ROOF_PIXELS[1]
        if grid.crs and (grid.crs.is_projected or grid.crs.is_geographic):
            metres = grid.crs.units_factor[1] * (EARTH_RADIUS if grid.crs.is_geographic else 1)
            pixels = np.clip(ROOF_M2 / abs(grid.transform.determinant * metres**2), *ROOF_PIXELS)
        return cls(grid.shape, min(float(pixels), max(grid.height * grid.width / 10, 100)))

    def find(self, white: np.ndarray, tile: Tile, read_white: Callable[[Tile], np.ndarray]) -> np.ndarray:
        """Which of a tile's ``white`` pixels are fill.

        A patch is judged whole, so one that leaves the tile is followed until the answer is certain.
        """
        window, margin = tile, 8
        while True:
            fill, undecided = self._judge(white, window, tile)
            if not undecided:
                return fill[tile.within(window)]
            window, margin = tile.grown(margin, self.shape), min(4 * margin, LONGEST)
            white = read_white(window)

    def find_in_picture(self, white: np.ndarray, tile: Tile) -> np.ndarray:
        """Like `find`, roughly, for ``tile`` decimated to the shape of ``white``."""
        picture = WhiteFill(white.shape, self.least_pixels * white.size / (tile.height * tile.width))
        whole = Tile(0, 0, *white.shape)
        return picture._judge(white, whole, whole)[0]

    def _judge(self, white: np.ndarray, window: Tile, tile: Tile) -> tuple[np.ndarray, bool]:
        """The fill that ``window`` proves, and whether more of it might prove some in ``tile``."""
        runs, (height, width) = find_runs(white), self.shape
        row, start, stop = runs.row + window.row, runs.start + window.col, runs.stop + window.col
        on_end_row = (row == 0) | (row == height - 1)
        end_columns = (start == 0).astype(int) + (stop == width)
        along_edge = runs.patch_totals(np.where(on_end_row, stop - start, end_columns))
        in_corner = runs.patch_totals(on_end_row * end_columns) > 0
        fill = runs.patch_totals(stop - start) >= self.least_pixels
        fill |= along_edge >= np.clip(min(self.shape) // 4, CORNER_PIXELS, EDGE_PIXELS)
        fill |= in_corner & (along_edge >= CORNER_PIXELS)
        if max(window.shape) > LONGEST:
            fill |= np.maximum(_span(runs.patch, row, row + 1), _span(runs.patch, start, stop)) > LONGEST

        (top, bottom), (left, right) = window.ranges
        cut = ((row == top) & (top > 0)) | ((row == bottom - 1) & (bottom < height))
        cut |= ((start == left) & (left > 0)) | ((stop == right) & (right < width))
        (top, bottom), (left, right) = tile.ranges
        in_tile = (row >= top) & (row < bottom) & (stop > left) & (start < right)
        return runs.mask(fill, window.shape), bool((in_tile & ~fill & (runs.patch_totals(cut) > 0)).any())


def _span(patch: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """For each run, the distance from the least ``start`` of its patch to the greatest ``stop``."""
    least, greatest = start.copy(), stop.copy()
    np.minimum.at(least, patch, start)
    np.maximum.at(greatest, patch, stop)
    return (greatest - least)[patch]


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
            own = [layers[i] for i in group]
            found = _all_equal(own, _may_be_fill(own[0], self.bands[group[0]], len(group)))
            if found is not None:
                valid &= ~found
            if not white.any():
                continue
            if white.shape == tile.shape:
                found = self.white_fill.find(white, tile, partial(self._read_white, group, read))
                if (found & valid).any():
                    _warn_of_white(self.bands[group[0]].file)
                valid &= ~found
            else:
                valid &= ~self.white_fill.find_in_picture(white, tile)

    def _white(self, group: list[int], layers: Layers, declared: np.ndarray) -> np.ndarray:
        own = [layers[i] for i in group]
        white = _all_equal(own, _is_among(own[0], white_values(self.bands[group[0]], len(group))))
        return np.zeros_like(declared) if white is None else white & declared

    def _read_white(self, group: list[int], read: ReadStored, window: Tile) -> np.ndarray:
        return self._white(group, *read(window))


def _warn_of_white(file: File) -> None:
    """Nothing tells white fill from snow or cloud that saturates every band."""
    if file not in _warned_of:
        _warned_of.add(file)
        log.warning(
            "Large patches of %s that are white in every band are taken as fill, and get no class. If they "
            f"are ground, such as snow, use {flag('keep_zeros', True)}.",
            PurePath(file.raster.name).name,
        )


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


def optical_groups(names: Sequence[str], first: Band) -> list[list[int]]:
    """The positions of the bands that have fill together: the optical ones of each date, or else all.

    In an export of several sources, a cloud mask leaves the heights and the other dates as they were.
    Where bands are only counted, such layers are taken to come last. In 8 bits there are no heights, and
    a stretch can turn four bands of dark water to 0.
    """
    counted = all(re.fullmatch(rf"band{n}(_stack\d+)?", name) for n, name in enumerate(names, 1))
    if counted and len(names) > LEADING_BANDS and np.dtype(first.dtype).itemsize > 1:
        return [list(range(max(LEADING_BANDS, len(names) - TRAILING_LAYERS)))]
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


def _may_be_fill(layer: np.ndarray, band: Band, band_count: int) -> np.ndarray:
    """Where a band has a value that is fill if all bands hold it."""
    dtype = np.dtype(band.dtype)
    if dtype.kind == "u":
        return layer == 0
    if band_count > 2 and dtype.itemsize > 1:
        return (layer == 0) | (layer <= FAR[0]) | (dtype.kind == "f" and layer >= FAR[1])
    return _is_among(layer, [0, -999, *type_limits(dtype)[:1]])


def _is_among(layer: np.ndarray, values: Sequence[int]) -> np.ndarray:
    found = np.zeros(layer.shape, bool)
    for value in values:
        found |= layer == value
    return found


def _all_equal(layers: Sequence[np.ndarray], found: np.ndarray) -> np.ndarray | None:
    """Which of the pixels ``found`` hold one value in all layers, or None if none does.

    Most tiles have no such pixel in their first band, and the other bands then cost nothing.
    """
    for layer in layers[1:]:
        if not found.any():
            return None
        found &= layer == layers[0]
    return found if found.any() else None
