"""Where a scene's pixels lie in another raster."""

from dataclasses import dataclass

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.warp import transform

from rsclass.errors import InputError
from rsclass.io.gdal import GDAL_ERRORS
from rsclass.io.grid import Grid, applied
from rsclass.tiling import Tile

LATTICE = 32  # between CRSs, every so many pixels are projected and the rest interpolated
TOLERANCE = 1e-3  # pixels by which grids may differ and still be the same


@dataclass(frozen=True)
class Alignment:
    """Nearest-neighbour lookup from the pixels of ``target`` into those of ``source``.

    A pixel's result depends on its own row and column alone, never on the tile that it is read in, which
    GDAL's warper does not promise. ``shift`` is set where the grids differ by whole pixels only.
    """

    target: Grid
    source: Grid
    linear: Affine | None
    shift: tuple[int, int] | None

    @classmethod
    def between(cls, target: Grid, source: Grid, name: str) -> "Alignment":
        """``name`` is the source's, for messages."""
        if target.transform.is_identity or source.transform.is_identity:
            if source.shape != target.shape:
                raise InputError(
                    f"{name} has {source.width} x {source.height} pixels and the scene {target.width} x "
                    f"{target.height}, and one has no georeferencing to align them by. Georeference both."
                )
            return cls(target, source, Affine.identity(), (0, 0))
        linear = ~source.transform @ target.transform
        shift = round(linear.f), round(linear.c)
        drift = max(abs(linear.a - 1), abs(linear.b), abs(linear.d), abs(linear.e - 1)) * max(target.shape)
        whole = max(drift, abs(linear.f - shift[0]), abs(linear.c - shift[1])) < TOLERANCE
        if bool(target.crs) != bool(source.crs) and not whole:
            without, remedy = (name, "gdal_edit -a_srs") if target.crs else ("The scene", "--scene-crs")
            raise InputError(f"{name} cannot be aligned. {without} has no CRS: state it with {remedy}.")
        if target.crs and source.crs and target.crs != source.crs:
            return cls(target, source, None, None)
        return cls(target, source, linear, shift if whole else None)

    def locate(self, rows: np.ndarray, cols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Source row and column of each pixel of ``rows`` by ``cols``; they broadcast to that shape."""
        y, x = rows[:, None] + 0.5, cols[None, :] + 0.5
        if self.linear is None:
            across, down = self._interpolated(y, x)
        else:
            a, b, c, d, e, f = self.linear[:6]
            across, down = (a * x + c, e * y + f) if b == d == 0 else applied(self.linear, x, y)
        # The nudge sends a centre that lies on a source edge the same way, whatever the rounding.
        row, col = (np.floor(np.nan_to_num(v, nan=-1).clip(-1, 2**31) + 1e-6) for v in (down, across))
        return row.astype(np.intp), col.astype(np.intp)

    def _interpolated(self, y: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        top, left = y[:, 0] // LATTICE, x[0] // LATTICE
        node_rows, node_cols = np.union1d(top, top + 1), np.union1d(left, left + 1)
        nodes = _moved(self.target, self.source, *np.meshgrid(node_cols * LATTICE, node_rows * LATTICE))
        i, j = np.searchsorted(node_rows, top), np.searchsorted(node_cols, left)
        u, v = x / LATTICE - left, y / LATTICE - top[:, None]
        lines = [node[:, j] * (1 - u) + node[:, j + 1] * u for node in nodes]
        across, down = (line[i] * (1 - v) + line[i + 1] * v for line in lines)
        return across, down

    def footprint(self) -> Tile | None:
        """A tile of the target that holds all of the source, or None if they do not meet."""
        if self.shift is not None:
            y, x = np.array([[0, self.source.height], [0, self.source.width]]) - np.array(self.shift)[:, None]
            return self.target.covering(x.min(), y.min(), x.max(), y.max())
        steps = np.linspace(0, 1, 21)
        corners = self.locate(*(np.array([0, size - 1]) for size in self.target.shape))
        if all(((at >= 0) & (at < size)).all() for at, size in zip(corners, self.source.shape, strict=True)):
            return Tile(0, 0, *self.target.shape)  # a source as large as the world cannot be projected
        x, y = _moved(
            self.source, self.target, *np.meshgrid(steps * self.source.width, steps * self.source.height)
        )
        known = np.isfinite(x) & np.isfinite(y)
        if not known.any():
            return None
        x, y = x[known], y[known]
        margin = 0 if self.linear is not None else 2 + 0.01 * max(np.ptp(x), np.ptp(y))  # edges curve
        return self.target.covering(x.min() - margin, y.min() - margin, x.max() + margin, y.max() + margin)


def _moved(start: Grid, end: Grid, cols: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pixel coordinates on ``start`` as pixel coordinates on ``end``; NaN where there are none."""
    x, y = applied(start.transform, cols, rows)
    if start.crs != end.crs:
        x, y = _projected(start.crs, end.crs, x.ravel(), y.ravel()).reshape(2, *x.shape)
    return applied(~end.transform, x, y)


def _projected(start: CRS, end: CRS, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    try:
        points = np.array(transform(start, end, x, y))
    except GDAL_ERRORS:  # one point outside the projection's domain fails them all
        if len(x) == 1:
            return np.full((2, 1), np.nan)
        return np.hstack([_projected(start, end, x[[i]], y[[i]]) for i in range(len(x))])
    return np.where(np.isfinite(points), points, np.nan)
