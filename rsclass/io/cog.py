"""Write a Cloud Optimized GeoTIFF in one pass over its tiles.

GDAL makes a COG only by copying a finished raster: a second pass that cannot be interrupted, needs the whole
map on disk uncompressed, and may merely log a failed write. Here each block is compressed once, on a thread,
as soon as it is full, and GDAL only encodes the georeferencing and metadata.
"""

import struct
import tempfile
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import IO

import numpy as np

from rsclass.io.tiff import BLOCK, LEADER, Level, Tags, cog_header
from rsclass.parallel import thread_count
from rsclass.tiling import Tile, Tiling

Key = tuple[int, Tile]  # a level (0 is the full image) and one of its blocks
Encoded = tuple[bytes, np.ndarray]  # a block compressed, and at half its size


@dataclass(frozen=True)
class Pixels:
    """How the arrays that a writer is given become a file's pixels."""

    missing: np.generic  # nodata in those arrays, and their type
    stored: Callable[[np.ndarray], np.ndarray]  # the values to store for a block
    halved: Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # one pixel from four


class CogWriter:
    """Gathers tiles into blocks, and spools each block and its overviews as they fill."""

    def __init__(self, shape: tuple[int, int], pixels: Pixels, spool: IO[bytes], threads: int) -> None:
        self.pool = ThreadPoolExecutor(threads)
        self._pixels, self._spool, self._in_flight = pixels, spool, 8 * threads
        self._levels = [Tiling(shape, (BLOCK, BLOCK))]
        while max(shape) > BLOCK:
            shape = (shape[0] + 1) // 2, (shape[1] + 1) // 2
            self._levels.append(Tiling(shape, (BLOCK, BLOCK)))
        self._filling: dict[Key, np.ndarray] = {}
        self._received: Counter[Key] = Counter()
        self._encoding: deque[tuple[Key, Future[Encoded]]] = deque()
        self._spooled: dict[Key, tuple[int, int]] = {}

    def write(self, tile: Tile, values: np.ndarray) -> None:
        """Take one tile. Every pixel is written once; in row order, only one row of blocks is held."""
        if values.shape != tile.shape:
            raise ValueError(f"{tile} cannot hold an array of shape {values.shape}")
        self._place(0, tile, values)

    def _place(self, level: int, tile: Tile, values: np.ndarray) -> None:
        tiling = self._levels[level]
        spans = (range(start // BLOCK, -(-stop // BLOCK)) for start, stop in tile.ranges)
        for row, col in product(*spans):
            block = tiling[row * tiling.across + col]
            key, part = (level, block), tile.overlap(block)
            assert part
            if key not in self._filling:
                self._filling[key] = np.full((BLOCK, BLOCK), self._pixels.missing)
            self._filling[key][part.within(block)] = values[part.within(tile)]
            self._received[key] += part.height * part.width
            if self._received[key] == block.height * block.width:
                del self._received[key]
                self._encoding.append((key, self.pool.submit(self._encode, self._filling.pop(key), block)))
                self._drain(self._in_flight)

    def _encode(self, values: np.ndarray, block: Tile) -> Encoded:
        stored = self._pixels.stored(values)
        stored = stored.astype(stored.dtype.newbyteorder("<"), copy=False)
        # On one-byte classes, looking only for runs is both faster and smaller than deflate's usual search.
        packer = zlib.compressobj(1, strategy=zlib.Z_RLE if stored.itemsize == 1 else zlib.Z_DEFAULT_STRATEGY)
        data = packer.compress(stored.data) + packer.flush()
        # An odd last row or column is paired with itself, not with the padding.
        values[block.height : block.height + 1] = values[block.height - 1]
        values[:, block.width : block.width + 1] = values[:, block.width - 1, None]
        corners = [values[row::2, col::2].copy() for row in (0, 1) for col in (0, 1)]
        return data, self._pixels.halved(*corners)[: (block.height + 1) // 2, : (block.width + 1) // 2]

    def _drain(self, leave: int) -> None:
        while len(self._encoding) > leave:
            (level, block), future = self._encoding.popleft()
            data, half = future.result()
            self._spooled[level, block] = self._spool.tell(), len(data)
            self._spool.write(data)
            if level + 1 < len(self._levels):
                self._place(level + 1, Tile(block.row // 2, block.col // 2, *half.shape), half)

    def assemble(self, path: Path, tags: Tags) -> None:
        """Write the file: the header, then the spooled blocks from the smallest overview up."""
        self._drain(0)
        if self._filling or len(self._spooled) != sum(map(len, self._levels)):
            raise ValueError("Every pixel of a raster must be written exactly once")
        places = [[self._spooled[n, block] for block in tiling] for n, tiling in enumerate(self._levels)]
        levels = [Level(t.shape, [size for _, size in p]) for t, p in zip(self._levels, places, strict=True)]
        with path.open("wb") as file:
            file.write(cog_header(tags, levels))
            for level in reversed(places):
                for offset, size in level:
                    self._spool.seek(offset)
                    data = self._spool.read(size)
                    file.write(struct.pack("<I", size) + data + data[-LEADER:])


@contextmanager
def cog_writer(
    path: Path, shape: tuple[int, int], tags: Tags, pixels: Pixels, threads: int | None
) -> Iterator[CogWriter]:
    """A writer whose tiles become the file ``path``, with ``tags``, when the block ends."""
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        writer = CogWriter(shape, pixels, spool, min(thread_count(threads), 8))
        try:
            yield writer
            writer.assemble(path, tags)
        finally:
            writer.pool.shutdown(cancel_futures=True)
