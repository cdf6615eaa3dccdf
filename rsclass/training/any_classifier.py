"""The learner of any scikit-learn classifier that is given from Python."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.svm.blocks import Scaler
from rsclass.svm.solve.pool import SolverPool
from rsclass.training.chunks import ChunkPredictor
from rsclass.training.learner import Fit, Learner, Method, PixelPredictor
from rsclass.training.model_file import ModelFile, Parameters, Provenance
from rsclass.training.options import TrainOptions


class EstimatorLearner(Learner):
    """Fits a clone of ``Method.estimator`` to the features as they are, which a pipeline may count on."""

    standardises = storable = reduces = False

    def fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, method: Method, pool: SolverPool) -> Fit:
        from sklearn.dummy import DummyClassifier

        # Few classifiers accept a single class, which is all that some held-out models see.
        return fit_of_all(
            fit_clone(method.estimator if y.any() else DummyClassifier(), X, y, weights, method.seed), y
        )

    def predictor(self, classifier: Any, scaler: Scaler, merges: np.ndarray | None) -> PixelPredictor:
        return EstimatorPredictor(
            classifier, np.arange(len(classifier.classes_)) if merges is None else merges
        )

    def arrays(self, classifier: Any) -> dict[str, np.ndarray]:
        raise InputError(
            f"A model of a {type(classifier).__name__} cannot be saved, since a model file holds only plain "
            "data. Give the model itself to rsclass.classify, or train a RandomForestClassifier or an "
            "ExtraTreesClassifier, which can be saved."
        )

    def load(self, file: ModelFile, classes: int, features: int) -> Any:
        raise ValueError("its 'parameters' name a classifier that is never saved")

    def describe(self, parameters: Parameters, long: bool = False) -> str:
        weights = " with class weights" if parameters.class_weight else ""
        return f"{'the classifier ' if long else ''}{parameters.estimator}{weights}"

    def describe_fit(self, parameters: Parameters, provenance: Provenance) -> str:
        return f"It was fitted to {provenance.kept:,} samples, with no reduction."


@dataclass(frozen=True, eq=False)
class EstimatorPredictor(ChunkPredictor):
    """A margin is the label's score less the greatest among the classes of other map classes."""

    estimator: Any
    merges: np.ndarray

    def decide_chunk(self, X: np.ndarray, rows: np.ndarray, labels: np.ndarray, margins: np.ndarray) -> None:
        labels[rows] = self.estimator.predict(X[rows].astype(np.float64))
        if len(margins):  # on a new copy, since a step may work in place
            margins[rows] = self._margins(X[rows].astype(np.float64), labels[rows])

    def _margins(self, X: np.ndarray, labels: np.ndarray) -> np.ndarray | float:
        """0 if the classifier has no score for each class. All pixels then get the same confidence."""
        score = getattr(self.estimator, "predict_proba", None) or getattr(
            self.estimator, "decision_function", None
        )
        if score is None or "ovo" in _settings(self.estimator, "decision_function_shape").values():
            return 0.0
        scores = score(X)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros(len(X)), scores])
        rivals = np.where(self.merges == self.merges[labels, None], -np.inf, scores).max(axis=1)
        return np.nan_to_num(scores[np.arange(len(X)), labels] - rivals, posinf=1e9, neginf=-1e9)


def check_estimator(options: TrainOptions) -> None:
    """Refuse weights that the given classifier would take wrongly, or not at all."""
    if (estimator := options.estimator) is None:
        return
    if any(isinstance(value, Mapping) for value in _settings(estimator, "class_weight").values()):
        raise InputError(
            "The classifier's own class_weight cannot name classes, since it sees them numbered from 0. "
            f"Give the weights to rsclass instead, as in {flag('class_weight', {'water': 5})}."
        )
    if options.class_weight and not _weight_keyword(estimator):
        raise InputError(
            f"{flag('class_weight')} needs a classifier whose fit takes sample_weight, and "
            f"{describe_estimator(estimator)} has none. Leave the option out."
        )


def fit_clone(estimator: Any, X: np.ndarray, y: np.ndarray, weights: np.ndarray, seed: int) -> Any:
    """A fitted clone. ``seed`` stands in for each ``random_state`` that is unset."""
    from sklearn.base import clone

    unset = (name for name, value in _settings(estimator, "random_state").items() if value is None)
    fitted, keyword = clone(estimator), _weight_keyword(estimator)
    fitted.set_params(**dict.fromkeys(unset, seed))
    # A copy, since a step may work in place.
    fitted.fit(X.copy(), y, **({keyword: weights} if keyword and np.ptp(weights) else {}))
    if not np.array_equal(getattr(fitted, "classes_", None), np.arange(y.max() + 1)):  # type: ignore[arg-type]
        raise InputError(f"{describe_estimator(estimator)} did not learn the classes that it was fitted to.")
    return fitted


def fit_of_all(classifier: Any, y: np.ndarray) -> Fit:
    """The fit of a classifier that keeps every sample, and has no support vectors."""
    rows = np.arange(len(y))
    return Fit(classifier, None, rows, rows, rows[:0], 0.0)


def describe_estimator(estimator: Any) -> str:
    """One line with the settings that are not the defaults, and for a pipeline those of each step."""
    steps = [step for _, step in estimator.steps] if hasattr(estimator, "steps") else [estimator]
    return " + ".join(re.sub(r" at 0x\w+", "", " ".join(repr(step).split())) for step in steps)


def _settings(estimator: Any, name: str) -> dict[str, Any]:
    """The parameters of that name, in the estimator and in any inside it."""
    return {key: value for key, value in estimator.get_params().items() if key.split("__")[-1] == name}


def _weight_keyword(estimator: Any) -> str | None:
    """The keyword by which ``fit`` takes sample weights, if it does."""
    from sklearn.utils.validation import has_fit_parameter

    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return (keyword := _weight_keyword(last)) and f"{name}__{keyword}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
