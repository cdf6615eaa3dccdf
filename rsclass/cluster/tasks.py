"""What is sent to a worker, what it does with it, and what comes back."""

import os
import pickle
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rsclass import __version__
from rsclass.errors import InputError, RsclassError
from rsclass.io.gdal import gdal_settings, redacted
from rsclass.io.versions import uncached
from rsclass.recording import recorded_warnings

_TOKEN = uuid.uuid4().hex
_unpacking = threading.Lock()


def _this_process() -> str:
    return f"{_TOKEN}-{os.getpid()}"


def as_message(error: Exception) -> str:
    """Any exception as a line that may be shown and stored."""
    if isinstance(error, RsclassError):
        return str(error)
    return " ".join(redacted(f"{type(error).__name__}: {error}").split())[:400]


@lru_cache(maxsize=1)
def _unpacked(job: str, content: bytes) -> tuple[Callable, Any]:
    """The latest is kept, since Dask may drop an idle worker's copy of a parcel and then fetch it again."""
    return pickle.loads(content)


class Parcel:
    """A function and the first argument of all its calls. Each worker unpickles it once."""

    def __init__(self, content: bytes) -> None:
        self.content, self.version, self.sender = content, __version__, _this_process()
        self.job = uuid.uuid4().hex
        self._opened: tuple[Callable, Any] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_opened": None}

    def opened(self) -> tuple[Callable, Any]:
        if self.version != __version__:
            raise InputError(f"rsclass is {__version__} there and {self.version} here. Install one version.")
        with _unpacking:
            self._opened = self._opened or _unpacked(self.job, self.content)
            return self._opened


@dataclass(frozen=True, repr=False)
class Reply:
    """A task's value or its error, and the warnings that the sender has not heard."""

    value: Any
    error: str | None
    warnings: list[str]


def deliver(parcel: bytes) -> Parcel:
    """A task that gives the parcel. Unlike scattered data, it is made again if its workers are killed."""
    return pickle.loads(parcel)


def perform(parcel: Parcel, item: bytes) -> Reply:
    """Run one task. It never raises, as Dask would log the arguments, which may hold credentials."""
    value = error = None
    remote = parcel.sender != _this_process()
    with recorded_warnings(own_thread=True, quiet=remote) as warnings:  # a worker runs several tasks at once
        try:
            with gdal_settings(), uncached():
                function, shared = parcel.opened()
                value = function(shared, pickle.loads(item))
        except Exception as fault:
            error = as_message(fault)
    return Reply(value, error, warnings if remote else [])
