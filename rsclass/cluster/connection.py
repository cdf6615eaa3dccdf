"""Reaching a scheduler, without showing its credentials or Dask's tracebacks."""

import asyncio
import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from rsclass.cluster.dispatch import Cluster
from rsclass.config.mapping import ClusterOptions
from rsclass.errors import InputError
from rsclass.io.gdal import shown

CONNECT_TIMEOUT = 5  # seconds
_LOGGERS = ("distributed", "distributed.client", "tornado", "tornado.application", "asyncio")


@contextmanager
def connected(options: ClusterOptions) -> Iterator[Cluster | None]:
    """The cluster that ``options`` name, if any. A caller's own ``Client`` is left open."""
    scheduler = options.scheduler
    if scheduler is None:
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'rsclass[dask]'") from None
    with ExitStack() as stack:
        if isinstance(scheduler, str):
            stack.enter_context(_hushing())
            client = _connect(scheduler.strip())
            stack.callback(_close, client)
        elif not isinstance(client := scheduler, distributed.Client) or client.asynchronous:
            raise InputError("The scheduler must be an address or a synchronous dask.distributed.Client.")
        elif client.status != "running":
            raise InputError("The Dask client is closed. Give an open one, or the scheduler's address.")
        yield Cluster(client, shown_address(client.scheduler.address), options.worker_timeout)


def shown_address(address: str) -> str:
    """An address without its user, password and query."""
    scheme = re.match(r"(\w+://)?", address)[0]  # type: ignore[index]
    return scheme + shown("http://" + address.removeprefix(scheme)).removeprefix("http://")


def _connect(address: str) -> Any:
    import distributed

    class Client(distributed.Client):
        async def _start(self, *arguments: Any, **settings: Any) -> Any:
            """Dask's timeout does not cover its handshake, which a port that is silent never ends."""
            return await asyncio.wait_for(super()._start(*arguments, **settings), CONNECT_TIMEOUT + 1)

        def __del__(self) -> None:
            """Dask's own hangs, and then prints a traceback, for a client that never started."""

    name = shown_address(address)
    if not name:  # Dask would start a cluster of its own
        raise InputError("The scheduler's address is empty. Give one such as tcp://host:8786.")
    # Only a websocket takes credentials. Dask would look anything else up as part of the host's name.
    target = address if address.startswith(("ws://", "wss://")) else name
    try:
        return Client(target, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except Exception:  # the type depends on the protocol, and the text quotes the address
        secure = " Its certificates go in Dask's own configuration." * name.startswith(("tls://", "wss://"))
        raise InputError(
            f"No Dask scheduler answers at {name}. Check the address, which is like tcp://host:8786, "
            f"and that `dask scheduler` is running.{secure}"
        ) from None


def _close(client: Any) -> None:
    with suppress(OSError):  # a scheduler that has frozen does not answer this either
        client.close(CONNECT_TIMEOUT)


@contextmanager
def _hushing() -> Iterator[None]:
    """Dask logs a lost connection as a traceback that quotes the address. We say it in one line."""
    from distributed.versions import VersionMismatchWarning

    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore", category=VersionMismatchWarning))
        for logger in map(logging.getLogger, _LOGGERS):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield
