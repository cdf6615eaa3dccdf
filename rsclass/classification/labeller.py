"""Making a labeller of a model or of anyone's classifier, and preparing it for a scene."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rsclass.classification.options import MapOptions
from rsclass.classification.pixels import EstimatorLabeller, Labeller, ModelLabeller, vote_reach
from rsclass.classification.tile import TileMapper, tile_margin
from rsclass.errors import InputError
from rsclass.grid.tiles import Tile, probe_tiles
from rsclass.legend import MAX_CLASSES, LandClass, Legend, default_colors
from rsclass.scenes.features import FeatureSet
from rsclass.scenes.options import SceneOptions
from rsclass.scenes.probes import spread_of_pixels
from rsclass.scenes.scene import Scene, remembered_options
from rsclass.svm.predict.predictor import SAMPLE
from rsclass.training.model import Model
from rsclass.training.smoothing.vote import Vote

if TYPE_CHECKING:
    from rsclass.classification.corrections import Corrections

OWN_CELLS = 2**22  # pixels from which a scene gets cells of its own
GUIDE_SIDE = 32  # of the windows that a missing guide is fitted to
WINDOWS = 24  # of a scene, from which its pixels are sampled


class LabellerFactory:
    """The labeller for each of the scenes that one model is applied to. Threads may share it.

    Small scenes share one set of cells, which is built once they have enough pixels together.
    ``legend`` is that of the maps, and so has any class that only the ``corrections`` give. Those are read
    from ``options`` unless they are given.
    """

    def __init__(self, model: Any, options: MapOptions, corrections: "Corrections | None" = None) -> None:
        self.model, self.options = model, options.only(MapOptions)
        self._shared = ModelLabeller(model, self.options) if isinstance(model, Model) else None
        self._uncorrected = self._shared.legend if self._shared else _estimator_legend(model, options)
        if corrections is None and options.corrections is not None:
            from rsclass.classification.corrections import read_corrections  # geopandas is slow to load

            trained = (model.legend, model.provenance.label_fields) if self._shared else (self._uncorrected,)
            corrections = read_corrections(options, self._uncorrected, *trained)
        self.corrections = corrections
        self.legend = corrections.legend if corrections else self._uncorrected
        self._pixels = 0
        self._samples: list[np.ndarray] = []

    @property
    def margin(self) -> int:
        """The pixels around a tile that are labelled for its vote and its finishing."""
        return tile_margin(vote_reach(self.model, self.options), self.options)

    def scene_options(self, options: SceneOptions) -> SceneOptions:
        """``options``, completed by those that the model remembers from training."""
        return remembered_options(options, self.model.scene) if self._shared else options

    def matched(self, scene: Scene) -> Scene:
        """``scene`` with the bands that the model expects."""
        if self._shared:
            return scene.matched(self.model.scene)
        bands = len(scene.info.bands)
        if getattr(self.model, "n_features_in_", bands) != bands:
            raise InputError(
                f"The classifier takes {self.model.n_features_in_} features, "
                f"but {scene.info.name} has {bands} bands."
            )
        return scene

    def mapper(self, scene: Scene, window: Tile | None = None) -> TileMapper:
        """The tile function for all of ``scene``, or for a ``window`` of it."""
        correct = self.corrections.on_grid(scene.grid) if self.corrections else None
        return TileMapper(scene, self(scene, window), self.options, correct, self._vote(scene))

    def _vote(self, scene: Scene) -> Vote | None:
        """A model that has no guide gets one from all over the scene."""
        if not (reach := vote_reach(self.model, self.options)):
            return None
        if self._shared and self.model.vote:
            return replace(self.model.vote, reach=reach)
        bands = self.model.feature_set.only_bands if self._shared else FeatureSet(scene.info.bands)
        size = min(scene.grid.height, GUIDE_SIDE), min(scene.grid.width, GUIDE_SIDE)
        windows = probe_tiles(scene.grid.shape, size, np.linspace(0.05, 0.95, 9))
        return Vote.fit(reach, bands, [(scene, window) for window in windows])

    def __call__(self, scene: Scene, window: Tile | None = None) -> Labeller:
        """The labeller for all of ``scene``, or for a ``window`` of it."""
        if self._shared is None:
            return EstimatorLabeller(self.model, self._uncorrected, FeatureSet(scene.info.bands))
        pixels, threads = math.prod((window or scene.grid).shape), self.options.threads
        # Cells change no label, but they may change a confidence, which must not depend on other scenes.
        if pixels >= OWN_CELLS or self.options.confidence:
            labeller, samples = ModelLabeller(self.model, self.options), []
        else:
            self._pixels += pixels
            labeller, samples, pixels = self._shared, self._samples, self._pixels

        def sample() -> np.ndarray:
            # The predictor draws from these at random. Just enough would lie on a few lines of each window.
            samples.append(spread_of_pixels(scene, labeller.feature_set, WINDOWS, 5 * SAMPLE, threads))
            return np.concatenate(samples)

        labeller.predictor.compact(sample, pixels, threads, labeller.slack)
        return labeller


def _estimator_legend(estimator: Any, options: MapOptions) -> Legend:
    if not hasattr(estimator, "predict") or not hasattr(estimator, "classes_"):
        raise InputError(
            f"The model must be an rsclass model or a fitted classifier, not this {type(estimator).__name__}."
        )
    if options.confidence or options.novelty or options.min_confidence or options.max_novelty:
        raise InputError("Confidence and novelty need a model from rsclass.train.")
    if np.ndim(estimator.classes_[0]):
        raise InputError("The classifier has several outputs, and a map holds one. Fit it to a 1-D y.")
    classes = np.asarray(estimator.classes_)
    if len(classes) > MAX_CLASSES:
        raise InputError(f"The classifier has {len(classes)} classes, and a map holds {MAX_CLASSES}.")
    numbered = classes.dtype.kind in "iuf"
    codes = classes.astype(np.int64).tolist() if numbered else range(1, len(classes) + 1)
    names = [str(name) for name in (codes if numbered else classes)]
    return Legend(tuple(map(LandClass, codes, names, default_colors(names))))
