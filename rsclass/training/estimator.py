"""The SVM as a scikit-learn estimator."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rsclass.base.threads import thread_count
from rsclass.svm.machine import Machine
from rsclass.svm.predict.predictor import Predictor
from rsclass.svm.predict.vote import Prediction
from rsclass.svm.solve.pool import SolverPool
from rsclass.training.learner import Method
from rsclass.training.svm import SVMLearner


class MultiseedSVC(ClassifierMixin, BaseEstimator):
    """The SVM of ``sklearn.svm.SVC``, trained from a reduced set that is repaired until it is exact.

    Like ``SVC``, it neither scales the features nor tunes itself. Input must be dense.

    Parameters
    ----------
    C, gamma, tol, class_weight, decision_function_shape
        As in ``SVC``. ``gamma="scale"`` is fixed from all the samples, counting each by its weight.
    kernel : {"rbf", "linear"}
    reducer : {"multiseed", "pca", "mahalanobis", "euclidean", "random", "none"}
    repair : bool
        If False, train on the reduced set alone, as the papers do.
    random_state : int, RandomState or None
        Seeds the reduction.
    n_jobs : int or None
        Threads. None and -1 mean every core, -2 all but one.

    Attributes
    ----------
    classes_, support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, class_weight_
        As in ``SVC``, except that copies of one sample make one support vector, with their summed weight.
    gamma_ : float or None
        The gamma that was used.
    reduced_indices_ : array of int
        The samples that the reduction kept. With repair it works on a subsample, being only a start.
    needed_indices_ : array of int
        Those, and the samples that the repair ever gave a weight.

    Examples
    --------
    >>> MultiseedSVC(C=10, gamma=0.3).fit([[0], [1], [4], [5]], ["a", "a", "b", "b"]).predict([[3]]).tolist()
    ['b']
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        tol: float = 1e-3,
        class_weight: dict | str | None = None,
        decision_function_shape: str = "ovr",
        reducer: str = "multiseed",
        repair: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.tol = tol
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.reducer = reducer
        self.repair = repair
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train. A sample of weight 0 counts as absent, and one of weight 2 as present twice."""
        self._check_parameters()
        X, y = validate_data(self, X, y, dtype=np.float64, order="C")
        weights = _checked_weights(sample_weight, y)
        rows = np.flatnonzero(weights)
        if len(rows) < len(y):
            X, y, weights = X[rows], y[rows], weights[rows]
        if y.dtype.kind not in "biu":
            check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise ValueError("The number of classes has to be greater than one; got 1 class.")
        index = np.searchsorted(self.classes_, y)
        self.class_weight_ = self._class_weights(y, weights)

        self.gamma_ = self._gamma_for(X, weights)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        method = Method(self.C, self.gamma_, self.reducer, self.repair, seed=int(seed), tolerance=self.tol)
        with SolverPool(self._threads()) as pool:
            result = SVMLearner().fit(X, index, weights * self.class_weight_[index], method, pool)

        assert result.dual is not None
        self._predictor = Predictor(result.classifier)
        self.support_, self.support_vectors_ = rows[result.support], result.dual.vectors
        self.reduced_indices_, self.needed_indices_ = np.sort(rows[result.kept]), np.sort(rows[result.needed])
        self._describe(result.dual, index[result.support])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The labels of a float64 evaluation: the class with the most wins, the first if several tie."""
        prediction = self._decide(X, values=False)
        return self.classes_[prediction.labels]

    def decision_function(self, X: Any) -> np.ndarray:
        """As in ``SVC``: each pair's value ("ovo"), or each class's wins and a fraction that breaks ties."""
        values = self._decide(X, values=True).values
        if len(self.classes_) == 2:
            return -values[:, 0]
        if self.decision_function_shape == "ovo":
            return values
        first, second = np.eye(len(self.classes_))[np.array(np.triu_indices(len(self.classes_), 1))]
        total = values @ (first - second)
        return (values > 0) @ first + (values <= 0) @ second + total / (3 * (np.abs(total) + 1))

    @property
    def coef_(self) -> np.ndarray:
        machine = self._predictor.classifier
        if not isinstance(machine, Machine) or machine.gamma is not None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        return machine.normals() * (-1 if len(self.classes_) == 2 else 1)

    def _decide(self, X: Any, values: bool) -> Prediction:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        if values:
            return self._predictor.decide(X, values=True, threads=self._threads())
        return self._predictor.decide_all(X, self._threads())

    def _describe(self, dual: Machine, classes: np.ndarray) -> None:
        """Lay the solution out as LIBSVM does. ``classes`` is the class of each support vector."""
        count = len(self.classes_)
        sign, own = -1 if count == 2 else 1, classes[dual.rows]
        rival = dual.pairs[dual.columns].sum(axis=1) - own
        self.n_support_ = np.bincount(classes, minlength=count)
        self.intercept_ = sign * dual.intercepts
        self.dual_coef_ = np.zeros((count - 1, len(classes)))
        self.dual_coef_[rival - (rival > own), dual.rows] = sign * dual.weights

    def _class_weights(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self.class_weight is None:
            return np.ones(len(self.classes_))
        found = compute_class_weight(self.class_weight, classes=self.classes_, y=y, sample_weight=weights)
        if not (np.isfinite(found) & (found > 0)).all():
            raise ValueError(f"class_weight must be positive; got {self.class_weight!r}.")
        return found

    def _gamma_for(self, X: np.ndarray, weights: np.ndarray) -> float | None:
        if self.kernel == "linear":
            return None
        if self.gamma == "scale":
            mean = np.average(X.mean(axis=1), weights=weights)
            variance = np.average(np.square(X - mean).mean(axis=1), weights=weights)
            return float(1 / (X.shape[1] * variance)) if variance else 1.0
        return 1 / X.shape[1] if self.gamma == "auto" else float(self.gamma)

    def _threads(self) -> int:
        jobs = self.n_jobs or -1
        return jobs if jobs > 0 else max(thread_count(None) + 1 + jobs, 1)

    def _check_parameters(self) -> None:
        for name in ("C", "tol") if self.gamma in ("scale", "auto") else ("C", "tol", "gamma"):
            value = getattr(self, name)
            if not isinstance(value, Real) or not 0 < float(value) < np.inf:
                raise ValueError(f"{name} must be a positive number; got {value!r}.")
        for name, choices in ("kernel", ("rbf", "linear")), ("decision_function_shape", ("ovr", "ovo")):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}; got {getattr(self, name)!r}.")


def _checked_weights(sample_weight: Any, y: np.ndarray) -> np.ndarray:
    if sample_weight is None:
        return np.ones(len(y))
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    check_consistent_length(weights, y)
    if weights.ndim != 1 or weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must be one number a sample, none negative and not all zero.")
    return weights
