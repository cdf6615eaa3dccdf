"""The plugin's child process, which reads requests from stdin and answers on stdout.

Each message is a line of JSON. A request is ``{"id", "do", "with"}``. Its last answer has its ``id`` and one
of ``result``, ``error`` and ``cancelled``; earlier ones have ``progress``, ``info`` or ``warning``. The first
line out says which rsclass this is. When stdin closes, the process tidies up and ends.
"""

import json
import logging
import os
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from pkgutil import resolve_name
from typing import Any, NoReturn

from rsclass import __version__
from rsclass.base.cleanup import clean_up_for_exit
from rsclass.base.log import log
from rsclass.base.source_names import strip_credentials_in
from rsclass.base.wording import command_line_flags
from rsclass.errors import Cancelled, RsclassError
from rsclass.io.inputs import tracking_inputs
from rsclass.jobs.commands import COMMANDS
from rsclass.jobs.config import parse_with_config
from rsclass.jobs.functions import parsed
from rsclass.progress import listening
from rsclass.qgis.package import build_id

MARK = "rsclass:"  # starts our lines, since a wrapper script may have printed others before we started
# Each is imported on first use, so that a job loads no more than its command does.
ACTIONS = {
    "job": "rsclass.qgis.server:run_job",
    "classes": "rsclass.qgis.classes:list_classes",
    "map_classes": "rsclass.qgis.classes:map_classes",
    **{name: f"rsclass.qgis.session:SESSION.{name}" for name in ("train", "view", "check", "suggest")},
}
_request: ContextVar[int | None] = ContextVar("request", default=None)


def run_job(command: str, options: dict[str, Any], defaults: dict[str, Any]) -> str:
    """Run a command, and return what it would print. ``defaults`` hold where its config is silent."""
    with tracking_inputs():
        job = parse_with_config(COMMANDS[command].options, options.pop("config", None), options)
        job = job.model_copy(update={key: defaults[key] for key in defaults.keys() - job.model_fields_set})
        return str(parsed(resolve_name(f"rsclass.{COMMANDS[command].function}"))(job))


class _Answers(logging.Handler):
    """The real stdout, for us alone. What GDAL or a library prints from now on goes to stderr."""

    def __init__(self) -> None:
        super().__init__()
        self._stream, self._writing = os.fdopen(os.dup(1), "wb"), threading.Lock()
        os.dup2(2, 1)

    def send(self, **message: Any) -> None:
        line = f"\n{MARK}{json.dumps(message, allow_nan=False)}\n".encode()
        with self._writing, suppress(BrokenPipeError):  # QGIS has gone, and stdin will tell
            self._stream.write(line)
            self._stream.flush()

    def emit(self, record: logging.LogRecord) -> None:
        level = "warning" if record.levelno >= logging.WARNING else "info"
        self.send(id=_request.get(), **{level: strip_credentials_in(record.getMessage())})


def serve() -> NoReturn:
    answers, requests = _Answers(), os.fdopen(os.dup(0), "rb")
    # On Windows, a library that looks at stdin while it loads would wait for our read to end.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    log.handlers = [answers]
    answers.send(version=__version__, build=build_id())
    importing = threading.Lock()  # two threads that import one package can each find it half made
    for line in requests:
        threading.Thread(
            target=_answer, args=(json.loads(line), answers.send, importing), daemon=True
        ).start()
    clean_up_for_exit()
    os._exit(0)  # compiled code and network reads cannot be interrupted


def _answer(request: dict[str, Any], send: Callable[..., None], importing: threading.Lock) -> None:
    number = request["id"]
    _request.set(number)
    try:
        with importing:
            action = resolve_name(ACTIONS[request["do"]])
        with command_line_flags(), listening(lambda *progress: send(id=number, progress=progress)):
            send(id=number, result=action(**request["with"]))
    except Cancelled:
        send(id=number, cancelled=True)
    except RsclassError as error:
        send(id=number, error=str(error))
    except Exception as error:
        os.write(2, strip_credentials_in(traceback.format_exc()).encode(errors="replace"))
        send(id=number, error=strip_credentials_in(f"rsclass failed: {type(error).__name__}: {error}"))
