"""Tidying that is done even when the process has to end without waiting for its threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# Held during a change that must not be left half made, such as moving a set of results into place.
undisturbed = threading.RLock()
_due: list[Callable[[], None]] = []


@contextmanager
def tidied(tidy: Callable[[], None]) -> Iterator[None]:
    """Call ``tidy`` after the block, or from `tidy_for_exit`. It may be called twice, and on any thread."""
    with undisturbed:
        _due.append(tidy)
    try:
        yield
    finally:
        with undisturbed:
            tidy()
            _due.remove(tidy)


def tidy_for_exit() -> None:
    """Do all that is due. From then on, other threads can neither begin a result nor publish one."""
    undisturbed.acquire()
    for tidy in reversed(_due):
        with suppress(OSError):
            tidy()
