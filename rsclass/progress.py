"""Progress of long steps. The library only counts; whoever listens decides what to show."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Call ``listener(step, done, total)`` as the steps inside this block advance."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track(items: Iterable[T], step: str, total: int) -> Iterator[T]:
    """Yield ``items``, counting each as done when the next is asked for."""
    listener = _listener.get()
    if listener is None:
        yield from items
        return
    listener(step, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        listener(step, done, total)


class Meter:
    """The progress of jobs of these ``sizes``, which report from any thread to the listener of this one."""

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
