"""Threads with bounded work in flight."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

from rsclass.base.shared_state import ProcessWide

T = TypeVar("T")
R = TypeVar("R")


def thread_count(threads: int | None) -> int:
    """``threads``, or every core that this process may use."""
    if threads is not None:
        return threads
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_map(
    function: Callable[[T], R], items: Iterable[T], threads: int | None = None
) -> Generator[R, None, None]:
    """``map`` on threads, in order and in bounded memory. The threads see the job's context variables."""
    count = thread_count(threads)
    # A new thread takes about 5 ms to open its first raster, since it loads PROJ's database for itself.
    if count == 1 or (isinstance(items, Sized) and len(items) == 1):
        yield from map(function, items)
        return
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(count)
    try:
        for item in items:
            pending.append(pool.submit(copy_context().run, function, item))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _blas_libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


# Inside this context BLAS starts no threads, which would compete with ours and spin after their work.
one_blas_thread = ProcessWide(lambda: _blas_libraries().limit(limits=1, user_api="blas"))
