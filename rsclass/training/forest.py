"""The learner of a random forest, which scikit-learn trains and ``trees`` applies."""

from dataclasses import replace
from typing import Any

import numpy as np

from rsclass.svm.blocks import Scaler
from rsclass.svm.solve.pool import SolverPool
from rsclass.training.any_classifier import EstimatorLearner, fit_clone, fit_of_all
from rsclass.training.learner import Fit, Method
from rsclass.training.model_file import ModelFile, Parameters, require
from rsclass.training.trees import Forest, ForestPredictor

TREES = 100
SMALL = 0.01  # a feature that stays under this is scaled up for the fit


class ForestLearner(EstimatorLearner):
    """scikit-learn's default forest, or the one that ``Method.estimator`` gives."""

    storable = True

    def fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, method: Method, pool: SolverPool) -> Fit:
        from sklearn.base import clone
        from sklearn.ensemble import RandomForestClassifier

        pool.check()
        forest: Any = RandomForestClassifier(TREES) if method.estimator is None else clone(method.estimator)
        forest.set_params(n_jobs=pool.size)
        # scikit-learn never splits values that are within 1e-7. Scaling by a power of 2 is exact.
        largest = np.abs(X).max(axis=0)
        powers = np.where(largest < SMALL, np.frexp(largest)[1], 0)
        trees = Forest.of(fit_clone(forest, np.ldexp(X, -powers), y, weights, method.seed))
        return fit_of_all(replace(trees, thresholds=np.ldexp(trees.thresholds, powers[trees.features])), y)

    def predictor(self, classifier: Forest, scaler: Scaler, merges: np.ndarray | None) -> ForestPredictor:
        return ForestPredictor(classifier, len(scaler.origin), merges)

    def arrays(self, classifier: Forest) -> dict[str, np.ndarray]:
        return dict(vars(classifier))

    def load(self, file: ModelFile, classes: int, features: int) -> Forest:
        thresholds, shares = file.floats("thresholds", (None,)), file.floats("shares", (None, classes))
        splits, nodes = len(thresholds), len(thresholds) + len(shares)
        roots, children = file.indices("roots", (None,), nodes), file.indices("children", (splits, 2), nodes)
        require(len(roots) > 0, "roots")
        require(bool((children > np.arange(splits)[:, None]).all()), "children")  # so every path ends
        require(bool((np.abs(thresholds) <= np.finfo(np.float32).max).all()), "thresholds")
        require(bool((shares >= 0).all()) and np.allclose(shares.sum(axis=1), 1, rtol=0, atol=1e-9), "shares")
        return Forest.packed(
            roots, file.indices("features", (splits,), features), thresholds, children, shares
        )

    def describe(self, parameters: Parameters, long: bool = False) -> str:
        if parameters.estimator:
            return super().describe(parameters, long)
        weights = " with class weights" if parameters.class_weight else ""
        return f"a random forest of {TREES} trees{weights}"
