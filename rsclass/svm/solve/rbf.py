"""The exact two-class RBF SVM, by repair: solve on some samples, check all, bring back the violators.

A large problem is solved through subsets a few times smaller, each of them in the same way, down to a size
at which SMO holds the kernel matrix. Samples that stay far from the margin are so visited only a few times,
by one fused pass, and memory stays linear. See ``smo`` for the terms.
"""

from collections.abc import Callable

import numpy as np

from rsclass.base.log import log
from rsclass.base.threads import one_blas_thread
from rsclass.svm.kernel import GROUP
from rsclass.svm.solve.hermite import MOST_BANDS, Series
from rsclass.svm.solve.momentum import optimise_with_momentum
from rsclass.svm.solve.newton import solve_by_newton
from rsclass.svm.solve.passes import PART_COST, subtract_sums
from rsclass.svm.solve.pool import SolverPool
from rsclass.svm.solve.problem import (
    FINEST_FLOAT32,
    NOT_CONVERGED,
    WORST_ROUNDING,
    PairProblem,
    PairSolution,
    rounding_shares,
)
from rsclass.svm.solve.smo import RESIDUAL, ROUGH, WEIGHT, Cache, Points, fill_rows, optimise
from rsclass.svm.solve.working_set import (
    LARGE_VIOLATION,
    check_optimality,
    select_next_run,
    select_working_set,
    violations,
)

SMALL = 2000  # SMO tries a problem up to this size whole,
LARGEST = 4096  # or this, if it is mostly free samples. Its kernel matrix then has 64 MB
FREE_ROOM = 1.3  # a subset's size, at least, for each free sample
STIFF_ROOM = 2  # and where Newton's method solves the subsets
NEWTON_WORK = 3  # times the cube of the samples, SMO's work takes twice as long as Newton's method
LONG_WORK = 2e7  # past this, about 5 ms of SMO, momentum is worth compiling
LONG_PASSES = 3e8  # and a series past this many kernel values, about 30 ms
MAX_ROUNDS = 2000
_NONE = np.empty(0, np.intp)


class Problem:
    """The samples in ``rows``, with every other weight held fixed."""

    def __init__(self, rows: np.ndarray, state: np.ndarray, pool: SolverPool) -> None:
        self.rows, self.state, self.pool = rows, state, pool
        self.moved, self.scores = np.zeros(len(rows), bool), np.empty((2, len(rows)), np.float32)
        self.series: Series | None = None
        self._passed = 0  # kernel values in this problem's passes
        self._tried_whole, self._swept = False, 0
        self.work = 0  # SMO's steps times their samples, in the whole pair so far

    def run_smo(self, tolerance: float, steps: int, start: np.ndarray = _NONE, linear: bool = False) -> None:
        self.pool.check()
        points = Points.of(self.rows)
        size = points.blocks[:, 0].size
        cache, used = Cache.of(size, points.rows.dtype, self.pool), 0
        if self.pool.size > 1 and not len(start):
            # The rows of free samples will be needed, and other threads can help with them now.
            free = (self.scores[0] == -self.scores[1]).nonzero()[0]
            used = len(free) // GROUP * GROUP
            cache.owners[:used], cache.slots[free[:used]] = free[:used], np.arange(used)
            step = GROUP * (int(PART_COST / 2 / (GROUP * size * (points.rows.shape[1] + 8))) + 1)
            self.pool.share(lambda a, b: fill_rows(points, cache.owners, a, b, cache.table), used, step)
        moved = np.zeros_like(self.moved)
        moved[start] = True
        if self.work > LONG_WORK:
            steps = optimise_with_momentum(points, self.state, moved, tolerance, 3 * steps, cache, used)
        else:
            steps = optimise(points, self.state, moved, tolerance, steps, linear, cache, used)
        self.moved |= moved
        self.work += steps * size

    def update_residuals(self, targets: np.ndarray, samples: np.ndarray, change: np.ndarray) -> None:
        """Bring the residuals of ``targets`` up to date with a change in the weights of ``samples``."""
        self._passed += len(targets) * len(samples)
        suited = self.rows.dtype == np.float32 and self.rows.shape[1] <= MOST_BANDS
        if self.series is None and suited and self._passed > LONG_PASSES:
            with one_blas_thread:
                self.series = Series.of(self.rows)
        subtract = subtract_sums if self.series is None else self.series.subtract_sums
        subtract(self.rows, targets, samples, change, self.state[RESIDUAL], self.pool)

    def improve(self, chosen: np.ndarray, tolerance: float, intercept: float = 0) -> None:
        """Optimise the weights of the ``chosen`` samples."""
        residuals, weights = self.state[RESIDUAL], self.state[WEIGHT]
        part = type(self)(self.rows.take(chosen, axis=0), self.state.take(chosen, axis=1), self.pool)
        if self.series and len(chosen) > LARGEST:
            part.series = self.series.subset(chosen)
        part.state[RESIDUAL] -= intercept  # SMO rounds residuals least where they are near 0
        part.work = self.work
        part.solve(tolerance, rounds=50)
        self.work = part.work
        change = part.state[WEIGHT] - weights[chosen]
        residuals[chosen], weights[chosen] = part.state[RESIDUAL] + intercept, part.state[WEIGHT]
        self.moved[chosen[part.moved]] = True
        changed, others = change.nonzero()[0], np.ones(len(weights), bool)
        others[chosen] = False
        self.update_residuals(others.nonzero()[0], chosen[changed], change[changed])

    def solve(self, tolerance: float, rounds: int, report: Callable[[float], None] | None = None) -> bool:
        """Repair until the gap is within ``tolerance``; False if the rounds run out first."""
        count = len(self.moved)
        for _ in range(rounds):
            gap, intercept, free = check_optimality(self.state, self.scores)
            if gap <= tolerance:
                return True
            size = self._subset_size(free)
            if not self._solve_whole(size, tolerance):
                violation = violations(self.scores, intercept)
                if report:  # the square of the share that is in order follows the time; the gap does not
                    report(0.99 * np.mean(violation <= tolerance) ** 2)
                size = size if size <= 0.6 * count else LARGEST
                # A subset with every likely violator is worth solving to the end, which saves passes.
                last = np.count_nonzero(violation > -0.2 * gap) < size
                chosen = self._select(size, intercept, free, violation)
                self.improve(chosen, max(0.9 * tolerance, 0 if last else 0.1 * gap), intercept)
        return False

    def _subset_size(self, free: int) -> int:
        """A larger subset means fewer passes but slower steps, and passes cost more with more bands."""
        # The upper limit keeps it well below any problem that is too large to solve whole.
        count, cost = len(self.rows), min(max(self.rows.shape[1] + 8, 16), 38)
        return int(max(count * cost / 128, 64 * cost if count > SMALL else 256, FREE_ROOM * free))

    def _solve_whole(self, size: int, tolerance: float) -> bool:
        """Work on all the samples at once, unless a subset of this ``size`` is better."""
        count = len(self.moved)
        if size > 0.6 * count and count <= LARGEST:
            self.run_smo(0.9 * tolerance, 6 * count + 2000)
        elif count <= SMALL and not self._tried_whole:
            # If this is not enough, the many steps to come are quicker on a subset.
            self.run_smo(0.9 * tolerance, 2 * count)
            self._tried_whole = True
        else:
            return False
        return True

    def _select(self, size: int, intercept: float, free: int, violation: np.ndarray) -> np.ndarray:
        """While violators are too many, go once through all the samples. Then take the worst."""
        if FREE_ROOM * free > size + 1:
            return select_working_set(self.scores, size, intercept, 0)
        if self._swept < len(violation) and np.count_nonzero(violation > LARGE_VIOLATION) > size:
            chosen, self._swept = select_next_run(self.scores, violation, self._swept, size - free)
            return chosen
        return select_working_set(self.scores, size, intercept, free)


class StiffProblem(Problem):
    """A problem on which SMO crawls. Newton's method solves its subsets."""

    _tried_newton = False

    def _subset_size(self, free: int) -> int:
        return int(max(len(self.moved) / 8, 1024, STIFF_ROOM * free))

    def _solve_whole(self, size: int, tolerance: float) -> bool:
        if size <= 0.6 * len(self.moved) or len(self.moved) > LARGEST:
            return False
        if self._tried_newton:  # SMO mends what its rounding to the limits has left
            return super()._solve_whole(size, tolerance)
        solve_by_newton(self.rows, self.state, self.pool)
        self.moved |= self.state[WEIGHT] != 0
        self._tried_newton = True
        return True


def initial_state(limits: np.ndarray) -> np.ndarray:
    """No weights yet. ``limits`` are as in ``PairProblem``."""
    return np.array([np.sign(limits), 0 * limits, np.minimum(limits, 0), np.maximum(limits, 0)])


def solve_rbf(task: PairProblem) -> PairSolution:
    """Solve in float32, and go on in float64 if that cannot reach the tolerance."""
    state, tolerance = initial_state(task.limits), task.tolerance
    problem = Problem(task.points.rows(task.members, np.float32), state, task.pool)
    if len(task.start) < len(task.members):
        problem.improve(task.start, ROUGH)
    moved = problem.moved
    for _ in range(MAX_ROUNDS // 10):
        done = problem.solve(max(tolerance, FINEST_FLOAT32), 10, task.report)
        support = state[WEIGHT].nonzero()[0]
        rounding = np.sqrt(np.sum(rounding_shares(problem.rows[support]) * state[WEIGHT, support] ** 2))
        precise = tolerance >= max(rounding, FINEST_FLOAT32)
        if done or not precise:
            break
    if done and precise and WORST_ROUNDING * rounding > tolerance:
        _recheck_margin(task, problem, 1.5 * WORST_ROUNDING * rounding)
        done = problem.solve(tolerance, 50, task.report)
    if not (done and precise):
        problem = _solve_in_float64(task, state)
        moved |= problem.moved
    return PairSolution(problem.state[WEIGHT], check_optimality(problem.state, problem.scores)[1], moved)


def _recheck_margin(task: PairProblem, problem: Problem, reach: float) -> None:
    """Sum afresh, in float64, the residuals of the samples that are within ``reach`` of a violation."""
    state, intercept = problem.state, check_optimality(problem.state, problem.scores)[1]
    near, support = np.flatnonzero(violations(problem.scores, intercept) > -reach), state[WEIGHT].nonzero()[0]
    state[RESIDUAL, near] = np.sign(task.limits[near])
    rows = task.points.rows(task.members, np.float64)
    subtract_sums(rows, near, support, state[WEIGHT, support], state[RESIDUAL], task.pool)


def _solve_in_float64(task: PairProblem, state: np.ndarray) -> Problem:
    """Go on from ``state`` by SMO, until that has cost more than a few subsets would by Newton's method."""
    count, support = len(task.members), state[WEIGHT].nonzero()[0]
    state[RESIDUAL] = np.sign(task.limits)
    problem = Problem(task.points.rows(task.members, np.float64), state, task.pool)
    problem.update_residuals(np.arange(count), support, state[WEIGHT, support])
    for _ in range(MAX_ROUNDS):
        if problem.solve(task.tolerance, 1, task.report):
            return problem
        if problem.work > NEWTON_WORK * max(count / 8, min(count, 1024), 300) ** 3:
            break
    # Start again: SMO has left many weights on their way to a limit, and those would crowd every subset.
    problem = StiffProblem(problem.rows, initial_state(task.limits), task.pool)
    if not problem.solve(task.tolerance, MAX_ROUNDS, task.report):
        log.warning(NOT_CONVERGED)
    return problem
