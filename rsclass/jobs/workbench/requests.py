"""Requests from several threads, of which a newer one cancels those that it makes pointless."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from rsclass.errors import InputError
from rsclass.progress import cancellable, check_cancelled

Kind = Literal["train", "tune", "validate", "preview", "suggest", "close"]

_ALL = ("train", "tune", "validate", "preview", "suggest")
# What each kind cancels, and what it waits for. A preview never cancels a training, whose labels it must
# show; nor does it wait for the slow tuning or validation.
_RULES = {
    "train": (_ALL, ("train", "tune")),
    "tune": (("tune", "validate"), ("train", "tune")),
    "validate": (("validate",), ("train", "tune")),
    "preview": (("preview",), ("train", "preview")),
    "suggest": (("suggest",), ("train",)),
    "close": (_ALL, _ALL),
}
_POLL = 0.05  # seconds between a waiting request's checks for being cancelled


@dataclass(frozen=True, eq=False)
class _Request:
    kind: Kind
    cancel: threading.Event = field(default_factory=threading.Event)
    done: threading.Event = field(default_factory=threading.Event)


class Requests:
    """The requests that are under way."""

    def __init__(self) -> None:
        self._lock, self._closed = threading.Lock(), False
        self._running: set[_Request] = set()

    @contextmanager
    def start(self, kind: Kind) -> Iterator[None]:
        """Run the block as a request. It raises `rsclass.Cancelled` once a newer one replaces it."""
        request, (cancels, waits_for) = _Request(kind), _RULES[kind]
        try:
            with self._lock:
                if self._closed and kind != "close":
                    raise InputError("This workbench is closed. Open a new one.")
                self._closed = kind == "close"
                earlier = list(self._running)
                self._running.add(request)
                for other in earlier:
                    if other.kind in cancels:
                        other.cancel.set()
            with cancellable(request.cancel):
                for other in earlier:
                    while other.kind in waits_for and not other.done.wait(_POLL):
                        check_cancelled()
                yield
        finally:
            with self._lock:
                self._running.discard(request)
            request.done.set()
