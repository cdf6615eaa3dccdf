"""How functions are compiled: serial, without the GIL, on first use, and cached where that is possible."""

import logging
from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core import event

log = logging.getLogger(__name__)


class _Announcer(event.Listener):
    """Explains the pause, once, when numba starts on a function of ours that it has not cached."""

    announced = False

    def on_start(self, started: event.Event) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("rsclass."):
            self.announced = True
            log.info("Compiling for this processor; the first run takes a few seconds longer.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


def compiled(function: Callable) -> Any:
    """Compile ``function`` with numba. Arithmetic stays IEEE: the error bounds rely on it."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return njit(function, cache=True, **options)
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return njit(function, **options)
