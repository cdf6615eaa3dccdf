"""Reading windows of a file from its decoded blocks.

A job reads the same ground for its samples, its probes, the margins of tiles and the map. GDAL's cache is too
small to bridge those, and each thread's handle has its own part of it.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from rasterio.io import DatasetReader

from rsclass.grid.tiles import Tile, Tiling
from rsclass.io.decoding.scratch import Scratch, shared_scratch
from rsclass.io.decoding.strips import decoded_rows, large_strip_height

BLOCK_BYTES = 2**21  # of the blocks that a large strip is cut into


class Blocks:
    """The blocks of a file, each with all its bands. A block is decoded when it is first read."""

    def __init__(self, tiling: Tiling, scratch: Scratch) -> None:
        self.tiling, self.shape, self._scratch = tiling, tiling.tile_shape, scratch
        self._places: dict[int, int] = {}
        self._locks: dict[int, threading.Lock] = defaultdict(threading.Lock)

    def read(self, dataset: DatasetReader, number: int, indexes: Sequence[int], rows: slice) -> np.ndarray:
        """Some bands and rows of a block, as (band, row, col)."""
        block = self.tiling[number]
        values = np.empty((len(indexes), rows.stop - rows.start, block.width), dataset.dtypes[0])
        skips = [((index - 1) * block.height + rows.start) * values[0, 0].nbytes for index in indexes]

        def fetch() -> bool:
            place = self._places.get(number)
            return place is not None and all(map(self._scratch.read_into, values, np.add(skips, place)))

        if fetch():
            return values
        with self._lock(number):
            if fetch():  # another thread has just decoded it
                return values
            return self._decode(dataset, number)[np.subtract(indexes, 1), rows]

    def _lock(self, number: int) -> threading.Lock:
        return self._locks[number]

    def _decode(self, dataset: DatasetReader, number: int) -> np.ndarray:
        return self._keep(number, dataset.read(window=self.tiling[number].ranges))

    def _keep(self, number: int, values: np.ndarray) -> np.ndarray:
        self._places[number] = self._scratch.append(values)
        return values


class StripBlocks(Blocks):
    """Blocks of whole rows, which can be decoded only from the top down. ``start`` starts on that."""

    def __init__(self, tiling: Tiling, scratch: Scratch, start: Callable[[], Iterator[np.ndarray]]) -> None:
        super().__init__(tiling, scratch)
        self.shape = 1, tiling.shape[1]  # any rows can be read alone
        self._start, self._next, self._decoded = start, len(tiling), iter(())

    def _lock(self, number: int) -> threading.Lock:
        return self._locks[0]

    def _decode(self, dataset: DatasetReader, number: int) -> np.ndarray:
        first, self._next = self._next, len(self.tiling)  # after an error, it starts again
        if first > number:
            first, self._decoded = 0, self._start()
        for each in range(first, number + 1):
            values = self._keep(each, next(self._decoded))
        self._next = number + 1
        if self._next == len(self.tiling):
            self._decoded = iter(())  # closes the file
        return values


def blocks_of(dataset: DatasetReader, reopen: Callable[[], DatasetReader]) -> Blocks | None:
    """None if the file is quick to decode, or if there is no room to keep its blocks."""
    strip_height = large_strip_height(dataset, reopen)
    slow = strip_height or (dataset.driver.startswith("JP2") and len(set(dataset.dtypes)) == 1)
    if not (slow and (scratch := shared_scratch())):
        return None
    if not strip_height:
        return Blocks(Tiling(dataset.shape, dataset.block_shapes[0]), scratch)
    rows = max(BLOCK_BYTES // (dataset.width * dataset.count * np.dtype(dataset.dtypes[0]).itemsize), 1)
    tiling = Tiling(dataset.shape, (rows, dataset.width))
    return StripBlocks(tiling, scratch, lambda: decoded_rows(reopen, strip_height, tiling))


class DecodedDataset:
    """Stands for ``dataset``, and reads its pixels from ``blocks``."""

    def __init__(self, dataset: DatasetReader, blocks: Blocks) -> None:
        self._dataset, self._blocks = dataset, blocks
        self.block_shapes = [blocks.shape] * dataset.count

    def __getattr__(self, name: str) -> Any:
        return getattr(self._dataset, name)

    def read(self, indexes: int | Sequence[int], window: Any = None, out_shape: Any = None) -> np.ndarray:
        """As rasterio's, for a ``window`` of rows and columns within the raster."""
        if not isinstance(indexes, Sequence):
            return self.read([indexes], window, out_shape)[0]
        (top, bottom), (left, right) = window or ((0, self.height), (0, self.width))
        tile = Tile(top, left, bottom - top, right - left)
        shape = tuple(out_shape or tile.shape)
        thinning = min(tile.height / shape[0], tile.width / shape[1])
        if thinning > 1 and any(factor <= thinning for factor in self.overviews(1)):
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
