"""A trained model: all that is needed to classify a scene."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from rsclass.errors import InputError
from rsclass.features import Recipe
from rsclass.learning.doubt import Confidence, Novelty
from rsclass.legend import Legend
from rsclass.samples import ClassCount, SceneInfo
from rsclass.svm.machine import Classifier
from rsclass.svm.pixels import Frame
from rsclass.svm.predict import Predictor


@dataclass(frozen=True)
class Parameters:
    """How a model was trained. C and gamma are None where the classifier has none."""

    classifier: str
    kernel: str
    C: float | None
    gamma: float | None
    tuned: tuple[str, ...]
    reducer: str
    repair: bool
    class_weight: str | dict[str, float] | None
    seed: int


@dataclass(frozen=True)
class Provenance:
    """What a model was trained on.

    ``counts`` is what the labels cover, by class name. ``samples`` is how many of those pixels were used, and
    ``polygons`` how many features gave them. Of the samples the reduction ``kept`` some, the repair
    ``needed`` more, and ``support`` are support vectors.
    """

    scenes: tuple[str, ...]
    counts: dict[str, ClassCount]
    samples: dict[str, int]
    polygons: int
    kept: int
    needed: int
    support: int
    notes: tuple[str, ...]
    label_fields: tuple[tuple[str, str], ...] = ()  # each label file, and the field that gave its classes


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A classifier with its bands, features, scaling and legend. ``str()`` gives a summary.

    Attributes
    ----------
    scene
        The bands, sensor and units that it expects.
    frame
        The standardisation of the features.
    confidence
        None where no polygon could be held out to calibrate it.
    signatures
        The band quantiles of each training scene, as (scene, level, band).
    """

    scene: SceneInfo
    recipe: Recipe
    legend: Legend
    frame: Frame
    classifier: Classifier
    parameters: Parameters
    provenance: Provenance
    confidence: Confidence | None
    novelty: Novelty
    signatures: np.ndarray

    def predict(self, X: Any, threads: int | None = None) -> np.ndarray:
        """The class code of each row of features, which are unscaled and in the order of ``recipe.names``."""
        X = np.asarray(X, np.float64)
        if X.ndim != 2 or X.shape[1] != len(self.recipe.names) or not np.isfinite(X).all():
            raise InputError(
                f"The model takes rows of {len(self.recipe.names)} finite numbers, not this {X.shape} array."
            )
        X = self.recipe.take_logarithms(X.T).T
        return np.array(self.legend.codes)[
            Predictor(self.classifier, self.frame).decide_all(X, threads).labels
        ]

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write an .npz file of plain arrays, which `rsclass.load_model` reads."""
        from rsclass.model.file import save_model

        save_model(self, path, overwrite)

    def __str__(self) -> str:
        from rsclass.model.text import summary

        return summary(self)

    __repr__ = __str__
