"""Following and cancelling long steps. The library only counts; the listener decides what to show."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import TypeVar

from rsclass.base.shared_state import job_value
from rsclass.errors import Cancelled

T = TypeVar("T")
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_cancel: ContextVar[tuple[threading.Event, ...]] = ContextVar("cancel", default=())


def listening(listener: Listener | None) -> AbstractContextManager[None]:
    """Call ``listener(step, done, total)`` as the steps inside this block advance.

    Examples
    --------
    >>> with listening(print):
    ...     _ = list(track("ab", "Reading", 2))
    Reading 0 2
    Reading 1 2
    Reading 2 2
    """
    return job_value(_listener, listener)


def cancellable(cancel: threading.Event) -> AbstractContextManager[None]:
    """Once ``cancel`` is set, from any thread, the work inside this block raises `rsclass.Cancelled`."""
    return job_value(_cancel, (*_cancel.get(), cancel))


def check_cancelled() -> None:
    """Raise if the caller has cancelled this job. Long steps call this between their tiles or passes."""
    if any(cancel.is_set() for cancel in _cancel.get()):
        raise Cancelled("The job was cancelled.")


def track(items: Iterable[T], step: str, total: int) -> Iterator[T]:
    """Yield ``items``, counting each as done when the next is asked for."""
    listener = _listener.get() or (lambda *_: None)
    listener(step, 0, total)
    for done, item in enumerate(items, 1):
        check_cancelled()
        yield item
        listener(step, done, total)


class Meter:
    """The joint progress of parts of these ``sizes``, which may report from any thread."""

    TOTAL = 1000

    def __init__(self, step: str, sizes: Sequence[int]) -> None:
        self._step, self._sizes, self._listener = step, sizes, _listener.get()
        self._parts, self._whole, self._done = [0] * len(sizes), sum(sizes), 0
        self._lock = threading.Lock()
        if self._listener:
            self._listener(step, 0, self.TOTAL)

    def report(self, job: int, share: float) -> None:
        """``share`` of a job is done. It may be an estimate, and the meter never goes back."""
        if self._listener is None:
            return
        with self._lock:
            before = self._done * self.TOTAL // self._whole
            gain = max(int(share * self._sizes[job]) - self._parts[job], 0)
            self._parts[job] += gain
            self._done += gain
            if (now := self._done * self.TOTAL // self._whole) > before:
                self._listener(self._step, now, self.TOTAL)
