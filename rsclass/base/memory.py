"""Results that are kept from one round of work to the next."""

import threading
from collections.abc import Hashable
from typing import Any


class RoundMemory:
    """Keeps what the last round used, up to ``budget`` bytes. Threads may share it.

    Rounds repeat the same work in the same order. So when it is full it takes nothing new: dropping the
    oldest result would drop the one that is needed next.
    """

    def __init__(self, budget: int) -> None:
        self._room, self._lock = budget, threading.Lock()
        self._kept: dict[Hashable, tuple[Any, int]] = {}
        self._used: set[Hashable] = set()

    def get(self, key: Hashable) -> Any:
        """What was put under ``key``, or None."""
        with self._lock:
            if key not in self._kept:
                return None
            self._used.add(key)
            return self._kept[key][0]

    def put(self, key: Hashable, value: Any, size: int) -> None:
        """Keep ``value``, if there is room for its ``size`` in bytes."""
        with self._lock:
            self._room += self._kept.pop(key, (None, 0))[1]
            if size <= self._room:
                self._kept[key] = value, size
                self._room -= size
                self._used.add(key)

    def end_round(self) -> None:
        """Forget what this round has not used."""
        with self._lock:
            for key in self._kept.keys() - self._used:
                self._room += self._kept.pop(key)[1]
            self._used.clear()
