"""The one logger of the library, and a record of each job's warnings for its report."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rsclass.base.shared_state import job_value
from rsclass.base.source_names import strip_credentials_in

log = logging.getLogger("rsclass")  # noqa: TID251
_recorders: ContextVar[tuple[tuple[list[str], bool], ...]] = ContextVar("recorders", default=())


@contextmanager
def recorded_warnings(quiet: bool = False) -> Iterator[list[str]]:
    """Collect the warnings that this job logs inside the block. If ``quiet``, they go no further."""
    messages: list[str] = []
    with job_value(_recorders, ((messages, quiet), *_recorders.get())):
        yield messages


def _record(record: logging.LogRecord) -> bool:
    for messages, quiet in _recorders.get():
        if record.levelno >= logging.WARNING:
            messages.append(strip_credentials_in(record.getMessage()))
        if quiet:
            return False
    return True


log.addFilter(_record)
