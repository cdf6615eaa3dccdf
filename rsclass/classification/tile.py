"""The tile function: from a window of a scene to its part of the map. It runs on threads and on workers."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from math import isqrt, prod

import numpy as np

from rsclass.classification import finishing
from rsclass.classification.options import MapOptions
from rsclass.classification.pieces import Piece
from rsclass.classification.pixels import Labeller
from rsclass.grid.ground import pixel_areas
from rsclass.grid.tiles import Tile, Tiling
from rsclass.maps.areas import count_classes
from rsclass.maps.read import NO_CLASS
from rsclass.scenes.probes import TILE_PIXELS, TILE_VALUES, read_features
from rsclass.scenes.scene import Scene
from rsclass.training.smoothing.vote import Vote, vote_margin

KEPT_BYTES = 24 * 2**20
LARGEST_SIDE = 2048
LARGEST_PIXELS = 1_500_000  # of a tile that is wider than that
PROBED_PIXELS = 30_000  # about this many of a scene's pixels are compared with the training samples


def probe_step(shape: tuple[int, int]) -> int:
    """The pixels that are probed lie on a lattice of this step, at the middle of each of its cells."""
    return max(min(isqrt(prod(shape) // PROBED_PIXELS), *shape), 1)


def tile_margin(reach: int, options: MapOptions) -> int:
    """The pixels around a tile that a vote of this ``reach``, and then the finishing, need."""
    return vote_margin(reach) + finishing.margin(options.majority, options.mmu)


@dataclass(frozen=True, eq=False)
class Probe:
    """A few of a tile's valid pixels: their row and column, features, and positions in the map's legend."""

    tile: Tile
    places: np.ndarray
    features: np.ndarray
    positions: np.ndarray
    valid_pixels: int  # of the whole tile


@dataclass(frozen=True, eq=False)
class MappedTile:
    """A tile's positions in the legend, its layers by name, a probe, and the pixels and m2 corrected."""

    index: np.ndarray
    layers: dict[str, np.ndarray]
    probe: Probe
    corrected: np.ndarray

    @property
    def tile(self) -> Tile:
        return self.probe.tile


@dataclass(frozen=True, eq=False)
class TileMapper:
    """Call it with a tile. It reads whatever margin it needs, so the result does not depend on the tiling.

    ``hidden`` has the rows and columns of pixels to take for nodata.
    """

    scene: Scene
    labeller: Labeller
    options: MapOptions
    correct: Callable[[Tile, np.ndarray], tuple[np.ndarray, np.ndarray]] | None = None
    vote: Vote | None = None
    hidden: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def margin(self) -> int:
        return tile_margin(self.vote.reach if self.vote else 0, self.options)

    @property
    def _strip_pixels(self) -> int:
        """The most pixels that are labelled at once. Fewer would leave the cells' queues half empty."""
        return 2 * TILE_VALUES // len(self.labeller.feature_set.names)

    def tiling(self) -> Tiling:
        """Tiles that suit the file, and are large beside the margin."""
        shape = self.scene.grid.shape
        if size := self.options.tile_size:
            return Tiling(shape, (size, size))
        usual = Tiling.of_blocks(shape, self.scene.block_shape, min(self._strip_pixels, TILE_PIXELS))
        if min(usual.tile_shape) >= 10 * self.margin:
            return usual
        side = min(-(-20 * self.margin // 512) * 512, LARGEST_SIDE)
        larger = Tiling.of_blocks(shape, self.scene.block_shape, side**2)
        if larger.tile_shape[0] >= 8 * self.margin:
            return larger
        rows = min(12 * self.margin, side)  # the file has wide strips, which are cut as seldom as possible
        return Tiling(shape, (rows, max(LARGEST_PIXELS // rows, side)))

    def positions(self, tile: Tile) -> np.ndarray:
        """The map's position in the legend for each pixel of a tile."""
        return self(tile).index

    def __call__(self, tile: Tile) -> MappedTile:
        return self.finish(tile, self.label(tile.grown(self.margin, self.scene.grid.shape)))

    def label(self, tile: Tile) -> list[Piece]:
        """Each pixel's own label, in pieces that cover the tile."""
        # glibc keeps free memory up to twice the largest block that was freed. Without this one, which is
        # never touched, it would return each tile's arrays to the system, and fault them in for the next.
        np.empty(KEPT_BYTES, np.uint8)
        return [self._label(strip) for strip in self._strips(tile)]

    def finish(self, tile: Tile, pieces: list[Piece]) -> MappedTile:
        """The map of a tile, from ``pieces`` that cover it and its margin."""
        outer = tile.grown(self.margin, self.scene.grid.shape)
        whole = pieces[0] if pieces[0].tile == outer else Piece.joined(pieces, outer)
        layers = dict(whole.planes)
        own = index = layers.pop("index")
        if self.vote:
            index, layers["share"] = self.vote(own, layers.pop("guide"), "margin" in layers)

        def features_at(chosen: np.ndarray) -> np.ndarray:
            found = [(strip, chosen[strip.within(outer)].ravel()) for strip in self._strips(outer)]
            return np.vstack([self._read(strip)[0][rows] for strip, rows in found if rows.any()])

        index, layers = self.labeller.judge(own, index, layers, features_at)
        inner = tile.within(outer)
        index = finishing.finish(index, self.options.majority, self.options.mmu)[inner]
        layers, corrected = {name: layer[inner] for name, layer in layers.items()}, np.zeros(2)
        if self.correct:
            index, changed = self.correct(tile, index)
            corrected = count_classes(changed, pixel_areas(self.scene.grid, tile), 2)[:, 1]
            if "confidence" in layers:  # it was that of the class which was overruled
                layers["confidence"][changed] = np.nan
        return MappedTile(index, layers, _probe(tile, index, whole), corrected)

    def _strips(self, tile: Tile) -> list[Tile]:
        """A large tile is read a few rows at a time, so that only its classes are ever held whole."""
        rows = max(self._strip_pixels // tile.width, 1)
        count = -(-tile.height // rows)
        edges = [tile.row + tile.height * i // count for i in range(count + 1)]
        return [Tile(top, tile.col, end - top, tile.width) for top, end in pairwise(edges)]

    def _read(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        X, valid = read_features(self.scene, self.labeller.feature_set, tile)
        if self.hidden:
            rows, cols = (each[tile.holds(*self.hidden)] for each in self.hidden)
            valid[rows - tile.row, cols - tile.col] = False
        return X, valid

    def _label(self, tile: Tile) -> Piece:
        X, valid = self._read(tile)
        todo = np.flatnonzero(valid)
        index, layers = self.labeller(X, todo)
        if len(todo) < valid.size:
            missing = ~valid.ravel()
            index[missing] = NO_CLASS
            for layer in layers.values():
                layer[missing] = np.nan
        probed = _probed(tile, valid, probe_step(self.scene.grid.shape))
        planes = {name: plane.reshape(tile.shape) for name, plane in {"index": index, **layers}.items()}
        if self.vote:
            planes["guide"] = self.vote.guide(X, tile.shape)
        places = np.column_stack([probed // tile.width + tile.row, probed % tile.width + tile.col])
        return Piece(tile, planes, places, X[probed])


def _probed(tile: Tile, valid: np.ndarray, step: int) -> np.ndarray:
    """The flat indices of a tile's valid pixels that lie on the lattice."""
    top, left = (step // 2 - tile.row) % step, (step // 2 - tile.col) % step
    rows, cols = np.nonzero(valid[top::step, left::step])
    return (top + rows * step) * tile.width + left + cols * step


def _probe(tile: Tile, index: np.ndarray, whole: Piece) -> Probe:
    """Of the pixels that were probed, those in the tile and not in its margin."""
    inside = tile.holds(*whole.places.T)
    places, valid_pixels = whole.places[inside], int(np.count_nonzero(index != NO_CLASS))
    positions = index[places[:, 0] - tile.row, places[:, 1] - tile.col]
    return Probe(tile, places, whole.features[inside], positions, valid_pixels)
