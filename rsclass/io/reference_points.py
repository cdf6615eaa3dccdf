"""Reference points on a map. Unlike training points they are never merged, even in one pixel."""

from collections.abc import Callable

import geopandas as gpd
import numpy as np
import shapely

from rsclass.errors import InputError
from rsclass.io.alignment import EDGE
from rsclass.io.grid import Grid
from rsclass.io.placement import frame_crs, to_grid, to_pixels
from rsclass.io.reprojection import join_at_180, transformed
from rsclass.progress import track
from rsclass.tiling import Tile, Tiling, box_around

OUTSIDE = -1
_WIDEST_UNIT = 1.5  # pixels; a pixel's own square is a little wider once it is turned to another CRS


def as_points(frame: gpd.GeoDataFrame, grid: Grid, name: str) -> tuple[gpd.GeoSeries, np.ndarray]:
    """One point a sampling unit, and the row of ``frame`` that each is from. A pixel's square will do."""
    shapes = frame.geometry.to_numpy()
    parts, owners = shapely.get_parts(shapes, return_index=True)
    if (extended := shapely.get_dimensions(parts) > 0).any():
        placed = to_grid(gpd.GeoDataFrame(geometry=parts[extended], crs=frame.crs), grid, name)
        bounds = shapely.bounds(transformed(placed.geometry.to_numpy(), ~grid.transform))
        if (bounds[:, 2:] - bounds[:, :2] > _WIDEST_UNIT).any():
            raise not_a_sample(name, "polygons or lines")
        parts[extended] = shapely.centroid(join_at_180(parts[extended], frame_crs(frame)))
    return gpd.GeoSeries(parts, crs=frame.crs), owners


def not_a_sample(name: str, holds: str) -> InputError:
    return InputError(
        f"{name} holds {holds}, while a probability sample is made of single points or pixels. "
        "Leave out --design, or draw points with `rsclass sample`."
    )


def point_pixels(points: gpd.GeoSeries, grid: Grid, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The row and column of each point; ``OUTSIDE`` for one that is off the grid."""
    col, row = shapely.bounds(to_pixels(gpd.GeoDataFrame(geometry=points), grid, name)).T[:2] + EDGE
    rows, cols = np.where(grid.holds(row, col), (row, col), OUTSIDE).astype(np.int64)
    return rows, cols


def values_at(
    read: Callable[[Tile], np.ndarray], tiling: Tiling, rows: np.ndarray, cols: np.ndarray
) -> np.ndarray:
    """What ``read`` gives at these pixels, or ``OUTSIDE``. Only the tiles that hold a pixel are read."""
    values, inside = np.full(len(rows), OUTSIDE), np.flatnonzero(rows != OUTSIDE)
    tiles = rows[inside] // tiling.tile_shape[0] * tiling.across + cols[inside] // tiling.tile_shape[1]
    order = np.argsort(tiles)
    groups = np.split(inside[order], np.flatnonzero(np.diff(tiles[order])) + 1) if len(order) else []
    for group in track(groups, "Reading points", len(groups)):
        box = box_around(rows[group], cols[group])
        values[group] = read(box)[rows[group] - box.row, cols[group] - box.col]
    return values
