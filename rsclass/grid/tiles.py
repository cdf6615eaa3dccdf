"""Tiles, and the loops over them."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from math import isqrt
from typing import TypeVar

import numpy as np

from rsclass.base.threads import thread_map
from rsclass.progress import track

R = TypeVar("R")


@dataclass(frozen=True)
class Tile:
    """A rectangle of pixels."""

    row: int
    col: int
    height: int
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def ranges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """Start and stop of the rows and of the columns; rasterio takes this as a window."""
        return (self.row, self.row + self.height), (self.col, self.col + self.width)

    def grown(self, margin: int, shape: tuple[int, int]) -> "Tile":
        """This tile and ``margin`` pixels around it, as far as a raster of ``shape`` reaches."""
        row, col = max(self.row - margin, 0), max(self.col - margin, 0)
        bottom = min(self.row + self.height + margin, shape[0])
        right = min(self.col + self.width + margin, shape[1])
        return Tile(row, col, bottom - row, right - col)

    def overlap(self, other: "Tile") -> "Tile | None":
        """The pixels that two tiles share, if any."""
        (top, bottom), (left, right) = (
            (max(a[0], b[0]), min(a[1], b[1])) for a, b in zip(self.ranges, other.ranges, strict=True)
        )
        return Tile(top, left, bottom - top, right - left) if top < bottom and left < right else None

    def holds(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """Which of these pixels lie in the tile."""
        (top, bottom), (left, right) = self.ranges
        return (top <= rows) & (rows < bottom) & (left <= cols) & (cols < right)

    def within(self, outer: "Tile") -> tuple[slice, slice]:
        """The slices that cut this tile out of an array that covers ``outer``."""
        row, col = self.row - outer.row, self.col - outer.col
        return slice(row, row + self.height), slice(col, col + self.width)

    def spread(self, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns that stand for this tile when it is shown in ``shape`` pixels."""
        rows, cols = (
            (2 * np.arange(n) + 1) * size // (2 * n) for n, size in zip(shape, self.shape, strict=True)
        )
        return rows + self.row, cols + self.col


def box_around(rows: np.ndarray, cols: np.ndarray) -> Tile:
    """The smallest tile that holds these pixels."""
    top, left = int(rows.min()), int(cols.min())
    return Tile(top, left, int(rows.max()) - top + 1, int(cols.max()) - left + 1)


@dataclass(frozen=True)
class Tiling:
    """The tiles of one size that cover a raster, row by row."""

    shape: tuple[int, int]
    tile_shape: tuple[int, int]

    @classmethod
    def of_blocks(cls, shape: tuple[int, int], block_shape: tuple[int, int], pixels: int) -> "Tiling":
        """Tiles of about ``pixels`` pixels, made of whole file blocks so that none is decoded twice."""
        rows, cols = min(block_shape[0], shape[0]), min(block_shape[1], shape[1])
        width = min(max(isqrt(pixels) // cols, 1) * cols, shape[1], pixels)
        height = max(pixels // width, 1)
        # A block far larger than a tile, such as a file in one strip, is cut up all the same.
        if rows <= 4 * height:
            height = max(height // rows, 1) * rows
        return cls(shape, (height, width))

    @property
    def across(self) -> int:
        return -(-self.shape[1] // self.tile_shape[1])

    def __len__(self) -> int:
        return -(-self.shape[0] // self.tile_shape[0]) * self.across

    def __getitem__(self, index: int) -> Tile:
        height, width = self.tile_shape
        row, col = index // self.across * height, index % self.across * width
        return Tile(row, col, min(height, self.shape[0] - row), min(width, self.shape[1] - col))

    def __iter__(self) -> Iterator[Tile]:
        return (self[index] for index in range(len(self)))

    def numbers(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """The number of the tile that holds each of these pixels."""
        return rows.astype(np.int64) // self.tile_shape[0] * self.across + cols // self.tile_shape[1]

    def reaching(self, window: Tile) -> np.ndarray:
        """The numbers of the tiles that share pixels with ``window``."""
        rows, cols = (
            np.arange(start // size, (stop - 1) // size + 1)
            for (start, stop), size in zip(window.ranges, self.tile_shape, strict=True)
        )
        return np.add.outer(rows * self.across, cols).ravel()

    def map(self, function: Callable[[Tile], R], step: str, threads: int | None) -> Iterator[tuple[Tile, R]]:
        """Each tile and ``function(tile)``, in order. It runs on threads, as the progress ``step``."""
        with closing(thread_map(lambda tile: (tile, function(tile)), self, threads)) as results:
            yield from track(results, step, len(self))

    def values_at(
        self, read: Callable[[Tile], np.ndarray], rows: np.ndarray, cols: np.ndarray, threads: int | None = 1
    ) -> np.ndarray:
        """What ``read`` gives, as (row, col, ...), at these pixels. Only the ground near them is read."""
        numbers = self.numbers(rows, cols)
        order = np.argsort(numbers, kind="stable")

        def look_up(members: np.ndarray) -> np.ndarray:
            box = box_around(rows[members], cols[members])
            return read(box)[rows[members] - box.row, cols[members] - box.col]

        groups = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1) if len(rows) else []
        found = list(track(thread_map(look_up, groups, threads), "Reading pixels", len(groups)))
        return np.concatenate(found)[np.argsort(order)] if found else np.empty(0, int)


def probe_tiles(shape: tuple[int, int], size: tuple[int, int], steps: np.ndarray) -> list[Tile]:
    """A lattice of tiles of ``size``. ``steps`` go from 0 at one edge of the raster to 1 at the other."""
    rows, cols = (
        np.unique((steps * (side - own)).astype(int)) for side, own in zip(shape, size, strict=True)
    )
    return [Tile(row, col, *size) for row in rows.tolist() for col in cols.tolist()]
