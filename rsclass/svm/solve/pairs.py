"""One-against-one training: each pair of classes is solved on its own, and the results are joined."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np

from rsclass.base.grouping import class_members
from rsclass.base.threads import one_blas_thread
from rsclass.progress import Meter
from rsclass.svm.kernel import kernel_scale, rough_median
from rsclass.svm.machine import Machine
from rsclass.svm.solve.linear import solve_linear
from rsclass.svm.solve.pool import SolverPool
from rsclass.svm.solve.problem import PairProblem
from rsclass.svm.solve.rbf import solve_rbf

Pair = tuple[int, int]

SHARED_PAIR = 15_000  # in a pair of fewer values, threads would only wait for the interpreter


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


def fit_pairs(
    X: np.ndarray,
    y: np.ndarray,
    costs: np.ndarray,
    starts: Mapping[Pair, np.ndarray],
    *,
    gamma: float | None,
    repair: bool,
    tolerance: float,
    pool: SolverPool,
) -> Solution:
    """Solve each pair in ``starts`` from those samples: on them alone, or repaired to the SVM of all."""
    centre = rough_median(X)
    points = X - centre
    if gamma is not None:
        points *= kernel_scale(gamma)
    pairs, solver = list(starts), solve_linear if gamma is None else solve_rbf
    of_class, sizes = class_members(y), np.bincount(y)[np.array(pairs)].sum(axis=1)
    meter = Meter("Training", sizes.tolist())

    def solve(number: int) -> tuple:
        pair = pairs[number]
        members = np.sort(np.concatenate([of_class[c] for c in pair])) if repair else starts[pair]
        limits = np.where(y[members] == pair[0], 1.0, -1.0) * costs[members]
        start, report = members.searchsorted(starts[pair]), partial(meter.report, number)
        found = solver(PairProblem(points, members, limits, start, tolerance, pool, report))
        report(1)
        found.moved[start] = True
        used = (found.weights != 0).nonzero()[0]
        return members[used], found.weights[used], found.intercept, members[found.moved], found.normal

    # The largest pairs go first, so that no thread is left alone with one at the end.
    order = np.argsort(-sizes, kind="stable")
    with one_blas_thread if gamma is None else nullcontext():
        mapping = pool.map if sizes.mean() * (X.shape[1] + 8) > SHARED_PAIR else map
        solved = list(mapping(solve, order.tolist()))
    samples, weights, intercepts, needed, normals = zip(*(solved[p] for p in np.argsort(order)), strict=True)

    used = np.concatenate(samples)
    keys, rows = np.unique(y[used] * len(y) + used, return_inverse=True)
    support = keys % len(y)
    columns = np.repeat(np.arange(len(pairs)), [len(each) for each in samples])
    offsets = np.array(intercepts) - (np.array(normals) @ centre if gamma is None else 0)
    machine = dual = Machine(
        np.array(pairs), offsets, X[support], rows, columns, np.concatenate(weights), gamma
    )
    if gamma is None:
        each = np.arange(len(pairs))
        machine = Machine(dual.pairs, offsets, np.array(normals), each, each, np.ones(len(pairs)), None)
    return Solution(machine, dual, support, np.flatnonzero(np.bincount(np.concatenate(needed))))
