"""Progress of long steps. The library only counts; whoever listens decides what to show."""

from collections.abc import Callable, Iterable, Iterator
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
