"""Handing tasks to a cluster's workers, a bounded number at a time."""

import logging
import math
import pickle
import time
import uuid
import warnings
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from rsclass.cluster.tasks import Parcel, as_message, deliver, perform
from rsclass.errors import InputError

log = logging.getLogger(__name__)

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

POLL = 0.5  # seconds between looks at which workers there are
SILENCE = 60  # seconds after which a scheduler that does not answer counts as lost
_KILLED = "The task lost its worker several times. Check their logs and their memory."


class Cluster:
    """A Dask client, with the address that messages show and the seconds to wait for a worker."""

    def __init__(self, client: Any, name: str, patience: float) -> None:
        self._client, self._name, self._patience = client, name, patience
        self._workers: dict[str, int] = {}
        self._asked = -math.inf
        self._deserted: float | None = None
        self._said: set[str] = set()

    def workers(self) -> dict[str, int]:
        """The threads of each worker, by its address. Raises once there has been none for too long."""
        if (now := time.monotonic()) - self._asked < POLL:
            return self._workers
        self._workers = self._call(lambda: self._client.nthreads(callback_timeout=SILENCE))
        self._asked = now
        if self._workers:
            self._deserted = None
        elif self._deserted is None:
            self._deserted = now
            log.warning("The scheduler at %s has no worker. Waiting up to %g s.", self._name, self._patience)
        elif now - self._deserted > self._patience:
            raise InputError(
                f"The scheduler at {self._name} has no worker. Start one with `dask worker {self._name}`, "
                "or raise --worker-timeout."
            )
        return self._workers

    def map(
        self,
        function: Callable[[S, T], R],
        shared: S,
        items: Iterable[T],
        failed: Callable[[T, str], R] | None = None,
    ) -> Generator[R, None, None]:
        """``function(shared, item)`` for each item, on the workers. ``shared`` is sent once.

        The results come in order, and a task that fails ends the job. Given ``failed``, the items are
        independent: results come as they are ready, and ``failed(item, reason)`` stands in for a lost one.
        """
        items, pending = iter(items), dict[Any, tuple[T, str | None]]()
        suspects, alone = deque[T](), False
        parcel = self._submit(deliver, pickle.dumps(Parcel(_packed((function, shared)))))
        try:
            while True:
                workers = self.workers()
                room = 2 * sum(workers.values()) + 1 - len(pending)
                for item in islice(items, max(room, 0)):
                    worker = _least_busy(
                        workers, (at for task, (_, at) in pending.items() if not task.done())
                    )
                    pending[self._submit(perform, parcel, _packed(item), worker=worker)] = item, worker
                if not pending:
                    if not suspects:
                        return
                    # Dask blames every task that a dead worker had queued, so each gets a turn by itself.
                    items, alone = iter([suspects.popleft()]), True
                    continue
                for task in self._finished(list(pending)[: None if failed else 1]):
                    item, (value, reason) = pending.pop(task)[0], self._fetch(task)
                    if reason is None:
                        yield value
                    elif failed and reason == _KILLED and not alone:
                        suspects.append(item)
                    elif failed:
                        yield failed(item, reason)
                    else:
                        raise InputError(f"On a Dask worker: {reason}")
        finally:
            for task in (*pending, parcel):
                task.release()

    def _submit(self, function: Callable, *arguments: Any, worker: str | None = None) -> Any:
        # Left to itself, Dask piles the tasks on the worker that first holds the parcel.
        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        key = f"rsclass_{function.__name__}-{uuid.uuid4().hex}"
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # its advice is to scatter
            return self._call(lambda: self._client.submit(function, *arguments, key=key, **place))

    def _finished(self, tasks: list[Any]) -> list[Any]:
        """Those of ``tasks`` that have ended, after a short wait for the first."""
        from distributed import wait

        if not any(task.done() for task in tasks):
            with suppress(TimeoutError, CancelledError), self._client.as_current():
                wait(tasks, POLL, "FIRST_COMPLETED")
        return [task for task in tasks if task.done()]

    def _fetch(self, task: Any) -> tuple[Any, str | None]:
        """A task's value, or why it has none."""
        from distributed import KilledWorker

        try:
            while True:
                with suppress(TimeoutError):  # its worker died after finishing, so it runs again
                    reply = task.result(POLL)
                    break
                self.workers()
        except KilledWorker:
            return None, _KILLED
        except (CancelledError, OSError):
            raise self._lost() from None
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The cluster at {self._name} cannot run rsclass ({as_message(error)}). "
                "Install the same rsclass and Dask for the scheduler and every worker."
            ) from None
        finally:
            task.release()
        for message in reply.warnings:
            if message not in self._said:
                self._said.add(message)
                log.warning("%s", message)
        return reply.value, reply.error

    def _call(self, request: Callable[[], R]) -> R:
        try:
            return request()
        except Exception as error:  # a client without its scheduler fails in many ways
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise self._lost() from None

    def _lost(self) -> InputError:
        return InputError(
            f"The scheduler at {self._name} stopped or dropped the job. Check it, and run again."
        )


def _packed(value: Any) -> bytes:
    import cloudpickle  # comes with Dask, and can send a classifier that was defined in a notebook

    return cloudpickle.dumps(value)


def _least_busy(workers: dict[str, int], busy: Iterable[str | None]) -> str | None:
    load = Counter(busy)
    return min(workers, key=lambda worker: load[worker] / workers[worker], default=None)
