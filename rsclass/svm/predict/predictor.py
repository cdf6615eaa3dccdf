"""Prediction: the labels of a float64 evaluation, from the cheapest stage that is sure of them."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from rsclass.base.threads import thread_count, thread_map
from rsclass.progress import check_cancelled
from rsclass.svm.blocks import PixelArray, Scaler, empty_block
from rsclass.svm.machine import Classifier, Machine, NearestSeed, TreePlanes
from rsclass.svm.predict import planning
from rsclass.svm.predict.cascade import Cascade, Stage
from rsclass.svm.predict.direct import find_nearest, settle_linear
from rsclass.svm.predict.vote import PairTable, Prediction, VoteBuffers

SAMPLE = 8192  # pixels that shape the cells
LEAST_SAMPLE = 1000
FEW_PIXELS = 1000
CHUNK = 2**18  # pixels that a thread takes at once, at most
CHUNK_COST = 1e10  # and multiplications, so that Ctrl-C is prompt
PLANE_VALUES = 2**20  # distances from pixels to planes that are held at once
SHARED_COST = 6e7  # less work than this does not repay starting threads


def nearest(
    X: np.ndarray, todo: np.ndarray, scaler: Scaler, vectors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For the rows ``todo`` of ``X``, the nearest of ``vectors`` and its distance, in their precision."""
    which, distances = np.zeros(len(X), np.int32), np.zeros(len(X), np.float32)
    find_nearest(
        PixelArray.of(X), todo, empty_block(X.shape[1], vectors.dtype), scaler, vectors, which, distances
    )
    return which, distances


class Predictor:
    """A classifier, ready for rows of pixels. Threads may share it.

    Parameters
    ----------
    classifier
        It works on the coordinates that ``scaler`` gives; without one, on the pixels as they are.
    merges
        A map class for each class. A pair of classes within one map class does not count for the margin.
    """

    def __init__(
        self, classifier: Classifier, scaler: Scaler | None = None, merges: np.ndarray | None = None
    ) -> None:
        bands = classifier.vectors.shape[1]
        self.classifier, self.scaler = classifier, scaler or Scaler(np.zeros(bands), np.ones(bands))
        self._planned = self._decided = 0
        if isinstance(classifier, Machine):
            pairs = classifier.pairs
            within = np.zeros(len(pairs)) if merges is None else merges[pairs[:, 0]] == merges[pairs[:, 1]]
            ignored = np.where(within, np.inf, 0)
            self._pair_table = PairTable(pairs, classifier.intercepts, ignored, np.arange(len(pairs)))
            if classifier.gamma is None:
                self._normals = classifier.normals()

    @cached_property
    def cascade(self) -> Cascade | None:
        """The stages of an RBF machine."""
        machine = self.classifier
        if not isinstance(machine, Machine) or machine.gamma is None:
            return None
        return Cascade(machine, machine.gamma, self.scaler)

    def decide(
        self,
        X: np.ndarray,
        todo: np.ndarray | None = None,
        slack: float | None = None,
        values: bool = False,
        threads: int | None = 1,
    ) -> Prediction:
        """Decide the rows of ``X`` (float32 or float64), or only ``todo``; the others then mean nothing.

        With ``slack``, also give margins that are right to within it. With ``values``, give every pair's
        value too: that of float64 or, with a slack, of float32. Only a machine that votes gives values.
        """
        classifier = self.classifier
        if not isinstance(classifier, NearestSeed | TreePlanes):
            return self._vote(classifier, X, todo, slack, values, threads)
        todo = np.arange(len(X)) if todo is None else todo
        if isinstance(classifier, NearestSeed):
            which, distances = nearest(X, todo, self.scaler, classifier.vectors)
            return Prediction(classifier.labels[which], -distances, np.empty((0, 0)))
        prediction = Prediction.empty(len(X), classifier, margins=True, values=False)
        for rows in np.array_split(todo, len(todo) * len(classifier.pairs) // PLANE_VALUES + 1):
            distances = self._vote(classifier, X[rows], None, None, True, threads).values
            prediction.labels[rows], prediction.margins[rows] = classifier.choose(distances)
        return prediction

    def _vote(
        self,
        machine: Machine,
        X: np.ndarray,
        todo: np.ndarray | None,
        slack: float | None,
        values: bool,
        threads: int | None,
    ) -> Prediction:
        count = len(X)
        pixels, prediction = PixelArray.of(X), Prediction.empty(count, machine, slack is not None, values)
        allowed = float(slack if slack is not None else 0 if values else np.inf)

        def settle(part: slice) -> None:
            check_cancelled()
            left = np.arange(part.start, part.stop) if todo is None else todo[part].copy()
            # Few pixels fill no blocks, which matters unless the whole vote is very long.
            # But a margin must not depend on how many pixels came with it.
            enough = max(len(left), len(machine.pairs)) >= FEW_PIXELS
            shortcuts = not values and (slack is not None or enough)
            for stage in self._stages(allowed, shortcuts):
                buffers = VoteBuffers.of(machine, stage.dtype, stage.errors, allowed)
                left = left[
                    : stage.settle(pixels, left, self._pair_table, buffers, prediction, *stage.arguments)
                ]
                if not len(left):
                    break

        parts = self._parts(machine, count if todo is None else len(todo), threads)
        list(thread_map(settle, parts, threads if len(parts) > 1 else 1))
        return prediction

    def decide_all(self, X: np.ndarray, threads: int | None, slack: float | None = None) -> Prediction:
        """``decide`` for every row, on threads, with the shortcuts that pay."""
        votes = not isinstance(self.classifier, TreePlanes)
        if self.cascade and votes and slack is None and len(X) >= FEW_PIXELS:
            self._decided += len(X)  # calls that are too small to repay them can do so together
            self.cascade.prepare(self._decided, np.inf, threads)
        self.compact(lambda: X, len(X), threads, slack)
        return self.decide(X, slack=slack, threads=threads)

    def compact(
        self, sample: Callable[[], np.ndarray], pixels: int, threads: int | None, slack: float | None = None
    ) -> None:
        """Prepare the shortcuts that pay for ``pixels`` pixels like ``sample()``. No label depends on it."""
        cascade = self.cascade
        if cascade is None or isinstance(cascade.machine, TreePlanes) or pixels <= 4 * self._planned:
            return
        cascade.prepare(pixels, slack or np.inf, threads)
        pays = planning.may_save_time(cascade.machine, pixels, cascade.fallback)
        if pays and len(X := sample()) >= LEAST_SAMPLE:
            self._planned, size = pixels, min(max(pixels // 32, LEAST_SAMPLE), SAMPLE)
            X = X[np.random.default_rng(0).choice(len(X), min(len(X), size), replace=False)]
            prediction = self.decide(X, slack=np.inf, values=True, threads=threads)
            cascade.compact(X, prediction, pixels, slack or np.inf, threads)

    def _stages(self, slack: float, shortcuts: bool) -> Iterator[Stage]:
        if self.cascade:
            yield from self.cascade.stages(slack, shortcuts)
        else:
            block = empty_block(self._normals.shape[1], np.float64)
            yield Stage(settle_linear, np.float64, 0, (block, self.scaler, self._normals))

    def _parts(self, machine: Machine, count: int, threads: int | None) -> list[slice]:
        """Equal parts, as many for each thread."""
        cost = count * (500 + (self.cascade.cost if self.cascade else planning.direct_cost(machine)))
        sharing = thread_count(threads) if cost > SHARED_COST else 1
        parts = sharing * math.ceil(max(count / CHUNK, cost / CHUNK_COST) / sharing)
        return [slice(count * i // parts, count * (i + 1) // parts) for i in range(parts)]


def squared_norms(machine: Machine, threads: int | None) -> np.ndarray:
    """The squared length of each pair's function in the kernel's space, without its intercept."""
    values = Predictor(machine).decide(machine.vectors, values=True, threads=threads).values
    terms = machine.weights * (values[machine.rows, machine.columns] - machine.intercepts[machine.columns])
    return np.bincount(machine.columns, terms, len(machine.pairs)).clip(0)
