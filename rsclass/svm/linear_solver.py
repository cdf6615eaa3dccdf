"""The exact two-class linear SVM, by repair around an interior-point method.

SMO can take millions of steps on a linear problem with noisy labels. Newton's method needs a few dozen,
whatever C is, and each costs samples x bands² (Mehrotra's predictor and corrector).
"""

import logging

import numpy as np

from rsclass.svm.rbf_solver import WHOLE, Problem, initial_state
from rsclass.svm.smo import RESIDUAL, WEIGHT
from rsclass.svm.subproblem import survey
from rsclass.svm.team import Team

log = logging.getLogger(__name__)

Solved = tuple[np.ndarray, float, np.ndarray, np.ndarray]

MAX_STEPS = 200
PRECISION = 1e-9
SMALL = 2000  # up to this many samples, a solve takes little longer on all than on a few


def _reach(values: np.ndarray, change: np.ndarray) -> float:
    """The longest step, up to 1, that keeps positive ``values`` positive."""
    return 1 / max(1.0, -float((change / values).min()))


def _interior_point(rows: np.ndarray, costs: np.ndarray, team: Team) -> tuple[np.ndarray, np.ndarray]:
    """Minimise |w|²/2 + costs . hinge(plane @ rows), where the plane is w and then the intercept.

    Returns the plane and the dual weights. ``duals`` holds each weight and its distance from C, and
    ``slacks`` their complements: each sample's surplus over the margin, and its shortfall.
    """
    penalised = np.append(np.ones(len(rows) - 1), 0)
    plane = np.zeros(len(rows))
    duals, slacks = np.array([costs, costs]) / 2, np.ones((2, len(costs)))
    for _ in range(MAX_STEPS):
        team.check()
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
            step = min(_reach(duals, d_duals), _reach(slacks, d_slacks))
            if not correcting:
                centring = (((duals + step * d_duals) * (slacks + step * d_slacks)).sum() / gap) ** 3
                wanted = (centring * gap / products.size - products - step * d_duals * d_slacks) / duals
        step *= 0.99
        plane, duals, slacks = plane + step * d_plane, duals + step * d_duals, slacks + step * d_slacks
    else:
        log.warning("The SVM did not converge. Use a smaller C, or scale the features.")
    return plane, np.where(duals[0] / duals[0].max() > slacks[0], duals[0], 0)


def _intercept(residuals: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> float:
    """The intercept of least hinge loss; the middle one, as in LIBSVM, where a range of them is as good."""
    order = np.argsort(residuals)
    slopes = np.cumsum(costs[order]) / costs[signs > 0].sum()
    ends = np.searchsorted(slopes, [1 - 1e-10, 1 + 1e-10]).clip(max=len(order) - 1)
    return float(residuals[order[ends]].mean())


def _by_smo(
    points: np.ndarray,
    members: np.ndarray,
    limits: np.ndarray,
    start: np.ndarray,
    tolerance: float,
    team: Team,
) -> Solved | None:
    """SMO is far quicker on a small, clean problem. It gets about half the time of Newton's method."""
    problem = Problem(points, members, initial_state(limits), np.float32, team)
    problem.run_smo(tolerance / 2, start, steps=5000 + 4 * points.shape[1] ** 2, linear=True)
    own, weights = points[members], problem.state[WEIGHT]
    normal = weights @ own
    problem.state[RESIDUAL] = np.sign(limits) - own @ normal
    gap, intercept, _ = survey(problem.state, problem.urges)
    return (weights, intercept, problem.moved, normal) if gap <= tolerance else None


def solve_linear(
    points: np.ndarray,
    members: np.ndarray,
    limits: np.ndarray,
    start: np.ndarray,
    tolerance: float,
    team: Team,
) -> Solved:
    """As ``solve_rbf`` for centred ``points``, and then the plane's normal."""
    if len(members) <= WHOLE and (found := _by_smo(points, members, limits, start, tolerance, team)):
        return found
    points, signs, costs = points[members], np.sign(limits), np.abs(limits)
    rows = np.vstack([points.T, np.ones(len(signs))]) * signs
    active, moved = np.zeros((2, len(signs)), bool)
    active[start] = active[signs.argmax()] = active[signs.argmin()] = True
    weights = np.zeros(len(signs))
    while True:
        plane, weights[active] = _interior_point(rows.compress(active, axis=1), costs[active], team)
        moved |= weights > 0
        margins = np.where(active, np.inf, plane @ rows)
        if margins.min() >= 1 - tolerance / 10:
            return weights * signs, _intercept(signs - points @ plane[:-1], signs, costs), moved, plane[:-1]
        # Samples just outside the margin come too, since they would be the next round's violators.
        wanted = min(max((margins < 1.2).sum(), SMALL), max(3 * active.sum(), SMALL), len(signs))
        active[np.argpartition(margins, wanted - 1)[:wanted]] = True
