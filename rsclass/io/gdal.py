"""GDAL's settings, handles and errors, and sources as messages may show them."""

import logging
import os
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import rasterio
from rasterio._err import CPLE_BaseError
from rasterio._io import DatasetReaderBase
from rasterio.env import env_ctx_if_needed
from rasterio.errors import NodataShadowWarning, NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from rsclass.errors import InputError

CACHE_BYTES = 64 * 2**20  # GDAL's own default is a twentieth of the machine's memory
GDAL_ERRORS = (RasterioError, CPLE_BaseError)

_REMOTE = re.compile(
    r"(^|[/+:\"])(https?|ftp|s3|gs|az|oss):[/\\]|/vsi(curl|s3|gs|az|adls|oss|swift|webhdfs)[/?_]", re.I
)
# A password may be typed with any character unescaped. A port number is not one.
_USER = re.compile(r"(\w:[/\\]+)(?:[^/\\?:]*:(?!\d+[/\\])(?:[^?]*@|[^@]*@)|[^/\\?]*@)")
_DATASET_LOCK = threading.RLock()  # for callers' datasets, which several scenes may share
_hushed = ContextVar("hushed", default=False)


@contextmanager
def gdal_settings() -> Iterator[None]:
    """The settings that every job runs under. One that the user has put in the environment stands."""
    settings = {
        "GDAL_CACHEMAX": CACHE_BYTES,
        "GDAL_HTTP_CONNECTTIMEOUT": 20,
        "GDAL_HTTP_LOW_SPEED_TIME": 60,
        "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
    }
    unset = {key: value for key, value in settings.items() if key not in os.environ}
    with rasterio.Env(**unset), warnings.catch_warnings():
        # Set for the whole job, because filters that are set and restored on several threads undo each other.
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        warnings.simplefilter("ignore", NodataShadowWarning)
        yield


def is_dataset(source: Any) -> bool:
    """Whether ``source`` is a rasterio dataset, as opposed to the name of one."""
    return isinstance(source, DatasetReaderBase)


def is_remote(source: Any) -> bool:
    """Whether ``source`` is read over a network."""
    name = source.name if is_dataset(source) else source
    return isinstance(name, str | os.PathLike) and bool(
        _REMOTE.search(os.fsdecode(name).removeprefix("WarpedVRT("))
    )


def shown(source: Any) -> str:
    """A source as messages and files may show it: a URL loses its user, password and query."""
    if is_dataset(source):
        source = source.name
    if isinstance(source, list | tuple):
        return ", ".join(shown(item) for item in source)
    if not isinstance(source, str | os.PathLike):
        return f"the {type(source).__name__}"
    name = os.fsdecode(source)
    return re.split(r"[?#]", _USER.sub(r"\1", name))[0] if is_remote(name) else name


def redacted(text: str) -> str:
    """A library's message, with each URL in it as `shown` gives it."""
    return re.sub(r"""[^\s'"`]+""", lambda word: re.sub(r"\?.+", "", shown(word[0])), text)


def _audible(record: logging.LogRecord) -> bool:
    return not _hushed.get()


@contextmanager
def _hushing() -> Iterator[None]:
    """Drop what GDAL and rasterio log on this thread: they quote URLs, whole or in pieces."""
    for name in ("", "._base", "._env", "._err", "._io", ".env"):
        logging.getLogger("rasterio" + name).addFilter(_audible)
    token = _hushed.set(True)
    try:
        with env_ctx_if_needed():  # outside an Env, GDAL writes straight to stderr
            yield
    finally:
        _hushed.reset(token)


def open_raster(source: Any, name: str | None = None) -> DatasetReader:
    """Open a path or URL for reading. An open dataset is returned as it is.

    Raises
    ------
    InputError
        Calling the source ``name``, or as `shown` does. For a URL, GDAL's own text is left out.
    """
    if is_dataset(source):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A raster is a path, a URL or an open rasterio dataset, not {shown(source)}.")
    try:
        with ExitStack() as stack:
            stack.enter_context(warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning))
            if is_remote(source):
                stack.enter_context(_hushing())
            return rasterio.open(source)
    except (*GDAL_ERRORS, ValueError) as error:
        reason = _why_unopened(source, error)
    raise InputError(f"{name or shown(source)} {reason}")


def _why_unopened(source: Any, error: Exception) -> str:
    if is_remote(source):
        status = re.search(r"HTTP response code: (\d{3})", str(error))
        answer = f" (HTTP status {status[1]})" if status else ""
        return f"cannot be read{answer}. Check the address, the credentials and that it serves byte ranges."
    if not os.path.exists(source):
        return "does not exist. Check the path."
    if not os.access(source, os.R_OK):
        return "may not be read. Check its permissions."
    if isinstance(error, UnicodeError):
        return "has a name or metadata that is not UTF-8, which GDAL needs. Rename or convert it."
    # GDAL's words tell a damaged file from a format whose driver is not installed.
    words = " ".join(redacted(str(error).replace(str(source), "")).strip("': .").split())[:300]
    return f"is damaged, or is not a raster that GDAL can open ({words}). Check it with gdalinfo."


class Raster:
    """A raster that any thread may read, and that can be pickled.

    Handles are lent rather than tied to threads, so there are never more than read at one time.
    """

    def __init__(self, source: Any) -> None:
        plain = type(source) is DatasetReader and not source.options
        if plain and os.path.isfile(source.name):
            source = source.name  # our own handles read in parallel, and outlive the caller's
        self.name = shown(source)
        self.remote = is_remote(source)
        # Another process may have another working directory.
        local = isinstance(source, str | os.PathLike) and os.path.exists(source)
        self.source = os.path.abspath(source) if local else source
        self._idle: list[DatasetReader] = []

    def __getstate__(self) -> dict[str, Any]:
        if is_dataset(self.source):
            raise InputError(f"{self.name} exists only in this process. Save it as a file first.")
        return {**self.__dict__, "_idle": []}

    @contextmanager
    def borrowed(self) -> Iterator[DatasetReader]:
        """A handle that no other thread is using. GDAL's errors become ``InputError``."""
        with ExitStack() as stack:
            if self.remote:
                stack.enter_context(_hushing())
            if is_dataset(self.source):
                stack.enter_context(_DATASET_LOCK)
                dataset = self.source
                if dataset.closed:
                    raise InputError(f"{self.name} has been closed. Keep it open until the job ends.")
            else:
                dataset = self._handle()
                stack.callback(self._idle.append, dataset)
            try:
                yield dataset
            except GDAL_ERRORS:
                cause = "the connection failed or the file is damaged" if self.remote else "it is damaged"
                raise InputError(
                    f"Part of {self.name} cannot be read: {cause} or cut short. Fetch it again."
                ) from None

    def _handle(self) -> DatasetReader:
        with suppress(IndexError):
            return self._idle.pop()
        return open_raster(self.source, self.name)

    def close(self) -> None:
        """Drop the handles. The next read opens a new one."""
        while self._idle:
            self._idle.pop().close()
