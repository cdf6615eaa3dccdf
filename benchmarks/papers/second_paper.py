"""Guraksin and Uguz's Table 1: three reducers, with the linear kernel."""

from collections.abc import Iterator

import numpy as np

from benchmarks.papers.common import SPLITS, Split, print_table
from rsclass.reduction.methods import reduce_pairs
from rsclass.svm.predict.predictor import Predictor
from rsclass.svm.solve.pairs import Reduction, fit_pairs
from rsclass.svm.solve.pool import SolverPool

COSTS = (1.0, 0.1, 10.0, 0.01, 100.0)  # the first of those that tie is taken

# Accuracy and share of the training set, as printed.
PRINTED = {
    "Wine": {
        "none": (100, 100),
        "pca": (100, 68.89),
        "mahalanobis": (100, 48.33),
        "euclidean": (95.45, 22.78),
    },
    "Iris": {
        "none": (98, 100),
        "pca": (98, 78.93),
        "mahalanobis": (97.33, 34.96),
        "euclidean": (94.67, 8.78),
    },
    "Pima": {
        "none": (77.86, 100),
        "pca": (77.60, 87.76),
        "mahalanobis": (77.08, 43.49),
        "euclidean": (65.10, 40.10),
    },
}


def measure(split: Split, reducer: str, C: float) -> tuple[float, float]:
    """Accuracy, and the share summed over the pairs of classes. Only the SVM sees standardised features."""
    starts, scaled = reduce_pairs(reducer, split.X, split.y), split.scaled()
    with SolverPool(1) as pool:
        costs = np.full(len(split.y), C)
        found = fit_pairs(
            scaled.X, split.y, costs, Reduction.unrepaired(starts), gamma=None, tolerance=1e-3, pool=pool
        )
    labels = Predictor(found.machine).decide(scaled.X_test).labels
    return (labels == split.y_test).mean(), sum(map(len, starts.values())) / (len(split.y) * split.y.max())


def tuned_cost(split: Split, reducer: str) -> float:
    """The best C for ``reducer`` in five folds of the training samples."""
    return max(COSTS, key=lambda C: round(sum(measure(fold, reducer, C)[0] for fold in split.folds(5)), 9))


def _rows() -> Iterator[list[str]]:
    for data, printed in PRINTED.items():
        for reducer, (their_accuracy, their_share) in printed.items():
            found = [measure(split, reducer, tuned_cost(split, reducer)) for split in SPLITS[data]()]
            accuracy, share = 100 * np.mean(found, axis=0)
            figures = (f"{value:.2f}" for value in (their_accuracy, accuracy, their_share, share))
            yield [data if reducer == "none" else "", reducer, *figures]


def table_1() -> None:
    header = ["data", "reducer", "printed accuracy %", "ours", "printed share %", "ours"]
    print_table("The second paper's Table 1", header, _rows(), names=2)
