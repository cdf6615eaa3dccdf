"""Points from one CRS or grid to another, wherever 180 degrees falls."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from rasterio.crs import CRS

from rsclass.grid.grid import Grid, apply_transform

Points = tuple[np.ndarray, np.ndarray]
_CYLINDRICAL = ("merc", "webmerc", "eqc", "cea")


@lru_cache(maxsize=64)
def transformer(source: CRS, target: CRS) -> Any:
    """A pyproj transformer of x and y, which any thread may use."""
    import pyproj  # slow to import, and rasters in one CRS do not need it

    return pyproj.Transformer.from_crs(source, target, always_xy=True)


def can_project(source: CRS, target: CRS) -> bool:
    from pyproj.exceptions import ProjError

    try:
        transformer(source, target)
    except ProjError:
        return False
    return True


@lru_cache(maxsize=64)
def world_width(crs: CRS | None) -> float:
    """The distance along x after which the ground repeats, such as 360 degrees; 0 if it never does."""
    if crs and crs.is_geographic:
        return round(2 * math.pi / crs.units_factor[1], 6)
    if not crs or (parameters := crs.to_dict()).get("proj") not in _CYLINDRICAL:
        return 0
    import pyproj

    project, meridian = pyproj.Proj(crs), parameters.get("lon_0", 0)
    return 4 * abs(project(meridian + 45, 0)[0] - project(meridian - 45, 0)[0])


def wrap_x(x: Any, centre: float, crs: CRS | None) -> Any:
    """``x`` moved by whole turns of the Earth to lie as near to ``centre`` as it can."""
    width = world_width(crs)
    return x - width * np.floor((x - centre) / width + 0.5) if width else x


def project_points(x: Any, y: Any, source: CRS | None, target: CRS | None) -> Points:
    """Coordinates in ``target``; NaN where it has none."""
    if not (source and target) or source == target:
        return x, y
    x, y = transformer(source, target).transform(x, y)
    known = np.isfinite(x) & np.isfinite(y)
    return np.where(known, x, np.nan), np.where(known, y, np.nan)


def point_positions(x: Any, y: Any, crs: CRS | None, grid: Grid) -> Points:
    """The fractional rows and columns of ``grid`` at coordinates in ``crs``."""
    x, y = project_points(x, y, crs, grid.crs)
    col, row = apply_transform(~grid.transform, wrap_x(x, grid.centre[0], grid.crs), y)
    return row, col


def move_positions(row: np.ndarray, col: np.ndarray, source: Grid, target: Grid) -> Points:
    """Fractional rows and columns of ``source`` as those of ``target``; NaN where its CRS has no place."""
    if source.transform == target.transform and source.crs == target.crs:
        return row, col
    return point_positions(*apply_transform(source.transform, col, row), source.crs, target)


def probe_positions(grid: Grid, inset: float = 0, along_edge: int = 1025) -> Points:
    """Rows and columns that stand for a grid: many ``inset`` pixels from its edges, and some all over it."""
    dense, sparse = np.linspace(0, 1, along_edge), np.linspace(0, 1, 33)
    meshes = [np.meshgrid(*lines) for lines in ((dense, [0, 1]), ([0, 1], dense), (sparse, sparse))]
    down, across = np.hstack([np.reshape(mesh, (2, -1)) for mesh in meshes])
    return inset + down * (grid.height - 2 * inset), inset + across * (grid.width - 2 * inset)


def grid_bounds(grid: Grid, crs: CRS | None) -> np.ndarray:
    """Left, bottom, right and top of ``grid`` in ``crs``, in one piece across 180 degrees; NaN if none."""
    rows, cols = probe_positions(grid, along_edge=257)
    x, y = project_points(*apply_transform(grid.transform, cols, rows), grid.crs, crs)
    x, y = x[np.isfinite(x)], y[np.isfinite(x)]
    if not len(x):
        return np.full(4, np.nan)
    if crs != grid.crs and (width := world_width(crs)):
        x = wrap_x(x, x[-1], crs)
        if np.ptp(x) > width / 2:
            # The grid lies on the far side of the widest gap between longitudes, or goes all the way round.
            x = np.sort(x)
            gaps = np.diff(x, prepend=x[-1] - width)
            x[: gaps.argmax()] += width
            if gaps.max() < width / 16:
                x = np.array([-width, width]) / 2
        if crs and crs.is_geographic:
            poles = np.array([-width, width]) / 4
            y = np.append(y, poles[grid.holds(*point_positions(np.zeros(2), poles, crs, grid))])
    return np.array([x.min(), y.min(), x.max(), y.max()])
