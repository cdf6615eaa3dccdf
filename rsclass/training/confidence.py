"""Where a map is weak: calibrated confidence, and novelty."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rsclass.svm.blocks import Scaler
from rsclass.svm.predict.landmarks import Landmarks

SLACK = 0.05  # the most by which a margin, and so roughly a confidence, may be off
MARGIN_RANGE = 3.0  # beyond this a margin says nothing more
LANDMARKS = 512
LANDMARK_POOL = 4000


@dataclass(frozen=True)
class Confidence:
    """The chance that a label is right: a rising logistic function of the smallest pairwise margin.

    After a vote it also rises with the label's share, and the margin of an overruled pixel is negative.
    """

    slope: float
    intercept: float
    share_slope: float = 0.0

    @classmethod
    def fit(
        cls, margins: np.ndarray, correct: np.ndarray, counts: np.ndarray, shares: np.ndarray | None = None
    ) -> "Confidence":
        """Fit to held-out decisions, with Platt's targets, which keep a perfect record short of certainty.

        ``counts`` says for how many decisions each one stands.
        """
        right, wrong = counts[correct].sum(), counts[~correct].sum()
        targets = np.where(correct, (right + 1) / (right + 2), 1 / (wrong + 2))
        ones = np.ones(len(margins))
        inputs = np.array([margins.clip(-MARGIN_RANGE, MARGIN_RANGE), ones, ones * 0])
        if shares is not None:
            inputs[2] = shares - 1
        while True:
            weights = _logistic_regression(inputs, targets, counts)
            if not (falling := [i for i in (0, 2) if weights[i] < 0]):
                return cls(*weights.tolist())
            inputs[falling] = 0

    def __call__(self, margins: np.ndarray, shares: np.ndarray | float = 1.0) -> np.ndarray:
        rise = margins.clip(-MARGIN_RANGE, MARGIN_RANGE)
        rise *= self.slope  # in place, since this runs over every pixel of a scene
        rise += self.share_slope * shares + (self.intercept - self.share_slope)
        return _logistic(rise)


def _logistic_regression(inputs: np.ndarray, targets: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Newton's method, with a slight ridge for inputs that do not vary."""
    weights = np.zeros(len(inputs))
    for _ in range(25):
        chance = _logistic(np.einsum("i,in->n", weights, inputs))
        curvature = np.einsum("in,jn->ij", inputs * (counts * chance * (1 - chance)), inputs)
        slope = np.einsum("in,n->i", inputs, counts * (targets - chance))
        step = np.linalg.solve(curvature + 0.01 * np.eye(len(inputs)), slope - 0.01 * weights)
        weights += step
        if np.abs(step).max() < 1e-7:
            break
    return weights


def _logistic(x: np.ndarray) -> np.ndarray:
    return (np.tanh(x * 0.5) + 1) * 0.5


@dataclass(frozen=True, eq=False)
class Novelty:
    """The distance to the nearest of some standardised samples, in units of ``radius``: above 1 is novel."""

    landmarks: np.ndarray
    radius: float

    @classmethod
    def fit(cls, X: np.ndarray, group: np.ndarray, seed: int) -> "Novelty":
        """Half the landmarks follow the density, half fill its gaps.

        The radius is the distance within which 95% of samples have a landmark from another polygon, so it
        is what a new polygon of a known class needs.
        """
        pool = np.random.default_rng(seed).permutation(len(X))[:LANDMARK_POOL]
        points, group = X[pool].astype(np.float32), group[pool]
        bands = np.ascontiguousarray(points.T)
        to_any, to_foreign = np.full((2, len(pool)), np.inf, np.float32)
        chosen = []
        for count in range(min(LANDMARKS, len(pool))):
            chosen.append(count if count < LANDMARKS // 2 else int(to_any.argmax()))
            offsets = bands - points[chosen[-1], :, None]
            squared = np.einsum("bn,bn->n", offsets, offsets)
            np.minimum(to_any, squared, out=to_any)
            np.minimum(to_foreign, squared, out=to_foreign, where=group != group[chosen[-1]])
        reach = np.quantile(np.where(np.isinf(to_foreign), to_any, to_foreign), 0.95)
        return cls(points[chosen], float(np.sqrt(max(reach, to_any.max(), 1e-12))))

    @cached_property
    def _sorted(self) -> Landmarks:
        return Landmarks.of(self.landmarks)

    def __call__(self, X: np.ndarray, todo: np.ndarray, scaler: Scaler) -> np.ndarray:
        return self._sorted.distances(X, todo, scaler) / np.float32(self.radius)
