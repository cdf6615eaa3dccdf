"""A raster read on another grid. No pixel's value depends on the tile that it is read in."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from affine import Affine

from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.grid.grid import Grid, apply_transform
from rsclass.grid.projection import Points, can_project, move_positions, probe_positions, world_width
from rsclass.grid.tiles import Tile, Tiling, box_around

WINDOW_VALUES = 2**22  # the most that is read at once from a raster finer than the target
_STEP = 32  # between CRSs, every so many pixels are projected and the rest interpolated
_ERROR = 0.002  # pixels; where interpolation could be further off, every pixel is projected
_SAME = 1e-3  # pixels by which grids may differ and still be the same
_FINER = 1.49  # a source is finer if about 1.5 of its pixels, or more, lie along a side of the target's
_MOST_PARTS = 256  # along a pixel's side, for a mean
EDGE = 1e-6  # pixels; sends a point on the edge between two pixels the same way, whatever its rounding

Shape = tuple[int, int]
MaskedValues = tuple[np.ndarray, np.ndarray]  # values as (band, row, col), and where they are valid
Read = Callable[[Tile, Shape], MaskedValues]  # a window of the source, decimated to a shape


@dataclass(frozen=True)
class Alignment:
    """Where the pixels of ``target`` lie in ``source``.

    Attributes
    ----------
    shift
        The rows and columns to add, where the grids differ by whole pixels only.
    """

    target: Grid
    source: Grid
    shift: tuple[int, int] | None

    @classmethod
    def between(cls, target: Grid, source: Grid, name: str) -> "Alignment":
        """Like `of`, but a raster without georeferencing matches any of its size."""
        if target.transform.is_identity or source.transform.is_identity:
            if source.shape != target.shape:
                raise InputError(
                    f"{name} has {source.width} x {source.height} pixels and the scene {target.width} x "
                    f"{target.height}, and one has no georeferencing to align them by. Georeference both."
                )
            plain = Grid(*target.shape, Affine.identity())
            return cls(plain, plain, (0, 0))
        return cls.of(target, source, name)

    @classmethod
    def of(cls, target: Grid, source: Grid, name: str = "The raster") -> "Alignment":
        """``name`` is the source's, for messages."""
        if target.crs and source.crs and target.crs != source.crs:
            if not can_project(target.crs, source.crs):
                raise InputError(f"The CRS of {name} cannot be converted to the others'. Reproject it first.")
            return cls(target, source, None)
        linear = ~source.transform @ target.transform
        shift = round(linear.f), round(linear.c)
        drift = max(abs(linear.a - 1), abs(linear.b), abs(linear.d), abs(linear.e - 1)) * max(target.shape)
        whole = max(drift, abs(linear.f - shift[0]), abs(linear.c - shift[1])) < _SAME
        if bool(target.crs) != bool(source.crs) and not whole:
            without, remedy = (
                (name, "gdal_edit -a_srs") if target.crs else ("The scene", f"{flag('scene_crs')}")
            )
            raise InputError(f"{name} cannot be aligned. {without} has no CRS: state it with {remedy}.")
        return cls(target, source, shift if whole else None)

    def footprint(self) -> Tile | None:
        """A tile of the target that holds all that the source covers, or None if they do not meet."""
        target, source = self.target, self.source
        if self.shift is not None and not self._wraps:
            return Tile(-self.shift[0], -self.shift[1], *source.shape).overlap(Tile(0, 0, *target.shape))
        # Either may be too large to project whole, so each is probed for the other.
        own = np.array(probe_positions(target, 0.5))
        other = np.array(move_positions(*probe_positions(source, _SAME), source, target))
        covered = source.holds(*move_positions(own[0], own[1], target, source))
        rows, cols = np.hstack([own[:, covered], other[:, target.holds(*other)]])
        if not len(rows):
            return None
        gap = max(target.shape) / 1024  # between probes
        return target.covering(cols.min() - gap, rows.min() - gap, cols.max() + gap, rows.max() + gap)

    def nearest(self, read: Read, tile: Tile, shape: Shape | None = None, bands: int = 1) -> MaskedValues:
        """The source's pixel under each centre of ``tile``, which is decimated to ``shape``."""
        shape = shape or tile.shape
        if self.shift is not None:
            window = Tile(tile.row + self.shift[0], tile.col + self.shift[1], *tile.shape)
            if window.overlap(Tile(0, 0, *self.source.shape)) == window:
                return read(window, shape)
        row, col = (
            np.floor(np.fmax(at + EDGE, -1).clip(max=2**31)) for at in self.locate(*tile.spread(shape))
        )
        row, col = row.astype(np.intp), col.astype(np.intp)
        limit = max(WINDOW_VALUES // bands, 2 * math.prod(shape))
        largest = None if shape == tile.shape else (2 * shape[0], 2 * shape[1])
        inside = self.source.holds(row, col)
        if inside.all():
            return _gather(read, row, col, limit, largest)
        # Pixels beyond the source borrow the place of one within it, so that they widen no window.
        first = np.unravel_index(inside.argmax(), shape)
        row, col = (
            np.where(inside, at, np.broadcast_to(at, shape)[first] * inside[first]) for at in (row, col)
        )
        values, valid = _gather(read, row, col, limit, largest)
        return values, valid & inside

    def classes(self, read: Callable[[Tile], np.ndarray], tile: Tile, missing: int) -> np.ndarray:
        """`nearest` for one band that marks its own gaps. Beyond the source it is ``missing``."""
        values, valid = self.nearest(lambda window, shape: (read(window)[None], np.ones(shape, bool)), tile)
        return values[0] if valid.all() else np.where(valid, values[0], missing)

    def mean(self, read: Read, tile: Tile, bands: int = 1) -> MaskedValues:
        """The mean of the source's valid pixels in each pixel of ``tile``; `nearest` unless it is finer."""
        if self._subdivided is None:
            return self.nearest(read, tile, bands=bands)
        fine, down, across = self._subdivided
        sums, counts = np.zeros((bands, *tile.shape)), np.zeros(tile.shape, int)
        side = max(math.isqrt(WINDOW_VALUES // (bands + 8) // (down * across)), 1)  # positions take room too
        for part in Tiling(tile.shape, (side, side)):
            corner = (tile.row + part.row) * down, (tile.col + part.col) * across
            values, valid = fine.nearest(
                read, Tile(*corner, part.height * down, part.width * across), None, bands
            )
            blocks, (rows, cols) = (part.height, down, part.width, across), part.within(Tile(0, 0, 0, 0))
            values = values if valid.all() else np.where(valid, values, 0)
            sums[:, rows, cols] = values.reshape(bands, *blocks).sum(2, float).sum(3)
            counts[rows, cols] = valid.reshape(blocks).sum(1).sum(2)
        return sums / np.maximum(counts, 1), counts > 0

    @property
    def is_finer(self) -> bool:
        """Whether the source's pixels are small enough to be averaged."""
        return self.shift is None and self._ratios.max() > _FINER

    def locate(self, rows: np.ndarray, cols: np.ndarray) -> Points:
        """The source's fractional row and column under ``rows`` by ``cols``; they broadcast to that shape."""
        y, x = rows[:, None] + 0.5, cols[None, :] + 0.5
        if self.target.crs and self.source.crs and self.target.crs != self.source.crs:
            return self._interpolate(y, x)
        if self._wraps:
            return move_positions(y, x, self.target, self.source)
        a, b, c, d, e, f = (~self.source.transform @ self.target.transform)[:6]
        return (e * y + f, a * x + c) if b == d == 0 else (d * x + e * y + f, a * x + b * y + c)

    @cached_property
    def _wraps(self) -> bool:
        """Whether, in one CRS, some of the target is more than half a turn of the Earth from the source."""
        x, _ = apply_transform(
            self.target.transform, *np.meshgrid([0, self.target.width], [0, self.target.height])
        )
        return bool(0 < world_width(self.source.crs) / 2 < np.abs(x - self.source.centre[0]).max())

    @cached_property
    def _ratios(self) -> np.ndarray:
        """How many source pixels lie along the height and the width of a typical target pixel."""
        rows, cols = probe_positions(self.target, along_edge=2)
        places = np.array(
            move_positions(
                np.add.outer([0, 1, 0], rows), np.add.outer([0, 0, 1], cols), self.target, self.source
            )
        )
        sides = np.hypot(*(places[:, 1:] - places[:, :1]))
        sides = sides[:, np.isfinite(sides).all(axis=0)]
        return np.median(sides, axis=1) if sides.size else np.ones(2)

    @cached_property
    def _subdivided(self) -> "tuple[Alignment, int, int] | None":
        """The alignment of equal parts of the target's pixels, and how many lie down and across each."""
        if not self.is_finer:
            return None
        # Where the parts cannot be the source's own pixels, smaller ones weigh those by their overlap.
        smaller = np.ceil(self._ratios * np.ceil(5 / self._ratios.max()) - _SAME)
        if self.target.crs != self.source.crs:  # each part has to be located, so there are fewer
            smaller = np.ceil(self._ratios).clip(min=3)
        for parts in (self._ratios.round(), smaller):
            down, across = map(int, parts.clip(1, _MOST_PARTS))
            grid = self.target.resized((self.target.height * down, self.target.width * across))
            if (fine := Alignment.of(grid, self.source)).shift is not None:
                break
        return fine, down, across

    def _interpolate(self, y: np.ndarray, x: np.ndarray) -> Points:
        """Bilinear within the cells of a lattice, and exact in cells that bend or that 180 degrees cuts."""
        top, left = y[:, 0] // _STEP, x[0] // _STEP
        lines = [np.unique(np.add.outer(np.unique(cells), [-1, 0, 1, 2])) for cells in (top, left)]
        mesh = np.meshgrid(lines[0] * _STEP, lines[1] * _STEP, indexing="ij")
        nodes = np.array(move_positions(mesh[0], mesh[1], self.target, self.source))
        i, j = np.searchsorted(lines[0], top), np.searchsorted(lines[1], left)
        u, v = x / _STEP - left, y / _STEP - top[:, None]
        along = nodes[:, :, j] * (1 - u) + nodes[:, :, j + 1] * u
        row, col = (line[i] * (1 - v) + line[i + 1] * v for line in along)
        bend = np.abs(np.diff(nodes, 2, 1))[:, :, 1:-1] + np.abs(np.diff(nodes, 2, 2))[:, 1:-1]
        straight = bend.max(axis=0) / 8 < _ERROR * max(self._ratios.min(), 1)
        straight = straight[:-1, :-1] & straight[1:, :-1] & straight[:-1, 1:] & straight[1:, 1:]
        if not straight.all():
            down, across = np.nonzero(~straight[i - 1][:, j - 1])
            row[down, across], col[down, across] = move_positions(
                y[down, 0], x[0, across], self.target, self.source
            )
        return row, col


def _gather(read: Read, row: np.ndarray, col: np.ndarray, limit: int, largest: Shape | None) -> MaskedValues:
    """The source at these pixels, by windows of ``limit`` pixels, or by one decimated to ``largest``."""
    window = box_around(row, col)
    height, width = map(min, window.shape, largest or window.shape)
    # A window across 180 degrees spans the source, and would be decimated to nothing.
    torn = largest and width < window.width and np.abs(np.diff(col)).max(initial=0) > window.width / 2
    if torn or (not largest and height * width > limit):
        row, col = np.broadcast_arrays(row, col)
        line = col if torn or width > height else row
        low = line <= (line.min() + line.max()) // 2
        halves = [_gather(read, row[half], col[half], limit, None) for half in (low, ~low)]
        values, valid = np.empty((len(halves[0][0]), *low.shape), halves[0][0].dtype), np.empty_like(low)
        for half, pixels in zip((low, ~low), halves, strict=True):
            values[:, half], valid[half] = pixels
        return values, valid
    values, valid = read(window, (height, width))
    row, col = (row - window.row) * height // window.height, (col - window.col) * width // window.width
    if row.shape[1:] == col.shape[:-1] == (1,):  # upright grids: whole rows are copied at once
        values, valid = (each.take(col[0], axis=-1).take(row[:, 0], axis=-2) for each in (values, valid))
        return values, valid
    at = row * width + col
    valid = np.ones(at.shape, bool) if valid.all() else valid.take(at)
    return values.reshape(len(values), -1).take(at, axis=1), valid
