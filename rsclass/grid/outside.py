"""How much of a polygon lies beyond a grid."""

import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS

from rsclass.grid.grid import Grid
from rsclass.grid.ground import M2_PER_HA, is_located, pixel_areas
from rsclass.grid.projection import can_project
from rsclass.grid.shapes import project_shapes, project_vertices, transform_shapes
from rsclass.grid.tiles import Tile

_LON_LAT, _EQUAL_AREA = CRS.from_epsg(4326), CRS.from_epsg(6933)
_WORLD = Grid(180_000, 360_000, Affine(0.001, 0, -180, 0, -0.001, 90), _LON_LAT)


def hectares_outside(shapes: np.ndarray, crs: CRS | None, outline: shapely.Geometry, grid: Grid) -> float:
    """The area of ``shapes``, which are in ``crs``, beyond ``grid``; NaN if the grid has no CRS.

    ``outline`` is their union in the grid's columns and rows, and may have lost what lies far away.
    """
    if not is_located(grid):
        return np.nan
    inside = shapely.intersection(outline, shapely.box(0, 0, grid.width, grid.height))
    all_inside = outline.area - inside.area < 0.5
    if all_inside and inside.area and shapely.get_num_geometries(shapes).sum() == 1:  # no part was lost
        return 0
    pixel = pixel_areas(grid, Tile(0, 0, 2, 2))
    assert pixel is not None
    if not can_project(grid.crs, _LON_LAT):  # a site's own flat coordinates
        return (outline.area - inside.area) * pixel.item() / M2_PER_HA
    whole = _ground_area(shapes, crs)
    part = _ground_area(np.array([transform_shapes(inside, grid.transform)]), grid.crs) if inside.area else 0
    if all_inside and whole < 1.01 * part:
        return 0
    # Where pixels count at face value, so does this, and the two add up to the area that a GIS shows.
    scale = inside.area * pixel.item() / part if pixel.size == 1 and part else 1
    return max(whole - part, 0) * scale / M2_PER_HA


def _ground_area(shapes: np.ndarray, crs: CRS | None) -> float:
    """The m2 of the union of ``shapes``."""
    union = shapely.union_all(project_shapes(shapes, crs, _WORLD))
    return project_vertices(shapely.segmentize([union], 0.05), _LON_LAT, _EQUAL_AREA, 0)[0].area
