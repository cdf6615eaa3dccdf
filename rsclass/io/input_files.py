"""The files on this machine that lie behind a job's sources."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from rsclass.base.source_names import convert_path
from rsclass.errors import InputError
from rsclass.io.gdal import open_raster
from rsclass.io.inputs import current_inputs, note_input

_SHAPEFILE = (".shp", ".shx", ".dbf", ".prj", ".cpg", ".qpj", ".qix", ".sbn", ".sbx")


def parts(path: Path) -> list[Path]:
    """The files that make up ``path``: itself and, for a shapefile, the rest of it."""
    if path.suffix.lower() != ".shp":
        return [path]
    usual = [path, *map(path.with_suffix, _SHAPEFILE[1:])]
    # GDAL also reads parts in the other case. Where case does not count, those are the same files.
    others = filter(os.path.isfile, (each.with_suffix(each.suffix.swapcase()) for each in usual))
    known = set(map(_identity, filter(os.path.isfile, usual)))
    return usual + [each for each in others if _identity(each) not in known]


def is_input(path: Path) -> bool:
    """Whether the running job reads the existing file ``path``, under any name."""
    inputs = current_inputs()
    while inputs.names:
        for file in _files_of(inputs.names.pop()):
            if inputs.files.get(key := _identity(file)) != file:
                inputs.files[key] = file
                _note_sources(file)
    found = inputs.files.get(_identity(path))
    return found is not None and found.exists() and found.samefile(path)  # inodes are used again


def _identity(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_dev, stat.st_ino


def _files_of(name: str) -> Iterator[Path]:
    """The file that holds ``name``, which may lie in an archive, and the other parts of a shapefile."""
    paths: list[Path] = []

    def collect(path: str) -> str:
        paths.append(Path(path))
        return path

    convert_path(name, collect)
    for path in paths:
        files = [path, *path.parents]
        if path.suffix.lower() in _SHAPEFILE:
            files += [path.with_suffix(end) for suffix in _SHAPEFILE for end in (suffix, suffix.upper())]
        yield from (file.resolve() for file in files if os.path.isfile(file))


def _note_sources(file: Path) -> None:
    """GDAL lists a VRT's own sources when it is opened, but not theirs, and none of a VRT of features."""
    if file.suffix.lower() == ".vrt":
        with suppress(InputError):
            open_raster(file).close()
        with suppress(OSError, ElementTree.ParseError):
            for source in ElementTree.parse(file).iter("SrcDataSource"):
                relative = source.get("relativeToVRT", "0").lower() not in ("0", "false", "no", "off")
                name = (source.text or "").strip().removeprefix("CSV:")
                note_input(file.parent / name if relative else name)
