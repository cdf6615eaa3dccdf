"""The solver's thread pool. Each thread solves a pair of classes, and idle ones help with kernel passes."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import copy_context
from typing import Self, TypeVar

import numpy as np

from rsclass.base.threads import thread_count
from rsclass.progress import check_cancelled
from rsclass.svm.simd import aligned_empty

T = TypeVar("T")
R = TypeVar("R")


class SolverPool:
    """The threads of one fit. Leaving the ``with`` block, by Ctrl-C too, stops each at its next pass."""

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
        if min(self.size, len(items)) == 1:
            return map(job, items)
        context = copy_context()
        return self._pool.map(lambda item: context.copy().run(job, item), items)

    def check(self) -> None:
        """Raise if the fit was abandoned or cancelled."""
        check_cancelled()
        if self._stopped:
            raise CancelledError

    def scratch(self, count: int, dtype: np.dtype) -> np.ndarray:
        """An array in the calling thread's own memory, which is reused: fresh pages are slow to touch."""
        size = count * dtype.itemsize
        if len(getattr(self._local, "scratch", ())) < size:
            self._local.scratch = aligned_empty((2 * size,), np.uint8)
        return np.ndarray(count, dtype, self._local.scratch)

    def share(self, part: Callable[[int, int], object], count: int, step: int) -> None:
        """Call ``part(start, stop)`` over ``range(count)``, here and on whichever threads are idle."""
        starts = iter(range(0, count, step))

        def drain() -> None:
            for start in starts:
                self.check()
                part(start, min(start + step, count))

        helpers = [
            self._pool.submit(copy_context().run, drain)
            for _ in range(min(self.size - 1, (count - 1) // step))
        ]
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
