"""Shapes from one CRS to another, across 180 degrees and around the poles."""

from typing import Any

import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS

from rsclass.grid.grid import Grid, apply_transform
from rsclass.grid.projection import grid_bounds, point_positions, project_points, world_width

_BEND = 0.02  # pixels; an edge that a change of CRS bends by less stays straight
_JUMP = 0.75  # turns of the Earth; a longer edge is meant to go the short way round, across 180 degrees


def transform_shapes(shapes: Any, transform: Affine) -> Any:
    """``transform`` on shapely geometries."""
    return shapely.transform(
        shapes, lambda xy: np.column_stack(apply_transform(transform, xy[:, 0], xy[:, 1]))
    )


def mend_polygons(shapes: np.ndarray) -> np.ndarray:
    """``shapes`` with each polygon that crosses itself made valid."""
    shapes = shapes.copy()
    broken = (shapely.get_dimensions(shapes) == 2) & ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    return shapes


def project_vertices(shapes: np.ndarray, source: CRS | None, target: CRS | None, centre: float) -> np.ndarray:
    """``shapes`` in ``target``, within half a turn of x = ``centre``. One that has no place becomes empty."""
    xy, owner = shapely.get_coordinates(shapes, return_index=True)
    xy = np.column_stack(project_points(xy[:, 0], xy[:, 1], source, target))
    shapes = shapely.set_coordinates(shapes.copy(), np.nan_to_num(xy))
    shapes[owner[~np.isfinite(xy).all(axis=1)]] = shapely.Point()
    return _wrap_shapes(join_at_180(shapes, target), centre, world_width(target))


def project_shapes(shapes: np.ndarray, crs: CRS | None, grid: Grid) -> np.ndarray:
    """Valid shapes in the CRS of ``grid``, whose edges follow their course in ``crs``.

    What lies far from the grid may be cut off, since the grid's projection may not reach it.
    """
    shapes = mend_polygons(join_at_180(shapes, crs))
    if crs and grid.crs and crs != grid.crs:
        if world_width(crs) and np.isfinite(bounds := grid_bounds(grid, crs)).all():
            shapes = _wrap_shapes(shapes, bounds[::2].mean(), world_width(crs))
            margin = (bounds[2:] - bounds[:2]) * (0.1 + 2 / min(grid.shape))
            window = shapely.box(*bounds[:2] - margin, *bounds[2:] + margin)
            shapely.prepare(window)
            beyond = ~shapely.covers(window, shapes)
            shapes[beyond] = shapely.intersection(shapes[beyond], window)
        shapes = _densify(shapes, crs, grid)
    return mend_polygons(project_vertices(shapes, crs, grid.crs, grid.centre[0]))


def join_at_180(shapes: np.ndarray, crs: CRS | None) -> np.ndarray:
    """``shapes`` with each outline that jumps from 180 degrees to -180 made continuous."""
    shapes = shapes.copy()
    if crs and (width := world_width(crs)):
        left, bottom, right, top = shapely.bounds(shapes).T
        pole = width / 4 if crs.is_geographic else width
        # A box of nearly the whole world has long edges too, but it is tall.
        for index in np.flatnonzero((right - left > _JUMP * width) & (top - bottom < width / 4)):
            shapes[index] = _continuous(shapes[index], width, pole)
    return shapes


def _continuous(shape: Any, width: float, pole: float) -> Any:
    if shape.geom_type.startswith(("Multi", "Geometry")):
        return shapely.union_all(mend_polygons(np.array([_continuous(p, width, pole) for p in shape.geoms])))
    if shape.geom_type == "Polygon":
        rings = np.array([_continuous(ring, width, pole) for ring in shapely.get_rings(shape)])
        rings = _wrap_shapes(mend_polygons(rings), np.mean(rings[0].bounds[::2]), width)
        return shapely.difference(rings[0], shapely.union_all(rings[1:]))
    x, y = shapely.get_coordinates(shape).T
    step = np.diff(x, prepend=x[0]) / width
    # An edge of a whole turn is the side of a box around the world, and stays.
    turns = np.cumsum(np.where((abs(step) > _JUMP) & (abs(abs(step) - 1) > 1e-9), np.sign(step), 0))
    x = x - width * turns
    if shape.geom_type != "LinearRing":
        return shapely.linestrings(x, y) if len(x) > 1 else shape
    if turns[-1]:  # the ring goes round a pole
        pole = np.copysign(pole, y.mean())
        start = np.argmax(y * pole)  # from the nearest vertex, the way to the pole cannot cross the ring
        x = np.r_[x[start:], x[1 : start + 1] + x[-1] - x[0]]
        x, y = np.r_[x, x[-1], x[0]], np.r_[y[start:], y[1 : start + 1], pole, pole]
    return shapely.polygons(np.column_stack([x, y]))


def _wrap_shapes(shapes: np.ndarray, centre: float, width: float) -> np.ndarray:
    """``shapes`` moved by whole turns to within half a turn of ``centre``, and cut if they reach past it."""
    if not width:
        return shapes
    ends = (shapely.bounds(shapes)[:, ::2] - centre) / width + 0.5
    first, last = np.nan_to_num(np.floor(ends + np.array([1e-12, -1e-12]))).astype(int).T
    xy, owner = shapely.get_coordinates(shapes, return_index=True)
    xy[:, 0] -= width * first[owner]
    shapes = shapely.set_coordinates(shapes.copy(), xy) if first.any() else shapes.copy()
    strip = shapely.box(centre - width / 2, -1e12, centre + width / 2, 1e12)
    for index in np.flatnonzero(last > first):
        copies = [transform_shapes(shapes[index], Affine.translation(-width * turn, 0)) for turn in (0, 1, 2)]
        parts = shapely.get_parts(shapely.intersection(mend_polygons(np.array(copies)), strip))
        shapes[index] = shapely.union_all(
            parts[shapely.get_dimensions(parts) == shapely.get_dimensions(copies[0])]
        )
    return shapes


def _densify(shapes: np.ndarray, crs: CRS, grid: Grid) -> np.ndarray:
    """More vertices for each shape whose bounding box bends on the way to ``grid``."""
    bounds = shapely.bounds(shapes)
    size = bounds[:, 2:] - bounds[:, :2]
    extended = np.flatnonzero(size.max(axis=1) > 0)
    x, y = (
        bounds[extended, axis] + np.mgrid[:3, :3][axis, ..., None] * size[extended, axis] / 2
        for axis in (0, 1)
    )
    places = np.array(point_positions(x, y, crs, grid))
    lines = places[:, :, 1], places[:, 1], places[:, [0, 1, 2], [0, 1, 2]]
    bend = np.abs(np.diff(lines, 2, axis=2)).max(axis=(0, 1, 2)) / 2
    bent = ~(bend < _BEND)
    pieces = np.fmin(8 * np.sqrt(bend[bent] / _BEND), 4096)
    shapes, index = shapes.copy(), extended[bent]
    shapes[index] = shapely.segmentize(shapes[index], size[index].max(axis=1) / pieces)
    return shapes
