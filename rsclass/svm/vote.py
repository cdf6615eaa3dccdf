"""One-against-one voting on values that are known only to within an error."""

from typing import Any, NamedTuple

import numpy as np

from rsclass.svm.compiled import inlined
from rsclass.svm.lanes import BYTES, aligned, filled, greater_of, if_greater, lane_count, load, store
from rsclass.svm.machine import Machine

WINS, LOSSES, WEAKEST = range(3)  # the tally of each class
LABEL, SURE, MARGIN = range(3)  # the verdict on each pixel


class Duels(NamedTuple):
    """The pairs of a machine. ``waived`` is infinite where a pair does not count for the margin, else 0."""

    pairs: np.ndarray
    intercepts: np.ndarray
    waived: np.ndarray


class Ballot(NamedTuple):
    """Working arrays for one block of pixels, all float64 with lanes last.

    The caller fills ``sums`` and ``errors``, by pair. A verdict is sure if no values within the errors give
    another label, and no error exceeds ``slack``.
    """

    sums: np.ndarray
    errors: np.ndarray
    tally: np.ndarray
    verdict: np.ndarray
    slack: float

    @classmethod
    def of(cls, machine: Machine, dtype: Any, errors: np.ndarray | float, slack: float) -> "Ballot":
        """For blocks of ``dtype``, with each pair's error filled in."""
        pairs, lanes = len(machine.pairs), lane_count(dtype)
        rows = aligned((2 * pairs + 3 * machine.classes + 3, lanes), np.float64)
        rows[pairs : 2 * pairs].T[:] = errors
        return cls(
            rows[:pairs],
            rows[pairs : 2 * pairs],
            rows[2 * pairs : -3].reshape(-1, 3, lanes),
            rows[-3:],
            slack,
        )


class Outcome(NamedTuple):
    """By pixel: the class and, unless empty, the value of its weakest duel and of every pair."""

    labels: np.ndarray
    margins: np.ndarray
    values: np.ndarray

    @classmethod
    def empty(cls, count: int, machine: Machine, margins: bool, values: bool) -> "Outcome":
        labels = np.zeros(count, np.min_scalar_type(machine.classes - 1))
        return cls(
            labels, np.zeros(count * margins, np.float32), np.zeros((count * values, len(machine.pairs)))
        )


@inlined
def _count(duels: Duels, ballot: Ballot, at: int) -> None:
    sums, errors, tally, verdict, slack = ballot
    classes, _, lanes = tally.shape
    zero = filled(sums, 0)
    # A fraction of a vote breaks ties towards the lower class.
    for c in range(classes):
        store(tally, (3 * c + WINS) * lanes + at, zero - c / classes)
        store(tally, (3 * c + LOSSES) * lanes + at, zero + c / classes)
        store(tally, (3 * c + WEAKEST) * lanes + at, zero + np.inf)
    sure = zero + 1
    for p in range(len(duels.pairs)):
        value, error = load(sums, p * lanes + at) + duels.intercepts[p], load(errors, p * lanes + at)
        sure = if_greater(error, slack, 0, sure)
        wins, loses = if_greater(value, error, 1, 0), if_greater(value + error, 0, 0, 1)
        for side in range(2):
            here = 3 * duels.pairs[p, side] * lanes + at
            store(tally, here + WINS * lanes, load(tally, here + WINS * lanes) + wins)
            store(tally, here + LOSSES * lanes, load(tally, here + LOSSES * lanes) + loses)
            weakest, counted = load(tally, here + WEAKEST * lanes), value + duels.waived[p]
            store(tally, here + WEAKEST * lanes, if_greater(weakest, counted, counted, weakest))
            wins, loses, value = loses, wins, 0 - value

    best, rival = zero - np.inf, zero - np.inf
    label = margin = zero
    for c in range(classes):
        score = load(tally, (3 * c + WINS) * lanes + at)
        label = if_greater(score, best, c, label)
        margin = if_greater(score, best, load(tally, (3 * c + WEAKEST) * lanes + at), margin)
        best = greater_of(score, best)
    for c in range(classes):
        reach = classes - 1 - load(tally, (3 * c + LOSSES) * lanes + at)
        rival = if_greater((label - c) * (label - c), 0, greater_of(reach, rival), rival)
    store(verdict, LABEL * lanes + at, label)
    store(verdict, SURE * lanes + at, if_greater(best, rival, sure, 0))
    store(verdict, MARGIN * lanes + at, margin)


@inlined
def vote(
    duels: Duels, ballot: Ballot, pixels: np.ndarray, outcome: Outcome, unsure: np.ndarray, left: int
) -> int:
    """Record the outcome for a block's ``pixels``, and add the unsure ones to ``unsure[:left]``.

    Returns the new length of that list. Errors may be infinite, but not NaN.
    """
    verdict = ballot.verdict
    for at in range(0, len(pixels), BYTES // 8):
        _count(duels, ballot, at)
    if len(outcome.margins):
        for lane in range(len(pixels)):
            outcome.margins[pixels[lane]] = verdict[MARGIN, lane]
    if len(outcome.values):
        for lane in range(len(pixels)):
            for p in range(len(duels.pairs)):
                outcome.values[pixels[lane], p] = ballot.sums[p, lane] + duels.intercepts[p]
    for lane in range(len(pixels)):
        pixel = pixels[lane]
        outcome.labels[pixel] = verdict[LABEL, lane]
        unsure[left] = pixel
        left += verdict[SURE, lane] == 0
    return left
