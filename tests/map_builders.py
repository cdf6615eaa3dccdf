"""Small simulated maps for tests."""

import numpy as np
from rasterio.crs import CRS

from rsclass.grid.grid import Grid
from rsclass.grid.tiles import Tile, Tiling
from rsclass.legend import LandClass, Legend
from rsclass.maps.write import map_writer
from tests import builders

AWKWARD = ["<b>a & b</b>", "=1+1", "$x$", "_forêt"]


def legend_of(names, codes=None):
    codes = codes or range(1, len(names) + 1)
    colors = [f"#{(40 * i + 20) % 256:02x}80{255 - i:02x}" for i in range(len(names))]
    return Legend(tuple(map(LandClass, codes, names, colors)))


def grid_of(shape, transform=builders.TRANSFORM, crs=builders.CRS):
    return Grid(*shape, transform, CRS.from_user_input(crs) if crs else None)


def blotches(shape, classes=3, seed=0, side=6, noise=0.1):
    """Positions in squares under some noise, about one square in ten being nodata."""
    rng = np.random.default_rng(seed)
    squares = rng.integers(0, classes, (shape[0] // side + 1, shape[1] // side + 1), dtype=np.uint8)
    squares[rng.random(squares.shape) < 0.1] = 255
    index = squares.repeat(side, 0).repeat(side, 1)[: shape[0], : shape[1]]
    return np.where(rng.random(shape) < noise, rng.integers(0, classes, shape, dtype=np.uint8), index)


def write_map(path, index, legend=None, grid=None, tile_shape=(256, 256), **options):
    index = np.asarray(index, np.uint8)
    with map_writer(
        path, grid or grid_of(index.shape), legend or legend_of(builders.CLASSES), **options
    ) as out:
        for tile in Tiling(index.shape, tile_shape):
            out.write(tile, index[tile.within(Tile(0, 0, *index.shape))])
    return path
