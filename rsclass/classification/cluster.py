"""Running a job's tasks on a Dask cluster. Dask is imported only when a scheduler is named."""

import asyncio
import logging
import pickle
import re
import threading
import time
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from rsclass import __version__
from rsclass.base.log import log, recorded_warnings
from rsclass.base.shared_state import ProcessWide, ignored_warnings
from rsclass.base.wording import command_line_flags, flag, uses_flags
from rsclass.classification.options import ClusterOptions
from rsclass.errors import InputError, RsclassError
from rsclass.io.gdal import display_name, gdal_settings, strip_urls, uncached
from rsclass.progress import check_cancelled

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

CONNECT_TIMEOUT = 5  # seconds
POLL = 0.5  # seconds between checks that the scheduler has workers
SCHEDULER_TIMEOUT = 60  # seconds after which a scheduler that does not answer counts as lost
_unpickling = threading.Lock()


class Reply(NamedTuple):
    """A task's value or its error, and the warnings that it logged."""

    value: Any
    error: str | None
    warnings: list[str]


class Cluster:
    """A Dask client, with the address that messages show and the seconds to wait for a worker."""

    def __init__(self, client: Any, address: str, worker_timeout: float) -> None:
        self._client, self._address, self._worker_timeout = client, address, worker_timeout

    def threads(self) -> int:
        """The threads of all workers together. If there is no worker, wait for one."""
        started, warned = time.monotonic(), False
        while True:
            with self._scheduler_errors():
                if count := sum(self._client.nthreads(callback_timeout=SCHEDULER_TIMEOUT).values()):
                    return count
            if time.monotonic() - started > self._worker_timeout and warned:
                raise InputError(
                    f"The scheduler at {self._address} has no worker. Start one with "
                    f"`dask worker {self._address}`, or raise {flag('worker_timeout')}."
                )
            if not warned:
                warned = True
                log.warning(
                    "The scheduler at %s has no worker. Waiting up to %g s.",
                    self._address,
                    self._worker_timeout,
                )
            check_cancelled()
            time.sleep(POLL)

    def map(
        self,
        function: Callable[[S, T], R],
        shared: S,
        items: Iterable[T],
        failed: Callable[[T, str], R] | None = None,
    ) -> Generator[R, None, None]:
        """``function(shared, item)`` for each item, on the workers. ``shared`` is sent once.

        The results come in order, and a task that fails ends the job. With ``failed``, they come as they are
        ready, and ``failed(item, reason)`` is the result of a task that fails.
        """
        import cloudpickle  # comes with Dask, and can send a classifier that was defined in a notebook

        items, pending, warned = iter(items), dict[Any, T](), set[str]()
        name, in_flight = uuid.uuid4().hex, 2 * self.threads() + 1
        # A task's result, unlike scattered data, is made again if the workers that hold it are killed.
        job = self._submit(bytes, cloudpickle.dumps((function, shared)))
        try:
            while True:
                for item in islice(items, max(in_flight - len(pending), 0)):
                    task = self._submit(
                        run_task, __version__, uses_flags(), name, job, cloudpickle.dumps(item)
                    )
                    pending[task] = item
                if not pending:
                    return
                task = self._first_done(list(pending)[: None if failed else 1])
                if task is None or (reply := self._fetch(task)) is None:
                    in_flight = 2 * self.threads() + 1
                    continue
                item = pending.pop(task)
                task.release()  # or the workers keep its result until Python collects the future
                for message in reply.warnings:
                    if message not in warned:
                        warned.add(message)
                        log.warning("%s", message)
                if reply.error is None:
                    yield reply.value
                elif failed:
                    yield failed(item, reply.error)
                else:
                    raise InputError(f"On a Dask worker: {reply.error}")
        finally:
            for task in (*pending, job):
                task.release()

    def _submit(self, function: Callable, *arguments: Any) -> Any:
        key = f"rsclass_{function.__name__}-{uuid.uuid4().hex}"
        with self._scheduler_errors(), _without_scatter_advice:
            return self._client.submit(function, *arguments, key=key)

    def _first_done(self, tasks: list[Any]) -> Any:
        from distributed import wait

        with suppress(TimeoutError, CancelledError), self._client.as_current():
            wait(tasks, POLL, "FIRST_COMPLETED")
        return next((task for task in tasks if task.done()), None)

    def _fetch(self, task: Any) -> Reply | None:
        """None if the task's worker died after finishing it, so that Dask runs it again."""
        from distributed import KilledWorker

        with self._scheduler_errors():
            try:
                return task.result(POLL)
            except TimeoutError:
                return None
            except KilledWorker:
                return Reply(None, "The task lost its worker several times. Check their logs and memory.", [])

    @contextmanager
    def _scheduler_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a client without its scheduler fails in many ways
            if self._client.status != "running" or isinstance(error, OSError | CancelledError):
                problem = "stopped or dropped the job. Check it, and run again"
            else:
                problem = (
                    f"cannot run rsclass ({error_message(error)}). "
                    "Install the same rsclass and Dask for the scheduler and every worker"
                )
            raise InputError(f"The scheduler at {self._address} {problem}.") from None


@contextmanager
def connect_cluster(options: ClusterOptions) -> Iterator[Cluster | None]:
    """The cluster that ``options`` name, if any. A caller's own ``Client`` is left open."""
    if (client := options.scheduler) is None:
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise InputError(f"{flag('scheduler')} needs Dask. Install it: pip install 'rsclass[dask]'") from None
    with ExitStack() as stack:
        if isinstance(client, str):
            stack.enter_context(_silenced_dask)
            client = _connect(client.strip())
            stack.callback(_close, client)
        elif not isinstance(client, distributed.Client) or client.asynchronous:
            raise InputError("The scheduler must be an address or a synchronous dask.distributed.Client.")
        elif client.status != "running":
            raise InputError("The Dask client is closed. Give an open one, or the scheduler's address.")
        yield Cluster(client, _without_credentials(client.scheduler.address), options.worker_timeout)


def error_message(error: Exception) -> str:
    """Any exception as one line that may be shown and stored."""
    if isinstance(error, RsclassError):
        return str(error)
    return " ".join(strip_urls(f"{type(error).__name__}: {error}").split())[:400]


def run_task(version: str, flags: bool, job_name: str, job: bytes, item: bytes) -> Reply:
    """What a worker runs. It never raises, since Dask would log the arguments, which may hold credentials."""
    if version != __version__:
        return Reply(None, f"rsclass is {__version__} there and {version} here. Install one version.", [])
    with recorded_warnings(quiet=True) as warnings, command_line_flags(flags):
        try:
            with gdal_settings(), uncached():
                with _unpickling:
                    function, shared = _unpickle_job(job_name, job)
                return Reply(function(shared, pickle.loads(item)), None, warnings)
        except Exception as error:
            return Reply(None, error_message(error), warnings)


@lru_cache(maxsize=1)
def _unpickle_job(name: str, job: bytes) -> tuple[Callable, Any]:
    return pickle.loads(job)


def _without_credentials(address: str) -> str:
    scheme = re.match(r"(\w+://)?", address)[0]  # type: ignore[index]
    return scheme + display_name("http://" + address.removeprefix(scheme)).removeprefix("http://")


def _connect(address: str) -> Any:
    import distributed

    if not (name := _without_credentials(address)):  # Dask would start a cluster of its own
        raise InputError("The scheduler's address is empty. Give one such as tcp://host:8786.")
    # Only a websocket takes credentials. Dask would look anything else up as part of the host's name.
    target = address if address.startswith(("ws://", "wss://")) else name

    async def handshake() -> None:
        """A client's own timeout does not cover this, and a port that stays silent would hang it."""
        security = distributed.Security().get_connection_args("client")
        async with asyncio.timeout(CONNECT_TIMEOUT):
            await (await distributed.comm.connect(target, **security)).close()

    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's thread has an event loop already
            thread.submit(asyncio.run, handshake()).result()
        return distributed.Client(target, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except Exception:  # the type depends on the protocol, and the text quotes the address
        hint = (
            " Its certificates go in Dask's own configuration." if name.startswith(("tls:", "wss:")) else ""
        )
        raise InputError(
            f"No Dask scheduler answers at {name}. Check the address, which is like tcp://host:8786, "
            f"and that `dask scheduler` is running.{hint}"
        ) from None


def _close(client: Any) -> None:
    with suppress(OSError):  # a scheduler that has frozen does not answer this either
        client.close(CONNECT_TIMEOUT)


@ProcessWide
@contextmanager
def _silenced_dask() -> Iterator[None]:
    """Dask logs a lost connection as a traceback that quotes the address. We say it in one line."""
    from distributed.versions import VersionMismatchWarning

    with ExitStack() as stack:
        stack.enter_context(ignored_warnings(VersionMismatchWarning))
        for name in ("distributed", "distributed.client", "tornado", "tornado.application", "asyncio"):
            logger = logging.getLogger(name)  # noqa: TID251
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield


_without_scatter_advice = ProcessWide(lambda: ignored_warnings(UserWarning, "Sending large graph"))
