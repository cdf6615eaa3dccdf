"""What a two-class solver is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rsclass.svm.solve.pool import SolverPool

NOT_CONVERGED = "The SVM did not converge. Use a smaller C, or scale the features."
FINEST_FLOAT32 = 1e-5  # a smaller tolerance needs float64


@dataclass(frozen=True, eq=False)
class PairProblem:
    """The SVM of ``points[members]``, which are centred and, for the RBF kernel, scaled by ``kernel_scale``.

    ``limits`` is each member's C, negative in the second class, and ``start`` indexes the members to begin
    with. ``report`` is called with a rough share of the work that is done.
    """

    points: np.ndarray
    members: np.ndarray
    limits: np.ndarray
    start: np.ndarray
    tolerance: float
    pool: SolverPool
    report: Callable[[float], None]


class PairSolution(NamedTuple):
    """The members' signed weights, the intercept, which members ever had a weight, and a plane's normal."""

    weights: np.ndarray
    intercept: float
    moved: np.ndarray
    normal: np.ndarray | None = None


def rounding_shares(points: np.ndarray) -> np.ndarray:
    """The square of how far float32 may move a residual, for a weight of 1 on each of ``points``.

    The errors add up as a random walk.
    """
    return 2.0**-48 * (1 + np.einsum("ij,ij->i", points, points, dtype=np.float64))
