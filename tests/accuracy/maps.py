"""A small map whose every pixel is known, and references on it."""

import geopandas as gpd
import numpy as np

from rsclass.maps.read import NO_CLASS
from tests import map_builders
from tests.builders import CLASSES, CRS, TRANSFORM

STRIPES = np.tile(np.repeat([0, 1, 2], 30), (60, 1))  # positions in CLASSES, 18 ha each


def write_map(path, index=STRIPES, names=CLASSES, codes=None, crs=CRS, transform=TRANSFORM, **tags):
    """A map as rsclass writes it. `index` holds positions in `names`, and -1 for nodata."""
    index, grid = np.where(index < 0, NO_CLASS, index), map_builders.grid_of(index.shape, transform, crs)
    return map_builders.write_map(path, index, map_builders.legend_of(names, codes), grid, tags=tags)


def points(rows, cols, classes, **columns):
    """Points at the centres of pixels, with the field "class"."""
    x, y = TRANSFORM * (np.add(cols, 0.5), np.add(rows, 0.5))
    return gpd.GeoDataFrame({"class": classes, **columns}, geometry=gpd.points_from_xy(x, y), crs=CRS)


def pixels_of(frame):
    """The rows and columns that points lie in."""
    placed = frame.to_crs(CRS).geometry
    cols, rows = ~TRANSFORM * (placed.x.to_numpy(), placed.y.to_numpy())
    return rows.astype(int), cols.astype(int)
