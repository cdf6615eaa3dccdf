"""One-against-one voting on values that are known only to within an error."""

from typing import Any, NamedTuple

import numpy as np

from rsclass.base.jit import BYTES, inlined
from rsclass.svm.machine import Machine
from rsclass.svm.simd import aligned_empty, filled, greater_of, if_greater, lane_count, load, store

WINS, LOSSES, LEAST_MARGIN = range(3)  # what is counted for each class
LABEL, SURE, MARGIN = range(3)  # the result for each pixel


class PairTable(NamedTuple):
    """A machine's pairs of classes. ``ignored`` is infinite for a pair that sets no margin, else 0."""

    pairs: np.ndarray
    intercepts: np.ndarray
    ignored: np.ndarray


class VoteBuffers(NamedTuple):
    """Working arrays for one block of pixels, all float64 with lanes last.

    The caller fills ``sums`` and ``errors``, by pair. A label is sure if no values within the errors give
    another label, and no error exceeds ``slack``.
    """

    sums: np.ndarray
    errors: np.ndarray
    counts: np.ndarray
    result: np.ndarray
    slack: float

    @classmethod
    def of(cls, machine: Machine, dtype: Any, errors: np.ndarray | float, slack: float) -> "VoteBuffers":
        """For blocks of ``dtype``, with each pair's error filled in."""
        pairs, lanes = len(machine.pairs), lane_count(dtype)
        rows = aligned_empty((2 * pairs + 3 * machine.classes + 3, lanes), np.float64)
        rows[pairs : 2 * pairs].T[:] = errors
        return cls(
            rows[:pairs],
            rows[pairs : 2 * pairs],
            rows[2 * pairs : -3].reshape(-1, 3, lanes),
            rows[-3:],
            slack,
        )


class Prediction(NamedTuple):
    """For each pixel: its class and, if asked for, its smallest pairwise margin and all decision values."""

    labels: np.ndarray
    margins: np.ndarray
    values: np.ndarray

    @classmethod
    def empty(cls, count: int, machine: Machine, margins: bool, values: bool) -> "Prediction":
        labels = np.zeros(count, np.min_scalar_type(machine.classes - 1))
        return cls(
            labels, np.zeros(count * margins, np.float32), np.zeros((count * values, len(machine.pairs)))
        )


@inlined
def _count_votes(pair_table: PairTable, buffers: VoteBuffers, at: int) -> None:
    sums, errors, counts, result, slack = buffers
    classes, _, lanes = counts.shape
    zero = filled(sums, 0)
    # A fraction of a vote breaks ties towards the lower class.
    for c in range(classes):
        store(counts, (3 * c + WINS) * lanes + at, zero - c / classes)
        store(counts, (3 * c + LOSSES) * lanes + at, zero + c / classes)
        store(counts, (3 * c + LEAST_MARGIN) * lanes + at, zero + np.inf)
    sure = zero + 1
    for p in range(len(pair_table.pairs)):
        value, error = load(sums, p * lanes + at) + pair_table.intercepts[p], load(errors, p * lanes + at)
        sure = if_greater(error, slack, 0, sure)
        wins, loses = if_greater(value, error, 1, 0), if_greater(value + error, 0, 0, 1)
        for side in range(2):
            here = 3 * pair_table.pairs[p, side] * lanes + at
            store(counts, here + WINS * lanes, load(counts, here + WINS * lanes) + wins)
            store(counts, here + LOSSES * lanes, load(counts, here + LOSSES * lanes) + loses)
            least, counted = load(counts, here + LEAST_MARGIN * lanes), value + pair_table.ignored[p]
            store(counts, here + LEAST_MARGIN * lanes, if_greater(least, counted, counted, least))
            wins, loses, value = loses, wins, 0 - value

    best, rival = zero - np.inf, zero - np.inf
    label = margin = zero
    for c in range(classes):
        score = load(counts, (3 * c + WINS) * lanes + at)
        label = if_greater(score, best, c, label)
        margin = if_greater(score, best, load(counts, (3 * c + LEAST_MARGIN) * lanes + at), margin)
        best = greater_of(score, best)
    for c in range(classes):
        reach = classes - 1 - load(counts, (3 * c + LOSSES) * lanes + at)
        rival = if_greater((label - c) * (label - c), 0, greater_of(reach, rival), rival)
    store(result, LABEL * lanes + at, label)
    store(result, SURE * lanes + at, if_greater(best, rival, sure, 0))
    store(result, MARGIN * lanes + at, margin)


@inlined
def vote(
    pair_table: PairTable,
    buffers: VoteBuffers,
    pixels: np.ndarray,
    prediction: Prediction,
    unsure: np.ndarray,
    left: int,
) -> int:
    """Record the prediction for a block's ``pixels``, and add the unsure ones to ``unsure[:left]``.

    Returns the new length of that list. Errors may be infinite, but not NaN.
    """
    result = buffers.result
    for at in range(0, len(pixels), BYTES // 8):
        _count_votes(pair_table, buffers, at)
    if len(prediction.margins):
        for lane in range(len(pixels)):
            prediction.margins[pixels[lane]] = result[MARGIN, lane]
    if len(prediction.values):
        for lane in range(len(pixels)):
            for p in range(len(pair_table.pairs)):
                prediction.values[pixels[lane], p] = buffers.sums[p, lane] + pair_table.intercepts[p]
    for lane in range(len(pixels)):
        pixel = pixels[lane]
        prediction.labels[pixel] = result[LABEL, lane]
        unsure[left] = pixel
        left += result[SURE, lane] == 0
    return left
