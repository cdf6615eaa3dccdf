"""The record beside each map of a batch, by which a rerun tells its own files, and whether they are whole."""

import os
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from rsclass.errors import InputError
from rsclass.io.earlier_results import digest
from rsclass.io.gdal import open_raster
from rsclass.io.inputs import untracked

TAG = "batch_name"  # in each raster that a batch writes: the name that it wrote the map under
HEAD_BYTES = 512  # enough of a TIFF to hold its size and the places of its tags

State = Literal["intact", "missing", "cut", "edited", "foreign"]


class Written(BaseModel):
    """A raster as it was written."""

    sha256: str
    size: int
    head: str
    sidecar: bool

    @classmethod
    def of(cls, path: Path) -> Self:
        return cls(
            sha256=digest(path), size=path.stat().st_size, head=_head(path), sidecar=_has_sidecar(path)
        )


class Record(BaseModel):
    """What a map was made from, its files by name, and what the summary says of it."""

    scene: str
    fingerprint: str | None
    shift: str | None
    mapped_pixels: dict[str, int]
    mapped_hectares: dict[str, float] | None
    files: dict[str, Written]


def read_record(path: Path) -> Record | None:
    """None if there is none, or if it is damaged."""
    try:
        return Record.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


def state_of(path: Path, map_name: str, record: Record | None) -> State:
    """What has become of the map ``map_name``, or of a layer of it, at ``path``."""
    if not os.path.lexists(path):
        return "missing"
    if not path.is_file():
        return "foreign"
    if written := record and record.files.get(path.name):
        size = path.stat().st_size
        if size == written.size and digest(path) == written.sha256:
            # QGIS rewrites the sidecar whenever it looks at a map, so only its absence counts.
            return "cut" if written.sidecar and not _has_sidecar(path) else "intact"
        if written.head.startswith(_head(path)):
            return "cut" if size < written.size else "edited"
    try:
        with untracked(), open_raster(path) as dataset:
            return "edited" if dataset.tags().get(TAG) == map_name else "foreign"
    except InputError:
        return "foreign"


def _head(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES).hex()


def _has_sidecar(path: Path) -> bool:
    return os.path.exists(f"{path}.aux.xml")
