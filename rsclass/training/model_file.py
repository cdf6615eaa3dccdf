"""The model file: a zip of plain arrays and a JSON header. docs/model-format.md describes it."""

from __future__ import annotations

import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tokenize import TokenError
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat, ValidationError

from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.io.inputs import local_input
from rsclass.io.staging import PathLike, staged
from rsclass.legend import ClassCount, LandClass
from rsclass.scenes.info import SceneInfo
from rsclass.training.confidence import Confidence
from rsclass.training.smoothing.vote import Vote

FORMAT_VERSION = 2
MAX_BYTES = 2**30  # unpacked
MAX_HEADER_BYTES = 2**24

_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    KeyError,
    TypeError,
    RuntimeError,
    SyntaxError,
    TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class Parameters:
    """How a model was trained. C and gamma are None where the classifier has none."""

    classifier: str
    kernel: str
    C: float | None
    gamma: float | None
    tuned: tuple[str, ...]
    reducer: str
    repair: bool
    class_weight: str | dict[str, float] | None
    seed: int
    estimator: str | None = None  # in words, the scikit-learn classifier that was given from Python


@dataclass(frozen=True)
class Provenance:
    """What a model was trained on.

    ``counts`` is what the labels cover, by class name. ``samples`` is how many of those pixels were used, and
    ``polygons`` how many features gave them. Of the samples the reduction ``kept`` some, the repair
    ``needed`` more, and ``support`` are support vectors.
    """

    scenes: tuple[str, ...]
    counts: dict[str, ClassCount]
    samples: dict[str, int]
    polygons: int
    kept: int
    needed: int
    support: int
    notes: tuple[str, ...]
    label_fields: tuple[tuple[str, str], ...] = ()  # each label file, and the field that gave its classes
    drawn: str = "polygons or points"  # what the features were, as far as is known


class Header(BaseModel):
    model_config = ConfigDict(defer_build=True, allow_inf_nan=False)

    format_version: int
    written_by: str
    scene: SceneInfo
    indices: tuple[str, ...]
    context: int | None
    log_offsets: tuple[NonNegativeFloat, ...]
    legend: tuple[LandClass, ...]
    parameters: Parameters
    provenance: Provenance
    confidence: Confidence | None
    novelty_radius: PositiveFloat
    vote: Vote | None
    vote_confidence: dict[int, Confidence]


def _from_version_1(header: dict[str, Any]) -> dict[str, Any]:
    """Give each field that version 2 added the value with which a model makes the map that it made."""
    header |= {"log_offsets": [], "vote": None, "vote_confidence": {}}
    # Version 1 read the untagged alpha of a band file as data, under a name such as red.2.
    if any(str(name).endswith(".2") for name in header["scene"]["bands"]):
        header["scene"]["alpha"] = "band"
    # These two are read as they were, so their models gain from what is now known of other products.
    scene = header["scene"]
    safe = scene.get("sensor") == "Sentinel-2" and scene.get("units") is not None
    collection_2 = str(scene.get("sensor")).startswith("Landsat") and "_02_" in str(scene["name"])
    scene["version_1"] = len(scene.get("platforms") or ()) > 1 or not (safe or collection_2)
    scene["offset_free"] = [True] if safe else []
    return header


# For each earlier format version, the function that turns its header into that of the next.
MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {1: _from_version_1}


def write_model_file(path: PathLike, header: Header, arrays: dict[str, Any], overwrite: bool) -> None:
    if sum(array.nbytes for array in arrays.values()) > MAX_BYTES - MAX_HEADER_BYTES:
        raise InputError(
            f"The model would pass the limit of 1 GiB. Use fewer bands or a smaller {flag('max_samples')}."
        )
    with staged(path, overwrite) as temporary, open(temporary, "wb") as file:
        np.savez(file, header=np.array(header.model_dump_json()), **arrays)


class ModelFile:
    """An open model file. Compiled code trusts every array, so each is checked as it is read."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self.header = archive, _read_header(archive)

    def floats(self, name: str, shape: tuple) -> np.ndarray:
        """Finite numbers. None in ``shape`` stands for any length."""
        return _read_array(self._archive, name, "f", shape)

    def indices(self, name: str, shape: tuple, limit: int) -> np.ndarray:
        """Whole numbers from 0 to below ``limit``."""
        array = _read_array(self._archive, name, "i", shape)
        require(bool(((array >= 0) & (array < limit)).all()), name)
        return array


@contextmanager
def open_model_file(path: PathLike) -> Iterator[ModelFile]:
    """Open a file of any format version. Damage that shows inside the block becomes an ``InputError``."""
    if not os.path.isfile(local_input(path)):
        raise InputError(f"The model {path} does not exist. Check the path, or make one with rsclass train.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError("it unpacks to more than the limit of 1 GiB")
            yield ModelFile(archive)
    except _DAMAGE as error:
        reason = "its header is malformed" if isinstance(error, ValidationError) else str(error).strip('."')
        if isinstance(error, zipfile.BadZipFile):
            reason = "it is damaged or not an .npz file, and a pickle is never opened"
        remedy = "Upgrade rsclass." if isinstance(error, _LaterVersionError) else "Train the model again."
        raise InputError(f"{path} cannot be used as a model: {reason[:200]}. {remedy}") from None


class _LaterVersionError(ValueError):
    pass


def _read_header(archive: zipfile.ZipFile) -> Header:
    text = str(_read_array(archive, "header", "U", (), MAX_HEADER_BYTES))
    stated = json.loads(text)
    version = stated.get("format_version") if isinstance(stated, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise _LaterVersionError(
            f"it has format version {version}, and this rsclass reads up to {FORMAT_VERSION}"
        )
    require(type(version) is int and version in range(1, FORMAT_VERSION + 1), "format version")
    for step in range(stated["format_version"], FORMAT_VERSION):
        stated = MIGRATIONS[step](stated) | {"format_version": step + 1}
    return Header.model_validate_json(json.dumps(stated))


def _read_array(
    archive: zipfile.ZipFile, name: str, kind: str, shape: tuple, limit: int = MAX_BYTES
) -> np.ndarray:
    """An array of the dtype ``kind`` and of ``shape``, where None is any length."""
    if f"{name}.npy" not in archive.namelist():
        raise ValueError(f"it has no '{name}'")
    member = archive.getinfo(f"{name}.npy")
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        found, _, dtype = np.lib.format.read_array_header_1_0(file)
        require(dtype.kind == kind and math.prod(found) * dtype.itemsize <= member.file_size <= limit, name)
        require(
            len(found) == len(shape)
            and all(want in (None, have) for want, have in zip(shape, found, strict=True)),
            name,
        )
        file.seek(0)
        array = np.lib.format.read_array(file, allow_pickle=False)
        require(not file.read(1), name)  # reaching the end has the checksum verified
    if kind == "U":
        return array
    require(bool(np.isfinite(array).all()), name)
    return np.ascontiguousarray(array, np.float64 if kind == "f" else np.intp)


def require(holds: bool, name: str) -> None:
    if not holds:
        raise ValueError(f"its '{name}' is malformed")
