"""The sources that a job reads, so that none of its results can replace one.

Each reader notes what it opens, and ``io/staging`` checks every result against the notes.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rsclass.base.shared_state import job_value
from rsclass.base.source_names import is_url, strip_credentials
from rsclass.errors import InputError


@dataclass
class Inputs:
    """``names`` wait to be looked up; ``files`` are those found so far, by device and inode."""

    names: set[str] = field(default_factory=set)
    files: dict[tuple[int, int], Path] = field(default_factory=dict)


_inputs: ContextVar[Inputs | None] = ContextVar("inputs", default=None)


@contextmanager
def tracking_inputs() -> Iterator[None]:
    """Keep the notes until the outermost such block ends. Every command runs in one."""
    with job_value(_inputs, current_inputs()):
        yield


def untracked() -> AbstractContextManager[None]:
    """A block that looks at an earlier result, which does not make it an input."""
    return job_value(_inputs, None)


def current_inputs() -> Inputs:
    """Those of the running job. Outside a job there are none."""
    return _inputs.get() or Inputs()


def note_input(*sources: Any) -> None:
    """Note paths, GDAL's names and open datasets, in any nesting. Anything else is passed over."""
    if (inputs := _inputs.get()) is None:
        return
    for source in sources:
        if isinstance(source, list | tuple):
            note_input(*source)
        elif isinstance(source, str | os.PathLike):
            inputs.names.add(os.fsdecode(source))
        elif hasattr(type(source), "files") and not getattr(source, "closed", True):
            note_input(() if is_url(source.name) else source.files)  # listing a URL's files costs requests


def local_input(path: str | os.PathLike[str]) -> Path:
    """Note a file that is read without GDAL, and so cannot be a URL."""
    name = os.fsdecode(path)
    if is_url(name):
        raise InputError(f"{strip_credentials(name)} cannot be read from a URL. Download it first.")
    note_input(name)
    return Path(name)
