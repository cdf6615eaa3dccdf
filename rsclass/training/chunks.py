"""Prediction a chunk of pixels at a time, for classifiers that need no preparation for a scene."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from rsclass.base.threads import thread_count, thread_map
from rsclass.progress import check_cancelled
from rsclass.svm.predict.vote import Prediction

SMALLEST, LARGEST = 2**12, 2**16  # pixels that a thread takes at once


class ChunkPredictor(ABC):
    """A ``learner.PixelPredictor`` whose margins are exact, whatever the slack. Threads may share it."""

    @abstractmethod
    def decide_chunk(self, X: np.ndarray, rows: np.ndarray, labels: np.ndarray, margins: np.ndarray) -> None:
        """Fill in ``labels[rows]`` and, unless that array is empty, ``margins[rows]``."""

    def decide(
        self,
        X: np.ndarray,
        todo: np.ndarray | None = None,
        slack: float | None = None,
        threads: int | None = 1,
    ) -> Prediction:
        X, rows = X if X.flags.forc else X.copy(), np.arange(len(X)) if todo is None else todo
        labels, margins = np.zeros(len(X), np.uint8), np.zeros(0 if slack is None else len(X), np.float32)
        size = min(max(len(rows) // thread_count(threads) + 1, SMALLEST), LARGEST)

        def decide_from(start: int) -> None:
            check_cancelled()
            self.decide_chunk(X, rows[start : start + size], labels, margins)

        list(thread_map(decide_from, range(0, len(rows), size), threads if len(rows) > size else 1))
        return Prediction(labels, margins, np.empty((0, 0)))

    def decide_all(self, X: np.ndarray, threads: int | None, slack: float | None = None) -> Prediction:
        return self.decide(X, None, slack, threads)

    def compact(  # noqa: B027
        self, sample: Callable[[], np.ndarray], pixels: int, threads: int | None, slack: float | None = None
    ) -> None:
        """There is nothing to prepare."""
