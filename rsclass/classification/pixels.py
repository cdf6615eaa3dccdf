"""Labelling pixels by their features, and judging how far those labels can be trusted."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from rsclass.base.wording import flag
from rsclass.classification.options import MapOptions
from rsclass.errors import InputError
from rsclass.legend import MAX_CLASSES, UNCLASSIFIED, Legend
from rsclass.scenes.features import FeatureSet
from rsclass.training.confidence import SLACK, Confidence
from rsclass.training.model import Model

Labelled = tuple[np.ndarray, dict[str, np.ndarray]]  # uint8 positions in the legend, and layers by name


class Labeller(Protocol):
    """What labels pixels: a model, or someone else's classifier."""

    legend: Legend  # of the map
    feature_set: FeatureSet

    def __call__(self, X: np.ndarray, todo: np.ndarray) -> Labelled:
        """The labels of rows of features, and the layers that ``judge`` needs. Only ``todo`` count."""

    def judge(
        self, own: np.ndarray, index: np.ndarray, layers: dict[str, np.ndarray], features_at: Callable
    ) -> Labelled:
        """``index`` without its doubtful pixels, and the layers to write.

        ``own`` has the labels before any vote, and ``features_at`` reads the pixels of a mask again.
        """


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
        self.confidence = _confidence_curve(model, options) if self.slack else None

    def __call__(self, X: np.ndarray, todo: np.ndarray) -> Labelled:
        prediction = self.predictor.decide(X, todo, self.slack)
        index = self.positions[prediction.labels] if self._renumbers else prediction.labels.astype(np.uint8)
        layers = {"margin": prediction.margins} if self.slack else {}
        if self.options.novelty or self.options.max_novelty:
            layers["novelty"] = self.model.novelty(X, todo, self.model.scaler)
        return index, layers

    def judge(
        self, own: np.ndarray, index: np.ndarray, layers: dict[str, np.ndarray], features_at: Callable
    ) -> Labelled:
        options = self.options
        if self.confidence:
            margins, shares = layers["margin"], layers.get("share", 1.0)
            signs = 1 - 2 * (index != own).view(np.int8)
            if least := options.min_confidence:
                # Exact wherever the slack could carry a pixel across the threshold, since that is a label.
                low, high = (self.confidence(signs * margins + off, shares) for off in (-SLACK, SLACK))
                if (close := (low < least) & (high >= least)).any():
                    margins[close] = self.predictor.decide(features_at(close), slack=0).margins
            layers["confidence"] = self.confidence(signs * margins, shares)
        if options.min_confidence:
            index[layers["confidence"] < options.min_confidence] = len(self.legend) - 1
        if options.max_novelty:
            index[layers["novelty"] > options.max_novelty] = len(self.legend) - 1
        return index, {name: layers[name] for name in ("confidence", "novelty") if getattr(options, name)}


def vote_reach(model: Any, options: MapOptions) -> int:
    """The reach that was asked for, or else the model's."""
    if options.smooth != "auto":
        return options.smooth
    return model.smooth if isinstance(model, Model) else 0


def _confidence_curve(model: Model, options: MapOptions) -> Confidence:
    """The curve that was calibrated for this reach, or for the nearest."""
    if model.confidence is None:
        raise InputError(
            "This model gives no confidence, since no polygon could be held out to calibrate it. "
            "Draw several polygons for each class, and train again."
        )
    if not (reach := vote_reach(model, options)):
        return model.confidence
    if not model.vote_confidence:
        raise InputError(
            f"This model was trained without a vote, so it gives no confidence with {flag('smooth', reach)}. "
            "Leave that out, or train again with it."
        )
    return model.vote_confidence[min(model.vote_confidence, key=lambda each: abs(each - reach))]


class EstimatorLabeller:
    """Labels by any fitted scikit-learn classifier that takes the scene's bands as they are."""

    def __init__(self, estimator: Any, legend: Legend, feature_set: FeatureSet) -> None:
        self.estimator, self.legend, self.feature_set = estimator, legend, feature_set

    def __call__(self, X: np.ndarray, todo: np.ndarray) -> Labelled:
        index = np.zeros(len(X), np.uint8)
        if len(todo):
            index[todo] = np.searchsorted(
                self.estimator.classes_, self.estimator.predict(X[todo].astype(np.float64))
            )
        return index, {}

    def judge(
        self, own: np.ndarray, index: np.ndarray, layers: dict[str, np.ndarray], features_at: Callable
    ) -> Labelled:
        return index, {}
