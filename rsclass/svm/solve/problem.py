"""What a two-class solver is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rsclass.svm.solve.pool import SolverPool

NOT_CONVERGED = "The SVM did not converge. Use a smaller C, or scale the features."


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
