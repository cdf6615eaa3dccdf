"""Reading the bands of one file on a scene's grid."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from rasterio.io import DatasetReader

from rsclass.io.alignment import Alignment, Pixels, Shape
from rsclass.io.imagery import fill
from rsclass.io.imagery.bands import Band
from rsclass.tiling import Tile

LARGEST = 1e37  # beyond this lie only infinities and the float32 limit, which some tools write for nodata


@dataclass(frozen=True)
class Reader:
    """Bands of one file and one type, which one call reads. A pixel takes the one under its centre."""

    bands: tuple[Band, ...]
    alignment: Alignment

    def read(self, tile: Tile, shape: Shape, valid: np.ndarray) -> np.ndarray:
        """The stored numbers of ``tile``, decimated to ``shape``. Missing pixels are cleared in ``valid``."""
        stored, found = self.alignment.nearest(self._read_window, tile, shape, len(self.bands))
        valid &= found
        return stored

    def _read_window(self, window: Tile, shape: Shape) -> Pixels:
        valid = np.ones(shape, bool)
        with self.bands[0].file.raster.borrowed() as dataset:
            return self._window(dataset, window, shape, valid), valid

    def _window(self, dataset: DatasetReader, window: Tile, shape: Shape, valid: np.ndarray) -> np.ndarray:
        where = {"window": window.ranges, "out_shape": shape}
        stored = dataset.read([band.index for band in self.bands], **where)
        if stored.dtype.kind == "f" and not -LARGEST < float(stored.min()) <= float(stored.max()) < LARGEST:
            for layer in stored:
                valid &= np.abs(layer) < LARGEST
        for band, layer in zip(self.bands, stored, strict=True):
            for nodata in band.nodata:
                valid &= layer != _as_stored(nodata, stored.dtype)
        for index in {band.mask for band in self.bands} - {None}:
            valid &= dataset.read_masks(index, **where) != 0
        if alpha := self.bands[0].file.alpha:
            valid &= dataset.read(alpha, **where) != 0
        return stored


@dataclass(frozen=True)
class MeanReader(Reader):
    """Bands that are finer than the scene. A pixel takes the mean of the valid ones within it.

    Fill would vanish into a mean, so it is found first. ``fill_groups`` are the positions of the bands that
    have it together, or None to take it as data.
    """

    fill_groups: list[list[int]] | None

    def read(self, tile: Tile, shape: Shape, valid: np.ndarray) -> np.ndarray:
        if shape != tile.shape:
            return super().read(tile, shape, valid)
        means, found = self.alignment.mean(self._read_without_fill, tile, len(self.bands))
        valid &= found
        return means

    @cached_property
    def _white_fill(self) -> fill.WhiteFill:
        return fill.WhiteFill.on(self.bands[0].file.grid)

    def _read_without_fill(self, window: Tile, shape: Shape) -> Pixels:
        stored, valid = self._read_window(window, shape)
        if self.fill_groups is not None:
            for layer in stored:
                fill.clear_voids(layer, valid)
            for group in self.fill_groups:
                if len(group) > 1:  # in a lone layer, such as heights, 0 is a value
                    self._clear_fill(group, stored, window, valid)
        return stored, valid

    def _clear_fill(self, group: list[int], stored: np.ndarray, window: Tile, valid: np.ndarray) -> None:
        band = self.bands[group[0]]

        def holding(values: list[int], bands: np.ndarray) -> np.ndarray:
            found = fill.all_equal([bands[i] for i in group], values)
            return np.zeros(bands.shape[1:], bool) if found is None else found

        def read_white(tile: Tile) -> np.ndarray:
            return holding(whites, self._read_window(tile, tile.shape)[0])

        whites = fill.white_values(band, len(group))
        valid &= ~holding(fill.fill_values(band), stored)
        if (white := holding(whites, stored)).any():
            valid &= ~self._white_fill.find(white, window, read_white)


def _as_stored(nodata: float, dtype: np.dtype) -> float:
    """A Python number is compared in the array's own type, so -9999.9 finds its float32 neighbour."""
    if dtype.kind == "f":
        return nodata if abs(nodata) < LARGEST else np.nan
    return int(nodata) if float(nodata).is_integer() else nodata
