"""Small simulated label sets, and a scene whose values say where each pixel is."""

import geopandas as gpd
import numpy as np
from shapely import Point

from tests.builders import CRS, TRANSFORM, write_raster


def frame(*rows, crs=CRS):
    """Features from (class, geometry) pairs."""
    return gpd.GeoDataFrame(list(rows), columns=["class", "geometry"], crs=crs)


def at(row, col):
    """Map coordinates of a fractional pixel position on the test grid."""
    return TRANSFORM.c + 10 * col, TRANSFORM.f - 10 * row


def centre(row, col):
    return Point(at(row + 0.5, col + 0.5))


def ruler_scene(path, shape=(60, 90), **profile):
    """Band 1 is the row plus 1, and band 2 the column plus 1."""
    return write_raster(path, np.indices(shape, "uint16") + 1, **profile)


def pixel_counts(samples):
    return {name: count.pixels for name, count in samples.counts.items()}


def assert_same(samples, expected):
    """All that training sees is equal."""
    assert samples.legend == expected.legend
    for name in ("X", "y", "group", "row", "col", "scene"):
        np.testing.assert_array_equal(getattr(samples, name), getattr(expected, name), name)
