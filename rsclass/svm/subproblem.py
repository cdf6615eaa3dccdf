"""The compiled bookkeeping between a two-class problem and its subsets. See ``smo`` for the terms."""

import numpy as np

from rsclass.svm.compiled import compiled
from rsclass.svm.kernel import Expansion, add_expansion
from rsclass.svm.smo import HIGH, LOW, RESIDUAL, WEIGHT

BAD = 0.3  # a violation, in units of the margin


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
def survey(state: np.ndarray, urges: np.ndarray) -> tuple[float, float, int]:
    """The gap, the intercept as LIBSVM defines it, and how many weights are free, between their limits.

    ``urges`` receives how much each weight wants to rise, and to fall, on a scale that keeps only the order.
    """
    top, bottom, total, free = -np.inf, -np.inf, 0.0, 0
    weight, residual, low, high = state[WEIGHT], state[RESIDUAL], state[LOW], state[HIGH]
    for i in range(len(weight)):
        rises, falls = weight[i] < high[i], weight[i] > low[i]
        up, down = residual[i] if rises else -np.inf, -residual[i] if falls else -np.inf
        urges[0, i], urges[1, i] = up, down
        if up > top or down > bottom:
            top, bottom = max(top, up), max(bottom, down)
        if rises & falls:
            total += residual[i]
            free += 1
    return top + bottom, total / free if free else (top - bottom) / 2, free


def most_urgent(urges: np.ndarray, size: int, intercept: float, free: int) -> np.ndarray:
    """At most ``size`` samples: the ``free`` ones, unless that is 0, and the most eager to rise or fall."""
    _rank(urges, intercept, free > 0)
    places = free + (size - free) // 2  # the free samples, at infinity, lead on both sides
    top = np.partition(urges, -places)[:, -places:]
    chosen = np.empty(urges.shape[1], np.intp)
    return chosen[: _pick(urges, top[:, 0].copy(), (top == top[:, :1]).sum(axis=1), chosen)]


@compiled
def _rank(urges: np.ndarray, intercept: float, with_free: bool) -> None:
    """Bad violators count as equal, as the very worst crowd together and would mend only one spot.

    The worst on either side stays first, which ensures progress.
    """
    up, down = urges[0], urges[1]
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
            up[i], down[i] = min(up[i], BAD + intercept), min(down[i], BAD - intercept)
    up[worst_up] = down[worst_down] = np.inf


@compiled
def _pick(urges: np.ndarray, least: np.ndarray, ties: np.ndarray, chosen: np.ndarray) -> int:
    """List the samples with an urge above its side's ``least``, and the first ``ties`` that equal it."""
    count = 0
    for i in range(urges.shape[1]):
        wanted = (urges[0, i] > least[0]) | (urges[1, i] > least[1])
        for side in range(2):
            if ties[side] > 0 and urges[side, i] == least[side] > -np.inf:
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
