"""The exact two-class RBF SVM, by repair: solve on some samples, check all, bring back the violators.

A large problem is solved through subsets a few times smaller, each of them in the same way, down to a size
at which SMO holds the kernel matrix. Samples that stay far from the margin are so visited only a few times,
by one fused pass, and memory stays linear. See ``smo`` for the terms.
"""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from rsclass.svm.kernel import GROUP, Expansion
from rsclass.svm.lanes import aligned, lane_count
from rsclass.svm.smo import RESIDUAL, ROUGH, WEIGHT, WORK, fill_rows, optimise
from rsclass.svm.subproblem import add_pass, copy_points, most_urgent, rounding, survey
from rsclass.svm.task import NOT_CONVERGED, Solved, Task
from rsclass.svm.team import Team

log = logging.getLogger(__name__)

WHOLE = 3000  # SMO takes a pair of classes up to this size whole,
SMALL = 2000  # and a subset up to this size,
LARGEST = 4096  # or this, if it is mostly free samples. Its kernel matrix then has 64 MB
FREE_ROOM = 1.5  # a subset's size, at least, for each free sample
PART_COST = 2e7  # multiplications in the part of a pass that one thread takes: about 0.2 ms
MAX_ROUNDS = 2000
_NONE = np.empty(0, np.intp)


class Problem:
    """The samples ``chosen`` from ``source``, with every other weight held fixed."""

    def __init__(
        self, source: np.ndarray, chosen: np.ndarray, state: np.ndarray, dtype: Any, team: Team
    ) -> None:
        count, bands, lanes = len(chosen), source.shape[1], lane_count(dtype)
        self.state, self.team, self.moved = state, team, np.zeros(count, bool)
        self.points = np.empty((count, bands), dtype)
        self.blocks = aligned((-(-count // lanes), bands, lanes), dtype)
        self.urges = np.empty((2, count), np.float32)
        copy_points(source, chosen, self.points, self.blocks)

    def run_smo(
        self, tolerance: float, start: np.ndarray = _NONE, steps: int = 0, linear: bool = False
    ) -> None:
        self.team.check()
        (count, bands), size = self.points.shape, self.blocks[:, 0].size
        table = self.team.scratch((WORK + count + 2 * GROUP, size), self.points.dtype)
        # The rows of free samples will be needed, and other threads can help with them now.
        free = _NONE if self.team.size == 1 or len(start) else (self.urges[0] == -self.urges[1]).nonzero()[0]
        cached, rows = free[: len(free) // GROUP * GROUP], table[WORK:]
        step = GROUP * (int(PART_COST / (GROUP * size * (bands + 8))) + 1)
        self.team.share(
            lambda a, b: fill_rows(self.points, self.blocks, cached[a:b], linear, rows[a:]), len(cached), step
        )
        steps = steps or 50 * count + 10_000
        optimise(
            self.points, self.blocks, self.state, self.moved, start, tolerance, steps, linear, table, cached
        )

    def account_for(self, samples: np.ndarray, change: np.ndarray) -> None:
        """Bring every residual up to date with a change in the weights of ``samples``."""
        expansion = Expansion.single(self.points.take(samples, axis=0), change)
        count, bands, lanes = self.blocks.shape
        sums = np.zeros((count, lanes))
        step = int(PART_COST / (lanes * (bands + 8) * (len(samples) + GROUP))) + 1
        self.team.share(lambda a, b: add_pass(self.blocks[a:b], expansion, sums[a:b]), count, step)
        self.state[RESIDUAL] -= sums.ravel()[: len(self.points)]

    def improve(self, chosen: np.ndarray, tolerance: float) -> None:
        """Optimise the weights of the ``chosen`` samples."""
        part = Problem(self.points, chosen, self.state.take(chosen, axis=1), self.points.dtype, self.team)
        part.solve(tolerance, rounds=50)
        weights = self.state[WEIGHT]
        change = part.state[WEIGHT] - weights[chosen]
        weights[chosen] = part.state[WEIGHT]
        self.moved[chosen[part.moved]] = True
        changed = change.nonzero()[0]
        self.account_for(chosen[changed], change[changed])

    def solve(self, tolerance: float, rounds: int, report: Callable[[float], None] | None = None) -> bool:
        """Repair until the gap is within ``tolerance``; False if the rounds run out first."""
        count = len(self.points)
        for _ in range(rounds):
            gap, intercept, free = survey(self.state, self.urges)
            if gap <= tolerance:
                return True
            if report:  # the square of the share that is in order follows the time, which the gap does not
                violators = np.count_nonzero(self.urges > [[tolerance + intercept], [tolerance - intercept]])
                report(0.99 * (1 - violators / count) ** 2)
            size = int(max(count / 8, 1024, FREE_ROOM * free))
            if count <= SMALL or (size > 0.6 * count and count <= LARGEST):
                self.run_smo(0.9 * tolerance)
            else:
                size = size if size <= 0.6 * count else LARGEST
                kept = free if FREE_ROOM * free <= size + 1 else 0
                chosen = most_urgent(self.urges, size, intercept, kept)
                self.improve(chosen, max(0.9 * tolerance, 0.1 * gap))
        return False


def initial_state(limits: np.ndarray) -> np.ndarray:
    """No weights yet. ``limits`` are as in ``Task``."""
    return np.array([np.sign(limits), 0 * limits, np.minimum(limits, 0), np.maximum(limits, 0)])


def solve_rbf(task: Task) -> Solved:
    """Solve in float32, and go on in float64 if that cannot reach the tolerance."""
    points, members, limits, tolerance = task.points, task.members, task.limits, task.tolerance

    state = initial_state(limits)
    problem = Problem(points, members, state, np.float32, task.team)
    if len(members) <= WHOLE:
        problem.run_smo(0.9 * max(tolerance, 1e-5), task.start)
    elif len(task.start) < len(members):
        problem.improve(task.start, ROUGH)
    moved = problem.moved
    for _ in range(MAX_ROUNDS // 10):
        done = problem.solve(max(tolerance, 1e-5), 10, task.report)
        precise = tolerance >= max(rounding(problem.points, state[WEIGHT]), 1e-5)
        if done or not precise:
            break
    if not (done and precise):  # go on in float64
        state[RESIDUAL] = np.sign(limits)
        problem = Problem(points, members, state, np.float64, task.team)
        support = state[WEIGHT].nonzero()[0]
        problem.account_for(support, state[WEIGHT, support])
        if not problem.solve(tolerance, MAX_ROUNDS, task.report):
            log.warning(NOT_CONVERGED)
        moved |= problem.moved
    return Solved(state[WEIGHT], survey(state, problem.urges)[1], moved)
