"""GDAL's settings, handles and errors, and sources as messages may show them."""

import os
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import rasterio
from rasterio._err import CPLE_BaseError
from rasterio._io import DatasetReaderBase
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from rsclass.errors import InputError

CACHE_BYTES = 64 * 2**20  # GDAL's own default is a twentieth of the machine's memory
GDAL_ERRORS = (RasterioError, CPLE_BaseError)

_REMOTE = re.compile(r"\b(https?|ftp|s3|gs|az|oss):/|/vsi(curl|s3|gs|az|adls|oss|swift|webhdfs)", re.I)
_USER = re.compile(r"(://?)[^/\s]*@")
_QUERY = re.compile(r"(\w:/[^\s?]*|/vsi[^\s?]*)\?[^\s'\"]*")


def gdal_settings() -> rasterio.Env:
    """The settings that every job runs under. One that the user has put in the environment stands."""
    settings = {
        "GDAL_CACHEMAX": CACHE_BYTES,
        "GDAL_HTTP_CONNECTTIMEOUT": 20,
        "GDAL_HTTP_LOW_SPEED_TIME": 60,
        "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
    }
    return rasterio.Env(**{key: value for key, value in settings.items() if key not in os.environ})


def is_dataset(source: Any) -> bool:
    """Whether ``source`` is a rasterio dataset, as opposed to the name of one."""
    return isinstance(source, DatasetReaderBase)


def is_remote(source: Any) -> bool:
    """Whether ``source`` is read over a network."""
    return bool(_REMOTE.search(source.name if is_dataset(source) else str(source)))


def redacted(text: str) -> str:
    """``text`` without the user, password and query of any URL in it."""
    return _QUERY.sub(r"\1", _USER.sub(r"\1", text))


def shown(source: Any) -> str:
    """A source as messages and files may show it: without credentials."""
    if is_dataset(source):
        source = source.name
    if isinstance(source, list | tuple):
        return ", ".join(shown(item) for item in source)
    if not isinstance(source, str | os.PathLike):
        return f"the {type(source).__name__}"
    name = os.fsdecode(source)
    return redacted(name) if is_remote(name) else name


def open_raster(source: Any) -> DatasetReader:
    """Open a path or URL for reading. An open dataset is returned as it is."""
    if is_dataset(source):
        return source
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            return rasterio.open(source)
    except GDAL_ERRORS as error:
        if not is_remote(source) and not os.path.exists(source):
            raise InputError(f"{shown(source)} does not exist. Check the path.") from None
        raise InputError(f"{shown(source)} cannot be opened as a raster: {redacted(str(error))}") from None


class Raster:
    """A raster that any thread may read, and that can be pickled."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self._idle: list[DatasetReader] = []
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple:
        return type(self), (self.source,)

    @contextmanager
    def borrowed(self) -> Iterator[DatasetReader]:
        """A handle that no other thread is using. GDAL's errors become ``InputError``."""
        if is_dataset(self.source):
            with self._lock:
                yield self.source
            return
        try:
            dataset = self._idle.pop()
        except IndexError:
            dataset = open_raster(self.source)
        try:
            yield dataset
        except GDAL_ERRORS:
            raise InputError(f"Part of {shown(self.source)} cannot be read. Fetch the file again.") from None
        finally:
            self._idle.append(dataset)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
