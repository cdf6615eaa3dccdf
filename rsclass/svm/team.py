"""Threads that take whole jobs and, when idle, help with the long passes of the others."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Self, TypeVar

import numpy as np

from rsclass.parallel import thread_count
from rsclass.svm.lanes import aligned

T = TypeVar("T")
R = TypeVar("R")


class Team:
    """A pool for one piece of work. Leaving it, by Ctrl-C too, stops every job at its next pass."""

    def __init__(self, threads: int | None) -> None:
        self.size = thread_count(threads)
        self._local = threading.local()
        self._pool = ThreadPoolExecutor(self.size)
        self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped = True
        self._pool.shutdown(cancel_futures=True)

    def map(self, job: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """Run whole jobs side by side; the results come in order."""
        return map(job, items) if min(self.size, len(items)) == 1 else self._pool.map(job, items)

    def check(self) -> None:
        """End the calling job if the work was abandoned."""
        if self._stopped:
            raise CancelledError

    def scratch(self, shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
        """An array in the calling thread's own memory, which is reused: fresh pages are slow to touch."""
        size = shape[0] * shape[1] * dtype.itemsize
        if len(getattr(self._local, "scratch", ())) < size:
            self._local.scratch = aligned((2 * size,), np.uint8)
        return np.ndarray(shape, dtype, self._local.scratch)

    def share(self, part: Callable[[int, int], object], count: int, step: int) -> None:
        """Call ``part(start, stop)`` over ``range(count)``, here and on whichever threads are idle."""
        starts = iter(range(0, count, step))

        def drain() -> None:
            for start in starts:
                self.check()
                part(start, min(start + step, count))

        helpers = [self._pool.submit(drain) for _ in range(min(self.size - 1, (count - 1) // step))]
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
