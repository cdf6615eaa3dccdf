"""One-against-one voting on values that are known only to within an error."""

from typing import Any, NamedTuple

import numpy as np

from rsclass.base.jit import BYTES, inlined
from rsclass.svm.machine import Machine
from rsclass.svm.simd import aligned_empty, filled, greater_of, if_greater, lane_count, lesser_of, load, store

SHOWN, WINS, LOSSES, COUNTS = range(4)  # for each class: the losses that its values show, and what is certain
LABEL, SURE, MARGIN = range(3)  # the result for each pixel


class PairTable(NamedTuple):
    """A machine's pairs of classes. ``ignored`` is infinite for a pair that sets no margin, else 0.

    ``listed`` numbers every pair, for the stages that evaluate them all.
    """

    pairs: np.ndarray
    intercepts: np.ndarray
    ignored: np.ndarray
    listed: np.ndarray


class VoteBuffers(NamedTuple):
    """Working arrays for one block of pixels, all float64 with lanes last.

    The caller fills ``sums`` and ``errors``, by pair. A label is sure if no values within the errors give
    another label, and a margin that is asked for is right to within ``slack``.
    """

    sums: np.ndarray
    errors: np.ndarray
    counts: np.ndarray
    result: np.ndarray
    slack: float

    @classmethod
    def of(
        cls, machine: Machine, dtype: Any, errors: np.ndarray | float | None, slack: float
    ) -> "VoteBuffers":
        """For blocks of ``dtype``, with each pair's error filled in, unless the caller will do that."""
        pairs, lanes = len(machine.pairs), lane_count(dtype)
        rows = aligned_empty((2 * pairs + COUNTS * machine.classes + 3, lanes), np.float64)
        if errors is not None:
            rows[pairs : 2 * pairs].T[:] = errors
        return cls(
            rows[:pairs],
            rows[pairs : 2 * pairs],
            rows[2 * pairs : -3].reshape(-1, COUNTS, lanes),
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
def _add(counts: np.ndarray, at: int, value: Any) -> None:
    store(counts, at, load(counts, at) + value)


@inlined
def _count_votes(pair_table: PairTable, listed: np.ndarray, buffers: VoteBuffers, at: int) -> None:
    sums, errors, counts, result, _ = buffers
    classes, _, lanes = counts.shape
    zero = filled(sums, 0)
    # A fraction of a vote breaks ties towards the lower class.
    for c in range(classes):
        store(counts, (COUNTS * c + SHOWN) * lanes + at, zero)
        store(counts, (COUNTS * c + WINS) * lanes + at, zero - c / classes)
        store(counts, (COUNTS * c + LOSSES) * lanes + at, zero + c / classes)
    for p in listed:
        value, error = load(sums, p * lanes + at) + pair_table.intercepts[p], load(errors, p * lanes + at)
        shown = if_greater(value, 0, 0, 1)
        wins, loses = if_greater(value, error, 1, 0), if_greater(value + error, 0, 0, 1)
        for side in range(2):
            here = COUNTS * pair_table.pairs[p, side] * lanes + at
            _add(counts, here + SHOWN * lanes, shown)
            _add(counts, here + WINS * lanes, wins)
            _add(counts, here + LOSSES * lanes, loses)
            shown, wins, loses = 1 - shown, loses, wins

    # The label has the fewest losses, so that it is the best guess even where it is not sure.
    fewest, rival = zero + np.inf, zero - np.inf
    label = score = zero
    for c in range(classes):
        shown = load(counts, (COUNTS * c + SHOWN) * lanes + at)
        label = if_greater(fewest, shown, c, label)
        score = if_greater(fewest, shown, load(counts, (COUNTS * c + WINS) * lanes + at), score)
        fewest = lesser_of(fewest, shown)
    for c in range(classes):
        reach = classes - 1 - load(counts, (COUNTS * c + LOSSES) * lanes + at)
        rival = if_greater((label - c) * (label - c), 0, greater_of(reach, rival), rival)
    store(result, LABEL * lanes + at, label)
    store(result, SURE * lanes + at, if_greater(score, rival, 1, 0))


@inlined
def _find_margins(pair_table: PairTable, listed: np.ndarray, buffers: VoteBuffers, at: int) -> None:
    """The middle of the range of each label's margin. A range that is too wide makes the pixel unsure."""
    sums, errors, counts, result, slack = buffers
    classes, _, lanes = counts.shape
    label, low = load(result, LABEL * lanes + at), filled(sums, np.inf)
    high, missing = low, filled(sums, classes - 1)
    for p in listed:
        value, error = load(sums, p * lanes + at) + pair_table.intercepts[p], load(errors, p * lanes + at)
        for side in range(2):
            other = (label - pair_table.pairs[p, side]) * (label - pair_table.pairs[p, side])
            counted = if_greater(other, 0, np.inf, value + pair_table.ignored[p])
            low = lesser_of(low, counted - error)
            high = lesser_of(high, counted + error)
            missing, value = missing - if_greater(other, 0, 0, 1), 0 - value
    sure = if_greater(high - low, 2 * slack, 0, load(result, SURE * lanes + at))
    store(result, SURE * lanes + at, sure if len(listed) == len(sums) else if_greater(missing, 0, 0, sure))
    store(result, MARGIN * lanes + at, (low + high) * 0.5)


@inlined
def vote(
    pair_table: PairTable,
    listed: np.ndarray,
    buffers: VoteBuffers,
    pixels: np.ndarray,
    prediction: Prediction,
    unsure: np.ndarray,
    left: int,
) -> int:
    """Record the prediction for a block's ``pixels``, and add the unsure ones to ``unsure[:left]``.

    Returns the new length of that list. Pairs that are not ``listed`` may turn either way. Errors may be
    infinite, but not NaN.
    """
    result = buffers.result
    for at in range(0, len(pixels), BYTES // 8):
        _count_votes(pair_table, listed, buffers, at)
        if len(prediction.margins):
            _find_margins(pair_table, listed, buffers, at)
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
