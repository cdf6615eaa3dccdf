"""A two-class RBF problem by an interior-point method, for when SMO crawls. See ``smo`` for the terms.

With a huge C on overlapping classes, SMO's steps grow with C. Newton's method needs a few dozen whatever
C is (Mehrotra's predictor and corrector), but each factorises the whole kernel matrix.
"""

import numpy as np

from rsclass.base.jit import compiled
from rsclass.base.threads import one_blas_thread
from rsclass.svm.kernel import GROUP
from rsclass.svm.solve.pool import SolverPool
from rsclass.svm.solve.smo import HIGH, LOW, RESIDUAL, WEIGHT, WORK, Points, fill_rows

MAX_STEPS = 80
RIDGE = 1e-11  # keeps the matrix positive against rounding; it changes the steps, not the optimum
PRECISION = 1e-8  # of the product of a weight's distance from a limit and the force that holds it there


def longest_step(values: np.ndarray, change: np.ndarray) -> float:
    """The longest step, up to 1, that keeps positive ``values`` positive."""
    return 1 / max(1.0, -float((change / values).min()))


def solve_by_newton(points: np.ndarray, state: np.ndarray, pool: SolverPool) -> None:
    """Put the optimal weights in ``state``, with their residuals."""
    count, exact = len(points), Points.of(points)
    size, owners = exact.blocks[:, 0].size, np.arange(count + -count % GROUP).clip(max=count - 1)
    table = pool.scratch((WORK + len(owners)) * size, exact.rows.dtype)
    fill_rows(exact, owners, 0, len(owners), table)
    kernel = table.reshape(-1, size)[WORK : WORK + count, :count]
    with one_blas_thread:
        rooms, forces = _interior_point(kernel, state, pool)
        held = rooms < forces
        weights = np.where(held[0], state[LOW], np.where(held[1], state[HIGH], state[LOW] + rooms[0]))
        freest = rooms.min(axis=0).argmax()
        weights[freest] += state[WEIGHT].sum() - weights.sum()
        weights = weights.clip(state[LOW], state[HIGH])
        np.fill_diagonal(kernel, 1)
        state[RESIDUAL] -= kernel @ (weights - state[WEIGHT])
    state[WEIGHT] = weights


def _interior_point(kernel: np.ndarray, state: np.ndarray, pool: SolverPool) -> tuple[np.ndarray, np.ndarray]:
    """Each weight's distances from its two limits, and the forces with which those hold it."""
    rooms = np.tile((state[HIGH] - state[LOW]) / 2, (2, 1))
    residuals = state[RESIDUAL] - kernel @ (state[LOW] + rooms[0] - state[WEIGHT])
    forces, intercept = np.array([-residuals, residuals]).clip(0) + np.abs(residuals).mean() + 1, 0.0
    for _ in range(MAX_STEPS):
        pool.check()
        np.fill_diagonal(kernel, 1)
        change = state[LOW] + rooms[0] - state[WEIGHT]
        residuals = state[RESIDUAL] - kernel @ change - intercept
        products, ratios = rooms * forces, forces / rooms
        if products.mean() < PRECISION:
            break
        np.fill_diagonal(kernel, 1 + RIDGE + ratios.sum(axis=0))
        factor = np.linalg.cholesky(kernel)
        even, wanted = _substitute(factor, np.ones(len(kernel))), np.zeros_like(forces)
        for correcting in (False, True):
            d_weights = _substitute(factor, residuals + wanted[0] - wanted[1])
            d_intercept = (d_weights.sum() + change.sum()) / even.sum()
            d_weights -= d_intercept * even
            d_rooms = np.array([d_weights, -d_weights])
            d_forces = wanted - forces - ratios * d_rooms
            step = min(longest_step(rooms, d_rooms), longest_step(forces, d_forces))
            if not correcting:
                centring = (
                    ((rooms + step * d_rooms) * (forces + step * d_forces)).sum() / products.sum()
                ) ** 3
                wanted = (centring * products.mean() - step * d_rooms * d_forces) / rooms
        step *= 0.995
        rooms, forces, intercept = (
            rooms + step * d_rooms,
            forces + step * d_forces,
            intercept + step * d_intercept,
        )
    return rooms, forces


@compiled
def _substitute(factor: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Solve in place with a Cholesky factor, which NumPy cannot."""
    for i in range(len(values)):
        total = values[i]
        for j in range(i):
            total -= factor[i, j] * values[j]
        values[i] = total / factor[i, i]
    for i in range(len(values) - 1, -1, -1):
        value = values[i] = values[i] / factor[i, i]
        for j in range(i):
            values[j] -= factor[i, j] * value
    return values
