"""Choosing C and gamma on whole-polygon folds, once for the model and once for each held-out fold."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, product

import numpy as np

from rsclass.learning.dataset import ClassWeight, Dataset, learn
from rsclass.learning.fitting import Method
from rsclass.parallel import thread_map
from rsclass.progress import listening, track
from rsclass.svm.team import Team

SAMPLES = 2500
COSTS = (0.3, 3.0, 30.0, 300.0)  # C, for a training set of at most SAMPLES; a larger one needs less
WIDTHS = (0.03, 0.1, 0.3, 1.0, 3.0)  # gamma times the number of features
SCORE = "the mean of overall and class-averaged agreement on held-out polygons"


@dataclass(frozen=True, eq=False)
class Tuning:
    """The grid, and its scores as (C, gamma): on all folds, and for each fold on the others alone."""

    costs: list[float]
    gammas: list[float | None]
    scores: np.ndarray
    inner_scores: dict[int, np.ndarray]

    def best(self, without: int | None = None) -> tuple[float, float | None]:
        """C and gamma, chosen without any use of the fold ``without``.

        Few polygons make a noisy score, so each is averaged with its neighbours on the grid. Where the score
        cannot tell, the middle of the grid wins.
        """
        scores = np.pad(self.scores if without is None else self.inner_scores[without], 1, mode="edge")
        around = (scores[:-2, 1:-1] + scores[2:, 1:-1] + scores[1:-1, :-2] + scores[1:-1, 2:]) / 4
        rows, cols = np.indices(around.shape)
        off_centre = np.hypot(rows - len(self.costs) // 2, cols - len(self.gammas) // 2)
        row, col = np.unravel_index((scores[1:-1, 1:-1] + around - 1e-9 * off_centre).argmax(), around.shape)
        return self.costs[row], self.gammas[col]


def tune(
    data: Dataset,
    C: float | None,
    gamma: float | None,
    linear: bool,
    class_weight: ClassWeight,
    seed: int,
    threads: int | None,
) -> Tuning:
    """Score a grid over whichever of ``C`` and ``gamma`` is None, with the exact SVM of a subsample."""
    small = data.thinned(SAMPLES, seed)
    costs = [C] if C else [_rounded(cost * len(small) / len(data)) for cost in COSTS]
    gammas: list[float | None] = (
        [None] if linear else [gamma] if gamma else [_rounded(width / data.X.shape[1]) for width in WIDTHS]
    )
    grid, folds = list(product(costs, gammas)), data.folds
    # A model that saw neither fold a nor b scores a when b is held out, and b when a is: half the fits.
    left_out = list(combinations_with_replacement(folds, 2)) if len(grid) > 1 else []
    alone = Team(1)

    def hits(pair: tuple[int, int]) -> np.ndarray:
        held = np.isin(small.fold, pair)
        found = np.zeros((len(grid), len(small)), bool)
        if held.all():
            return found
        train, test = small[~held], small[held]
        with listening(None):
            for row, (cost, width) in zip(found, grid, strict=True):
                learned = learn(train, Method(cost, width, reducer="none"), class_weight, alone)
                row[held] = learned.classes[learned.predictor().decide(test.X).labels] == test.y
        return found

    found = dict(
        zip(left_out, track(thread_map(hits, left_out, threads), "Tuning", len(left_out)), strict=False)
    )

    def scores(without: int | None) -> np.ndarray:
        correct = np.zeros((len(grid), len(small)), bool)
        for fold in folds if found else ():
            other = fold if without is None else without
            correct[:, small.fold == fold] = found[min(fold, other), max(fold, other)][:, small.fold == fold]
        counted = replace(small, weight=small.weight * (small.scored & (small.fold != without)))
        return (correct @ _importance(counted)).reshape(len(costs), len(gammas))

    return Tuning(costs, gammas, scores(None), {fold: scores(fold) for fold in folds})


def _importance(data: Dataset) -> np.ndarray:
    """Each sample's share of the score."""
    totals = np.bincount(data.y, data.weight)
    if not totals.any():
        return data.weight
    return data.weight * (1 / totals.sum() + 1 / (np.count_nonzero(totals) * totals.clip(1)[data.y])) / 2


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
