"""Every method on one fold: what it keeps, how long it takes and what it answers."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from numba.core import event

from rsclass.reduction.drawing import random_sample
from rsclass.reduction.methods import METHODS
from rsclass.svm.solve.pool import SolverPool
from rsclass.training.dataset import ClassWeight, Dataset, ScaledFit, learn
from rsclass.training.learner import Method
from rsclass.training.learners import LEARNERS

T = TypeVar("T")

REDUCERS = tuple(name for name in METHODS if name != "none")
REPAIRED, ALONE, SAME_SIZE = "repaired", "no repair", "random, same size"


class Variant(NamedTuple):
    """A line of the comparison: a reducer or classifier, and how it is used."""

    method: str
    variant: str = ""

    def applied_to(self, full: Method) -> Method:
        if self == FULL:
            return full
        repair = self.variant == REPAIRED
        if self.method in REDUCERS:
            return replace(full, reducer=self.method, repair=repair)
        return replace(full, reducer="multiseed", repair=repair, classifier=self.method)


FULL, FOREST = Variant("full SVM"), Variant("random-forest")


@dataclass(frozen=True, eq=False)
class Trial:
    """One method on one fold. Its answers are classes of the dataset."""

    kept: int
    needed: int
    vectors: int
    seconds: tuple[float, float, float]  # to reduce, to train and to predict
    held_out: np.ndarray
    mapped: np.ndarray


def entries(reducers: Sequence[str] = ()) -> list[Variant]:
    """The full SVM and ``reducers``, or else every method. A random sample follows the set it matches."""
    found = [FULL]
    for name in dict.fromkeys(reducers or REDUCERS):
        found += [Variant(name, REPAIRED), Variant(name, ALONE)]
        if name != "random":
            found.append(Variant(name, SAME_SIZE))
    if not reducers:
        found += [
            Variant("mst-planes", REPAIRED),
            Variant("mst-planes", ALONE),
            Variant("nearest-seed"),
            FOREST,
        ]
    return found


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """``work()`` and its seconds. If numba compiled or loaded code meanwhile, those of a second call."""
    for _ in range(2):
        with event.install_recorder("numba:compiler_lock") as compilations:
            started = time.perf_counter()
            result = work()
            seconds = time.perf_counter() - started
        if not compilations.buffer:
            break
    return result, seconds


def trials(
    chosen: Sequence[Variant],
    train: Dataset,
    test: np.ndarray,
    pixels: np.ndarray,
    full: Method,
    class_weight: ClassWeight,
    pool: SolverPool,
) -> Iterator[Trial]:
    """Fit each entry with the parameters of ``full``, and let it label ``test`` and, timed, ``pixels``."""
    kept = len(train)
    for entry in chosen:
        if entry.variant == SAME_SIZE:
            learned, seconds = timed(partial(_learn_at_random, train, kept, full, class_weight, pool))
        else:
            learned, seconds = timed(partial(learn, train, entry.applied_to(full), class_weight, pool))
        result, predictor = learned.fit, learned.predictor()
        mapped, predicting = timed(partial(predictor.decide, pixels))
        # Copies of a sample are merged before an exact fit, but all of them count.
        kept, needed = (len(train),) * 2 if entry == FULL else (len(result.kept), len(result.needed))
        reducing = 0.0 if entry == FULL else result.reduction_seconds
        yield Trial(
            kept,
            needed,
            len(result.support),
            (reducing, seconds - reducing, predicting),
            learned.classes[predictor.decide(test).labels],
            learned.classes[mapped.labels],
        )


def _learn_at_random(
    data: Dataset, size: int, full: Method, class_weight: ClassWeight, pool: SolverPool
) -> ScaledFit:
    """As ``learn``, from ``size`` random samples. Scaling and class weights still come from all."""
    scaler = data.fit_scaler()
    classes, y = np.unique(data.y, return_inverse=True)
    rows = random_sample(y, size / len(y), full.seed)
    weights = data.weighted(class_weight)[rows]
    result = LEARNERS["svm"].fit(
        scaler.apply(data.X[rows]), y[rows], weights, replace(full, repair=False), pool
    )
    return ScaledFit(result, scaler, classes, LEARNERS["svm"])
