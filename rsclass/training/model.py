"""A trained model: all that is needed to classify a scene."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rsclass import __version__
from rsclass.base.tables import Swatch, html_table
from rsclass.base.wording import counted, fields_read, listing
from rsclass.errors import InputError
from rsclass.io.staging import PathLike
from rsclass.legend import MAX_CLASSES, Legend
from rsclass.scenes.features import FeatureSet
from rsclass.scenes.info import SceneInfo
from rsclass.svm.blocks import Scaler
from rsclass.training.confidence import Confidence, Novelty
from rsclass.training.learner import Learner, PixelPredictor
from rsclass.training.learners import LEARNERS
from rsclass.training.model_file import (
    FORMAT_VERSION,
    Header,
    Parameters,
    Provenance,
    open_model_file,
    require,
    write_model_file,
)
from rsclass.training.shift import LEVELS
from rsclass.training.smoothing.vote import Vote


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A classifier with its bands, features, scaling and legend. ``str()`` gives a summary.

    Attributes
    ----------
    scene
        The bands, sensor and units that it expects.
    scaler
        The standardisation of the features.
    confidence
        None where no polygon could be held out to calibrate it.
    signatures
        The band quantiles of each training scene, as (scene, level, band).
    vote, vote_confidence
        The edge-aware vote that follows the classifier, if any, and the confidence after it at each reach.
    """

    scene: SceneInfo
    feature_set: FeatureSet
    legend: Legend
    scaler: Scaler
    classifier: Any
    parameters: Parameters
    provenance: Provenance
    confidence: Confidence | None
    novelty: Novelty
    signatures: np.ndarray
    vote: Vote | None = None
    vote_confidence: dict[int, Confidence] = field(default_factory=dict)

    @property
    def smooth(self) -> int:
        """The reach of the vote, in pixels."""
        return self.vote.reach if self.vote else 0

    def predict(self, X: Any, threads: int | None = None) -> np.ndarray:
        """The class code of each row of unscaled features, in the order of ``feature_set.names``.

        Rows have no neighbours, so there is no vote.
        """
        X = np.asarray(X, np.float64)
        if X.ndim != 2 or X.shape[1] != len(self.feature_set.names) or not np.isfinite(X).all():
            raise InputError(
                f"The model takes rows of {len(self.feature_set.names)} finite numbers, "
                f"not this {X.shape} array."
            )
        X = self.feature_set.take_logarithms(X.T).T
        return np.array(self.legend.codes)[self.predictor().decide_all(X, threads).labels]

    @property
    def recipe(self) -> FeatureSet:
        """Another name for ``feature_set``."""
        return self.feature_set

    @property
    def learner(self) -> Learner:
        return LEARNERS[self.parameters.classifier]

    def predictor(self, merges: np.ndarray | None = None) -> PixelPredictor:
        return self.learner.predictor(self.classifier, self.scaler, merges)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write an .npz file of plain arrays, which `rsclass.load_model` reads."""
        header = Header(
            format_version=FORMAT_VERSION,
            written_by=f"rsclass {__version__}",
            scene=self.scene,
            indices=self.feature_set.indices,
            context=self.feature_set.context,
            log_offsets=self.feature_set.log_offsets,
            legend=self.legend.classes,
            parameters=self.parameters,
            provenance=self.provenance,
            confidence=self.confidence,
            novelty_radius=self.novelty.radius,
            vote=self.vote,
            vote_confidence=self.vote_confidence,
        )
        arrays = self.learner.arrays(self.classifier) | {
            "mean": self.scaler.origin,
            "scale": self.scaler.scale,
        }
        arrays |= {"landmarks": self.novelty.landmarks, "signatures": self.signatures}
        write_model_file(path, header, arrays, overwrite)

    def __str__(self) -> str:

        return summary(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        made = self.provenance
        rows = [
            (Swatch(c.name, c.color), str(c.code), made.counts[c.name].features, made.samples[c.name])
            for c in self.legend
        ]
        first, *rest = _description(self)
        return html_table(first, [("class", "code", "polygons", "samples"), *rows], rest)


def load_model(path: PathLike) -> Model:
    """Read a model that `Model.save` or ``rsclass train`` wrote. Nothing in the file is ever run.

    Raises
    ------
    InputError
        If the file is missing, damaged, a pickle, over 1 GiB unpacked, or from a later rsclass.
    """
    with open_model_file(path) as file:
        header = file.header
        legend = Legend(header.legend)
        feature_set = FeatureSet(header.scene.bands, header.indices, header.context, header.log_offsets)
        require(2 <= len(legend) <= MAX_CLASSES and legend.is_sound(), "legend")
        require(set(header.provenance.samples) <= set(header.provenance.counts), "provenance")
        require(len(feature_set.bands) > 0 and feature_set.context in (None, *range(1, 100, 2)), "context")
        count = len(feature_set.names)
        require(len(feature_set.log_offsets) in (0, count), "log_offsets")
        scaler = Scaler(file.floats("mean", (count,)), file.floats("scale", (count,)))
        landmarks = file.floats("landmarks", (None, count)).astype(np.float32)
        signatures = file.floats("signatures", (None, len(LEVELS), len(feature_set.bands)))
        require(bool((scaler.scale > 0).all()) and len(landmarks) > 0 and len(signatures) > 0, "scale")
        require(header.parameters.classifier in LEARNERS, "parameters")
        require(header.vote is None or header.vote.is_sound(len(feature_set.bands)), "vote")
        return Model(
            header.scene,
            feature_set,
            legend,
            scaler,
            LEARNERS[header.parameters.classifier].load(file, len(legend), count),
            header.parameters,
            header.provenance,
            header.confidence,
            Novelty(landmarks, header.novelty_radius),
            signatures,
            header.vote,
            header.vote_confidence,
        )


def summary(model: Model) -> str:
    """For the analyst: the samples, the parameters and the size of the model."""
    made = model.provenance
    width = max(len(name) for name in (*made.counts, "class"))
    lines = [f"{'class':<{width}}  {'points' if made.drawn == 'points' else 'polygons':>8}  samples"]
    lines += [
        f"{name:<{width}}  {count.features:>8,}  {made.samples.get(name, 0):>7,}"
        for name, count in made.counts.items()
    ]
    return "\n".join([*lines, *fields_read(made.label_fields), "", *_description(model)])


def _description(model: Model) -> list[str]:
    made, chosen = model.provenance, model.parameters
    tuned = f" ({' and '.join(chosen.tuned)} tuned on held-out {made.drawn})" if chosen.tuned else ""
    lines = [
        f"Model: {model.learner.describe(chosen)}{tuned}, on {len(model.feature_set.names)} features.",
    ]
    if model.smooth:
        lines.append(f"An edge-aware vote with a reach of {counted(model.smooth, 'pixel')} follows it.")
    if logged := _logged(model):
        lines.append(f"Taken as logarithms, since their noise grows with their level: {logged}.")
    return [*lines, model.learner.summarise_fit(chosen, made)]


def method(model: Model) -> str:
    """For the client: how the pixels were classified."""
    made, feature_set = model.provenance, model.feature_set
    features = [f"{len(feature_set.bands)} bands", *(index.upper() for index in feature_set.indices)]
    if feature_set.margin:
        features.append(f"each band's mean over {feature_set.context} x {feature_set.context} pixels")
    if logged := _logged(model):
        features[-1] += f" (as logarithms: {logged})"
    classifier = model.learner.describe(model.parameters, long=True)
    text = (
        f"Each pixel was classified from {', '.join(features)}, by {classifier}. "
        f"It was trained on {sum(made.samples.values()):,} pixels from {made.polygons:,} labelled "
        f"{made.drawn} in {len(model.legend)} classes"
    )
    if not model.parameters.repair and model.parameters.C:
        text += f", reduced to {made.kept:,} ({model.parameters.reducer})"
    if model.parameters.tuned:
        text += f", with its parameters chosen on held-out {made.drawn}"
    return text + "."


def _logged(model: Model) -> str:
    offsets = zip(model.feature_set.names, model.feature_set.log_offsets, strict=False)
    return listing(name for name, offset in offsets if offset)
