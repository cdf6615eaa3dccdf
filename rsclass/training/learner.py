"""What a kind of classifier must do to be tuned, fitted, applied, stored and described."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rsclass.svm.blocks import Scaler
from rsclass.svm.machine import Machine
from rsclass.svm.predict.vote import Prediction
from rsclass.svm.solve.pool import SolverPool
from rsclass.training.model_file import ModelFile, Parameters, Provenance
from rsclass.training.options import TrainOptions


@dataclass(frozen=True)
class Method:
    """All that decides a fit, apart from the samples. ``gamma`` is None for the linear kernel.

    ``estimator`` is the scikit-learn classifier that was given from Python, if any.
    """

    C: float
    gamma: float | None
    reducer: str = "multiseed"
    repair: bool = True
    classifier: str = "svm"
    seed: int = 0
    tolerance: float = 1e-3
    estimator: Any = None


@dataclass(frozen=True, eq=False)
class Fit:
    """A classifier, and the indices of the samples that it was made from.

    ``kept`` are those that the reduction kept. ``needed`` adds those that the repair ever gave a weight.
    ``support`` are the support vectors, in the order of the vectors of ``dual``.
    """

    classifier: Any
    dual: Machine | None
    kept: np.ndarray
    needed: np.ndarray
    support: np.ndarray
    reduction_seconds: float


Grid = tuple[list[float], list[float | None]]  # the values of C and of gamma to try


class PixelPredictor(Protocol):
    """A classifier that is ready for rows of unscaled features. ``svm.predict.predictor`` has the details."""

    def decide(
        self, X: np.ndarray, todo: np.ndarray | None = None, slack: float | None = None
    ) -> Prediction: ...

    def decide_all(self, X: np.ndarray, threads: int | None, slack: float | None = None) -> Prediction: ...

    def compact(
        self, sample: Callable[[], np.ndarray], pixels: int, threads: int | None, slack: float | None = None
    ) -> None:
        """Prepare for so many ``pixels`` like ``sample()``, if that saves time. No label depends on it."""


class Learner(ABC):
    """A kind of classifier. ``learners.LEARNERS`` lists them."""

    standardises = True  # whether it is fitted to standardised features, or to the features as they are
    reduces = True  # whether it keeps only some of the samples
    fits_side_by_side = False  # whether several fits may run at once, each on its own thread
    storable = True  # whether its classifier is plain data, which a model file can hold

    def grid(self, options: TrainOptions, share: float, features: int) -> Grid | None:
        """What to tune on this ``share`` of the samples, or None if the classifier has no C or gamma."""
        return None

    @abstractmethod
    def fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, method: Method, pool: SolverPool) -> Fit:
        """Fit to float64 samples of the classes 0..K-1, all of which are present."""

    @abstractmethod
    def predictor(self, classifier: Any, scaler: Scaler, merges: np.ndarray | None) -> PixelPredictor:
        """``merges`` gives each class's map class. Two classes of one map class set no margin."""

    @abstractmethod
    def arrays(self, classifier: Any) -> dict[str, np.ndarray]:
        """What the model file stores of a classifier."""

    @abstractmethod
    def load(self, file: ModelFile, classes: int, features: int) -> Any:
        """The classifier from those arrays."""

    @abstractmethod
    def describe(self, parameters: Parameters, long: bool = False) -> str:
        """The classifier in a few words: for the analyst or, if ``long``, for the client."""

    @abstractmethod
    def describe_fit(self, parameters: Parameters, provenance: Provenance) -> str:
        """A sentence on what became of the samples."""

    def summarise_fit(self, parameters: Parameters, provenance: Provenance) -> str:
        """``describe_fit`` without the steps that leave no trace in the model."""
        return self.describe_fit(parameters, provenance)
