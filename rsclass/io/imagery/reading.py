"""Reading the bands of one file on a scene's grid."""

from dataclasses import dataclass

import numpy as np
from rasterio.io import DatasetReader

from rsclass.io.imagery.alignment import Alignment
from rsclass.io.imagery.bands import Band
from rsclass.tiling import Tile

LARGEST = 1e37  # beyond this lie only infinities and the float32 limit, which some tools write for nodata
WINDOW_VALUES = 2**23  # the most that is read at once from a raster finer than the scene

Shape = tuple[int, int]


def spread(tile: Tile, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns that stand for ``tile`` when it is shown in ``shape`` pixels."""
    rows, cols = ((2 * np.arange(n) + 1) * size // (2 * n) for n, size in zip(shape, tile.shape, strict=True))
    return rows + tile.row, cols + tile.col


@dataclass(frozen=True)
class Reader:
    """Bands of one file and one type, which one call reads."""

    bands: tuple[Band, ...]
    alignment: Alignment

    def read(self, tile: Tile, shape: Shape, valid: np.ndarray) -> np.ndarray:
        """The stored numbers of ``tile``, decimated to ``shape``. Missing pixels are cleared in ``valid``."""
        with self.bands[0].file.raster.borrowed() as dataset:
            if self.alignment.shift is not None:
                down, across = self.alignment.shift
                window = Tile(tile.row + down, tile.col + across, *tile.shape)
                if min(window.row, window.col) >= 0 and window.grown(0, dataset.shape) == window:
                    return self._window(dataset, window, shape, valid)
            return self._resampled(dataset, *spread(tile, shape), valid, coarse=shape != tile.shape)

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

    def _resampled(
        self, dataset: DatasetReader, rows: np.ndarray, cols: np.ndarray, valid: np.ndarray, coarse: bool
    ) -> np.ndarray:
        row, col = self.alignment.locate(rows, cols)
        inside = ((row >= 0) & (row < dataset.height)) & ((col >= 0) & (col < dataset.width))
        valid &= inside
        if not inside.any():
            return np.zeros((len(self.bands), *valid.shape), self.bands[0].dtype)
        row, col = row.clip(0, dataset.height - 1), col.clip(0, dataset.width - 1)
        top, left = int(row.min()), int(col.min())
        window = Tile(top, left, int(row.max()) + 1 - top, int(col.max()) + 1 - left)
        shape = window.shape
        if coarse:
            shape = min(shape[0], 2 * len(rows)), min(shape[1], 2 * len(cols))
        elif shape[0] * shape[1] > max(WINDOW_VALUES // len(self.bands), 2 * valid.size):
            return self._halved(dataset, rows, cols, valid)
        found = np.ones(shape, bool)
        stored = self._window(dataset, window, shape, found)
        at = (row - top) * shape[0] // window.height * shape[1] + (col - left) * shape[1] // window.width
        if not found.all():
            valid &= found.take(at)
        return stored.reshape(len(stored), -1).take(at, axis=1)

    def _halved(
        self, dataset: DatasetReader, rows: np.ndarray, cols: np.ndarray, valid: np.ndarray
    ) -> np.ndarray:
        axis = int(len(cols) > len(rows))
        lines = np.array_split((rows, cols)[axis], 2)
        halves = [
            self._resampled(dataset, *((rows, line) if axis else (line, cols)), part, coarse=False)
            for line, part in zip(lines, np.array_split(valid, 2, axis), strict=True)
        ]
        return np.concatenate(halves, axis + 1)


def _as_stored(nodata: float, dtype: np.dtype) -> float:
    """A Python number is compared in the array's own type, so -9999.9 finds its float32 neighbour."""
    if dtype.kind == "f":
        return nodata if abs(nodata) < LARGEST else np.nan
    return int(nodata) if float(nodata).is_integer() else nodata
