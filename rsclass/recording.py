"""Keeping the library's warnings, for a report or for a client on another machine."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rsclass.source_names import strip_credentials_in


@contextmanager
def recorded_warnings(own_thread: bool = False, quiet: bool = False) -> Iterator[list[str]]:
    """The warnings that are logged inside the block: by any thread, or only by the caller's own.

    Python shows a warning that no handler takes, and recording it would put an end to that. So it is still
    shown, unless ``quiet``.
    """
    logger, thread, messages = logging.getLogger("rsclass"), threading.get_ident(), []
    unheard = not quiet and not logger.hasHandlers()

    class Recorder(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread or not own_thread:
                messages.append(strip_credentials_in(record.getMessage()))
            if unheard and logging.lastResort:
                logging.lastResort.handle(record)

    logger.addHandler(recorder := Recorder(logging.WARNING))
    try:
        yield messages
    finally:
        logger.removeHandler(recorder)
