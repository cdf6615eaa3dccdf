"""The exact two-class RBF SVM, by repair: solve on some samples, check all, bring back the violators.

A large problem is solved through subsets a few times smaller, each of them in the same way, down to a size
at which SMO holds the kernel matrix. Samples that stay far from the margin are so visited only a few times,
by one fused pass, and memory stays linear. See ``smo`` for the terms.
"""

import logging

import numpy as np

from rsclass.svm.compiled import compiled
from rsclass.svm.kernel import GROUP, Expansion, add_expansion
from rsclass.svm.lanes import aligned, lane_count
from rsclass.svm.smo import optimise
from rsclass.svm.team import Team

log = logging.getLogger(__name__)

WEIGHT, RESIDUAL, LOW, HIGH = range(4)  # the rows of a problem's state

SMALL = 1536  # SMO takes a problem of this size whole
LARGEST = 4096  # ...and never a larger one than this, whose kernel matrix has 64 MB
PART_COST = 2e7  # multiplications in the part of a pass that one thread takes: about 0.2 ms
MAX_ROUNDS = 2000


@compiled
def _fill_blocks(points: np.ndarray, blocks: np.ndarray) -> None:
    _, bands, lanes = blocks.shape
    for block in range(len(blocks)):
        for lane in range(lanes):
            point = points[min(block * lanes + lane, len(points) - 1)]
            for band in range(bands):
                blocks[block, band, lane] = point[band]


@compiled
def _add_pass(blocks: np.ndarray, expansion: Expansion, sums: np.ndarray) -> None:
    for block in range(len(blocks)):
        add_expansion(blocks[block], expansion, sums[block])


@compiled
def _survey(state: np.ndarray) -> tuple[float, float, int]:
    """The gap, the intercept as LIBSVM defines it, and how many weights are between their limits."""
    top, bottom, total, free = -np.inf, np.inf, 0.0, 0
    for i in range(state.shape[1]):
        residual = state[RESIDUAL, i]
        rises, falls = state[WEIGHT, i] < state[HIGH, i], state[WEIGHT, i] > state[LOW, i]
        top = max(top, residual if rises else -np.inf)
        bottom = min(bottom, residual if falls else np.inf)
        total += residual if rises & falls else 0.0
        free += rises & falls
    return top - bottom, total / free if free else (top + bottom) / 2, free


class _Problem:
    """Some samples, with every other weight held fixed."""

    def __init__(self, points: np.ndarray, state: np.ndarray, team: Team) -> None:
        self.points, self.state, self.team = points, state, team
        self.moved = np.zeros(len(points), bool)
        lanes = lane_count(points.dtype)
        self.blocks = aligned((-(-len(points) // lanes), points.shape[1], lanes), points.dtype)
        _fill_blocks(points, self.blocks)

    def account_for(self, samples: np.ndarray, change: np.ndarray) -> None:
        """Bring every residual up to date with a change in the weights of ``samples``."""
        expansion = Expansion.single(self.points[samples], change)
        count, bands, lanes = self.blocks.shape
        sums = np.zeros((count, lanes))
        step = int(PART_COST / (lanes * (bands + 8) * (len(samples) + GROUP))) + 1
        self.team.share(lambda a, b: _add_pass(self.blocks[a:b], expansion, sums[a:b]), count, step)
        self.state[RESIDUAL] -= sums.ravel()[: len(self.points)]

    def improve(self, chosen: np.ndarray, tolerance: float) -> None:
        """Optimise the weights of the ``chosen`` samples."""
        part = _Problem(self.points[chosen], self.state.take(chosen, axis=1), self.team)
        if len(chosen) <= SMALL or (LARGEST >= len(chosen) > 0 and part.subset_size() > 0.6 * len(chosen)):
            part.run_smo(tolerance)
        else:
            part.solve(tolerance, rounds=50)
        change = part.state[WEIGHT] - self.state[WEIGHT, chosen]
        self.state[WEIGHT, chosen] = part.state[WEIGHT]
        changed = change.nonzero()[0]
        self.moved[chosen[changed]] = True
        self.account_for(chosen[changed], change[changed])

    def run_smo(self, tolerance: float) -> None:
        count = len(self.points)
        scratch = self.team.scratch((count + 8) * self.blocks[:, 0].nbytes).view(self.points.dtype)
        optimise(self.points, self.blocks, self.state, tolerance, 50 * count + 10_000, scratch)

    def subset_size(self) -> int:
        return int(max(len(self.points) / 4, 1024, 1.5 * _survey(self.state)[2]))

    def solve(self, tolerance: float, rounds: int) -> bool:
        """Repair until the gap is within ``tolerance``; False if the rounds run out first."""
        count = len(self.points)
        for _ in range(rounds):
            gap, intercept, _ = _survey(self.state)
            if gap <= tolerance:
                return True
            size = count if count <= SMALL else self.subset_size()
            if size > 0.6 * count:
                size = min(count, LARGEST)
            self.improve(
                self.most_wanted(size, intercept),
                0.9 * tolerance if size == count else max(0.9 * tolerance, 0.1 * gap),
            )
        return False

    def most_wanted(self, size: int, intercept: float) -> np.ndarray:
        """The free samples, and those that come nearest to violating the conditions, from either side."""
        weight, residual, low, high = self.state
        if size >= len(weight):
            return np.arange(len(weight))
        rises, falls = weight < high, weight > low
        keep = rises & falls
        if keep.sum() * 1.5 > size + 1:
            keep[:] = False
        each = (size - keep.sum()) // 2
        for score in np.where(rises & ~keep, residual, -np.inf), np.where(falls & ~keep, -residual, -np.inf):
            keep[np.argpartition(score, -each)[-each:]] = True
        return keep.nonzero()[0]


def solve_rbf(
    points: np.ndarray, signs: np.ndarray, costs: np.ndarray, start: np.ndarray, tolerance: float, team: Team
) -> tuple[np.ndarray, float, np.ndarray]:
    """The signed weights, the intercept, and which samples ever had a weight.

    ``points`` are centred and scaled by ``kernel_scale``; ``costs`` is each sample's C; ``start`` indexes
    the samples to begin with.
    """
    state = np.array([0 * signs, signs, np.minimum(signs * costs, 0), np.maximum(signs * costs, 0)])
    problem = _Problem(points.astype(np.float32), state, team)
    problem.improve(start, 0.1)
    moved = problem.moved

    def rounding() -> float:
        """How far float32 may have moved a residual: its errors add up as a random walk."""
        support = state[WEIGHT].nonzero()[0]
        reach = 1 + np.square(points[support]).sum(axis=1)
        return 2.0**-24 * float(np.sqrt((state[WEIGHT, support] ** 2 * reach).sum()))

    for _ in range(MAX_ROUNDS // 10):
        done = problem.solve(max(tolerance, 1e-5), rounds=10)
        if done or rounding() > tolerance:
            break
    if not done or tolerance < max(rounding(), 1e-5):
        state[RESIDUAL] = signs
        problem = _Problem(points, state, team)
        support = state[WEIGHT].nonzero()[0]
        problem.account_for(support, state[WEIGHT, support])
        if not problem.solve(tolerance, MAX_ROUNDS):
            log.warning("The SVM did not converge. Use a smaller C, or scale the features.")
    return state[WEIGHT], _survey(state)[1], moved | problem.moved
