"""One fit: reduce, solve, repair."""

import time
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from rsclass.grouping import class_members
from rsclass.reduction.methods import reduce, reduce_pairs
from rsclass.reduction.multiseed import class_tree
from rsclass.reduction.seeds import find_seeds
from rsclass.svm.duplicates import merge_duplicates
from rsclass.svm.fit import Pair, fit_pairs
from rsclass.svm.machine import Classifier, Machine, NearestSeed, TreePlanes
from rsclass.svm.predict import Predictor, squared_norms
from rsclass.svm.team import Team


@dataclass(frozen=True)
class Method:
    """All that decides a fit, apart from the samples. ``gamma`` is None for the linear kernel."""

    C: float
    gamma: float | None
    reducer: str = "multiseed"
    repair: bool = True
    classifier: str = "svm"
    seed: int = 0
    tolerance: float = 1e-3


@dataclass(frozen=True, eq=False)
class Fit:
    """A classifier, and the indices of the samples that it was made from.

    The reduction ``kept`` some; ``needed`` adds those that the repair ever gave a weight; ``support`` is
    those that have one in the end, in the order of the vectors of ``dual``.
    """

    classifier: Classifier
    dual: Machine | None
    kept: np.ndarray
    needed: np.ndarray
    support: np.ndarray
    reduction_seconds: float


def fit(X: np.ndarray, y: np.ndarray, weights: np.ndarray, method: Method, team: Team) -> Fit:
    """Fit to float64 samples of the classes 0..K-1, all present. ``weights`` multiply C."""
    started = time.perf_counter()
    if method.classifier == "nearest-seed" or y.max() == 0:
        seeds = find_seeds(X, y, method.seed)
        return Fit(NearestSeed(X[seeds], y[seeds]), None, seeds, seeds, seeds, time.perf_counter() - started)

    rows = np.arange(len(y))
    if method.repair:  # as published, a reducer sees every copy of a sample
        rows, weights = merge_duplicates(X, y, weights)
        X, y = X.take(rows, axis=0), y[rows]
    starts = _starts(X, y, method)
    if method.classifier == "mst-planes":
        starts = {pair: starts[pair] for pair in class_tree(X, y, find_seeds(X, y, method.seed))}
    reduction_seconds = time.perf_counter() - started

    solution = fit_pairs(
        X,
        y,
        method.C * weights,
        starts,
        gamma=method.gamma,
        repair=method.repair,
        tolerance=method.tolerance,
        team=team,
    )
    machine = solution.machine
    if method.classifier == "mst-planes":
        machine = _tree_planes(machine, X, y, weights)
    kept = np.flatnonzero(np.bincount(np.concatenate(list(starts.values()))))
    return Fit(
        machine, solution.dual, rows[kept], rows[solution.needed], rows[solution.support], reduction_seconds
    )


def _starts(X: np.ndarray, y: np.ndarray, method: Method) -> dict[Pair, np.ndarray]:
    """Each pair's reduced set. Where it is only a start, a subsample is enough to find it."""
    if not method.repair:
        return reduce_pairs(method.reducer, X, y, method.seed)
    kept = reduce(method.reducer, X, y, method.seed, quick=True)
    members = [kept[each] for each in class_members(y[kept]).values()]
    return {
        (i, j): np.sort(np.concatenate([members[i], members[j]]))
        for i, j in combinations(range(len(members)), 2)
    }


def _tree_planes(machine: Machine, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> TreePlanes:
    """Scale each plane to give distances, and turn it away from the root that suits the samples best.

    The paper speaks of a plane's "corresponding class" without saying which of its two that is. Rooting the
    tree gives each plane its own class.
    """
    norms = np.sqrt(squared_norms(machine, 1)).clip(1e-150)
    distances = Predictor(machine).decide(X, values=True).values / norms

    def rooted(root: int) -> tuple[TreePlanes, np.ndarray]:
        depth = np.full(len(machine.pairs) + 1, np.inf)
        depth[root] = 0
        for _ in machine.pairs:
            np.minimum.at(depth, machine.pairs, depth[machine.pairs[:, ::-1]] + 1)
        sides = np.sign(depth[machine.pairs[:, 0]] - depth[machine.pairs[:, 1]])
        turned = replace(
            machine,
            pairs=np.where(sides[:, None] > 0, machine.pairs, machine.pairs[:, ::-1]),
            intercepts=machine.intercepts * sides / norms,
            weights=machine.weights * (sides / norms)[machine.columns],
        )
        return TreePlanes(**vars(turned)), sides

    candidates = (rooted(root) for root in range(len(machine.pairs) + 1))
    return max(candidates, key=lambda each: weights @ (each[0].choose(distances * each[1])[0] == y))[0]
