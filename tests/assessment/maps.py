"""A small map whose every pixel is known, and references on it."""

import geopandas as gpd
import numpy as np
import rasterio

from rsclass.io.grid import Grid
from rsclass.io.maps import NO_CLASS, map_writer
from rsclass.legend import LandClass, Legend
from rsclass.palette import default_colors
from rsclass.tiling import Tile
from tests.builders import CLASSES, CRS, TRANSFORM

STRIPES = np.tile(np.repeat([0, 1, 2], 30), (60, 1))  # positions in CLASSES, 18 ha each


def write_map(path, index=STRIPES, names=CLASSES, codes=None, crs=CRS, transform=TRANSFORM, **tags):
    """A map as rsclass writes it. `index` holds positions in `names`, and -1 for nodata."""
    codes = codes or range(1, len(names) + 1)
    legend = Legend(tuple(map(LandClass, codes, names, default_colors(names))))
    grid = Grid(*index.shape, transform, crs and rasterio.CRS.from_user_input(crs))
    with map_writer(path, grid, legend, tags=tags) as out:
        out.write(Tile(0, 0, *index.shape), np.where(index < 0, NO_CLASS, index).astype(np.uint8))
    return path


def points(rows, cols, classes, **columns):
    """Points at the centres of pixels, with the field "class"."""
    x, y = TRANSFORM * (np.add(cols, 0.5), np.add(rows, 0.5))
    return gpd.GeoDataFrame({"class": classes, **columns}, geometry=gpd.points_from_xy(x, y), crs=CRS)


def pixels_of(frame):
    """The rows and columns that points lie in."""
    placed = frame.to_crs(CRS).geometry
    cols, rows = ~TRANSFORM * (placed.x.to_numpy(), placed.y.to_numpy())
    return rows.astype(int), cols.astype(int)
