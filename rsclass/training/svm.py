"""The learners of the SVM and of the first paper's two classifiers."""

import time
from dataclasses import replace

import numpy as np

from rsclass.reduction.methods import reduce, reduce_pairs
from rsclass.reduction.multiseed import class_tree, find_seeds
from rsclass.svm.blocks import Scaler
from rsclass.svm.machine import Classifier, Machine, NearestSeed, TreePlanes
from rsclass.svm.predict.predictor import Predictor, squared_norms
from rsclass.svm.solve.duplicates import merge_duplicates
from rsclass.svm.solve.grid import labels_by_cost
from rsclass.svm.solve.pairs import Reduction, fit_pairs
from rsclass.svm.solve.pool import SolverPool
from rsclass.training.learner import Fit, Grid, Learner, Method
from rsclass.training.model_file import ModelFile, Parameters, Provenance, require
from rsclass.training.options import TrainOptions

COSTS = (0.3, 3.0, 30.0, 300.0)  # C, for the tuning's subsample; more samples get the same total cost
WIDTHS = (0.03, 0.1, 0.3, 1.0, 3.0)  # gamma times the number of features


class _VectorLearner(Learner):
    """A classifier of ``svm.machine``."""

    fits_side_by_side = True

    def predictor(self, classifier: Classifier, scaler: Scaler, merges: np.ndarray | None) -> Predictor:
        return Predictor(classifier, scaler, merges)

    def arrays(self, classifier: Classifier) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(classifier).items() if name != "gamma"}


class NearestSeedLearner(_VectorLearner):
    """The first paper's simplest classifier: a pixel gets the class of the nearest seed."""

    def fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, method: Method, pool: SolverPool) -> Fit:
        started = time.perf_counter()
        seeds = find_seeds(X, y, method.seed)
        return Fit(NearestSeed(X[seeds], y[seeds]), None, seeds, seeds, seeds, time.perf_counter() - started)

    def load(self, file: ModelFile, classes: int, features: int) -> NearestSeed:
        vectors = file.floats("vectors", (None, features))
        require(len(vectors) > 0, "vectors")
        return NearestSeed(vectors, file.indices("labels", (len(vectors),), classes))

    def describe(self, parameters: Parameters, long: bool = False) -> str:
        return "the nearest seed"

    def describe_fit(self, parameters: Parameters, provenance: Provenance) -> str:
        return f"Of {sum(provenance.samples.values()):,} samples, {provenance.kept:,} are seeds."


class SVMLearner(_VectorLearner):
    """One SVM for each pair of classes, and a vote among them."""

    _machine, _qualifier = Machine, ""

    def grid(self, options: TrainOptions, share: float, features: int) -> Grid:
        costs = [options.C] if options.C else [_round_to_3_digits(cost * share) for cost in COSTS]
        if options.gamma or options.kernel == "linear":
            return costs, [options.gamma]
        return costs, [_round_to_3_digits(width / features) for width in WIDTHS]

    def fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, method: Method, pool: SolverPool) -> Fit:
        """Reduce, solve and repair. ``weights`` multiply C."""
        if y.max() == 0:
            return NearestSeedLearner().fit(X, y, weights, method, pool)
        started, rows = time.perf_counter(), np.arange(len(y))
        if method.repair:  # as published, a reducer sees every copy of a sample
            rows, weights = merge_duplicates(X, y, weights)
            X, y = X.take(rows, axis=0), y[rows]
        reduction = _reduction(X, y, self._pairs(X, y, method), method)
        seconds = time.perf_counter() - started
        solution = fit_pairs(
            X, y, method.C * weights, reduction, gamma=method.gamma, tolerance=method.tolerance, pool=pool
        )
        machine = self._finish(solution.machine, X, y, weights)
        return Fit(
            machine,
            solution.dual,
            rows[reduction.kept],
            rows[solution.needed],
            rows[solution.support],
            seconds,
        )

    def load(self, file: ModelFile, classes: int, features: int) -> Machine:
        parameters, pairs = file.header.parameters, file.indices("pairs", (None, 2), classes)
        require(parameters.C is not None, "parameters")
        require(parameters.gamma is None or parameters.gamma > 0, "gamma")
        require(self._are_all_pairs(pairs, classes), "pairs")
        vectors, weights = file.floats("vectors", (None, features)), file.floats("weights", (None,))
        rows = file.indices("rows", weights.shape, len(vectors))
        columns = file.indices("columns", weights.shape, len(pairs))
        intercepts = file.floats("intercepts", (len(pairs),))
        return self._machine(pairs, intercepts, vectors, rows, columns, weights, parameters.gamma)

    def describe(self, parameters: Parameters, long: bool = False) -> str:
        kernel, values = "RBF" if parameters.gamma else "linear", f"C={parameters.C:g}"
        values += f", gamma={parameters.gamma:g}" if parameters.gamma else ""
        values += ", class weights" if parameters.class_weight else ""
        if long:
            return f"a support vector machine{self._qualifier} ({kernel} kernel, {values})"
        return f"{kernel} SVM{self._qualifier}, {values}"

    def describe_fit(self, parameters: Parameters, provenance: Provenance) -> str:
        total = sum(provenance.samples.values())
        kept = f"Of {total:,} samples the reduction ({parameters.reducer}) kept {provenance.kept:,}"
        repair = f" as a start, and the repair needed {provenance.needed:,}"
        kept += repair if parameters.repair else ", with no repair"
        return f"{kept}; {provenance.support:,} are support vectors."

    def summarise_fit(self, parameters: Parameters, provenance: Provenance) -> str:
        if not parameters.repair:
            return self.describe_fit(parameters, provenance)
        return f"Of {sum(provenance.samples.values()):,} samples, {provenance.support:,} are support vectors."

    def _pairs(self, X: np.ndarray, y: np.ndarray, method: Method) -> np.ndarray:
        return np.column_stack(np.triu_indices(y.max() + 1, 1))

    def _finish(self, machine: Machine, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Machine:
        return machine

    def _are_all_pairs(self, pairs: np.ndarray, classes: int) -> bool:
        return np.array_equal(pairs.T, np.triu_indices(classes, 1))


class TreePlanesLearner(SVMLearner):
    """The first paper's N-1 planes: one SVM for each edge of a tree over the classes."""

    _machine, _qualifier = TreePlanes, " along a tree of classes"

    def _pairs(self, X: np.ndarray, y: np.ndarray, method: Method) -> np.ndarray:
        return np.array(class_tree(X, y, find_seeds(X, y, method.seed)))

    def _finish(self, machine: Machine, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Machine:
        return _tree_planes(machine, X, y, weights)

    def _are_all_pairs(self, pairs: np.ndarray, classes: int) -> bool:
        return len(pairs) == len(set(pairs[:, 0])) == len(np.unique(pairs)) - 1 == classes - 1


def grid_labels(
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    test: np.ndarray,
    grid: Grid,
    tolerance: float,
    pool: SolverPool,
) -> np.ndarray:
    """The class of each ``test`` sample by the SVMs of a few thousand samples, as (C, gamma, sample)."""
    costs, gammas = grid
    labels = np.zeros((len(costs), len(gammas), len(test)), np.intp)
    if y.max() == 0 or not len(test):
        return labels
    rows, weights = merge_duplicates(X, y, weights)
    X, y = X[rows], y[rows]
    for column, gamma in enumerate(gammas):
        found = labels_by_cost(X, y, weights, test, costs, gamma, tolerance, pool) if gamma else None
        if found is None:
            methods = (Method(C, gamma, reducer="none", tolerance=tolerance) for C in costs)
            fits = (SVMLearner().fit(X, y, weights, method, pool) for method in methods)
            found = np.array([Predictor(fit.classifier).decide(test).labels for fit in fits])
        labels[:, column] = found
    return labels


def _reduction(X: np.ndarray, y: np.ndarray, pairs: np.ndarray, method: Method) -> Reduction:
    """Where the reduced set is only a start, a subsample is enough to find it."""
    if method.repair:
        return Reduction(pairs, reduce(method.reducer, X, y, method.seed, quick=True))
    subsets = reduce_pairs(method.reducer, X, y, method.seed)
    return Reduction.unrepaired({(i, j): subsets[i, j] for i, j in pairs.tolist()})


def _tree_planes(machine: Machine, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> TreePlanes:
    """Scale each plane to give distances, and turn it away from the root that suits the samples best.

    The paper speaks of a plane's "corresponding class" without saying which of its two that is. Rooting the
    tree gives each plane its own class.
    """
    norms = np.sqrt(squared_norms(machine, 1)).clip(1e-150)
    distances = Predictor(machine).decide(X, values=True).values / norms

    def rooted(root: int) -> tuple[TreePlanes, np.ndarray]:
        depth = np.full(len(machine.pairs) + 1, np.inf)
        depth[root] = 0
        for _ in machine.pairs:
            np.minimum.at(depth, machine.pairs, depth[machine.pairs[:, ::-1]] + 1)
        sides = np.sign(depth[machine.pairs[:, 0]] - depth[machine.pairs[:, 1]])
        turned = replace(
            machine,
            pairs=np.where(sides[:, None] > 0, machine.pairs, machine.pairs[:, ::-1]),
            intercepts=machine.intercepts * sides / norms,
            weights=machine.weights * (sides / norms)[machine.columns],
        )
        return TreePlanes(**vars(turned)), sides

    candidates = (rooted(root) for root in range(len(machine.pairs) + 1))
    return max(candidates, key=lambda each: weights @ (each[0].choose(distances * each[1])[0] == y))[0]


def _round_to_3_digits(value: float) -> float:
    return float(f"{value:.3g}")
