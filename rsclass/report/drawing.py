"""Drawing with matplotlib, from any thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl

from rsclass.base.shared_state import ignored_warnings

_DRAWING = threading.Lock()


@contextmanager
def drawing(style: dict[str, Any]) -> Iterator[None]:
    """Draw with matplotlib. Its settings are those of the whole process, so one job draws at a time."""
    with _DRAWING, mpl.rc_context(style), ignored_warnings(UserWarning, module="matplotlib|rsclass"):  # type: ignore[arg-type]
        yield
