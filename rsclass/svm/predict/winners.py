"""Pixels decided by the pairs of their likely winner alone.

A class that wins all its pairs has more votes than any other can have. Of many classes, those pairs hold a
small share of the support vectors.
"""

import numpy as np

from rsclass.svm.blocks import PixelArray, Scaler
from rsclass.svm.kernel import Expansion
from rsclass.svm.machine import Machine
from rsclass.svm.predict.direct import settle_rbf
from rsclass.svm.predict.vote import PairTable, Prediction, VoteBuffers

ROUNDS = 2  # the second is for a class that beat the first guess
MAX_VALUES = 2**24  # in the copies of the vectors: 64 MB


def vectors_by_class(machine: Machine) -> np.ndarray:
    """Whether each vector has a weight in a pair of each class, as (class, vector)."""
    used = np.zeros((machine.classes, len(machine.vectors)), bool)
    used[machine.pairs[machine.columns].T, machine.rows] = True
    return used


def likely_share(machine: Machine) -> float:
    """The share of the work of every vector that a pixel can expect; 1 if the copies would be too large."""
    counts = vectors_by_class(machine).sum(axis=1)
    if not 0 < counts.sum() * machine.vectors.shape[1] <= MAX_VALUES:
        return 1.0
    # Classes with many vectors tend to be the common ones. Some guesses are wrong, and some votes close.
    return min(1.15 * np.average(counts, weights=counts) / len(machine.vectors) + 0.04, 1.0)


def split_by_class(machine: Machine, vectors: np.ndarray) -> list[tuple[np.ndarray, Expansion]]:
    """Each class's pairs, and their expansion over ``vectors``."""
    parts = []
    for label, used in enumerate(vectors_by_class(machine)):
        involved = (machine.pairs == label).any(axis=1)
        own = involved[machine.columns]
        rows = (used.cumsum() - 1)[machine.rows[own]]
        expansion = Expansion.of(vectors[used], rows, machine.columns[own], machine.weights[own])
        parts.append((np.flatnonzero(involved), expansion))
    return parts


def settle_winners(
    pixels: PixelArray,
    todo: np.ndarray,
    pair_table: PairTable,
    buffers: VoteBuffers,
    prediction: Prediction,
    block: np.ndarray,
    scaler: Scaler,
    parts: list[tuple[np.ndarray, Expansion]],
) -> int:
    """As the functions in ``direct``. The labels that an earlier stage was unsure of are the guesses."""
    left, trying = 0, todo.copy()
    for _ in range(ROUNDS):
        guesses, again = prediction.labels[trying], [trying[:0]]
        for guess in np.unique(guesses):
            (listed, expansion), chosen = parts[guess], trying[guesses == guess]
            table = pair_table._replace(listed=listed)
            unsure = chosen[
                : settle_rbf(pixels, chosen, table, buffers, prediction, block, scaler, expansion)
            ]
            beaten = prediction.labels[unsure] != guess
            again.append(unsure[beaten])
            close = unsure[~beaten]
            todo[left : left + len(close)] = close
            left += len(close)
        trying = np.concatenate(again)
    todo[left : left + len(trying)] = trying
    return left + len(trying)
