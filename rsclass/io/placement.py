"""Features and pixels carried onto a grid, or refused where they cannot belong on it."""

from collections.abc import Sequence
from typing import Any

import geopandas as gpd
import numpy as np
import pyproj
import shapely
from affine import Affine
from rasterio.transform import GCPTransformer, RPCTransformer

from rsclass.errors import InputError
from rsclass.io.grid import Grid, applied
from rsclass.tiling import Tile

Points = tuple[np.ndarray, np.ndarray]


def carried(row: np.ndarray, col: np.ndarray, source: Grid, target: Grid) -> Points:
    """Fractional rows and columns of ``source`` as those of ``target``; NaN where its CRS has no place."""
    if source.transform == target.transform and source.crs == target.crs:
        return row, col
    x, y = applied(source.transform, col, row)
    if source.crs and target.crs and source.crs != target.crs:
        x, y = pyproj.Transformer.from_crs(source.crs, target.crs, always_xy=True).transform(x, y)
        x, y = np.where(np.isfinite(x), x, np.nan), np.where(np.isfinite(y), y, np.nan)
    col, row = applied(~target.transform, x, y)
    return row, col


def on_grid(row: np.ndarray, col: np.ndarray, grid: Grid) -> np.ndarray:
    """Which of these fractional pixel positions lie on ``grid``."""
    return (row >= 0) & (row < grid.height) & (col >= 0) & (col < grid.width)


def box_around(rows: np.ndarray, cols: np.ndarray) -> Tile:
    """The smallest tile that holds these pixels."""
    top, left = int(rows.min()), int(cols.min())
    return Tile(top, left, int(rows.max()) - top + 1, int(cols.max()) - left + 1)


def transformed(shapes: Any, transform: Affine) -> Any:
    """``transform`` on shapely geometries."""
    return shapely.transform(shapes, lambda xy: np.column_stack(applied(transform, xy[:, 0], xy[:, 1])))


def footprint(grid: Grid) -> shapely.Polygon:
    """The outline of ``grid`` in its CRS."""
    return transformed(shapely.box(0, 0, grid.width, grid.height), grid.transform)


def outside_lon_lat(frame: gpd.GeoDataFrame) -> bool:
    """Whether ``frame`` claims lon/lat, but most of its coordinates cannot be."""
    if frame.crs is None or not frame.crs.is_geographic:
        return False
    x, y = np.abs(shapely.get_coordinates(frame.geometry.to_numpy())).T
    return bool(2 * np.count_nonzero((x > 360) | (y > 90)) > len(x))


def to_grid(frame: gpd.GeoDataFrame, grid: Grid, name: str, must_overlap: bool = True) -> gpd.GeoDataFrame:
    """``frame`` in the coordinates of ``grid.transform``. A feature that has no place there becomes empty.

    Raises
    ------
    InputError
        For projected coordinates that claim to be lon/lat, a CRS on one side only or, if ``must_overlap``,
        features that all lie off the grid. ``name`` is the file that the message speaks of.
    """
    if outside_lon_lat(frame):
        raise InputError(
            f"{name} claims longitude and latitude, but its coordinates cannot be: "
            f"{_extent(frame.total_bounds)}. State their real CRS with --labels-crs, such as EPSG:32636."
        )
    if not grid.crs and frame.crs is not None and (grid.gcps_crs or grid.rpcs):
        placed = _by_control_points(frame, grid)
    else:
        check_crs(frame.crs, grid, name)
        placed = _reprojected(frame, grid, name) if grid.crs else _as_drawn(frame, grid)
    if must_overlap and not shapely.intersects(footprint(grid), placed.geometry.envelope.to_numpy()).any():
        raise no_overlap(name, f"{_extent(frame.total_bounds)} in {_crs_name(frame.crs)}", grid)
    return placed


def check_crs(crs: Any, grid: Grid, name: str) -> None:
    """Refuse a CRS on one side only."""
    if grid.crs and not crs:
        raise InputError(
            f"{name} has no CRS, while the raster is in {_crs_name(grid.crs)}. "
            "Save it with its CRS or, for labels, state it with --labels-crs."
        )
    if crs and not grid.crs:
        raise InputError(
            f"{name} is in {_crs_name(crs)}, while the raster has no CRS. "
            "State the scene's with --scene-crs, or georeference it."
        )


def no_overlap(name: str, extent: str, grid: Grid) -> InputError:
    """The refusal of a file that lies off ``grid``, with both extents."""
    return InputError(
        f"{name} does not overlap the raster. It covers {extent}; the raster covers {grid.describe()}. "
        "Check that they are of the same place, that both CRSs are right and that x and y are not swapped."
    )


def _reprojected(frame: gpd.GeoDataFrame, grid: Grid, name: str) -> gpd.GeoDataFrame:
    try:
        placed = frame.to_crs(grid.crs)
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"{name} is in {_crs_name(frame.crs)}, which cannot be converted to the raster's "
            f"{_crs_name(grid.crs)}. Save it in the raster's CRS."
        ) from None
    shapes = placed.geometry.to_numpy().copy()
    xy, owner = shapely.get_coordinates(shapes, return_index=True)
    shapes[owner[~np.isfinite(xy).all(axis=1)]] = shapely.Point()
    return _with_shapes(placed, shapes)


def _as_drawn(frame: gpd.GeoDataFrame, grid: Grid) -> gpd.GeoDataFrame:
    """QGIS hangs an image without georeferencing below the x axis, so what is drawn on it has y = -row."""
    shapes = frame.geometry.to_numpy()
    y = shapely.get_coordinates(shapes)[:, 1]
    if grid.transform.is_identity and len(y) and np.median(y) < 0:
        return _with_shapes(frame, transformed(shapes, Affine.scale(1, -1)))
    return frame


def _by_control_points(frame: gpd.GeoDataFrame, grid: Grid) -> gpd.GeoDataFrame:
    """Onto a raster that has only GCPs or RPCs (taken at sea level), which is where a GIS displays it."""
    shapes = frame.to_crs(grid.gcps_crs or "EPSG:4326").geometry.to_numpy()
    with GCPTransformer(list(grid.gcps)) if grid.gcps_crs else RPCTransformer(grid.rpcs) as model:
        pixels = shapely.transform(shapes, lambda xy: np.column_stack(model.rowcol(*xy.T, op=float)[::-1]))
    return _with_shapes(frame.set_crs(None, allow_override=True), pixels)


def _with_shapes(frame: gpd.GeoDataFrame, shapes: np.ndarray) -> gpd.GeoDataFrame:
    return frame.set_geometry(gpd.array.from_shapely(shapes, crs=frame.crs))


def _extent(bounds: Sequence[float]) -> str:
    left, bottom, right, top = bounds
    return f"x {left:.8g} to {right:.8g}, y {bottom:.8g} to {top:.8g}"


def _crs_name(crs: Any) -> str:
    if not crs:
        return "no CRS"
    known = pyproj.CRS.from_user_input(crs)
    return ":".join(authority) if (authority := known.to_authority()) else known.name
