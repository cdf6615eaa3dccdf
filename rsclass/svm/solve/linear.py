"""The exact two-class linear SVM, by repair around an interior-point method.

SMO can take millions of steps on a linear problem with noisy labels. Newton's method needs a few dozen,
whatever C is, and each costs samples x bands² (Mehrotra's predictor and corrector).
"""

import numpy as np

from rsclass.base.log import log
from rsclass.svm.solve.newton import longest_step
from rsclass.svm.solve.pool import SolverPool
from rsclass.svm.solve.problem import NOT_CONVERGED, PairProblem, PairSolution
from rsclass.svm.solve.rbf import Problem, initial_state
from rsclass.svm.solve.small_pairs import WHOLE
from rsclass.svm.solve.smo import RESIDUAL, WEIGHT
from rsclass.svm.solve.working_set import check_optimality

MAX_STEPS = 200
PRECISION = 1e-9
SMALL = 2000  # up to this many samples, a solve takes little longer on all than on a few


def _interior_point(rows: np.ndarray, costs: np.ndarray, pool: SolverPool) -> tuple[np.ndarray, np.ndarray]:
    """Minimise |w|²/2 + costs . hinge(plane @ rows), where the plane is w and then the intercept.

    Returns the plane and the dual weights. ``duals`` holds each weight and its distance from C, and
    ``slacks`` their complements: each sample's surplus over the margin, and its shortfall.
    """
    penalised = np.append(np.ones(len(rows) - 1), 0)
    plane = np.zeros(len(rows))
    duals, slacks = np.array([costs, costs]) / 2, np.ones((2, len(costs)))
    for _ in range(MAX_STEPS):
        pool.check()
        products = duals * slacks
        gap, misfit = products.sum(), plane @ rows + slacks[1] - slacks[0] - 1
        if gap < PRECISION * (plane[:-1] @ plane[:-1] + costs @ slacks[1]):
            break
        ratios = slacks / duals
        ease = 1 / (ratios[0] + ratios[1])
        eased = rows * ease
        normal = eased @ rows.T
        normal.flat[:: len(rows) + 1] += penalised + 1e-15 * normal.diagonal()
        imbalance = penalised * plane - rows @ duals[0]
        wanted = -slacks
        for correcting in (False, True):
            pull = wanted[0] - wanted[1] - misfit
            d_plane = np.linalg.solve(normal, eased @ pull - imbalance)
            d_weights = ease * (pull - d_plane @ rows)
            d_duals = np.array([d_weights, -d_weights])
            d_slacks = wanted - ratios * d_duals
            step = min(longest_step(duals, d_duals), longest_step(slacks, d_slacks))
            if not correcting:
                centring = (((duals + step * d_duals) * (slacks + step * d_slacks)).sum() / gap) ** 3
                wanted = (centring * gap / products.size - products - step * d_duals * d_slacks) / duals
        step *= 0.99
        plane, duals, slacks = plane + step * d_plane, duals + step * d_duals, slacks + step * d_slacks
    else:
        log.warning(NOT_CONVERGED)
    return plane, np.where(duals[0] / duals[0].max() > slacks[0], duals[0], 0)


def _intercept(residuals: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> float:
    """The intercept of least hinge loss; the middle one, as in LIBSVM, where a range of them is as good."""
    order = np.argsort(residuals)
    slopes = np.cumsum(costs[order]) / costs[signs > 0].sum()
    ends = np.searchsorted(slopes, [1 - 1e-10, 1 + 1e-10]).clip(max=len(order) - 1)
    return float(residuals[order[ends]].mean())


def _balanced(weights: np.ndarray, rows: np.ndarray, costs: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Dual weights that add up to the ``normal``, and to 0 over the classes.

    The method leaves them right only in proportion to C, which for a large C is far from enough. Each is
    corrected in proportion to its distance from its limits.
    """
    used = weights.nonzero()[0]
    own, rows, costs = weights[used], rows[:, used], costs[used]
    freedom = np.sqrt(own * (1 - own / costs).clip(0))
    change = np.linalg.lstsq(rows * freedom, np.append(normal, 0) - rows @ own)[0]
    return np.bincount(used, (own + freedom * change).clip(0, costs), len(weights))


def _by_smo(task: PairProblem) -> PairSolution | None:
    """SMO is far quicker on a small, clean problem. It gets about half the time of Newton's method."""
    own = task.points.rows(task.members, np.float64)
    problem = Problem(task.points.rows(task.members, np.float32), initial_state(task.limits), task.pool)
    weights = problem.state[WEIGHT]
    problem.run_smo(task.tolerance / 2, 5000 + 4 * own.shape[1] ** 2, task.start, linear=True)
    normal = weights @ own
    problem.state[RESIDUAL] = np.sign(task.limits) - own @ normal
    gap, intercept, _ = check_optimality(problem.state, problem.scores)
    return PairSolution(weights, intercept, problem.moved, normal) if gap <= task.tolerance else None


def solve_linear(task: PairProblem) -> PairSolution:
    """Solve on the start, and then on more and more samples until no other one is within the margin."""
    if len(task.members) <= WHOLE and (found := _by_smo(task)):
        return found
    points = task.points.rows(task.members, np.float64)
    signs, costs = np.sign(task.limits), np.abs(task.limits)
    rows = np.vstack([points.T, np.ones(len(signs))]) * signs
    active, moved = np.zeros((2, len(signs)), bool)
    active[task.start] = active[signs.argmax()] = active[signs.argmin()] = True
    weights = np.zeros(len(signs))
    while True:
        plane, weights[active] = _interior_point(rows.compress(active, axis=1), costs[active], task.pool)
        moved |= weights > 0
        margins, normal = np.where(active, np.inf, plane @ rows), plane[:-1]
        if margins.min() >= 1 - task.tolerance / 10:
            intercept = _intercept(signs - points @ normal, signs, costs)
            return PairSolution(_balanced(weights, rows, costs, normal) * signs, intercept, moved, normal)
        task.report(active.mean())
        # Samples just outside the margin come too, since they would be the next round's violators.
        wanted = min(max((margins < 1.2).sum(), SMALL), max(3 * active.sum(), SMALL), len(signs))
        active[np.argpartition(margins, wanted - 1)[:wanted]] = True
