"""Prediction: the labels of a float64 evaluation, from the cheapest stage that is sure of them.

For the RBF kernel the stages are a cell's series, every support vector in float32, and then in float64. Each
bounds its own error, and passes on the pixels whose label could change within that error.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from rsclass.base.threads import thread_count, thread_map
from rsclass.progress import check_cancelled
from rsclass.svm.blocks import PixelArray, Scaler, empty_block
from rsclass.svm.kernel import Expansion, kernel_scale, rough_median
from rsclass.svm.machine import Classifier, Machine, NearestSeed, TreePlanes
from rsclass.svm.predict import planning as compaction
from rsclass.svm.predict.cells import Cells, Queues, settle_cells
from rsclass.svm.predict.direct import find_nearest, settle_linear, settle_rbf
from rsclass.svm.predict.vote import PairTable, Prediction, VoteBuffers


class Stage(NamedTuple):
    """A ``settle`` function, its precision, each pair's error where fixed, and its own arguments."""

    settle: Callable[..., int]
    dtype: Any
    errors: np.ndarray | float
    arguments: tuple


class Cascade:
    """The prediction stages of an RBF machine, for pixels that ``scaler`` has yet to standardise."""

    def __init__(self, machine: Machine, gamma: float, scaler: Scaler) -> None:
        centre = rough_median(machine.vectors)
        vectors = (machine.vectors - centre) * kernel_scale(gamma)
        self.machine, self.scaler = machine, scaler.then(centre, kernel_scale(gamma))
        self.cells: Cells | None = None
        self.double = Expansion.of(vectors, machine.rows, machine.columns, machine.weights)
        self.single = self.double._replace(
            vectors=vectors.astype(np.float32), weights=self.double.weights.astype(np.float32)
        )
        # Roundings that can add up in one term, as docs/exactness.md counts them.
        roundings = 0.4 * (vectors.shape[1] + 4) + 1.5 * np.linalg.norm(vectors, axis=1)[machine.rows] + 12
        self.double_errors = machine.weight_sums(roundings + len(vectors)) * 2.0**-52
        self.single_errors = machine.weight_sums(roundings) * 2.0**-24 + 2 * self.double_errors

    def stages(self, slack: float) -> Iterator[Stage]:
        """The stages whose error can be below ``slack``, with working arrays for one thread."""
        bands = self.machine.vectors.shape[1]
        if (cells := self.cells) is not None and slack > 0:
            yield Stage(settle_cells, np.float32, 0, (cells, Queues.of(cells)))
        if self.single_errors.max() < min(slack, 0.9):
            yield Stage(
                settle_rbf,
                np.float32,
                self.single_errors,
                (empty_block(bands, np.float32), self.scaler, self.single),
            )
        yield Stage(settle_rbf, np.float64, 0, (empty_block(bands, np.float64), self.scaler, self.double))

    def compact(
        self,
        sample: np.ndarray,
        prediction: Prediction,
        squared_norms: np.ndarray,
        pixels: int,
        slack: float,
        threads: int | None,
    ) -> None:
        """Build cells for ``pixels`` pixels like ``sample``, whose ``prediction`` has the values."""
        machine = self.machine
        errors = self.double_errors + np.abs(machine.intercepts) * 2.0**-51
        norms = np.sqrt(squared_norms + 2 * machine.weight_sums() * errors) + 1e-30
        involves_winner = (machine.pairs == np.arange(machine.classes)[:, None, None]).any(axis=2)[
            prediction.labels
        ]
        allowed_tail = (
            np.where(involves_winner, np.abs(prediction.values) / norms, np.inf)
            .min(axis=1)
            .clip(max=slack / norms.max())
        )

        unit = math.sqrt(2 * math.log(2))  # from the kernel's coordinates to the series'
        scaler = self.scaler.then(np.zeros(sample.shape[1]), unit)
        points = scaler.apply(sample).clip(-compaction.REACH, compaction.REACH)
        tree = compaction.Tree.grow(points)
        if (degrees := compaction.plan(machine, tree, points, allowed_tail, pixels)) is not None:
            cells = compaction.build(
                machine, scaler, self.double.vectors * unit, norms, tree, degrees, threads
            )
            self.cells = cells._replace(floors=cells.floors + 4 * self.double_errors)


SAMPLE = 8192  # pixels that shape the cells
LEAST_SAMPLE = 1000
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
        self.cascade: Cascade | None = None
        self._planned = 0
        if isinstance(classifier, Machine):
            pairs = classifier.pairs
            within = np.zeros(len(pairs)) if merges is None else merges[pairs[:, 0]] == merges[pairs[:, 1]]
            self._pair_table = PairTable(pairs, classifier.intercepts, np.where(within, np.inf, 0))
            if classifier.gamma is None:
                self._normals = classifier.normals()
            else:
                self.cascade = Cascade(classifier, classifier.gamma, self.scaler)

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
        value too, which without a slack is that of float64. Only a machine that votes gives values.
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
            for stage in self._stages(allowed):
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
        """``decide`` for every row, on threads, with cells where they pay."""
        self.compact(lambda: X, len(X), threads, slack)
        return self.decide(X, slack=slack, threads=threads)

    def compact(
        self, sample: Callable[[], np.ndarray], pixels: int, threads: int | None, slack: float | None = None
    ) -> None:
        """Build cells if that pays for ``pixels`` pixels like ``sample()``. No label depends on it."""
        cascade = self.cascade
        if cascade is None or isinstance(cascade.machine, TreePlanes) or pixels <= 4 * self._planned:
            return
        if compaction.may_save_time(cascade.machine, pixels) and len(X := sample()) >= LEAST_SAMPLE:
            self._planned = pixels
            X = X[np.random.default_rng(0).choice(len(X), min(len(X), SAMPLE), replace=False)]
            prediction = self.decide(X, slack=np.inf, values=True, threads=threads)
            cascade.compact(
                X, prediction, squared_norms(cascade.machine, threads), pixels, slack or np.inf, threads
            )

    def _stages(self, slack: float) -> Iterator[Stage]:
        if self.cascade:
            yield from self.cascade.stages(slack)
        else:
            block = empty_block(self._normals.shape[1], np.float64)
            yield Stage(settle_linear, np.float64, 0, (block, self.scaler, self._normals))

    def _parts(self, machine: Machine, count: int, threads: int | None) -> list[slice]:
        """Equal parts, as many for each thread."""
        compact = self.cascade is not None and self.cascade.cells is not None
        cost = count * (500 + compaction.direct_cost(machine) / (10 if compact else 1))
        sharing = thread_count(threads) if cost > SHARED_COST else 1
        parts = sharing * math.ceil(max(count / CHUNK, cost / CHUNK_COST) / sharing)
        return [slice(count * i // parts, count * (i + 1) // parts) for i in range(parts)]


def squared_norms(machine: Machine, threads: int | None) -> np.ndarray:
    """The squared length of each pair's function in the kernel's space, without its intercept."""
    values = Predictor(machine).decide(machine.vectors, values=True, threads=threads).values
    terms = machine.weights * (values[machine.rows, machine.columns] - machine.intercepts[machine.columns])
    return np.bincount(machine.columns, terms, len(machine.pairs)).clip(0)
