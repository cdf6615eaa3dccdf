"""Progress, warnings and errors on stderr."""

import io
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from rsclass import progress
from rsclass.base.cleanup import cleaning_up
from rsclass.base.log import log
from rsclass.base.source_names import strip_credentials_in
from rsclass.errors import RsclassError

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

BAR_DELAY = 0.5  # seconds; a step that ends sooner shows nothing
LINE_INTERVAL = 5.0  # seconds between lines where stderr is a log rather than a terminal


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + strip_credentials_in(record.getMessage()), file=sys.stderr)


class _Steps:
    """Shows long steps with the time left: bars on a terminal, an occasional line elsewhere.

    Steps may nest, as a scene's tiles do in a batch.
    """

    def __init__(self) -> None:
        self.started: dict[str, float] = {}
        self.last_line: dict[str, float] = {}
        self.bars: Progress | None = None
        self.rows: dict[str, TaskID] = {}

    def __call__(self, step: str, done: int, total: int) -> None:
        now = time.monotonic()
        if done == 0:
            self.started[step] = self.last_line[step] = now
            return
        elapsed = now - self.started[step]
        if done >= total:
            self._remove(step)
        elif sys.stderr.isatty():
            if elapsed > BAR_DELAY:
                self._draw(step, done, total)
        elif now - self.last_line[step] > LINE_INTERVAL:
            self.last_line[step] = now
            print(
                f"{step}: {done / total:.0%}, {elapsed * (total - done) / done:.0f} s left", file=sys.stderr
            )

    def _draw(self, step: str, done: int, total: int) -> None:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        if self.bars is None:
            self.bars = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self.bars.start()
        if step not in self.rows:
            self.rows[step] = self.bars.add_task(escape(step))
        self.bars.update(self.rows[step], completed=done, total=total)

    def _remove(self, step: str) -> None:
        if self.bars is not None and step in self.rows:
            self.bars.remove_task(self.rows.pop(step))
        if not self.rows:
            self.close()

    def close(self) -> None:
        if self.bars is not None:
            self.bars.stop()
            self.bars, self.rows = None, {}


@contextmanager
def reporting(quiet: bool, verbose: bool) -> Iterator[None]:
    """Show the library's messages and progress, and turn a user's mistake into one line and exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack the letters of a class name
        sys.stdout.reconfigure(errors="backslashreplace")
    handler, steps = _Messages(), _Steps()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.WARNING if quiet else logging.DEBUG if verbose else logging.INFO)
    try:
        with cleaning_up(steps.close), progress.listening(None if quiet else steps):
            yield
    except RsclassError as error:
        raise click.ClickException(str(error)) from error
    except OSError as error:  # not in a result, but in the compiler's cache, say
        from rsclass.io.workspaces import WRITE_FAULTS

        if error.errno not in WRITE_FAULTS:
            raise
        raise click.ClickException(f"A file cannot be written: {error.strerror}. Free some space.") from error
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
