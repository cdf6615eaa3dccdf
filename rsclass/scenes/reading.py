"""Reading the bands of one file on a scene's grid."""

from dataclasses import dataclass

import numpy as np
from rasterio.io import DatasetReader

from rsclass.grid.align import Alignment, MaskedValues, Shape
from rsclass.grid.tiles import Tile
from rsclass.scenes.bands import Band
from rsclass.scenes.fill import FillFinder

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

    def _read_window(self, window: Tile, shape: Shape) -> MaskedValues:
        valid = np.ones(shape, bool)
        with self.bands[0].file.raster.borrowed(thinned=shape != window.shape) as dataset:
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

    Fill would vanish into a mean, so it is found first. Without ``fill``, it is taken as data.
    """

    fill: FillFinder | None

    def read(self, tile: Tile, shape: Shape, valid: np.ndarray) -> np.ndarray:
        if shape != tile.shape:
            return super().read(tile, shape, valid)
        means, found = self.alignment.mean(self._read_without_fill, tile, len(self.bands))
        valid &= found
        return means

    def _read_without_fill(self, window: Tile, shape: Shape) -> MaskedValues:
        stored, valid = self._read_window(window, shape)
        if self.fill:
            self.fill.clear(window, stored, valid, lambda tile: self._read_window(tile, tile.shape))
        return stored, valid


def _as_stored(nodata: float, dtype: np.dtype) -> float:
    """A Python number is compared in the array's own type, so -9999.9 finds its float32 neighbour."""
    if dtype.kind == "f":
        return nodata if abs(nodata) < LARGEST else np.nan
    return int(nodata) if float(nodata).is_integer() else nodata


@dataclass(frozen=True)
class BandStack:
    """A scene's bands, on its uncropped grid.

    Attributes
    ----------
    readers
        Each read call, and the positions among ``bands`` that it fills.
    fill
        None to take untagged fill as data.
    """

    bands: list[Band]
    dtype: np.dtype
    readers: list[tuple[Reader, list[int]]]
    fill: FillFinder | None

    def read(self, tile: Tile, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        """The values of ``tile``, decimated to ``shape``, and where all bands have data."""
        layers, valid = self._read_stored(tile, shape)
        if self.fill:
            self.fill.clear(tile, layers, valid, lambda window: self._read_stored(window, window.shape))
        values = np.asarray(layers, self.dtype)
        with np.errstate(over="ignore", invalid="ignore"):  # nodata may be at the type's limit
            for band, layer in zip(self.bands, values, strict=True):
                if band.scale != 1:
                    layer *= band.scale
                if band.offset != 0:
                    layer += band.offset
        return values, valid

    def _read_stored(self, tile: Tile, shape: Shape) -> tuple[list[np.ndarray] | np.ndarray, np.ndarray]:
        valid = np.ones(shape, bool)
        if len(self.readers) == 1:
            return self.readers[0][0].read(tile, shape, valid), valid
        layers: dict[int, np.ndarray] = {}
        for reader, positions in self.readers:
            layers |= zip(positions, reader.read(tile, shape, valid), strict=True)
        return [layers[i] for i in range(len(layers))], valid
