"""One grid that covers several maps."""

import math
from collections.abc import Sequence

import numpy as np
from affine import Affine
from rasterio.crs import CRS

from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.grid.grid import Grid, apply_transform, parse_crs
from rsclass.grid.ground import is_located
from rsclass.grid.projection import (
    can_project,
    grid_bounds,
    probe_positions,
    project_points,
    world_width,
    wrap_x,
)
from rsclass.maps.read import MapFile

_SLACK = 1e-4  # pixels; an edge this near to a grid line is on it


def require_location(map_file: MapFile) -> None:
    """Refuse a map whose place on the ground is unknown."""
    if not is_located(map_file.grid):
        raise InputError(f"{map_file.name} has no CRS or no geotransform. Georeference it first.")


def covering_grid(maps: Sequence[MapFile], crs: str | None = None, resolution: float | None = None) -> Grid:
    """The first map's grid, extended over all; north-up where another CRS or pixel size is asked for."""
    first = maps[0].grid
    transform, target = first.transform, first.crs if crs is None else parse_crs(crs)
    outlines = [_outline(map_file, target) for map_file in maps]
    if target != first.crs or resolution is not None:
        size = resolution or _pixel_size(maps[0], target)
        transform = Affine.scale(size, -size)
    # Maps on both sides of 180 degrees lie side by side, where that makes the result narrower.
    middles = np.array([(x.min() + x.max()) / 2 for x, _ in outlines])
    moves = min(0 * middles, wrap_x(middles, middles[0], target) - middles, key=lambda m: np.ptp(middles + m))
    x, y = np.hstack([(x + move, y) for (x, y), move in zip(outlines, moves, strict=True)])
    cols, rows = apply_transform(~transform, x, y)
    top, left = (math.floor(values.min() + _SLACK) for values in (rows, cols))
    bottom, right = (math.ceil(values.max() - _SLACK) for values in (rows, cols))
    return Grid(max(bottom - top, 1), max(right - left, 1), transform @ Affine.translation(left, top), target)


def _outline(map_file: MapFile, crs: CRS) -> np.ndarray:
    """The x and y of points in ``crs`` that span the map."""
    require_location(map_file)
    grid = map_file.grid
    if grid.crs != crs and not can_project(grid.crs, crs):
        raise InputError(
            f"The CRS of {map_file.name} cannot be converted to the result's. Reproject it first."
        )
    if grid.crs != crs and world_width(crs):
        points = grid_bounds(grid, crs).reshape(2, 2).T[[[0], [1]], [[0, 0, 1, 1], [0, 1, 0, 1]]]
    else:
        rows, cols = probe_positions(grid, along_edge=65)
        points = np.array(project_points(*apply_transform(grid.transform, cols, rows), grid.crs, crs))
    if np.isnan(points).all():
        raise InputError(f"{map_file.name} lies outside the result's CRS. Choose another with {flag('crs')}.")
    return points[:, np.isfinite(points[0])]


def _pixel_size(map_file: MapFile, crs: CRS) -> float:
    """The side in ``crs``, to two digits, of a square as large as the map's central pixel."""
    grid = map_file.grid
    cols, rows = np.array([0, 1, 0]) + grid.width / 2, np.array([0, 0, 1]) + grid.height / 2
    x, y = project_points(*apply_transform(grid.transform, cols, rows), grid.crs, crs)
    if np.isnan(x).any():
        raise InputError(f"{map_file.name} lies outside the result's CRS. Choose another with {flag('crs')}.")
    x, y = wrap_x(x[1:], x[0], crs) - x[0], y[1:] - y[0]
    # Near a pole a pixel spans many degrees of longitude, and its height has to set the size.
    size = min(math.sqrt(abs(x[0] * y[1] - x[1] * y[0])), 3 * math.hypot(*y))
    return float(f"{size:.2g}")
