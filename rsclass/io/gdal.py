"""GDAL's settings, handles and errors, and sources as messages may show them."""

import logging
import os
import re
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError  # it has no public name, so pyproject.toml bounds rasterio
from rasterio.enums import Interleaving
from rasterio.env import env_ctx_if_needed, get_gdal_config, getenv, hasenv, set_gdal_config, setenv
from rasterio.errors import NodataShadowWarning, NotGeoreferencedWarning, RasterioError
from rasterio.io import BufferedDatasetWriter, DatasetReader, DatasetWriter
from rasterio.vrt import WarpedVRT

from rsclass.base.shared_state import ProcessWide, job_value
from rsclass.base.source_names import is_url, strip_credentials, strip_credentials_in
from rsclass.errors import InputError
from rsclass.io.archives import archive_of, gdal_name, is_folder
from rsclass.io.arrays import ArrayDataset
from rsclass.io.decoding.blocks import Blocks, DecodedDataset, blocks_of
from rsclass.io.formats import unread_format
from rsclass.io.inputs import note_input, tracking_inputs
from rsclass.io.raw_files import check_complete

CACHE_BYTES = 64 * 2**20  # GDAL's own default is a twentieth of the machine's memory
GDAL_ERRORS = (RasterioError, CPLE_BaseError)
HTTP_SETTINGS = {
    "GDAL_HTTP_CONNECTTIMEOUT": 20,
    "GDAL_HTTP_LOW_SPEED_TIME": 60,
    "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
    "GDAL_HTTP_MAX_RETRY": 3,
    "GDAL_HTTP_RETRY_DELAY": 0.5,  # seconds, and about twice as long each time
    "GDAL_HTTP_RETRY_CODES": "0,408,429,500,502,503,504",  # 0 is no answer at all
}

_DATASET_LOCK = threading.RLock()  # for callers' datasets, which several scenes may share
_held_back: ContextVar[list[str] | None] = ContextVar("held_back", default=None)
_network: ContextVar[Mapping[str, Any]] = ContextVar("network", default=MappingProxyType({}))
_brief: ContextVar[bool] = ContextVar("brief", default=False)
_UNANSWERED = re.compile(r"HTTP response code( on .*)?: (0|408|429|50[234])$|^CURL error")
_unanswered: set[str] = set()  # GDAL takes the sidecars of these URLs for absent until the process ends


def unset(settings: dict[str, Any]) -> dict[str, Any]:
    """Those of GDAL's ``settings`` that the user has not put in the environment."""
    return {key: value for key, value in settings.items() if key not in os.environ}


@contextmanager
def cache_limit(size: int) -> Iterator[None]:
    """Limit GDAL's block cache, of which the process has one. Wrap this in ``ProcessWide``."""
    before = get_gdal_config("GDAL_CACHEMAX")
    set_gdal_config("GDAL_CACHEMAX", size)
    try:
        yield
    finally:
        set_gdal_config("GDAL_CACHEMAX", before)


# For work that reads each block once, where a full cache would only come on top of the tiles' memory.
small_cache = ProcessWide(lambda: cache_limit(2**23))


@ProcessWide
@contextmanager
def _process_settings() -> Iterator[None]:
    with (
        # Libraries set and restore warning filters too, and on two threads they can leave one behind.
        warnings.catch_warnings(),  # noqa: TID251
        nullcontext() if "GDAL_CACHEMAX" in os.environ else cache_limit(CACHE_BYTES),
    ):
        for category in (NotGeoreferencedWarning, NodataShadowWarning):
            warnings.simplefilter("ignore", category)
        yield


@contextmanager
def gdal_settings() -> Iterator[None]:
    """The settings that every job runs under. The job's inputs are tracked from here at the latest."""
    # The options of a caller's own rasterio.Env hold on its thread only, so they are passed on to ours.
    own = {key: value for key, value in (getenv() if hasenv() else {}).items() if key != "GDAL_CACHEMAX"}
    with (
        env_ctx_if_needed(),
        _process_settings,
        tracking_inputs(),
        job_value(_network, {**own, **_network.get()}),
    ):
        yield


def uncached() -> AbstractContextManager[None]:
    """Have GDAL forget a URL's bytes on closing it, since a worker may outlive a version of the file."""
    return job_value(_network, {**_network.get(), "CPL_VSIL_CURL_NON_CACHED": "/vsi"})


def brief_handles(brief: bool) -> AbstractContextManager[None]:
    """If ``brief``, close local TIFFs after each read: an open one keeps a block outside the cache.

    Other rasters are too slow to open again.
    """
    return job_value(_brief, brief)


def is_dataset(source: Any) -> bool:
    """Whether ``source`` is a rasterio dataset, as opposed to the name of one."""
    return isinstance(
        source, DatasetReader | DatasetWriter | BufferedDatasetWriter | WarpedVRT | ArrayDataset
    )


def is_remote(source: Any) -> bool:
    """Whether ``source`` is read over a network."""
    name = source.name if is_dataset(source) else source
    return isinstance(name, str | os.PathLike) and is_url(os.fsdecode(name))


def display_name(source: Any) -> str:
    """A source as messages and files may show it: a URL loses its user, password and query."""
    if is_dataset(source):
        source = source.name
    if isinstance(source, list | tuple):
        return ", ".join(display_name(item) for item in source)
    if not isinstance(source, str | os.PathLike):
        return f"the {type(source).__name__}"
    return strip_credentials(os.fsdecode(source))


def strip_urls(text: str) -> str:
    """A library's message, without credentials. It may quote a URL's last part alone."""
    return re.sub(r"""\?[^\s'"`]+""", "", strip_credentials_in(text))


def _log_or_hold_back(record: logging.LogRecord) -> bool:
    if (messages := _held_back.get()) is not None:
        messages.append(record.getMessage())
    return messages is None


@contextmanager
def _over_network() -> Iterator[list[str]]:
    """Apply the job's network settings on this thread, and hold back GDAL's log, which quotes URLs."""
    for name in ("", "._base", "._env", "._err", "._io", ".env"):
        logging.getLogger("rasterio" + name).addFilter(_log_or_hold_back)  # noqa: TID251
    messages: list[str] = []
    # Outside an Env, GDAL writes straight to stderr.
    with job_value(_held_back, messages), env_ctx_if_needed(), rasterio.Env():
        setenv(**{**unset(HTTP_SETTINGS), **_network.get()})
        yield messages


def open_raster(source: Any, name: str | None = None) -> DatasetReader:
    """Open a path or URL for reading. An open dataset is returned as it is.

    Raises
    ------
    InputError
        Calling the source ``name``, or as `display_name` does. For a URL, GDAL's own text is left out.
    """
    note_input(source)
    if is_dataset(source):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A raster is a path, a URL or an open rasterio dataset, not {display_name(source)}."
        )
    try:
        with ExitStack() as stack:
            stack.enter_context(_process_settings)
            messages = stack.enter_context(_over_network()) if is_remote(source) else []
            if archive_of(source):  # GDAL would write a file of its own beside a .tar.gz
                stack.enter_context(rasterio.Env(CPL_VSIL_GZIP_WRITE_PROPERTIES="NO"))
            fetched = not is_remote(source) or "?" in str(source) or _fetch_sidecar(source, messages)
            note_input(dataset := rasterio.open(gdal_name(source)))
            if not is_remote(source):
                check_complete(dataset, name or display_name(source), open_raster)
            # GDAL goes on without a sidecar that it could not ask for, though that may hold the nodata.
            if any(map(_UNANSWERED.search, messages)):
                _unanswered.add(os.fspath(source))
            if fetched and os.fspath(source) not in _unanswered:
                return dataset
            dataset.close()
            reason = "cannot be read whole: the server failed on its sidecar files. Start again later."
    except (*GDAL_ERRORS, ValueError) as error:
        reason = _why_unopened(source, error)
    raise InputError(f"{name or display_name(source)} {reason}")


def _fetch_sidecar(source: Any, messages: list[str]) -> bool:
    """Put a URL's .aux.xml in GDAL's cache, or give False. Asking by itself, GDAL hides a failed GET."""
    url = os.fsdecode(gdal_name(source))
    for _ in range(2):  # the second time, only a sidecar that did not arrive is asked for
        start = len(messages)
        try:
            rasterio.open(url + ".aux.xml").close()
        except GDAL_ERRORS as error:
            messages.append(str(error))
        if not any("Retrying" in message and ".aux.xml" in message for message in messages[start:]):
            return True
    return False


def _why_unopened(source: Any, error: Exception) -> str:
    if is_remote(source):
        status = re.search(r"HTTP response code: (\d{3})", str(error))
        answer = f" (HTTP status {status[1]})" if status else ""
        return f"cannot be read{answer}. Check the address, the credentials and that it serves byte ranges."
    if "Unsupported codec" in str(error):
        return (
            "is a Zarr store that this GDAL cannot decode. Save it with zarr_format=2, or open it in xarray."
        )
    path = archive_of(source) or source
    if not os.path.exists(path) or (path != source and "does not exist" in str(error)):
        return "does not exist. Check the path."
    if not os.access(path, os.R_OK):
        return "may not be read. Check its permissions."
    if advice := unread_format(source):
        return advice
    if is_folder(source):
        return "holds no raster, or several. Name one, as a path such as scene.zip/B2.tif for an archive."
    if isinstance(error, UnicodeError):
        return "has a name or metadata that is not UTF-8, which GDAL needs. Rename or convert it."
    # GDAL's words tell a damaged file from a format whose driver is not installed.
    words = " ".join(strip_urls(str(error).replace(str(source), "")).strip("': .").split())[:300]
    if "not recognized as" in words and not re.search(r"(?i)\.(tiff?|jp2)$", os.fsdecode(source)):
        return f"is not in a raster format that GDAL reads here ({words}). Export it as a GeoTIFF."
    return f"is damaged, or is not a raster that GDAL can open ({words}). Check it with gdalinfo."


def _plain_tile_bytes(dataset: DatasetReader) -> int:
    """The size of a tile that can be read straight from the file. 0 if there are none.

    Strips do not count: read that way, they are slower, and GDAL does not notice that a file is cut short.
    """
    if dataset.driver != "GTiff" or dataset.compression or not os.path.isfile(dataset.name):
        return 0
    rows, cols = dataset.block_shapes[0]
    if cols >= dataset.width or dataset.interleaving is not Interleaving.pixel:
        return 0
    return rows * cols * dataset.count * np.dtype(dataset.dtypes[0].replace("complex_", "")).itemsize


class Raster:
    """A raster that any thread may read, and that can be pickled.

    Threads borrow handles from a pool, so only as many are open as are read at one time. If the file is
    slow to decode, they share its decoded blocks for as long as this object lives.
    """

    def __init__(self, source: Any) -> None:
        plain = type(source) is DatasetReader and not source.options
        if plain and os.path.isfile(source.name):
            source = source.name  # our own handles read in parallel, and outlive the caller's
        note_input(source)
        self.name = display_name(source)
        self.remote = is_remote(source)
        # Another process may have another working directory.
        local = isinstance(source, str | os.PathLike) and os.path.exists(source)
        self.source = os.path.abspath(source) if local else gdal_name(source)
        self._idle: list[DatasetReader] = []
        self._shared: dict[str, Blocks | None] = {}

    def __getstate__(self) -> dict[str, Any]:
        if is_dataset(self.source):
            raise InputError(f"{self.name} exists only in this process. Save it as a file first.")
        return {**self.__dict__, "_idle": [], "_shared": {}}

    @contextmanager
    def borrowed(self, thinned: bool = False) -> Iterator[DatasetReader]:
        """A handle that no other thread is using. GDAL's errors become ``InputError``.

        ``thinned`` says that the reads skip pixels. GDAL's cache would unpack those too.
        """
        with ExitStack() as stack:
            if self.remote:
                stack.enter_context(_over_network())
            if is_dataset(self.source):
                stack.enter_context(_DATASET_LOCK)
                dataset = self.source
                if dataset.closed:
                    raise InputError(f"{self.name} has been closed. Keep it open until the job ends.")
            else:
                dataset = self._handle()
                brief = _brief.get() and dataset.driver == "GTiff" and os.path.isfile(self.source)
                stack.callback(dataset.close if brief else partial(self._idle.append, dataset))
                if thinned and _plain_tile_bytes(dataset):
                    dataset = stack.enter_context(closing(self._direct_handle()))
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
        reopen = partial(open_raster, self.source, self.name)
        dataset = reopen()
        if _plain_tile_bytes(dataset) >= CACHE_BYTES // 16:  # a margin's tiles would not fit the cache
            dataset.close()
            dataset = self._direct_handle()
        if not self._shared:  # of two threads that get here together, the first one's blocks count
            self._shared.setdefault("blocks", blocks_of(dataset, reopen))
        return DecodedDataset(dataset, blocks) if (blocks := self._shared["blocks"]) else dataset

    def _direct_handle(self) -> DatasetReader:
        with rasterio.Env(GTIFF_DIRECT_IO="YES"):
            return open_raster(self.source, self.name)

    def close(self) -> None:
        """Drop the handles. The next read opens a new one."""
        while self._idle:
            self._idle.pop().close()
