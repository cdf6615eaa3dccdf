"""Labels equal to a float64 evaluation, reached by the cheapest way that is sure of them.

An RBF machine tries the series of its cells, then all vectors in float32, then in float64. Each way bounds
its own error, and passes on the pixels whose vote could turn within it.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rsclass.parallel import thread_count, thread_map
from rsclass.svm import compaction
from rsclass.svm.cells import Cells, settle_cells
from rsclass.svm.direct import find_nearest, settle_linear, settle_rbf
from rsclass.svm.kernel import Expansion, kernel_scale
from rsclass.svm.lanes import aligned, lane_count
from rsclass.svm.machine import Classifier, Machine, NearestSeed, TreePlanes
from rsclass.svm.pixels import Frame, Pixels
from rsclass.svm.vote import Ballot, Duels, Outcome

SAMPLE = 8192  # pixels that shape the cells
PROBES = 512  # further pixels on which the choice of cells is tried
CHUNK = 2**18


def _block(bands: int, dtype: Any) -> np.ndarray:
    block = aligned((bands, lane_count(dtype)), dtype)
    block.fill(0)
    return block


def nearest(
    X: np.ndarray, todo: np.ndarray, frame: Frame, vectors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For the rows ``todo`` of ``X``, the nearest of ``vectors`` and its distance, in their precision."""
    which, distances = np.zeros(len(X), np.int32), np.zeros(len(X), np.float32)
    find_nearest(Pixels.of(X), todo, _block(X.shape[1], vectors.dtype), frame, vectors, which, distances)
    return which, distances


class Predictor:
    """A classifier, ready for rows of pixels. Threads may share it.

    Parameters
    ----------
    classifier
        It works on the coordinates that ``frame`` gives; without one, on the pixels as they are.
    merges
        A map class for each class. A duel within one map class does not count for the margin.
    """

    def __init__(
        self, classifier: Classifier, frame: Frame | None = None, merges: np.ndarray | None = None
    ) -> None:
        bands = classifier.vectors.shape[1]
        self.classifier, self.frame = classifier, frame or Frame(np.zeros(bands), np.ones(bands))
        self.cells: Cells | None = None
        self._planned = 0
        if isinstance(classifier, NearestSeed):
            return
        pairs = classifier.pairs
        within = np.zeros(len(pairs), bool) if merges is None else merges[pairs[:, 0]] == merges[pairs[:, 1]]
        self._duels = Duels(pairs, classifier.intercepts, np.where(within, np.inf, 0))
        if classifier.gamma is None:
            self._normals = classifier.normals()
        else:
            self._prepare_rbf(classifier, classifier.gamma)

    def _prepare_rbf(self, machine: Machine, gamma: float) -> None:
        centre = machine.vectors.sum(axis=0) / max(len(machine.vectors), 1)
        self._kernel_frame = self.frame.then(centre, kernel_scale(gamma))
        vectors = (machine.vectors - centre) * kernel_scale(gamma)
        self._double = Expansion.of(vectors, machine.rows, machine.columns, machine.weights)
        self._single = self._double._replace(
            vectors=vectors.astype(np.float32), weights=self._double.weights.astype(np.float32)
        )
        # Roundings that can add up in one term, as docs/exactness.md counts them.
        roundings = 0.4 * (vectors.shape[1] + 4) + 1.5 * np.linalg.norm(vectors, axis=1)[machine.rows] + 12
        self._double_errors = machine.weight_sums(roundings + len(vectors)) * 2.0**-52
        self._single_errors = machine.weight_sums(roundings) * 2.0**-24 + 2 * self._double_errors

    def decide(
        self, X: np.ndarray, todo: np.ndarray | None = None, slack: float | None = None, values: bool = False
    ) -> Outcome:
        """Decide the rows ``todo`` of ``X`` (float32 or float64) on this thread. Other rows get class 0.

        With ``slack``, also give margins that are right to within it. With ``values``, give every pair's
        value, in float64.
        """
        machine, count = self.classifier, len(X)
        todo = np.arange(count) if todo is None else todo.copy()
        if isinstance(machine, NearestSeed):
            which, distances = nearest(X, todo, self.frame, machine.vectors)
            return Outcome(machine.labels[which].astype(np.int32), -distances, np.empty((0, 0)))
        values = values or isinstance(machine, TreePlanes)
        outcome = Outcome(
            np.zeros(count, np.int32),
            np.zeros(0 if slack is None else count, np.float32),
            np.zeros((count if values else 0, len(machine.pairs))),
        )
        self._settle(
            machine, Pixels.of(X), todo, 0.0 if values else np.inf if slack is None else float(slack), outcome
        )
        if isinstance(machine, TreePlanes):
            labels, margins = machine.choose(outcome.values)
            return Outcome(labels.astype(np.int32), margins.astype(np.float32), outcome.values)
        return outcome

    def _settle(
        self, machine: Machine, pixels: Pixels, todo: np.ndarray, slack: float, outcome: Outcome
    ) -> None:
        bands, classes = machine.vectors.shape[1], int(machine.pairs.max()) + 1

        def attempt(settle: Callable[..., int], dtype: Any, errors: Any, *arguments: Any) -> np.ndarray:
            lanes = lane_count(dtype)
            sums, bounds = aligned((2, len(machine.pairs), lanes), np.float64)
            bounds.T[:] = errors
            ballot = Ballot(
                sums, bounds, aligned((classes, 3, lanes), np.float64), aligned((3, lanes), np.float64), slack
            )
            return todo[: settle(pixels, todo, self._duels, ballot, outcome, *arguments)]

        if machine.gamma is None:
            attempt(settle_linear, np.float64, 0, _block(bands, np.float64), self.frame, self._normals)
            return
        if (cells := self.cells) is not None and slack > 0:
            todo = attempt(settle_cells, np.float32, 0, cells, compaction.queues_for(cells))
        if self._single_errors.max() < min(slack, 0.9):
            todo = attempt(
                settle_rbf,
                np.float32,
                self._single_errors,
                _block(bands, np.float32),
                self._kernel_frame,
                self._single,
            )
        attempt(settle_rbf, np.float64, 0, _block(bands, np.float64), self._kernel_frame, self._double)

    def cost(self) -> float:
        """Roughly the multiplications that one pixel takes without cells."""
        machine = self.classifier
        return compaction.direct_cost(machine) if isinstance(machine, Machine) else machine.vectors.size

    def decide_all(
        self, X: np.ndarray, threads: int | None, slack: float | None = None, values: bool = False
    ) -> Outcome:
        """``decide`` for every row, on threads, with cells where they pay."""
        if not values:
            self.compact(lambda: X, len(X), threads, slack)
        count = thread_count(threads) if len(X) * (self.cost() + 500) > 5e7 else 1
        size = CHUNK if self.cells is not None else int(min(CHUNK, 1e10 / self.cost() + 64))
        parts = count * math.ceil(len(X) / size / count)
        if parts <= 1:
            return self.decide(X, slack=slack, values=values)
        decided = thread_map(
            partial(self.decide, slack=slack, values=values), np.array_split(X, parts), count
        )
        return Outcome(*(np.concatenate(field) for field in zip(*decided, strict=True)))

    def squared_norms(self, threads: int | None) -> np.ndarray:
        """The squared length of each pair's function in the kernel's space, without its intercept."""
        machine = self.classifier
        assert isinstance(machine, Machine)
        sums = (
            Predictor(machine).decide_all(machine.vectors, threads, values=True).values - machine.intercepts
        )
        terms = machine.weights * sums[machine.rows, machine.columns]
        return np.bincount(machine.columns, terms, len(machine.pairs)).clip(0)

    def compact(
        self, sample: Callable[[], np.ndarray], pixels: int, threads: int | None, slack: float | None = None
    ) -> None:
        """Build cells if that pays for ``pixels`` pixels like ``sample()``. No label depends on it."""
        machine = self.classifier
        if type(machine) is not Machine or machine.gamma is None or pixels <= 4 * self._planned:
            return
        if not compaction.may_pay(machine, pixels) or len(raw := sample()) < 2 * PROBES:
            return
        self._planned = pixels
        frame = self.frame.then(np.zeros(raw.shape[1]), math.sqrt(2 * machine.gamma))
        raw = raw[np.random.default_rng(0).choice(len(raw), min(len(raw), SAMPLE + PROBES), replace=False)]
        points = frame.apply(raw).clip(-1e100, 1e100)

        errors = self._double_errors + np.abs(machine.intercepts) * 2.0**-51
        norms = np.sqrt(self.squared_norms(threads) + 2 * machine.weight_sums() * errors) + 1e-30

        probed = self.decide(raw[:PROBES], values=True)
        in_duel = (machine.pairs == probed.labels[:, None, None]).any(axis=2)
        leeway = (
            np.where(in_duel, np.abs(probed.values) / norms, np.inf)
            .min(axis=1)
            .clip(max=(slack or np.inf) / norms.max())
        )
        tree = compaction.Tree.grow(points[PROBES:], compaction.DEPTHS[-1])
        if choice := compaction.plan(machine, tree, points[:PROBES], leeway, pixels):
            cells = compaction.build(
                machine, frame, machine.vectors * math.sqrt(2 * machine.gamma), norms, tree, *choice, threads
            )
            self.cells = cells._replace(floors=cells.floors + 4 * self._double_errors)
