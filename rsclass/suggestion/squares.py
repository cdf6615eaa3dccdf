"""Random squares from all over a scene. However large it is, only so many windows of it are read."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from functools import partial
from itertools import product

import numpy as np
from scipy.ndimage import minimum_filter

from rsclass.base.threads import thread_map
from rsclass.grid.projection import move_positions
from rsclass.grid.tiles import Tile, Tiling
from rsclass.progress import track
from rsclass.scenes.features import FeatureSet
from rsclass.scenes.probes import feature_image, read_features
from rsclass.scenes.scene import Scene

SQUARES = 16_000  # at most; ground that covers a thousandth of the scene then has some
VALUES = 2**20  # at most, of squares times features
SURROUNDINGS = 15  # pixels a side
WINDOW_PIXELS = 2**14
WINDOWS = 192  # the reading stops once it has seen this many windows' worth of valid pixels,
MOST_WINDOWS = 4096  # or after this many windows, in a scene that is nearly all nodata


@dataclass(frozen=True, eq=False)
class Squares:
    """Squares of valid pixels, one a row.

    Attributes
    ----------
    scene, corner
        The number of the scene, and the row and column of the square's first pixel in it.
    ground
        The row and column of its middle on the first scene's grid.
    middle, corners
        The mean features of its middle, and of each of its corners as (square, 4, feature).
    variance
        Of each feature within it.
    """

    scene: np.ndarray
    corner: np.ndarray
    ground: np.ndarray
    middle: np.ndarray
    corners: np.ndarray
    variance: np.ndarray

    def __len__(self) -> int:
        return len(self.scene)

    def __getitem__(self, rows: np.ndarray) -> "Squares":
        return Squares(*(getattr(self, each.name)[rows] for each in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence["Squares"]) -> "Squares":
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))


def random_squares(
    scenes: Sequence[Scene], feature_set: FeatureSet, side: int, seed: int, threads: int | None
) -> Squares:
    """Up to ``SQUARES`` squares of ``side`` pixels. All valid ground is about equally likely to be in one."""
    tilings = [_tiling(scene, side) for scene in scenes]
    starts = np.cumsum([0, *map(len, tilings)])
    order = np.random.default_rng(seed).choice(starts[-1], min(starts[-1], MOST_WINDOWS), replace=False)

    def read(index: int) -> tuple[int, Tile, np.ndarray, np.ndarray]:
        number = int(np.searchsorted(starts, index, "right")) - 1
        tile = tilings[number][int(index - starts[number])]
        features, valid = read_features(scenes[number], feature_set, tile)
        whole = minimum_filter(valid, side, mode="constant", origin=-(side // 2))
        return number, tile, features.reshape(*tile.shape, -1), np.argwhere(whole)

    # Each square draws a key, and those with the lowest keys stay.
    most = min(SQUARES, VALUES // len(feature_set.names))
    rng, parts, keys, seen = np.random.default_rng([seed, 1]), list[Squares](), np.empty(0), 0
    with closing(thread_map(read, order, threads)) as windows:
        for number, tile, image, places in track(windows, "Looking over the scene", len(order)):
            if parts and not len(places):
                continue
            drawn = np.concatenate([keys, rng.random(len(places))])
            stay = drawn < (np.partition(drawn, most)[most] if len(drawn) > most else 1)
            parts = [part[stay[: len(keys)]] for part in parts]
            seen, places, keys = seen + len(places), places[stay[len(keys) :]], drawn[stay]
            corner = places + np.array([tile.row, tile.col])
            y, x = (corner + side / 2).T
            y, x = move_positions(y, x, scenes[number].grid, scenes[0].grid)
            place = np.full(len(places), number), corner, np.nan_to_num(np.column_stack([y, x]))
            parts = [Squares.joined([*parts, Squares(*place, *_describe(image, places, side))])]
            if seen >= WINDOWS * WINDOW_PIXELS:
                break
    return parts[0]


def surroundings(
    scenes: Sequence[Scene], bands: FeatureSet, scene: np.ndarray, pixels: np.ndarray, threads: int | None
) -> np.ndarray:
    """The mean of each of ``bands`` around these pixels (row, column), each in its ``scene``."""
    count, means = len(bands.names), np.empty((len(scene), len(bands.names)))
    around = FeatureSet(bands.bands, context=SURROUNDINGS, log_offsets=bands.log_offsets * 2)
    for number in np.unique(scene):
        own, read = scene == number, partial(feature_image, scenes[number], around)
        rows, cols = pixels[own].T
        means[own] = _tiling(scenes[number], SURROUNDINGS).values_at(read, rows, cols, threads)[:, count:]
    return means


def _tiling(scene: Scene, side: int) -> Tiling:
    """Windows along the file's blocks. Squares do not cross them, so each is several squares high."""
    height, width = Tiling.of_blocks(scene.grid.shape, scene.block_shape, WINDOW_PIXELS).tile_shape
    height = max(min(height, WINDOW_PIXELS // width), 4 * side)
    return Tiling(scene.grid.shape, (height, max(min(width, WINDOW_PIXELS // height), 4 * side)))


def _describe(image: np.ndarray, places: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """``middle``, ``corners`` and ``variance`` of the squares that start at ``places`` in ``image``."""

    def mean(values: np.ndarray, top: int, left: int, size: int) -> np.ndarray:
        total = np.zeros((len(places), values.shape[2]))
        for row, col in product(range(top, top + size), range(left, left + size)):
            total += values[places[:, 0] + row, places[:, 1] + col]
        return total / size**2

    inner, half = min(side, 3), max(side // 2, 1)
    with np.errstate(all="ignore"):  # nodata may be at the type's limit
        squared = np.square(image, dtype=np.float64, order="C")
    image = np.ascontiguousarray(image)
    corners = [mean(image, top, left, half) for top, left in product((0, side - half), repeat=2)]
    return (
        mean(image, (side - inner) // 2, (side - inner) // 2, inner),
        np.stack(corners, axis=1).astype(np.float32),
        (mean(squared, 0, 0, side) - mean(image, 0, 0, side) ** 2).clip(0),
    )
