"""Keeping jobs on several threads apart, also where a library has one setting for the whole process."""

import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def job_value(variable: ContextVar[T], value: T) -> Iterator[None]:
    """Set ``variable`` inside this block, for this job and the threads that it starts."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


class ProcessWide:
    """A context that many threads may be inside. The first one enters ``setting``, the last leaves it."""

    def __init__(self, setting: Callable[[], AbstractContextManager]) -> None:
        self._setting, self._stack = setting, ExitStack()
        self._lock, self._inside = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._stack.enter_context(self._setting())
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._stack.close()


@contextmanager
def ignored_warnings(category: type[Warning], message: str = "", module: str = "") -> Iterator[None]:
    """Add one filter for a part of a job, and remove it again.

    ``warnings.catch_warnings`` restores the whole list, and so undoes what other threads have done meanwhile.
    """
    # The comment in the pattern sets the filter apart from an equal one of the user's, which has to stay.
    pattern = re.escape(message) + "(?#rsclass)"
    warnings.filterwarnings("ignore", pattern, category, module)
    try:
        yield
    finally:
        with suppress(ValueError):
            added = ("ignore", re.compile(pattern, re.I), category, re.compile(module) if module else None, 0)
            warnings.filters.remove(added)  # type: ignore[attr-defined]
