"""The scenes of a batch, and the names of their maps."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rsclass.base.source_names import expand_pattern
from rsclass.errors import InputError
from rsclass.io.gdal import Raster, display_name, is_dataset, is_remote
from rsclass.scenes.arrays import is_array
from rsclass.scenes.band_names import shared_start

# The parameters of a URL that grant access, as opposed to those that choose a file.
_ACCESS = re.compile(
    r"sig|token|api.?key|key.pair|access|secret|pass|auth|cred|expir|policy|^x-(amz|goog)-"
    r"|^s([eiprstv]|pr|ip|rt|k\w+)$",
    re.I,
)


@dataclass(frozen=True)
class BatchScene:
    """A scene: as it was given, less credentials; as any process can open it; and its map's file name."""

    label: str
    source: Any = field(repr=False)
    map_name: str


def entries_of(scenes: tuple[Any, ...]) -> list[BatchScene]:
    """One entry for each distinct scene. A pattern stands for many scenes, and an inner list for one."""
    if not scenes:
        raise InputError("No scene was given. Name rasters or product folders.")
    entries: dict[str, BatchScene] = {}
    for scene in (found for item in scenes for found in expand_pattern(item)):
        if isinstance(scene, dict):
            raise InputError("For a batch, each of 'scenes' is a path or a list of band files, not a table.")
        if any(map(is_array, scene if isinstance(scene, list | tuple) else [scene])):
            raise InputError("A batch names each map after its scene's file. Give each array to `classify`.")
        source = absolute_source(scene)
        entry = BatchScene(display_name(scene), source, _map_name(source))
        first = entries.setdefault(entry.map_name, entry)
        if is_remote(source) and first.source != source:
            raise InputError(f"{entry.label} is given twice, with different credentials. Give it once.")
    return list(entries.values())


def absolute_source(source: Any) -> Any:
    """``source`` as a process with another working directory has to name it."""
    if isinstance(source, list | tuple):
        return [absolute_source(item) for item in source]
    if is_dataset(source):
        return Raster(source).source
    if not isinstance(source, str | os.PathLike):
        return source
    name = os.fsdecode(source)
    if not os.path.exists(name) and (is_remote(name) or re.match(r"/vsi|\w\w+:", name)):
        return name
    # A link keeps its own name, by which a product's bands and header are found.
    path = Path(name).absolute()
    return str(path.resolve() if path.name == ".." else path.parent.resolve() / path.name)


def _map_name(source: Any) -> str:
    """The scene's name and a checksum of its place, so that it does not depend on the other scenes."""
    files = source if isinstance(source, list) else [source]
    stem = shared_start([Path(display_name(file)).stem for file in files])
    stem = re.sub(r"[^\w.+-]+", "_", stem).strip("._-").encode()[:120].decode(errors="ignore")
    place = "\n".join(map(_place, files))
    return f"{stem or 'scene'}_{hashlib.sha256(os.fsencode(place)).hexdigest()[:10]}.tif"


def _place(file: Any) -> str:
    if not is_remote(file) or is_dataset(file):
        return os.path.normcase(display_name(file))
    query = file.rpartition("?")[2].split("&") if "?" in file else []
    return "&".join(
        [display_name(file), *(part for part in query if not _ACCESS.search(part.partition("=")[0]))]
    )
