"""Cleaning up that is done even when the process has to end without waiting for its threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# Held during a change that must not be left half made, such as moving a set of results into place.
exit_lock = threading.RLock()
_due: list[Callable[[], None]] = []


@contextmanager
def cleaning_up(tidy: Callable[[], None]) -> Iterator[None]:
    """Call ``tidy`` after the block, or from `clean_up_for_exit`. It may run twice, on any thread."""
    with exit_lock:
        _due.append(tidy)
    try:
        yield
    finally:
        with exit_lock:
            tidy()
            _due.remove(tidy)


def clean_up_for_exit() -> None:
    """Run every pending clean-up. From then on, other threads can neither begin a result nor publish one."""
    exit_lock.acquire()
    for tidy in reversed(_due):
        with suppress(OSError):
            tidy()
