"""One grid over several maps, and a map read on a grid that is not its own."""

import math
from collections.abc import Sequence

import numpy as np
import pyproj
from affine import Affine
from rasterio.crs import CRS

from rsclass.errors import InputError
from rsclass.io.areas import interpolated, is_located
from rsclass.io.grid import Grid, applied, parse_crs
from rsclass.io.map_file import NO_CLASS, MapFile
from rsclass.tiling import Tile, Tiling

_STEP = 16  # pixels between the places that are projected exactly
_BEND = 0.01  # source pixels; where the projection bends more between those places, every pixel is projected
_MAX_WINDOW = 2**24  # source pixels read at once
_SLACK = 1e-4  # pixels; an edge this near to a grid line is on it


def require_location(map_file: MapFile) -> None:
    """Refuse a map whose place on the ground is unknown."""
    if not is_located(map_file.grid):
        raise InputError(f"{map_file.name} has no CRS or no geotransform. Georeference it first.")


class Regridded:
    """A map as seen from another grid, by nearest neighbour."""

    def __init__(self, map_file: MapFile, target: Grid) -> None:
        self.map_file, self._target = map_file, target
        transform, crs = target.transform, target.crs
        own = map_file.grid.crs
        self._projector = None if own == crs else _projector(crs, own, map_file.name)
        self._shift = None if self._projector else _whole_shift(~map_file.grid.transform @ transform)

    def extent(self) -> Tile:
        """The pixels of the other grid that hold the map."""
        grid = self.map_file.grid
        cols, rows = np.meshgrid(np.linspace(0, grid.width, 65), np.linspace(0, grid.height, 65))
        x, y = applied(grid.transform, cols, rows)
        if self._projector:
            x, y = self._projector.transform(x, y, direction="INVERSE")
        placed = np.isfinite(x) & np.isfinite(y)
        if not placed.any():
            raise InputError(
                f"{self.map_file.name} lies outside the result's CRS. Choose another with --crs."
            )
        x, y = x[placed], y[placed]
        if self._projector:
            x = _unwrapped(x, self._target)
        cols, rows = applied(~self._target.transform, x, y)
        top, left = (math.floor(values.min() + _SLACK) for values in (rows, cols))
        bottom, right = (math.ceil(values.max() - _SLACK) for values in (rows, cols))
        return Tile(top, left, max(bottom - top, 1), max(right - left, 1))

    def read(self, tile: Tile) -> np.ndarray:
        """The map's positions at the centres of ``tile``'s pixels; ``NO_CLASS`` beyond the map."""
        height, width = self.map_file.grid.shape
        if self._shift is not None:
            shifted = Tile(tile.row + self._shift[0], tile.col + self._shift[1], *tile.shape)
            if shifted.grown(0, (height, width)) == shifted:
                return self.map_file.read(shifted)
        rows, cols = self._sources(tile)
        inside = (rows >= 0) & (rows < height) & (cols >= 0) & (cols < width)
        index = np.full(tile.shape, NO_CLASS, np.uint8)
        if not inside.any():
            return index
        rows, cols = rows[inside].astype(np.intp), cols[inside].astype(np.intp)
        top, left = int(rows.min()), int(cols.min())
        window = Tile(top, left, int(rows.max()) + 1 - top, int(cols.max()) + 1 - left)
        if window.height * window.width <= _MAX_WINDOW:
            index[inside] = self.map_file.read(window).take((rows - top) * window.width + (cols - left))
            return index
        for part in Tiling(tile.shape, (-(-tile.height // 2), -(-tile.width // 2))):
            quarter = Tile(tile.row + part.row, tile.col + part.col, *part.shape)
            index[quarter.within(tile)] = self.read(quarter)
        return index

    def _sources(self, tile: Tile) -> list[np.ndarray]:
        """The map's fractional row and column under each pixel."""
        spans = [np.arange(*span) for span in tile.ranges]
        nodes = [np.arange(span[0] // _STEP - 1, span[-1] // _STEP + 2) * _STEP for span in spans]
        coarse = self._projected(*nodes)
        with np.errstate(invalid="ignore"):
            smooth = all(
                (abs(np.diff(places, 2, axis)) < _BEND).all() for places in coarse for axis in (0, 1)
            )
        if not smooth:
            return self._projected(*spans)
        down, across = ((span - node[0]) / _STEP for span, node in zip(spans, nodes, strict=True))
        return [interpolated(interpolated(places, across, 1), down, 0) for places in coarse]

    def _projected(self, rows: np.ndarray, cols: np.ndarray) -> list[np.ndarray]:
        grid = self.map_file.grid
        x, y = applied(self._target.transform, *np.meshgrid(cols + 0.5, rows + 0.5))
        with np.errstate(invalid="ignore"):
            if self._projector:
                x, y = self._projector.transform(x, y)
                x = _unwrapped(x, grid)
            # A centre exactly on an edge would otherwise fall to either side, by rounding.
            return [places + 1e-6 for places in reversed(applied(~grid.transform, x, y))]


def near_longitude(longitudes: np.ndarray, centre: float) -> np.ndarray:
    """``longitudes`` within 180 degrees of ``centre``, so that the antimeridian splits nothing."""
    return longitudes - 360 * np.round((longitudes - centre) / 360)


def _unwrapped(x: np.ndarray, grid: Grid) -> np.ndarray:
    centre, _ = applied(grid.transform, grid.width / 2, grid.height / 2)
    return near_longitude(x, centre) if grid.crs and grid.crs.is_geographic else x


def covering_grid(maps: Sequence[MapFile], crs: str | None = None, resolution: float | None = None) -> Grid:
    """The first map's grid, extended over all; north-up where another CRS or pixel size is asked for."""
    for map_file in maps:
        require_location(map_file)
    start = first = maps[0].grid
    transform, target = first.transform, first.crs if crs is None else parse_crs(crs)
    if target != first.crs or resolution is not None:
        cols, rows = np.array([0, 1, 0]) + first.width / 2, np.array([0, 0, 1]) + first.height / 2
        x, y = _projector(first.crs, target, maps[0].name).transform(*applied(transform, cols, rows))
        if not np.isfinite([x, y]).all():
            raise InputError(f"{maps[0].name} lies outside {crs}. Choose another with --crs.")
        area = abs((x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0]))
        size = resolution or float(f"{math.sqrt(area):.2g}")
        start = Grid(1, 1, Affine(size, 0, x[0] - x[0] % size, 0, -size, y[0] - y[0] % size), target)
    extents = np.array([Regridded(map_file, start).extent().ranges for map_file in maps])
    (top, left), (bottom, right) = extents[..., 0].min(axis=0).tolist(), extents[..., 1].max(axis=0).tolist()
    return Grid(bottom - top, right - left, start.transform @ Affine.translation(left, top), target)


def _projector(source: CRS, target: CRS, name: str) -> pyproj.Transformer:
    try:
        return pyproj.Transformer.from_crs(source, target, always_xy=True)
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"The CRS of {name} cannot be converted to the result's. Reproject it first."
        ) from None


def _whole_shift(to_source: Affine) -> tuple[int, int] | None:
    """Rows and columns to add, if that is all that separates two grids."""
    rows, cols = round(to_source.f), round(to_source.c)
    shifted = Affine.translation(to_source.c, to_source.f)
    whole = max(abs(to_source.f - rows), abs(to_source.c - cols)) < _SLACK
    return (rows, cols) if whole and to_source.almost_equals(shifted, 1e-10) else None
