"""Pixels decided by the pairs of their likely winner alone.

A class that wins all its pairs has more votes than any other can have. Of many classes, those pairs hold a
small share of the support vectors.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rsclass.svm.blocks import PixelArray
from rsclass.svm.machine import Machine
from rsclass.svm.predict.vote import PairTable, Prediction, VoteBuffers

ROUNDS = 2  # the second is for a class that beat the first guess
MAX_VALUES = 2**24  # in the copies of the vectors: 64 MB


def likely_share(machine: Machine) -> float:
    """The share of the work of every vector that a pixel can expect; 1 if the copies would be too large."""
    used = np.zeros((machine.classes, len(machine.vectors)), bool)
    used[machine.pairs[machine.columns].T, machine.rows] = True
    counts = used.sum(axis=1)
    if not 0 < counts.sum() * machine.vectors.shape[1] <= MAX_VALUES:
        return 1.0
    # Classes with many vectors tend to be the common ones. Some guesses are wrong, and some votes close.
    return min(1.15 * np.average(counts, weights=counts) / len(machine.vectors) + 0.04, 1.0)


def part_of(machine: Machine, label: int) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, ...]]:
    """A class's pairs, their vectors, and their rows among those, columns and weights."""
    involved = (machine.pairs == label).any(axis=1)
    own = involved[machine.columns]
    used, rows = np.unique(machine.rows[own], return_inverse=True)
    return np.flatnonzero(involved), used, (rows, machine.columns[own], machine.weights[own])


def settle_winners(
    pixels: PixelArray,
    todo: np.ndarray,
    pair_table: PairTable,
    buffers: VoteBuffers,
    prediction: Prediction,
    settle: Callable[..., int],
    arguments: tuple,
    parts: list[tuple[np.ndarray, Any]],
) -> int:
    """As the functions in ``direct``. The labels that an earlier stage was unsure of are the guesses.

    ``parts`` has each class's pairs, and the last of the ``arguments`` of ``settle`` for them.
    """
    left, trying = 0, todo.copy()
    for _ in range(ROUNDS):
        guesses, again = prediction.labels[trying], [trying[:0]]
        for guess in np.unique(guesses):
            (listed, part), chosen = parts[guess], trying[guesses == guess]
            table = pair_table._replace(listed=listed)
            unsure = chosen[: settle(pixels, chosen, table, buffers, prediction, *arguments, part)]
            beaten = prediction.labels[unsure] != guess
            again.append(unsure[beaten])
            close = unsure[~beaten]
            todo[left : left + len(close)] = close
            left += len(close)
        trying = np.concatenate(again)
    todo[left : left + len(trying)] = trying
    return left + len(trying)
