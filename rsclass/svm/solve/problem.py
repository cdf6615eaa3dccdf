"""What a two-class solver is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rsclass.base.jit import compiled
from rsclass.svm.kernel import kernel_scale, rough_median
from rsclass.svm.solve.pool import SolverPool

NOT_CONVERGED = "The SVM did not converge. Use a smaller C, or scale the features."
FINEST_FLOAT32 = 1e-5  # a smaller tolerance needs float64
WORST_ROUNDING = 4  # of many residuals, the worst is wrong by about this many times the usual rounding


class Scaled(NamedTuple):
    """Samples as the solvers take them: centred and, for the RBF kernel, scaled by ``kernel_scale``."""

    X: np.ndarray
    centre: np.ndarray
    scale: float

    @classmethod
    def of(cls, X: np.ndarray, gamma: float | None) -> "Scaled":
        return cls(X, rough_median(X), 1.0 if gamma is None else kernel_scale(gamma))

    def rows(self, chosen: np.ndarray, dtype: Any) -> np.ndarray:
        rows = np.empty((len(chosen), len(self.centre)), dtype)
        _scale_rows(*self, chosen, rows)
        return rows


@compiled
def _scale_rows(
    X: np.ndarray, centre: np.ndarray, scale: float, chosen: np.ndarray, rows: np.ndarray
) -> None:
    for i in range(len(rows)):
        source, row = X[chosen[i]], rows[i]
        for band in range(len(row)):
            row[band] = (source[band] - centre[band]) * scale


@dataclass(frozen=True, eq=False)
class PairProblem:
    """The SVM of the ``members`` of the ``points``.

    ``limits`` is each member's C, negative in the second class, and ``start`` indexes the members to begin
    with. ``report`` is called with a rough share of the work that is done.
    """

    points: Scaled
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
    return 2.0**-48 * (1 + np.einsum("ij,ij->i", points, points))
