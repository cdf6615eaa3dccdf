"""Features carried onto a grid, or refused where they cannot belong on it."""

from collections.abc import Callable, Sequence
from typing import Any

import geopandas as gpd
import numpy as np
import pyproj
import shapely
from affine import Affine
from rasterio.crs import CRS
from rasterio.transform import GCPTransformer, RPCTransformer

from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.grid.grid import Grid
from rsclass.grid.projection import can_project
from rsclass.grid.shapes import mend_polygons, project_shapes, project_vertices, transform_shapes

_NOISE = 1e-5  # pixels; rounding in a file format or a change of CRS stays under this


def frame_crs(frame: gpd.GeoDataFrame) -> CRS | None:
    """The CRS of ``frame``, in the form that grids have it."""
    return None if frame.crs is None else CRS.from_user_input(frame.crs)


def outside_lon_lat(frame: gpd.GeoDataFrame) -> bool:
    """Whether ``frame`` claims lon/lat, but most of its coordinates cannot be."""
    if frame.crs is None or not frame.crs.is_geographic:
        return False
    x, y = np.abs(shapely.get_coordinates(frame.geometry.to_numpy())).T
    return bool(2 * np.count_nonzero((x > 360) | (y > 90)) > len(x))


def to_grid(frame: gpd.GeoDataFrame, grid: Grid, name: str) -> gpd.GeoDataFrame:
    """``frame`` in the coordinates of ``grid.transform``, whole and vertex for vertex."""
    shapes = _place(
        frame, grid, name, lambda shapes, crs: project_vertices(shapes, crs, grid.crs, grid.centre[0])
    )
    return frame.set_geometry(gpd.array.from_shapely(shapes)).set_crs(grid.crs or None, allow_override=True)


def to_pixels(frame: gpd.GeoDataFrame, grid: Grid, name: str, must_overlap: bool = True) -> np.ndarray:
    """The shapes of ``frame``, made valid, with x as the column of ``grid`` and y as the row.

    What lies far from the grid may be cut off, and leave a shape empty.

    Raises
    ------
    InputError
        For projected coordinates that claim to be lon/lat, a CRS on one side only or, if ``must_overlap``,
        features that all lie off the grid. ``name`` is the file that the message speaks of.
    """
    shapes = _place(frame, grid, name, lambda shapes, crs: project_shapes(shapes, crs, grid))
    shapes = mend_polygons(shapely.transform(transform_shapes(shapes, ~grid.transform), _snap))
    outline = shapely.box(0, 0, grid.width, grid.height)
    if must_overlap and not shapely.intersects(outline, shapely.envelope(shapes)).any():
        raise no_overlap(name, f"{_extent(frame.total_bounds)} in {_crs_name(frame.crs)}", grid)
    return shapes


def from_pixels(shapes: np.ndarray, grid: Grid) -> tuple[np.ndarray, CRS | None]:
    """Shapes whose x is a column and y a row, moved to where a GIS shows those pixels; and their CRS."""
    if not grid.crs and (grid.gcps_crs or grid.rpcs):
        with _control_model(grid) as model:
            moved = shapely.transform(shapes, lambda xy: np.column_stack(model.xy(*xy.T[::-1], offset="ul")))
        return moved, grid.gcps_crs or CRS.from_epsg(4326)
    transform = Affine.scale(1, -1) if grid.transform.is_identity and not grid.crs else grid.transform
    return transform_shapes(shapes, transform), grid.crs or None


def check_crs(crs: Any, grid: Grid, name: str) -> None:
    """Refuse a CRS on one side only."""
    if grid.crs and not crs:
        raise InputError(
            f"{name} has no CRS, while the raster is in {_crs_name(grid.crs)}. Save it with its CRS or, for "
            f"labels, state it with {flag('labels_crs')}."
        )
    if crs and not grid.crs:
        raise InputError(
            f"{name} is in {_crs_name(crs)}, while the raster has no CRS. State the scene's with "
            f"{flag('scene_crs')}, or georeference it."
        )


def no_overlap(name: str, extent: str, grid: Grid) -> InputError:
    """The refusal of a file that lies off ``grid``, with both extents."""
    return InputError(
        f"{name} does not overlap the raster. It covers {extent}; the raster covers {grid.describe()}. "
        "Check that they are of the same place, that both CRSs are right and that x and y are not swapped."
    )


def _place(
    frame: gpd.GeoDataFrame, grid: Grid, name: str, project: Callable[[np.ndarray, CRS | None], np.ndarray]
) -> np.ndarray:
    if outside_lon_lat(frame):
        raise InputError(
            f"{name} claims longitude and latitude, but its coordinates cannot be: "
            f"{_extent(frame.total_bounds)}. State their real CRS with {flag('labels_crs')}, such as "
            "EPSG:32636."
        )
    shapes, crs = frame.geometry.to_numpy(), frame_crs(frame)
    if crs and not grid.crs and (grid.gcps_crs or grid.rpcs):
        return _by_control_points(shapes, crs, grid)
    check_crs(crs, grid, name)
    if not crs:
        return _as_drawn(shapes, grid)
    if crs != grid.crs and not can_project(crs, grid.crs):
        raise InputError(
            f"{name} is in {_crs_name(crs)}, which cannot be converted to the raster's "
            f"{_crs_name(grid.crs)}. Save it in the raster's CRS."
        )
    return project(shapes, crs)


def _as_drawn(shapes: np.ndarray, grid: Grid) -> np.ndarray:
    """QGIS hangs an image without georeferencing below the x axis, so what is drawn on it has y = -row."""
    y = shapely.get_coordinates(shapes)[:, 1]
    if grid.transform.is_identity and len(y) and np.median(y) < 0:
        return transform_shapes(shapes, Affine.scale(1, -1))
    return shapes


def _by_control_points(shapes: np.ndarray, crs: CRS, grid: Grid) -> np.ndarray:
    """Onto a raster that has only GCPs or RPCs (taken at sea level), which is where a GIS displays it."""
    centre = grid.rpcs.long_off if grid.rpcs and not grid.gcps_crs else grid.gcps[0].x
    shapes = project_vertices(shapes, crs, grid.gcps_crs or CRS.from_epsg(4326), centre)
    with _control_model(grid) as model:
        return shapely.transform(shapes, lambda xy: np.column_stack(model.rowcol(*xy.T, op=float)[::-1]))


def _control_model(grid: Grid) -> GCPTransformer | RPCTransformer:
    return GCPTransformer(list(grid.gcps)) if grid.gcps_crs else RPCTransformer(grid.rpcs)


def _snap(xy: np.ndarray) -> np.ndarray:
    """What was drawn on a pixel's edge or centre lies exactly there, whatever file it came in."""
    halves = np.round(xy * 2) / 2
    return np.where(np.abs(xy - halves) < _NOISE, halves, xy)


def _extent(bounds: Sequence[float]) -> str:
    left, bottom, right, top = bounds
    return f"x {left:.8g} to {right:.8g}, y {bottom:.8g} to {top:.8g}"


def _crs_name(crs: Any) -> str:
    if not crs:
        return "no CRS"
    known = pyproj.CRS.from_user_input(crs)
    return ":".join(authority) if (authority := known.to_authority()) else known.name
