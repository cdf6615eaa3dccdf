"""Reading a scene's features: those of a tile, or of a few pixels from all over it."""

import numpy as np

from rsclass.base.threads import thread_map
from rsclass.grid.tiles import Tile, Tiling
from rsclass.scenes.features import FeatureSet
from rsclass.scenes.scene import Scene

TILE_VALUES = 2**21  # pixels times features in a tile
TILE_PIXELS = 2**18
PROBE_PIXELS = 2**13
GOLDEN = (5**0.5 - 1) / 2


def tiling_for(scene: Scene, features: int) -> Tiling:
    return Tiling.of_blocks(scene.grid.shape, scene.block_shape, min(TILE_VALUES // features, TILE_PIXELS))


def read_features(scene: Scene, feature_set: FeatureSet, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
    """A tile's features as (pixel, feature), and which of its pixels are valid, as (row, col)."""
    outer = tile.grown(feature_set.margin, scene.grid.shape)
    values, valid = scene.read(outer)
    features = feature_set.compute(values, valid)[:, *tile.within(outer)]
    return features.reshape(len(features), -1).T, valid[tile.within(outer)]


def feature_image(scene: Scene, feature_set: FeatureSet, tile: Tile) -> np.ndarray:
    """A tile's features as (row, col, feature)."""
    return read_features(scene, feature_set, tile)[0].reshape(*tile.shape, -1)


def spread_of_pixels(
    scene: Scene,
    feature_set: FeatureSet,
    windows: int,
    pixels: int,
    threads: int | None,
    near: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """The features of about ``pixels`` valid pixels, from all over a scene or only ``near`` some pixels."""
    tiling = Tiling.of_blocks(scene.grid.shape, scene.block_shape, PROBE_PIXELS)
    choices = range(len(tiling)) if near is None else np.unique(tiling.numbers(*near))
    count = min(windows, len(choices))
    # One from each equal run of windows, at a varying offset, so that the probes do not line up.
    tiles = [tiling[int(choices[int((i + i * GOLDEN % 1) * len(choices) / count)])] for i in range(count)]

    def pick(tile: Tile) -> np.ndarray:
        features, valid = read_features(scene, feature_set, tile)
        step = (count * valid.size // pixels) | 1  # an even step could keep to a few columns
        return features[np.flatnonzero(valid)[::step]]

    return np.concatenate(list(thread_map(pick, tiles, threads)))
