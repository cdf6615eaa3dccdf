"""Telling whether a source has changed."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import rasterio

from rsclass.io.gdal import is_remote, open_raster
from rsclass.io.input_files import parts

HASHED_BYTES = 2**24  # a larger file is told by its size and times, so that a rerun does not read an archive
HTTP_TIMEOUT = 20  # seconds


def uncached() -> AbstractContextManager:
    """Have GDAL forget a URL's bytes on closing it, since a worker may outlive a version of the file."""
    return rasterio.Env(CPL_VSIL_CURL_NON_CACHED="/vsi")


def digest(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def versions(source: str, seen: set[str]) -> Iterator[str | None]:
    """Text that changes when ``source`` does, for each file of it not yet ``seen``. None means unknown."""
    if source in seen or source.endswith(".ovr"):  # overviews are not read for a map
        return
    seen.add(source)
    path = Path(source)
    if is_remote(source):
        yield _served_version(source)
    elif path.is_dir():
        yield from (_file_version(file) for file in sorted(path.rglob("*")) if file.is_file())
    elif not path.is_file():
        yield None
    else:
        # QGIS keeps its edits of a GeoPackage in the -wal file for as long as it has it open.
        files = [*parts(path), Path(f"{path}-wal")]
        yield from (_file_version(file) for file in files if file.is_file() and file.stat().st_size)
        if path.suffix.lower() == ".vrt":
            yield from _inner_versions(source, seen)


def _inner_versions(vrt: str, seen: set[str]) -> Iterator[str | None]:
    """GDAL lists a VRT's own sources, but not theirs."""
    with open_raster(vrt) as dataset:
        inner = dataset.files
    for source in inner:
        yield from versions(source, seen)


def _file_version(path: Path) -> str:
    stat = path.stat()
    if stat.st_size <= HASHED_BYTES:
        return f"{path.name} {digest(path)}"
    return f"{path.name} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def _served_version(url: str) -> str | None:
    """What an HTTP server says of a GeoTIFF. Other formats have parts that it would not vouch for."""
    from http.client import HTTPException
    from urllib.request import Request, urlopen

    try:
        address = urlsplit(url.removeprefix("/vsicurl/"))
        if address.scheme not in ("http", "https") or not re.search(r"(?i)\.(tiff?|jp2)$", address.path):
            return None
        user, _, host = address.netloc.rpartition("@")
        # Not HEAD, for which a signed URL is not valid.
        request = Request(address._replace(netloc=host).geturl(), headers={"Range": "bytes=0-0"})
        if user:
            request.add_unredirected_header(
                "Authorization", f"Basic {b64encode(unquote(user).encode()).decode()}"
            )
        with urlopen(request, timeout=HTTP_TIMEOUT) as response:
            headers: Any = response.headers
    except (OSError, ValueError, HTTPException):
        return None
    stamp = headers["ETag"] or headers["Last-Modified"]
    return f"{stamp} {headers['Content-Range']}" if stamp else None
