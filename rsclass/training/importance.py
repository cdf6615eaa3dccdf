"""Which features matter: the agreement that held-out polygons lose when a feature is shuffled."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from rsclass.base.threads import thread_map
from rsclass.training.deals import Deal

SAMPLES = 2000
MANY_FEATURES = 40  # beyond this, half the samples must do
MOST_RUNS = 20  # more features than this are shuffled in runs of neighbours
RIDGE = 1e-4  # lets correlations be inverted where one feature repeats others


@dataclass(frozen=True)
class Importance:
    """What a run of features is worth, in shares of the held-out samples.

    ``loss`` is the agreement lost when the run is shuffled. ``own_loss`` is that lost when only the part is
    shuffled that a linear regression on the other features does not explain, so it is small where others
    repeat the run. The map class ``hardest_hit`` loses most by the shuffling, namely ``class_loss``.
    """

    features: range
    loss: float
    own_loss: float
    hardest_hit: int
    class_loss: float


def feature_importance(
    deal: Deal, merges: np.ndarray, seed: int, threads: int | None = 1
) -> list[Importance]:
    """Permutation importance by the deal's held-out models. Empty if nothing was held out."""
    size = SAMPLES if deal.data.X.shape[1] <= MANY_FEATURES else SAMPLES // 2
    data = deal.data[deal.data.scored & ~deal.data.outlier].subsample(size, seed)
    if not len(data):
        return []
    data = data[np.tile(np.arange(len(data)), max(size // len(data), 1))]  # a few are shuffled many times
    X, weight, truth = data.X, data.weight / data.weight.sum(), merges[data.y]
    donors = np.random.default_rng(seed).choice(len(X), len(X), p=weight)
    held_out = [
        (np.flatnonzero(data.fold == fold), learned.predictor(), merges[learned.classes])
        for fold, learned in deal.models.items()
    ]

    def right_by_class(run: range, values: np.ndarray) -> np.ndarray:
        """The weight that each class gets right, with ``values`` in the place of a run's."""
        changed, right = X.copy(), np.zeros(len(X))
        changed[:, run] = values
        for rows, predictor, positions in held_out:
            right[rows] = positions[predictor.decide(changed, rows).labels[rows]] == truth[rows]
        return np.bincount(truth, weight * right)

    deviation = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
    standard = (X - X.mean(axis=0)) / deviation
    correlation = standard.T @ standard / len(X)
    precision = np.linalg.inv(correlation + RIDGE * np.eye(len(correlation)))
    before, totals = right_by_class(range(0), X[:, :0]), np.bincount(truth, weight).clip(1e-300)

    def worth(run: range) -> Importance:
        own, block = X[:, run], precision[np.ix_(run, run)]
        residual = standard @ (precision[:, run] @ np.linalg.inv(block)) * deviation[run]
        explained = (own - residual + residual[donors]).clip(own.min(axis=0), own.max(axis=0))
        lost, own_lost = before - right_by_class(run, own[donors]), before - right_by_class(run, explained)
        hit = int((lost / totals).argmax())
        return Importance(run, float(lost.sum()), float(own_lost.sum()), hit, float(lost[hit] / totals[hit]))

    return list(thread_map(worth, similar_runs(correlation, MOST_RUNS), threads))


def similar_runs(correlation: np.ndarray, most: int) -> list[range]:
    """The features in at most so many runs of neighbours, joined by Ward's rule on their correlation.

    No run is over three times the mean length. Otherwise, lone noisy bands would take up most of the runs.
    """
    longest = 3 * len(correlation) / most

    @cache
    def spread(start: int, stop: int) -> float:
        if stop - start > longest:
            return np.inf
        block = np.abs(correlation[start:stop, start:stop])
        return float(block.trace() - block.sum() / len(block))

    edges = list(range(len(correlation) + 1))
    while len(edges) > most + 1:
        costs = [
            spread(a, c) - spread(a, b) - spread(b, c)
            for a, b, c in zip(edges, edges[1:], edges[2:], strict=False)
        ]
        del edges[1 + costs.index(min(costs))]
    return list(map(range, edges, edges[1:]))
