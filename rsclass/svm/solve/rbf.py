"""The exact two-class RBF SVM, by repair: solve on some samples, check all, bring back the violators.

A large problem is solved through subsets a few times smaller, each of them in the same way, down to a size
at which SMO holds the kernel matrix. Samples that stay far from the margin are so visited only a few times,
by one fused pass, and memory stays linear. See ``smo`` for the terms.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rsclass.base.jit import compiled
from rsclass.base.log import log
from rsclass.svm.kernel import GROUP, Expansion, add_expansion
from rsclass.svm.simd import aligned_empty, lane_count
from rsclass.svm.solve.pool import SolverPool
from rsclass.svm.solve.problem import NOT_CONVERGED, PairProblem, PairSolution
from rsclass.svm.solve.smo import HIGH, LOW, RESIDUAL, ROUGH, WEIGHT, WORK, fill_rows, optimise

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
        self, source: np.ndarray, chosen: np.ndarray, state: np.ndarray, dtype: Any, pool: SolverPool
    ) -> None:
        count, bands, lanes = len(chosen), source.shape[1], lane_count(dtype)
        self.state, self.pool, self.moved = state, pool, np.zeros(count, bool)
        self.points = np.empty((count, bands), dtype)
        self.blocks = aligned_empty((-(-count // lanes), bands, lanes), dtype)
        self.scores = np.empty((2, count), np.float32)
        copy_points(source, chosen, self.points, self.blocks)

    def run_smo(
        self, tolerance: float, start: np.ndarray = _NONE, steps: int = 0, linear: bool = False
    ) -> None:
        self.pool.check()
        (count, bands), size = self.points.shape, self.blocks[:, 0].size
        table = self.pool.scratch((WORK + count + 2 * GROUP, size), self.points.dtype)
        # The rows of free samples will be needed, and other threads can help with them now.
        free = (
            _NONE if self.pool.size == 1 or len(start) else (self.scores[0] == -self.scores[1]).nonzero()[0]
        )
        cached, rows = free[: len(free) // GROUP * GROUP], table[WORK:]
        step = GROUP * (int(PART_COST / (GROUP * size * (bands + 8))) + 1)
        self.pool.share(
            lambda a, b: fill_rows(self.points, self.blocks, cached[a:b], linear, rows[a:]), len(cached), step
        )
        steps = steps or 50 * count + 10_000
        optimise(
            self.points, self.blocks, self.state, self.moved, start, tolerance, steps, linear, table, cached
        )

    def update_residuals(self, samples: np.ndarray, change: np.ndarray) -> None:
        """Bring every residual up to date with a change in the weights of ``samples``."""
        expansion = Expansion.single(self.points.take(samples, axis=0), change)
        count, bands, lanes = self.blocks.shape
        sums = np.zeros((count, lanes))
        step = int(PART_COST / (lanes * (bands + 8) * (len(samples) + GROUP))) + 1
        self.pool.share(lambda a, b: add_pass(self.blocks[a:b], expansion, sums[a:b]), count, step)
        self.state[RESIDUAL] -= sums.ravel()[: len(self.points)]

    def improve(self, chosen: np.ndarray, tolerance: float) -> None:
        """Optimise the weights of the ``chosen`` samples."""
        part = Problem(self.points, chosen, self.state.take(chosen, axis=1), self.points.dtype, self.pool)
        part.solve(tolerance, rounds=50)
        weights = self.state[WEIGHT]
        change = part.state[WEIGHT] - weights[chosen]
        weights[chosen] = part.state[WEIGHT]
        self.moved[chosen[part.moved]] = True
        changed = change.nonzero()[0]
        self.update_residuals(chosen[changed], change[changed])

    def solve(self, tolerance: float, rounds: int, report: Callable[[float], None] | None = None) -> bool:
        """Repair until the gap is within ``tolerance``; False if the rounds run out first."""
        count = len(self.points)
        for _ in range(rounds):
            gap, intercept, free = check_optimality(self.state, self.scores)
            if gap <= tolerance:
                return True
            if report:  # the square of the share that is in order follows the time, which the gap does not
                violators = np.count_nonzero(self.scores > [[tolerance + intercept], [tolerance - intercept]])
                report(0.99 * (1 - violators / count) ** 2)
            size = int(max(count / 8, 1024, FREE_ROOM * free))
            if count <= SMALL or (size > 0.6 * count and count <= LARGEST):
                self.run_smo(0.9 * tolerance)
            else:
                size = size if size <= 0.6 * count else LARGEST
                kept = free if FREE_ROOM * free <= size + 1 else 0
                chosen = select_working_set(self.scores, size, intercept, kept)
                self.improve(chosen, max(0.9 * tolerance, 0.1 * gap))
        return False


def initial_state(limits: np.ndarray) -> np.ndarray:
    """No weights yet. ``limits`` are as in ``PairProblem``."""
    return np.array([np.sign(limits), 0 * limits, np.minimum(limits, 0), np.maximum(limits, 0)])


def solve_rbf(task: PairProblem) -> PairSolution:
    """Solve in float32, and go on in float64 if that cannot reach the tolerance."""
    points, members, limits, tolerance = task.points, task.members, task.limits, task.tolerance

    state = initial_state(limits)
    problem = Problem(points, members, state, np.float32, task.pool)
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
        problem = Problem(points, members, state, np.float64, task.pool)
        support = state[WEIGHT].nonzero()[0]
        problem.update_residuals(support, state[WEIGHT, support])
        if not problem.solve(tolerance, MAX_ROUNDS, task.report):
            log.warning(NOT_CONVERGED)
        moved |= problem.moved
    return PairSolution(state[WEIGHT], check_optimality(state, problem.scores)[1], moved)


LARGE_VIOLATION = 0.3  # a violation, in units of the margin


@compiled
def copy_points(source: np.ndarray, chosen: np.ndarray, points: np.ndarray, blocks: np.ndarray) -> None:
    """Put the ``chosen`` rows in both of the kernel's layouts. Spare lanes repeat the last."""
    _, bands, lanes = blocks.shape
    for i in range(len(chosen)):
        row, copy = source[chosen[i]], points[i]
        for band in range(bands):
            copy[band] = row[band]
    for block in range(len(blocks)):
        for lane in range(lanes):
            point = points[min(block * lanes + lane, len(points) - 1)]
            for band in range(bands):
                blocks[block, band, lane] = point[band]


@compiled
def add_pass(blocks: np.ndarray, expansion: Expansion, sums: np.ndarray) -> None:
    for block in range(len(blocks)):
        add_expansion(blocks[block], expansion, sums[block])


@compiled
def check_optimality(state: np.ndarray, scores: np.ndarray) -> tuple[float, float, int]:
    """The gap, the intercept as LIBSVM defines it, and how many weights are free, between their limits.

    ``scores`` receives the gain from raising each weight and from lowering it, for ranking the samples.
    """
    top, bottom, total, free = -np.inf, -np.inf, 0.0, 0
    weight, residual, low, high = state[WEIGHT], state[RESIDUAL], state[LOW], state[HIGH]
    for i in range(len(weight)):
        rises, falls = weight[i] < high[i], weight[i] > low[i]
        up, down = residual[i] if rises else -np.inf, -residual[i] if falls else -np.inf
        scores[0, i], scores[1, i] = up, down
        if up > top or down > bottom:
            top, bottom = max(top, up), max(bottom, down)
        if rises & falls:
            total += residual[i]
            free += 1
    return top + bottom, total / free if free else (top - bottom) / 2, free


def select_working_set(scores: np.ndarray, size: int, intercept: float, free: int) -> np.ndarray:
    """At most ``size`` samples: all ``free`` ones, unless that is 0, and the worst violators on each side."""
    _rank(scores, intercept, free > 0)
    places = free + (size - free) // 2  # the free samples, at infinity, lead on both sides
    top = np.partition(scores, -places)[:, -places:]
    chosen = np.empty(scores.shape[1], np.intp)
    return chosen[: _pick(scores, top[:, 0].copy(), (top == top[:, :1]).sum(axis=1), chosen)]


@compiled
def _rank(scores: np.ndarray, intercept: float, with_free: bool) -> None:
    """Give all large violations one score, since the very worst lie together and would fix only one spot.

    The worst on either side stays first, which ensures progress.
    """
    up, down = scores[0], scores[1]
    worst_up = worst_down = 0
    top = bottom = -np.inf
    for i in range(len(up)):
        if up[i] > top:
            worst_up, top = i, up[i]
        if down[i] > bottom:
            worst_down, bottom = i, down[i]
        if with_free and up[i] == -down[i]:
            up[i] = down[i] = np.inf
        else:
            up[i], down[i] = (
                min(up[i], LARGE_VIOLATION + intercept),
                min(down[i], LARGE_VIOLATION - intercept),
            )
    up[worst_up] = down[worst_down] = np.inf


@compiled
def _pick(scores: np.ndarray, least: np.ndarray, ties: np.ndarray, chosen: np.ndarray) -> int:
    """List the samples with a score above its side's ``least``, and the first ``ties`` that equal it."""
    count = 0
    for i in range(scores.shape[1]):
        wanted = (scores[0, i] > least[0]) | (scores[1, i] > least[1])
        for side in range(2):
            if ties[side] > 0 and scores[side, i] == least[side] > -np.inf:
                wanted = True
                ties[side] -= 1
        chosen[count] = i
        count += wanted
    return count


@compiled
def rounding(points: np.ndarray, weights: np.ndarray) -> float:
    """How far float32 may have moved a residual. Its errors add up as a random walk."""
    total = 0.0
    for i in range(len(points)):
        if weights[i]:
            reach = 1.0
            for value in points[i]:
                reach += value * value
            total += weights[i] ** 2 * reach
    return 2.0**-24 * np.sqrt(total)
