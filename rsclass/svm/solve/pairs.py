"""One-against-one training: each pair of classes is solved on its own, and the results are joined."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rsclass.base.grouping import class_members
from rsclass.base.threads import one_blas_thread
from rsclass.progress import Meter
from rsclass.svm.machine import Machine
from rsclass.svm.solve.linear import solve_linear
from rsclass.svm.solve.pool import SolverPool
from rsclass.svm.solve.problem import PairProblem, Scaled
from rsclass.svm.solve.rbf import solve_rbf
from rsclass.svm.solve.small_pairs import WHOLE, Classes, solve_small_pairs

Pair = tuple[int, int]

SHARED_PAIR = 15_000  # in a pair of fewer values, threads would only wait for the interpreter
EFFORT = 4  # steps for each sample of a small pair; one that needs more is quicker through subsets


@dataclass(frozen=True, eq=False)
class Solution:
    """A machine, the samples that support it, and those that its solver ever started from or gave a weight.

    ``dual`` is the machine written over the support vectors. For the RBF kernel it is the machine itself;
    a linear machine keeps one normal a pair instead, which is shorter and more precise.
    """

    machine: Machine
    dual: Machine
    support: np.ndarray
    needed: np.ndarray


class Reduction(NamedTuple):
    """The ``pairs`` of classes to solve, as rows, and the samples that were ``kept``.

    With ``subsets``, each pair is solved on its own subset alone. Without, it starts from the kept samples
    and is repaired to the SVM of all.
    """

    pairs: np.ndarray
    kept: np.ndarray
    subsets: Mapping[Pair, np.ndarray] | None = None

    @classmethod
    def unrepaired(cls, subsets: Mapping[Pair, np.ndarray]) -> "Reduction":
        kept = np.flatnonzero(np.bincount(np.concatenate(list(subsets.values()))))
        return cls(np.array(list(subsets)), kept, subsets)


def fit_pairs(
    X: np.ndarray,
    y: np.ndarray,
    costs: np.ndarray,
    reduction: Reduction,
    *,
    gamma: float | None,
    tolerance: float,
    pool: SolverPool,
) -> Solution:
    """Solve each pair of classes. ``costs`` is each sample's C."""
    points, (pairs, kept, subsets) = Scaled.of(X, gamma), reduction
    solver = solve_linear if gamma is None else solve_rbf
    of_class, sizes = class_members(y), np.bincount(y)[pairs].sum(axis=1)
    meter, is_kept = Meter("Training", sizes.tolist()), np.bincount(kept, minlength=len(y)) > 0
    needed, solved = is_kept.copy(), np.zeros(len(pairs), bool)
    intercepts, normals = np.zeros(len(pairs)), np.zeros((len(pairs), X.shape[1] if gamma is None else 0))

    # Both give the pair, the sample and the weight of each support vector.
    def solve_batch(classes: Classes, numbers: np.ndarray) -> tuple[np.ndarray, ...]:
        found = solve_small_pairs(classes, pairs[numbers], [1], tolerance, EFFORT, pool)
        intercepts[numbers], solved[numbers] = found.intercepts, found.solved
        for number in numbers[found.solved].tolist():
            meter.report(number, 1)
        columns = np.repeat(numbers, np.diff(found.ends))
        good = solved[columns]
        return columns[good], classes.samples[found.places[good]], found.weights[good]

    def solve(number: int) -> tuple[np.ndarray, ...]:
        i, j = pairs[number].tolist()
        members = subsets[i, j] if subsets else np.sort(np.concatenate([of_class[i], of_class[j]]))
        limits = np.where(y[members] == i, 1.0, -1.0) * costs[members]
        start, report = is_kept[members].nonzero()[0], partial(meter.report, number)
        found = solver(PairProblem(points, members, limits, start, tolerance, pool, report))
        report(1)
        needed[members[found.moved]], intercepts[number] = True, found.intercept
        if gamma is None:
            normals[number] = found.normal
        used = found.weights.nonzero()[0]
        return np.full(len(used), number), members[used], found.weights[used]

    # The largest pairs go first, so that no thread is left alone with one at the end.
    order = np.argsort(-sizes, kind="stable")
    parts: list[tuple[np.ndarray, ...]] = []
    if gamma is not None and not subsets and len(small := order[sizes[order] <= WHOLE]):
        classes = Classes.of(points, y, costs, kept, pairs[small].ravel())
        parts += pool.map(
            partial(solve_batch, classes), [small[each] for each in classes.batches(pairs[small])]
        )
        needed[classes.moved()] = True
    if len(left := order[~solved[order]]):
        with one_blas_thread if gamma is None else nullcontext():
            mapping = pool.map if sizes[left].mean() * (X.shape[1] + 8) > SHARED_PAIR else map
            parts += mapping(solve, left.tolist())
    columns, used, weights = map(np.concatenate, zip(*parts, strict=True))

    support = np.flatnonzero(np.bincount(used))
    support, row_of = support[np.argsort(y[support], kind="stable")], np.empty(len(y), np.intp)
    row_of[support] = np.arange(len(support))
    offsets = intercepts - (normals @ points.centre if gamma is None else 0)
    machine = dual = Machine(pairs, offsets, X[support], row_of[used], columns, weights, gamma)
    if gamma is None:
        each = np.arange(len(pairs))
        machine = Machine(pairs, offsets, normals, each, each, np.ones(len(pairs)), None)
    return Solution(machine, dual, support, np.flatnonzero(needed))
