"""Choosing C and gamma on whole-polygon folds, once for the model and once for each held-out fold."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from rsclass.base.grouping import class_members
from rsclass.base.log import log
from rsclass.progress import listening, track
from rsclass.svm.solve.pool import SolverPool
from rsclass.training.dataset import ClassWeight, Dataset
from rsclass.training.learner import Grid
from rsclass.training.learners import LEARNERS
from rsclass.training.options import TrainOptions
from rsclass.training.svm import grid_labels

SAMPLES = 2500
# Further deals choose nothing for the delivered model, and tune on fewer: so many, or so many a class.
FURTHER_SAMPLES, FURTHER_CLASS_SAMPLES = 800, 130
MOST_CLASSES = 64  # that are told apart from each other
TOLERANCE = 0.02  # enough to rank the grid
USUAL = (2, 2.5)  # the place on that grid that suits most scenes
PULL = 0.3  # the score that a squared step away from there must gain, times the number of polygons
SCORE = "the mean of overall and class-averaged agreement on held-out polygons"


@dataclass(frozen=True, eq=False)
class Tuning:
    """The grid, and its scores as (C, gamma): on all folds, and for each fold on the others alone."""

    costs: list[float]
    gammas: list[float | None]
    scores: np.ndarray
    inner_scores: dict[int, np.ndarray]
    polygons: int

    def best(self, without: int | None = None) -> tuple[float, float | None]:
        """C and gamma, chosen without any use of the fold ``without``.

        Few polygons make a noisy score. So each is averaged with its neighbours on the grid, and an unusual
        choice must be better by a margin that shrinks as polygons are added.
        """
        scores = np.pad(self.scores if without is None else self.inner_scores[without], 1, mode="edge")
        around = (scores[:-2, 1:-1] + scores[2:, 1:-1] + scores[1:-1, :-2] + scores[1:-1, 2:]) / 4
        rows, cols = np.indices(around.shape)
        unusual = (rows - USUAL[0]) ** 2 + (cols - USUAL[1]) ** 2
        merit = (scores[1:-1, 1:-1] + around) / 2 - PULL / self.polygons * unusual
        row, col = np.unravel_index(merit.argmax(), merit.shape)
        return self.costs[row], self.gammas[col]


def tune(data: Dataset, options: TrainOptions, class_weight: ClassWeight, further: bool = False) -> Tuning:
    """Score the learner's grid, with the exact SVM of a subsample.

    A ``further`` deal needs only each fold's choice, so its overall scores are the mean of the folds'.
    """
    seed, threads = options.seed, options.threads
    small = data.subsample(SAMPLES, seed)
    share = len(small) / len(data)
    if further:
        small = small.subsample(max(FURTHER_SAMPLES, FURTHER_CLASS_SAMPLES * (data.y.max() + 1)), seed)
    costs, gammas = LEARNERS[options.learner].grid(options, share, data.X.shape[1]) or ([1.0], [None])
    points, folds = len(costs) * len(gammas), data.folds
    if points > 1 and not folds and not further:
        log.warning(
            "No polygon can be held out, so C and gamma are not tuned. Draw several polygons for each class."
        )
    # A model that saw neither fold a nor b scores a when b is held out, and b when a is: half the fits.
    pairs = list(combinations(folds, 2)) + ([] if further else [(fold, fold) for fold in folds])
    pairs = pairs if points > 1 else []
    with SolverPool(threads) as pool, SolverPool(1) as alone:
        hits = pool.map(lambda pair: _hits(small, pair, (costs, gammas), class_weight, alone), pairs)
        found = dict(zip(pairs, track(hits, "Tuning", len(pairs)), strict=True))

    def scores(without: int | None) -> np.ndarray:
        correct = np.zeros((points, len(small)), bool)
        for fold in folds if found else ():
            other, own = fold if without is None else without, small.fold == fold
            if fold != without:
                correct[:, own] = found[min(fold, other), max(fold, other)][:, own]
        counted = replace(small, weight=small.weight * (small.scored & (small.fold != without)))
        return (correct * importance(counted)).sum(axis=1).reshape(len(costs), len(gammas))

    inner = {fold: scores(fold) for fold in folds}
    overall = np.mean(list(inner.values()), axis=0) if further and inner else scores(None)
    return Tuning(costs, gammas, overall, inner, len(np.unique(data.group)))


def _hits(
    data: Dataset, folds: tuple[int, int], grid: Grid, class_weight: ClassWeight, pool: SolverPool
) -> np.ndarray:
    """For each C and then each gamma, which samples of ``folds`` it gets right when trained on the rest."""
    held = np.isin(data.fold, folds)
    found = np.zeros((len(grid[0]) * len(grid[1]), len(data)), bool)
    if len(train := data.without(*folds)):
        scaler, weights = train.fit_scaler(), train.weighted(class_weight)
        X = scaler.apply(train.X)
        for classes in _similar_classes(X, train.y):
            own, tested = np.isin(train.y, classes), held & np.isin(data.y, classes)
            y, test = np.searchsorted(classes, train.y[own]), scaler.apply(data.X[tested])
            with listening(None):
                labels = grid_labels(X[own], y, weights[own], test, grid, TOLERANCE, pool)
            found[:, tested] = classes[labels.reshape(len(found), -1)] == data.y[tested]
    return found


def _similar_classes(X: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """The classes in sets of at most ``MOST_CLASSES``, which are joined from the closest means on.

    The pairs grow with the square of the classes, and those of distant classes say little about the grid.
    """
    members = class_members(y)
    classes, sets = np.array(list(members)), np.arange(len(members))
    if len(classes) <= MOST_CLASSES:
        return [classes]
    means, sizes = np.array([X[own].mean(axis=0) for own in members.values()]), np.ones_like(sets)
    apart = np.array([np.square(means - mean).sum(axis=1) for mean in means])
    np.fill_diagonal(apart, np.inf)
    while np.isfinite(apart.min()):
        a, b = np.unravel_index(apart.argmin(), apart.shape)
        sets[sets == b], sizes[a] = a, sizes[a] + sizes[b]
        apart[a] = apart[:, a] = np.where(sizes[a] + sizes > MOST_CLASSES, np.inf, apart[[a, b]].min(axis=0))
        apart[a, a] = apart[b] = apart[:, b] = np.inf
    return [classes[own] for own in class_members(sets).values()]


def importance(data: Dataset) -> np.ndarray:
    """Each sample's share of the score."""
    totals = np.bincount(data.y, data.weight)
    if not totals.any():
        return data.weight
    return data.weight * (1 / totals.sum() + 1 / (np.count_nonzero(totals) * totals.clip(1e-300)[data.y])) / 2
