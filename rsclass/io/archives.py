"""Zip and tar files as folders. A path may lead into one, as ``scene.zip/bands/B2.tif`` does."""

import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from rsclass.errors import InputError

_GDAL_NAME = re.compile(r"(?:/vsi(?:zip|tar)/|(?:zip|tar)(?:\+file)?://)(?:\{(.+)\}|([^!]+)!?)(.*)")
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, RuntimeError)


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz")) and os.path.isfile(path)


def archive_of(source: Any) -> Path | None:
    """The archive on this machine that ``source`` is or lies in."""
    if not isinstance(source := plain_path(source), str | os.PathLike):
        return None
    return next(filter(is_archive, (Path(source), *Path(source).parents)), None)


def plain_path(source: Any) -> Any:
    """GDAL's name for something in a local archive as a path. Any other source stays as it is."""
    if isinstance(source, str) and (found := _GDAL_NAME.fullmatch(source)):
        path = Path(found[1] or found[2], found[3].lstrip("/"))
        return path if any(map(is_archive, (path, *path.parents))) else source
    return source


def gdal_name(source: Any) -> Any:
    """A path into an archive as GDAL names it, in any working directory. Any other source stays as it is."""
    archive = archive_of(source)
    if archive is None or (path := Path(plain_path(source))) == archive:
        return source
    kind = "zip" if archive.suffix.lower() == ".zip" else "tar"
    return f"/vsi{kind}/{{{archive.absolute()}}}/{path.relative_to(archive).as_posix()}"


def is_packed(source: Any) -> bool:
    """Whether ``source`` is a file that an archive compresses, so that it is quick to read only in order."""
    if (archive := archive_of(source)) is None:
        return False
    if archive.suffix.lower() != ".zip":
        return archive.suffix.lower() != ".tar"
    member = _members(archive).get(PurePosixPath(*Path(plain_path(source)).relative_to(archive).parts))
    return member is not None and member.compress_type != zipfile.ZIP_STORED


def is_folder(source: Any) -> bool:
    """Whether ``source`` is a folder, an archive, or a folder in an archive."""
    if archive := archive_of(source):
        return Path(source) == archive or any(list_folder(Path(source)))
    return isinstance(source, str | os.PathLike) and os.path.isdir(source)


def list_folder(folder: Path) -> tuple[list[Path], list[Path]]:
    """The subfolders and the files of a folder, each sorted and without the hidden ones."""
    if archive := archive_of(folder):
        top = folder.relative_to(archive).parts
        inner = [path.parts[len(top) :] for path in _members(archive) if path.parts[: len(top)] == top]
        folders = {folder / parts[0] for parts in inner if len(parts) > 1}
        files = {folder / parts[0] for parts in inner if len(parts) == 1}
    else:
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            raise InputError(f"The folder {folder} cannot be read: {error.strerror}.") from None
        folders = {folder / entry.name for entry in entries if entry.is_dir()}
        files = {folder / entry.name for entry in entries if entry.is_file()}
    return sorted(p for p in folders if p.name[0] != "."), sorted(p for p in files if p.name[0] != ".")


def read_start(path: Path, size: int) -> bytes:
    """The first ``size`` bytes of a file, which may lie in an archive."""
    archive = archive_of(path)
    if archive is None or archive == path:
        with open(path, "rb") as file:
            return file.read(size)
    member = _members(archive)[PurePosixPath(*path.relative_to(archive).parts)]
    with _opened(archive) as opened:
        inner = opened.open(member) if isinstance(opened, zipfile.ZipFile) else opened.extractfile(member)
        return inner.read(size)


@contextmanager
def _opened(archive: Path) -> Iterator[Any]:
    try:
        with (zipfile.ZipFile if archive.suffix.lower() == ".zip" else tarfile.open)(archive) as opened:
            yield opened
    except PermissionError:
        raise InputError(f"{archive} may not be read. Check its permissions.") from None
    except _DAMAGE as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise InputError(f"{archive} cannot be unpacked ({reason}). Is the download complete?") from None


def _members(archive: Path) -> dict[PurePosixPath, Any]:
    stat = archive.stat()
    return _listed(archive.absolute(), stat.st_size, stat.st_mtime_ns)


@lru_cache(16)  # to list a compressed tar, all of it has to be unpacked
def _listed(archive: Path, size: int, changed: int) -> dict[PurePosixPath, Any]:
    with _opened(archive) as opened:
        if isinstance(opened, zipfile.ZipFile):
            named = {info.filename: info for info in opened.infolist() if not info.is_dir()}
        else:
            named = {info.name: info for info in opened if info.isfile()}
    return {PurePosixPath(name.replace("\\", "/").lstrip("/")): info for name, info in named.items()}
