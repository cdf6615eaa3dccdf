"""The tile function: from a window of a scene to its part of the map. It runs on threads and on workers."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from math import isqrt, prod
from typing import Any, Protocol

import numpy as np

from rsclass.base.wording import flag
from rsclass.classification import finishing
from rsclass.classification.options import MapOptions
from rsclass.errors import InputError
from rsclass.grid.ground import pixel_areas
from rsclass.grid.tiles import Tile, Tiling
from rsclass.legend import MAX_CLASSES, UNCLASSIFIED, Legend
from rsclass.maps.areas import count_classes
from rsclass.maps.read import NO_CLASS
from rsclass.scenes.features import FeatureSet
from rsclass.scenes.probes import TILE_VALUES, read_features, tiling_for
from rsclass.scenes.scene import Scene
from rsclass.training.confidence import SLACK
from rsclass.training.model import Model

LARGEST_SIDE = 2048
PROBED_PIXELS = 30_000  # about this many of a scene's pixels are compared with the training samples


def probe_step(shape: tuple[int, int]) -> int:
    """The pixels that are probed lie on a lattice of this step, at the middle of each of its cells."""
    return max(min(isqrt(prod(shape) // PROBED_PIXELS), *shape), 1)


class Labeller(Protocol):
    """What labels pixels: a model, or someone else's classifier."""

    legend: Legend  # of the map
    feature_set: FeatureSet

    def __call__(self, X: np.ndarray, todo: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Uint8 positions in the legend, and any layers, for rows of features. Only ``todo`` count."""


def map_legend(trained: Legend, options: MapOptions) -> Legend:
    """The merged classes and, if doubtful pixels are left out, a last one for those."""
    legend = trained.merged()[0]
    if not (options.min_confidence or options.max_novelty):
        return legend
    if len(legend) == MAX_CLASSES:
        raise InputError(f"A map holds {MAX_CLASSES} classes, so none is left for unclassified pixels.")
    if UNCLASSIFIED in legend.names:
        raise InputError(
            f"A class is named '{UNCLASSIFIED}', as are the pixels that {flag('min_confidence')} and "
            f"{flag('max_novelty')} leave out. Rename it with {flag('legend')}."
        )
    return legend.with_unclassified()


class ModelLabeller:
    """Labels by a model. ``classes`` are those that it knows, where a held-out model lacks some."""

    def __init__(self, model: Model, options: MapOptions, classes: np.ndarray | None = None) -> None:
        self.model, self.options, self.feature_set = model, options, model.feature_set
        self.legend, merges = map_legend(model.legend, options), model.legend.merged()[1]
        self.positions = np.array(merges, np.uint8)[slice(None) if classes is None else classes]
        self._renumbers = not np.array_equal(self.positions, np.arange(len(self.positions)))
        self.predictor = model.predictor(self.positions)
        self.slack = SLACK if options.confidence or options.min_confidence else None
        if self.slack and model.confidence is None:
            raise InputError(
                "This model gives no confidence, since no polygon could be held out to calibrate it. "
                "Draw several polygons for each class, and train again."
            )

    def __call__(self, X: np.ndarray, todo: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        prediction, options = self.predictor.decide(X, todo, self.slack), self.options
        index = self.positions[prediction.labels] if self._renumbers else prediction.labels.astype(np.uint8)
        layers = {}
        if self.slack:
            layers["confidence"] = self._confidence(X, todo, prediction.margins)
        if options.novelty or options.max_novelty:
            layers["novelty"] = self.model.novelty(X, todo, self.model.scaler)
        if options.min_confidence:
            index[layers["confidence"] < options.min_confidence] = len(self.legend) - 1
        if options.max_novelty:
            index[layers["novelty"] > options.max_novelty] = len(self.legend) - 1
        return index, {name: layer for name, layer in layers.items() if getattr(options, name)}

    def _confidence(self, X: np.ndarray, todo: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """Exact wherever the slack could carry a pixel across the threshold, since that is a label."""
        confidence, least = self.model.confidence, self.options.min_confidence
        assert confidence is not None
        if least:
            close = todo[
                ((confidence(margins - SLACK) < least) & (confidence(margins + SLACK) >= least))[todo]
            ]
            margins[close] = self.predictor.decide(X, close, slack=0).margins[close]
        return confidence(margins)


class EstimatorLabeller:
    """Labels by any fitted scikit-learn classifier that takes the scene's bands as they are."""

    def __init__(self, estimator: Any, legend: Legend, feature_set: FeatureSet) -> None:
        self.estimator, self.legend, self.feature_set = estimator, legend, feature_set

    def __call__(self, X: np.ndarray, todo: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        index = np.zeros(len(X), np.uint8)
        if len(todo):
            index[todo] = np.searchsorted(
                self.estimator.classes_, self.estimator.predict(X[todo].astype(np.float64))
            )
        return index, {}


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


@dataclass(frozen=True, eq=False)
class _Strip:
    """Labelled rows before finishing, and the row, column and features of the pixels that are probed."""

    index: np.ndarray
    layers: dict[str, np.ndarray]
    places: np.ndarray
    features: np.ndarray


@dataclass(frozen=True, eq=False)
class TileMapper:
    """Call it with a tile. It reads whatever margin it needs, so the result does not depend on the tiling."""

    scene: Scene
    labeller: Labeller
    options: MapOptions
    correct: Callable[[Tile, np.ndarray], tuple[np.ndarray, np.ndarray]] | None = None

    @property
    def margin(self) -> int:
        return finishing.margin(self.options.majority, self.options.mmu)

    def tiling(self) -> Tiling:
        """Tiles that suit the file, and are large beside the margin that finishing has to label twice."""
        shape = self.scene.grid.shape
        if size := self.options.tile_size:
            return Tiling(shape, (size, size))
        usual = tiling_for(self.scene, len(self.labeller.feature_set.names))
        if min(usual.tile_shape) >= 10 * self.margin:
            return usual
        side = min(-(-20 * self.margin // 512) * 512, LARGEST_SIDE)
        larger = Tiling.of_blocks(shape, self.scene.block_shape, side**2)
        too_flat = larger.tile_shape[0] < 2 * self.margin  # strips too wide to take whole
        return Tiling(shape, (side, side)) if too_flat else larger

    def positions(self, tile: Tile) -> np.ndarray:
        """The map's position in the legend for each pixel of a tile."""
        return self(tile).index

    def __call__(self, tile: Tile) -> MappedTile:
        outer = tile.grown(self.margin, self.scene.grid.shape)
        # A large tile is labelled a few rows at a time, so that only its classes are ever held whole.
        rows = max(2 * TILE_VALUES // len(self.labeller.feature_set.names) // outer.width, 1)
        count = -(-outer.height // rows)
        edges = [outer.row + outer.height * i // count for i in range(count + 1)]
        parts = [self._label(Tile(top, outer.col, end - top, outer.width)) for top, end in pairwise(edges)]
        index = finishing.finish(
            np.vstack([part.index for part in parts]), self.options.majority, self.options.mmu
        )
        inner = tile.within(outer)
        layers = {name: np.vstack([part.layers[name] for part in parts])[inner] for name in parts[0].layers}
        index, corrected = index[inner], np.zeros(2)
        if self.correct:
            index, changed = self.correct(tile, index)
            corrected = count_classes(changed, pixel_areas(self.scene.grid, tile), 2)[:, 1]
            if "confidence" in layers:  # it was that of the class which was overruled
                layers["confidence"][changed] = np.nan
        return MappedTile(index, layers, _probe(tile, index, parts), corrected)

    def _label(self, tile: Tile) -> _Strip:
        X, valid = read_features(self.scene, self.labeller.feature_set, tile)
        todo = np.flatnonzero(valid)
        index, layers = self.labeller(X, todo)
        if len(todo) < valid.size:
            missing = ~valid.ravel()
            index[missing] = NO_CLASS
            for layer in layers.values():
                layer[missing] = np.nan
        probed = _probed(tile, valid, probe_step(self.scene.grid.shape))
        return _Strip(
            index.reshape(tile.shape),
            {name: layer.reshape(tile.shape) for name, layer in layers.items()},
            np.column_stack([probed // tile.width + tile.row, probed % tile.width + tile.col]),
            X[probed],
        )


def _probed(tile: Tile, valid: np.ndarray, step: int) -> np.ndarray:
    """The flat indices of a tile's valid pixels that lie on the lattice."""
    top, left = (step // 2 - tile.row) % step, (step // 2 - tile.col) % step
    rows, cols = np.nonzero(valid[top::step, left::step])
    return (top + rows * step) * tile.width + left + cols * step


def _probe(tile: Tile, index: np.ndarray, strips: list[_Strip]) -> Probe:
    """Of the pixels that were probed, those in the tile and not in its margin."""
    places = np.vstack([strip.places for strip in strips]) - (tile.row, tile.col)
    inside = ((places >= 0) & (places < tile.shape)).all(axis=1)
    features = np.vstack([strip.features for strip in strips])[inside]
    places, valid_pixels = places[inside], int(np.count_nonzero(index != NO_CLASS))
    return Probe(tile, places + np.array([tile.row, tile.col]), features, index[*places.T], valid_pixels)
