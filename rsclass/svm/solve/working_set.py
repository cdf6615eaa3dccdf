"""How far a problem is from its optimum, and which samples to work on next. See ``smo`` for the terms."""

import numpy as np

from rsclass.base.jit import compiled
from rsclass.svm.solve.smo import HIGH, LOW, RESIDUAL, WEIGHT

LARGE_VIOLATION = 0.3  # in units of the margin
NEAR = 0.5  # a sample within this of a violation may soon be one
FEW = 4096
_BARRED = np.array([-np.inf, 0])  # a branch in its place would be mispredicted half the time


@compiled
def check_optimality(state: np.ndarray, scores: np.ndarray) -> tuple[float, float, int]:
    """The gap, the intercept as LIBSVM defines it, and how many weights are free, between their limits.

    ``scores`` receives the gain from raising each weight and from lowering it, for ranking the samples.
    """
    top, bottom, total, free = -np.inf, -np.inf, 0.0, 0
    weight, residual, low, high = state[WEIGHT], state[RESIDUAL], state[LOW], state[HIGH]
    for i in range(len(weight)):
        rises, falls = weight[i] < high[i], weight[i] > low[i]
        up, down = residual[i] + _BARRED[np.uint8(rises)], _BARRED[np.uint8(falls)] - residual[i]
        scores[0, i], scores[1, i] = up, down
        if (up > top) | (down > bottom):
            top, bottom = max(top, up), max(bottom, down)
        total += residual[i] * (rises & falls)
        free += rises & falls
    return top + bottom, total / free if free else (top - bottom) / 2, free


def select_working_set(scores: np.ndarray, size: int, intercept: float, free: int) -> np.ndarray:
    """At most ``size`` samples: all ``free`` ones, unless that is 0, and the worst violators on each side.

    Among very many samples, a few tell how bad the worst are, and the size is kept only roughly.
    """
    _rank(scores, intercept, free > 0)
    stride = max(scores.shape[1] // FEW, 1) if free else 1
    places = (free + (size - free) // 2) // stride  # the free samples, at infinity, lead on both sides
    top = np.partition(scores[:, ::stride], -places)[:, -places:]
    least, chosen = top[:, 0].clip(max=np.finfo(top.dtype).max), np.empty(scores.shape[1], np.intp)
    return chosen[: _pick(scores, least, stride * (top == least[:, None]).sum(axis=1), chosen)]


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


def violations(scores: np.ndarray, intercept: float) -> np.ndarray:
    """By how much each sample is on the wrong side of the margin; negative on the right side."""
    return np.maximum(scores[0] - intercept, scores[1] + intercept)


def select_next_run(
    scores: np.ndarray, violation: np.ndarray, start: int, size: int
) -> tuple[np.ndarray, int]:
    """The free samples, and from ``start`` on ``size`` that violate or nearly do. Also where those end.

    Where classes overlap, a violator's weight can rise only with that of a neighbour of the other class,
    which is seldom a violator itself. Samples are in a random order, so a run of them has both.
    """
    run = start + np.flatnonzero(violation[start:] > -NEAR)[:size]
    wanted = scores[0] == -scores[1]
    wanted[run] = wanted[scores.argmax(axis=1)] = True
    return np.flatnonzero(wanted), run[-1] + 1 if len(run) == size else len(violation)
