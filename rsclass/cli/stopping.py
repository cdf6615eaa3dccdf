"""Ctrl-C and SIGTERM end a command promptly and leave nothing behind.

Python raises KeyboardInterrupt only between bytecodes, and then waits for its threads, while one compiled
call, compilation or network read can take many seconds. So the job gets a moment to unwind by itself, and
after that a watching thread tidies up in its place and ends the process.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from rsclass.base.cleanup import clean_up_for_exit

GRACE = 0.2  # seconds
SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Stopped(BaseException):
    """Not KeyboardInterrupt, which click would answer with its own message and status."""


@contextmanager
def stoppable() -> Iterator[None]:
    """Run the whole of a process's work. A signal that its parent ignores, as nohup does, stays ignored."""
    received: list[int] = []

    def unwind(number: int, _: object) -> None:
        if not received:  # a second signal must not break into the tidying
            received.append(number)
            sys.unraisablehook = lambda _: None  # we may be inside a finaliser or a callback from C
            raise _Stopped

    heeded = [number for number in SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    listening, waking = socket.socketpair()
    waking.setblocking(False)
    earlier_fd = signal.set_wakeup_fd(waking.fileno(), warn_on_full_buffer=False)
    threading.Thread(target=_watch, args=(listening, heeded), daemon=True).start()
    earlier = {number: signal.signal(number, unwind) for number in heeded}
    try:
        yield
    finally:
        if received:
            _end(received[0])
        for number, handler in earlier.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(earlier_fd)
        waking.close()


def _watch(listening: socket.socket, heeded: list[signal.Signals]) -> None:
    with listening:
        while arrived := listening.recv(1):
            if arrived[0] in heeded:
                time.sleep(GRACE)
                _end(arrived[0])


def _end(number: int) -> NoReturn:
    """Die of the signal itself, so that a shell loop around the command stops too."""
    import ctypes

    clean_up_for_exit()
    with suppress(OSError):
        os.write(2, b"Stopped.\n")
    ctypes.pythonapi.PyOS_setsig(number, None)  # signal.signal works only on the main thread
    signal.raise_signal(number)
    os._exit(128 + number)  # the first process of a container outlives that
