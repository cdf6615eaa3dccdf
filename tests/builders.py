"""Small simulated scenes and labels for tests."""

import geopandas as gpd
import numpy as np
import rasterio
from affine import Affine
from shapely import box

CRS = "EPSG:32633"
TRANSFORM = Affine(10, 0, 500_000, 0, -10, 5_000_000)
CLASSES = ["crop", "forest", "water"]


def write_raster(path, values, names=None, **profile):
    """Write an array of (band, row, col) or (row, col), on the test grid unless told otherwise."""
    values = np.asarray(values).reshape(-1, *np.shape(values)[-2:])
    count, height, width = values.shape
    profile = {"driver": "GTiff", "crs": CRS, "transform": TRANSFORM, **profile}
    with rasterio.open(
        path, "w", count=count, height=height, width=width, dtype=values.dtype, **profile
    ) as out:
        out.write(values)
        if names:
            out.descriptions = tuple(names)
    return path


def pixel_box(row, col, height, width):
    """The outline of a rectangle of pixels on the test grid."""
    left, top = TRANSFORM.c + 10 * col, TRANSFORM.f - 10 * row
    return box(left, top - 10 * height, left + 10 * width, top)


def striped_scene(noise=30, seed=0):
    """Four bands of 60 x 90 pixels, and the true codes: each of CLASSES fills 30 columns."""
    truth = np.tile(np.repeat([1, 2, 3], 30), (60, 1))
    means = np.array([[500, 700, 800, 1200], [400, 550, 450, 1500], [450, 500, 400, 300]])
    values = means[truth - 1].transpose(2, 0, 1) + np.random.default_rng(seed).normal(0, noise, (4, 60, 90))
    return values.clip(1).astype("uint16"), truth


def striped_labels():
    """Five polygons of 6 x 10 pixels in each stripe, with the field "class"."""
    rows = [
        (name, pixel_box(2 + 12 * j, 10 + 30 * i, 6, 10)) for i, name in enumerate(CLASSES) for j in range(5)
    ]
    return gpd.GeoDataFrame(rows, columns=["class", "geometry"], crs=CRS)


def read_band(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)
