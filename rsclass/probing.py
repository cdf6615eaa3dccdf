"""Reading a little of a scene: a spread of pixels, or the surroundings of given ones."""

from collections.abc import Callable

import numpy as np

from rsclass.features import Recipe
from rsclass.io.scene import Scene
from rsclass.parallel import thread_map
from rsclass.tiling import Tile, Tiling

TILE_VALUES = 2**21  # pixels times features in a tile
TILE_PIXELS = 2**18
PROBE_PIXELS = 2**13
GOLDEN = (5**0.5 - 1) / 2


def tiling_for(scene: Scene, features: int) -> Tiling:
    return Tiling.of_blocks(scene.grid.shape, scene.block_shape, min(TILE_VALUES // features, TILE_PIXELS))


def read_features(scene: Scene, recipe: Recipe, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
    """A tile's features as (pixel, feature), and which of its pixels are valid, as (row, col)."""
    outer = tile.grown(recipe.margin, scene.grid.shape)
    values, valid = scene.read(outer)
    features = recipe.compute(values, valid)[:, *tile.within(outer)]
    return features.reshape(len(features), -1).T, valid[tile.within(outer)]


def _tile_numbers(tiling: Tiling, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    return rows.astype(np.int64) // tiling.tile_shape[0] * tiling.across + cols // tiling.tile_shape[1]


def at_pixels(
    compute: Callable[[Tile], np.ndarray],
    tiling: Tiling,
    rows: np.ndarray,
    cols: np.ndarray,
    threads: int | None,
) -> np.ndarray:
    """``compute``'s result, which has a row for each pixel of a tile, at the given pixels."""
    numbers = _tile_numbers(tiling, rows, cols)
    order = np.argsort(numbers, kind="stable")

    def look_up(members: np.ndarray) -> np.ndarray:
        row, col = rows[members], cols[members]
        top, left = int(row.min()), int(col.min())
        tile = Tile(top, left, int(row.max()) - top + 1, int(col.max()) - left + 1)
        return compute(tile)[(row - top) * tile.width + col - left]

    groups = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
    return np.concatenate(list(thread_map(look_up, groups, threads)))[np.argsort(order)]


def spread_of_pixels(
    scene: Scene,
    recipe: Recipe,
    windows: int,
    pixels: int,
    threads: int | None,
    near: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """The features of about ``pixels`` valid pixels, from all over a scene or only ``near`` some pixels."""
    tiling = Tiling.of_blocks(scene.grid.shape, scene.block_shape, PROBE_PIXELS)
    choices = range(len(tiling)) if near is None else np.unique(_tile_numbers(tiling, *near))
    count = min(windows, len(choices))
    # One from each equal run of windows, at a place that never settles into a column.
    tiles = [tiling[int(choices[int((i + i * GOLDEN % 1) * len(choices) / count)])] for i in range(count)]

    def pick(tile: Tile) -> np.ndarray:
        features, valid = read_features(scene, recipe, tile)
        return thinned(features, np.flatnonzero(valid), count * valid.size // pixels)

    return np.concatenate(list(thread_map(pick, tiles, threads)))


def thinned(features: np.ndarray, valid: np.ndarray, step: int) -> np.ndarray:
    """About one in ``step`` of the rows ``valid``. An odd step does not keep to a few columns of a tile."""
    return features[valid[:: step | 1]]
