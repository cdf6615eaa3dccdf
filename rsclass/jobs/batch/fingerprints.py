"""Checksums of all that decides a map. None means unknown, so the map is made again."""

import hashlib
import json
import pickle
import re
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np

from rsclass.classification.options import ClassifyOptions, MapOptions
from rsclass.io.archives import archive_of
from rsclass.io.earlier_results import digest
from rsclass.io.gdal import display_name, is_dataset, is_remote, open_raster
from rsclass.io.input_files import parts
from rsclass.scenes.arrays import is_array
from rsclass.scenes.options import SceneOptions
from rsclass.scenes.scene import Scene
from rsclass.training.model import Model

_NO_EFFECT = ("threads", "tile_size")


_SOURCES = ("aoi", "mask", "date_mask", "stack")


def job_fingerprint(model: Any, options: ClassifyOptions) -> str:
    """Of the model's content, wherever it is stored, and of the options that bear on a map."""
    names = [name for group in (SceneOptions, MapOptions) for name in group.model_fields]
    # Options at their default are left out, so that a new option does not make every map stale.
    stated = {
        name: getattr(options, name)
        for name in names
        if name not in _NO_EFFECT + _SOURCES
        and getattr(options, name) != ClassifyOptions.model_fields[name].default
    }
    return _checksum([model if isinstance(model, Model) else pickle.dumps(model), stated])


def scene_fingerprint(job: str, scene: Scene, source: Any, options: SceneOptions) -> str | None:
    """Of the job, of every file of the scene, and of the part that each mask and stack plays."""
    roles = {"scene": source, **{name: getattr(options, name) for name in _SOURCES}}
    listed = {role: item if isinstance(item, list | tuple) else [item] for role, item in roles.items()}
    given = [item for items in listed.values() for item in items]
    if any(is_dataset(item) or is_array(item) for item in given):
        return None
    # A scene lists its URLs without the credentials that it takes to ask about them.
    urls = [item for item in given if is_remote(item)]
    known, seen = set(map(display_name, urls)), set[str]()
    files = [*(file for file in scene.files if file not in known), *urls]
    found = [version for file in files for version in versions(file, seen)]
    parts = {role: [_named(item) for item in items] for role, items in listed.items()}
    return None if None in found else _checksum([job, found, parts])


def _named(source: Any) -> Any:
    if hasattr(source, "geometry"):  # polygons in memory
        return [str(source.crs), *source.geometry.to_wkb()]
    return source and display_name(source)


def _checksum(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=_plain, sort_keys=True).encode()).hexdigest()


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, np.ndarray):
        return [value.shape, value.astype("<f8").tobytes()]
    if hasattr(value, "fit"):  # a model's scikit-learn classifier
        value = pickle.dumps(value)
    return hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else value.item()


HASHED_BYTES = 2**24  # a larger file is told by its size and times, so that a rerun does not read an archive


HTTP_TIMEOUT = 20  # seconds


def versions(source: str, seen: set[str]) -> Iterator[str | None]:
    """Text that changes when ``source`` does, for each file of it not yet ``seen``. None means unknown."""
    source = str(archive_of(source) or re.sub(r'^NETCDF:"(.+)":[^"]+$', r"\1", source))
    if source in seen or source.endswith(".ovr"):  # overviews are not read for a map
        return
    seen.add(source)
    path = Path(re.sub(r"(\.zarray|zarr\.json)$", "", source))  # GDAL does not list a Zarr array's chunks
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
    """The ETag or date of a GeoTIFF. Other formats may have further files."""
    from http.client import HTTPException
    from urllib.request import HTTPBasicAuthHandler, HTTPPasswordMgrWithPriorAuth, Request, build_opener

    try:
        address = urlsplit(url.removeprefix("/vsicurl/"))
        if address.scheme not in ("http", "https") or not re.search(r"(?i)\.(tiff?|jp2)$", address.path):
            return None
        url, passwords = (
            address._replace(netloc=address.netloc.rpartition("@")[2]).geturl(),
            HTTPPasswordMgrWithPriorAuth(),
        )
        if address.username:
            passwords.add_password(
                None, url, unquote(address.username), unquote(address.password or ""), True
            )
        request = Request(url, headers={"Range": "bytes=0-0"})  # a signed URL allows no HEAD
        with build_opener(HTTPBasicAuthHandler(passwords)).open(request, timeout=HTTP_TIMEOUT) as response:
            headers: Any = response.headers
    except (OSError, ValueError, HTTPException):
        return None
    stamp = headers["ETag"] or headers["Last-Modified"]
    return f"{stamp} {headers['Content-Range']}" if stamp else None
