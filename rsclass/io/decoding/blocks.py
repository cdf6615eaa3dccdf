"""Reading windows of a file from its decoded blocks.

A job reads the same ground for its samples, its probes, the margins of tiles and the map. GDAL's cache is too
small to bridge those, and each thread's handle has its own part of it.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from rasterio.io import DatasetReader

from rsclass.grid.tiles import Tile, Tiling
from rsclass.io.archives import is_packed
from rsclass.io.decoding.scratch import Scratch, shared_scratch
from rsclass.io.decoding.strips import decoded_rows, strip_height

LARGE_BYTES = 2**24  # of a TIFF or its strip, decoded; GDAL's cache holds a few that are smaller
LEAST_SIDE = 256  # smaller tiles are kept several together
LOCKS = 251  # blocks share them
BLOCK_BYTES = 2**21  # of the blocks that a large strip is cut into


class Blocks:
    """The blocks of a file. A band's block is decoded when it is first read."""

    def __init__(self, tiling: Tiling, scratch: Scratch) -> None:
        self.tiling, self.shape, self._scratch = tiling, tiling.tile_shape, scratch
        self._places: dict[tuple[int, int], int] = {}
        self._locks = [threading.Lock() for _ in range(LOCKS)]

    def leaves_to_gdal(self, dataset: DatasetReader, tile: Tile, shape: tuple[int, ...]) -> bool:
        """Whether ``tile``, in ``shape`` pixels, is better read from the file: here, from an overview."""
        thinning = min(tile.height / shape[0], tile.width / shape[1])
        return thinning > 1 and any(factor <= thinning for factor in dataset.overviews(1))

    def read(self, dataset: DatasetReader, number: int, indexes: Sequence[int], rows: slice) -> np.ndarray:
        """Some bands and rows of a block, as (band, row, col)."""
        width = self.tiling[number].width
        values = np.empty((len(indexes), rows.stop - rows.start, width), dataset.dtypes[0])

        def is_missing(band: int) -> bool:
            place, skip = self._places.get((number, indexes[band])), rows.start * width * values.itemsize
            return place is None or not self._scratch.read_into(values[band], place + skip)

        if missing := list(filter(is_missing, range(len(indexes)))):
            with self._locks[number % len(self._locks)]:
                if missing := list(filter(is_missing, missing)):  # another thread may have been decoding them
                    values[missing] = self._decode(dataset, number, [indexes[i] for i in missing])[:, rows]
        return values

    def _decode(self, dataset: DatasetReader, number: int, indexes: list[int]) -> np.ndarray:
        return self._keep(number, indexes, dataset.read(indexes, window=self.tiling[number].ranges))

    def _keep(self, number: int, indexes: Sequence[int], values: np.ndarray) -> np.ndarray:
        for index, layer in zip(indexes, values, strict=True):
            self._places[number, index] = self._scratch.append(layer)
        return values


class QuickBlocks(Blocks):
    """Those of a compressed, tiled TIFF. They are kept only once a read takes part of one, as margins do."""

    def __init__(self, tiling: Tiling, scratch: Scratch) -> None:
        rows, cols = (-(-LEAST_SIDE // side) * side for side in tiling.tile_shape)
        super().__init__(Tiling(tiling.shape, (rows, cols)), scratch)
        self.shape = tiling.tile_shape

    def leaves_to_gdal(self, dataset: DatasetReader, tile: Tile, shape: tuple[int, ...]) -> bool:
        sides = zip(tile.ranges, self.shape, dataset.shape, strict=True)
        whole = all(end % step == 0 or end == size for ends, step, size in sides for end in ends)
        return whole or shape != tile.shape


class StripBlocks(Blocks):
    """Blocks of whole rows, of a large strip or a packed file. ``start`` decodes them from the top."""

    def __init__(self, tiling: Tiling, scratch: Scratch, start: Callable[[], Iterator[np.ndarray]]) -> None:
        super().__init__(tiling, scratch)
        self.shape, self._locks = (1, tiling.shape[1]), self._locks[:1]  # any rows can be read alone
        self._start, self._next = start, len(tiling)
        self._decoded: Iterator[np.ndarray] = iter(())

    def _decode(self, dataset: DatasetReader, number: int, indexes: list[int]) -> np.ndarray:
        first, self._next = self._next, len(self.tiling)  # after an error, it starts again
        if first > number:
            first, self._decoded = 0, self._start()
        for each in range(first, number + 1):
            values = self._keep(each, dataset.indexes, next(self._decoded))
        self._next = number + 1
        if self._next == len(self.tiling):
            self._decoded = iter(())  # closes the file
        return values[np.subtract(indexes, 1)]


def blocks_of(dataset: DatasetReader, reopen: Callable[[], DatasetReader]) -> Blocks | None:
    """None if the file is quick to read again, or if there is no room to keep its blocks."""
    if dataset.driver.startswith("JP2") and len(set(dataset.dtypes)) == 1 and (scratch := shared_scratch()):
        return Blocks(Tiling(dataset.shape, dataset.block_shapes[0]), scratch)
    if dataset.driver != "GTiff" or "complex" in dataset.dtypes[0]:
        return None
    row_bytes = dataset.width * dataset.count * np.dtype(dataset.dtypes[0]).itemsize
    if dataset.height * row_bytes < LARGE_BYTES:
        return None
    if not (((packed := is_packed(dataset.name)) or dataset.compression) and (scratch := shared_scratch())):
        return None
    if not packed and dataset.block_shapes[0][1] != dataset.width:
        return QuickBlocks(Tiling(dataset.shape, dataset.block_shapes[0]), scratch)
    if (height := dataset.height if packed else strip_height(dataset, reopen)) * row_bytes < LARGE_BYTES:
        return None
    tiling = Tiling(dataset.shape, (max(BLOCK_BYTES // row_bytes, 1), dataset.width))
    return StripBlocks(tiling, scratch, lambda: decoded_rows(reopen, height, tiling))


class DecodedDataset:
    """Stands for ``dataset``, and reads its pixels from ``blocks``."""

    def __init__(self, dataset: DatasetReader, blocks: Blocks) -> None:
        self._dataset, self._blocks = dataset, blocks
        self.block_shapes = [blocks.shape] * dataset.count

    def __getattr__(self, name: str) -> Any:
        return getattr(self._dataset, name)

    def read(self, indexes: Any = None, window: Any = None, out_shape: Any = None) -> np.ndarray:
        """As rasterio's, for a ``window`` of rows and columns within the raster."""
        indexes = self.indexes if indexes is None else indexes
        if not isinstance(indexes, Sequence):
            return self.read([indexes], window, out_shape)[0]
        (top, bottom), (left, right) = window or ((0, self.height), (0, self.width))
        tile = Tile(top, left, bottom - top, right - left)
        shape = out_shape or tile.shape
        if self._blocks.leaves_to_gdal(self._dataset, tile, shape):
            return self._dataset.read(indexes, window=window, out_shape=shape)
        values, (rows, cols) = np.empty((len(indexes), *shape), self.dtypes[0]), tile.spread(shape)
        for number in self._blocks.tiling.reaching(tile).tolist():
            block = self._blocks.tiling[number]
            down, across = (
                slice(*at.searchsorted(ends)) for at, ends in zip((rows, cols), block.ranges, strict=True)
            )
            own_rows, own_cols = rows[down] - block.row, cols[across] - block.col
            if len(own_rows) and len(own_cols):
                part = self._blocks.read(self._dataset, number, indexes, slice(own_rows[0], own_rows[-1] + 1))
                if shape == tile.shape:
                    values[:, down, across] = part[:, :, own_cols[0] : own_cols[-1] + 1]
                else:
                    values[:, down, across] = part[:, own_rows - own_rows[0]][:, :, own_cols]
        return values
