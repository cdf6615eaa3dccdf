"""Holding out each fold of a deal in turn, and knowing when enough deals have been made."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np

from rsclass.base.threads import thread_map
from rsclass.progress import listening, track
from rsclass.svm.solve.pool import SolverPool
from rsclass.training.confidence import SLACK
from rsclass.training.dataset import ClassWeight, Dataset, ScaledFit, learn
from rsclass.training.learner import Method
from rsclass.training.learners import LEARNERS
from rsclass.training.tuning import Tuning

SMALL_FIT = 12_000  # samples
STANDARD_ERROR = 0.009  # of the mean of the deals; twenty seeds then span under 5 points
MOST_DEALS = 14
USUAL_SPREAD = 0.3  # of one deal's figure, as a share of the figure's own standard error
USUAL_ERROR = 0.15  # more error than this is in groups that every deal gets wrong, and adds no spread
USUAL_WORTH = 2  # how many deals that expectation counts for


@dataclass(frozen=True, eq=False)
class Deal:
    """One deal of the groups into folds. ``data`` has its folds, and says which samples it scores.

    ``labels`` is each sample's class by its fold's model in ``models``, which neither saw the fold nor was
    tuned on it. It is -1 where the sample is not scored.
    """

    data: Dataset
    tuning: Tuning
    models: dict[int, ScaledFit]
    labels: np.ndarray
    margins: np.ndarray


def hold_out(
    data: Dataset,
    tuning: Tuning,
    method: Method,
    class_weight: ClassWeight,
    merges: np.ndarray,
    size: int,
    pool: SolverPool,
) -> Deal:
    """Label each fold by ``method``, with the C and gamma of the other folds, fitted to ``size`` of them."""
    labels, margins, folds = np.full(len(data), -1, np.int16), np.zeros(len(data), np.float32), data.folds
    # A small fit has little to share among threads, so several folds are fitted at once instead.
    small = min(len(data), size) <= SMALL_FIT and LEARNERS[method.classifier].fits_side_by_side
    at_once = min(pool.size, len(folds)) if small and folds else 1

    def label_fold(fold: int, rest: Dataset) -> ScaledFit:
        (C, gamma), test = tuning.best(fold), (data.fold == fold) & data.scored
        with listening(None), SolverPool(pool.size // at_once) if at_once > 1 else nullcontext(pool) as own:
            learned = learn(rest, replace(method, C=C, gamma=gamma), class_weight, own)
        prediction = learned.predictor(merges).decide_all(data.X[test], own.size, slack=SLACK)
        labels[test], margins[test] = learned.classes[prediction.labels], prediction.margins
        return learned

    rests = ((fold, data.without(fold).subsample(size, method.seed)) for fold in folds)
    fits = track(
        thread_map(lambda each: label_fold(*each), rests, at_once), "Holding out polygons", len(folds)
    )
    return Deal(data, tuning, dict(zip(folds, fits, strict=True)), labels, margins)


def enough_deals(deals: Sequence[Deal], merges: np.ndarray) -> bool:
    """Whether the mean agreement of ``deals`` would be much the same with another seed.

    A few deals often agree by chance. So their spread is pooled with the one to be expected, which is
    large where the groups are few or unequal and errors are common.
    """
    data = deals[0].data
    if len(deals) >= MOST_DEALS or not data.folds:
        return True
    sizes, errors = np.bincount(data.group, data.weight * data.scored), []
    for deal in deals:
        weight = data.weight * deal.data.scored
        wrong = np.bincount(data.group, weight * (merges[deal.labels] != merges[data.y]))
        errors.append(wrong / (weight.sum() or 1))
    totals = np.sum(errors, axis=1)
    error = min(totals.mean(), USUAL_ERROR)
    expected = USUAL_SPREAD**2 * error * (1 - error) * (sizes @ sizes) / sizes.sum() ** 2
    seen = max(totals.var(), np.var(errors, axis=0).sum())  # groups' changes may cancel by chance
    variance = (USUAL_WORTH * expected + len(deals) * seen) / (USUAL_WORTH + len(deals) - 1)
    return bool(variance / len(deals) <= STANDARD_ERROR**2)
