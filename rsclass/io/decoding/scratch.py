"""A temporary file of decoded blocks."""

import os
import shutil
import tempfile
import threading
import weakref
from contextlib import suppress

import numpy as np

from rsclass.errors import OutputError

MOST_BYTES = 2**32  # three dates of a Sentinel-2 tile
LEAST_BYTES = 2**28

_shared: weakref.WeakSet["Scratch"] = weakref.WeakSet()


class Scratch:
    """Holds the last ``capacity`` bytes that were appended. Threads may share it.

    Its file has no name, so it is gone when the last user drops it, or when the process is killed.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity, self._end, self._lock = capacity, 0, threading.Lock()
        self._process: int | None = None

    def append(self, values: np.ndarray) -> int:
        """Store ``values``, and give their place: the number of bytes that came before."""
        with self._lock:
            if self._process != os.getpid():  # a forked process must not write to its parent's file
                self._file, self._process = tempfile.TemporaryFile(buffering=0), os.getpid()  # noqa: SIM115
                self._end += self.capacity
                weakref.finalize(self, self._file.close)
            if (room := -self._end % self.capacity) < values.nbytes:
                self._end += room
            place, self._end = self._end, self._end + values.nbytes
            self._file.seek(place % self.capacity)
            with suppress(OSError):
                if self._file.write(np.ascontiguousarray(values).data) == values.nbytes:
                    return place
        raise OutputError(
            f"{tempfile.gettempdir()} has no room for the decoded scene. Free some, or set TMPDIR."
        )

    def read_into(self, values: np.ndarray, place: int) -> bool:
        """Fill ``values`` from ``place`` on, unless that has been written over."""
        with self._lock:
            if place < self._end - self.capacity or self._process != os.getpid():
                return False
            self._file.seek(place % self.capacity)
            return self._file.readinto(values.data) == values.nbytes


def shared_scratch() -> Scratch | None:
    """The one that all rasters use, in a quarter of the free space at most. None if that is too little."""
    for scratch in _shared:
        return scratch
    if (capacity := min(shutil.disk_usage(tempfile.gettempdir()).free // 4, MOST_BYTES)) < LEAST_BYTES:
        return None
    _shared.add(scratch := Scratch(capacity))
    return scratch
