"""The model file: a zip of plain arrays and a JSON header. docs/model-format.md describes it."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import fields
from tokenize import TokenError
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat, ValidationError

from rsclass import __version__
from rsclass.errors import InputError
from rsclass.features import Recipe
from rsclass.inputs import local_input
from rsclass.io.outputs import staged
from rsclass.learning.doubt import Confidence, Novelty
from rsclass.learning.shift import LEVELS
from rsclass.legend import MAX_CLASSES, LandClass, Legend
from rsclass.model.trained import Model, Parameters, Provenance
from rsclass.samples import SceneInfo
from rsclass.svm.machine import Classifier, Machine, NearestSeed, TreePlanes
from rsclass.svm.pixels import Frame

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


class _Header(BaseModel):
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


def _from_version_1(header: dict[str, Any]) -> dict[str, Any]:
    """Give each field that version 2 added the value with which a model makes the map that it made."""
    header["log_offsets"] = []
    # Version 1 read the untagged alpha of a band file as data, under a name such as red.2.
    if any(str(name).endswith(".2") for name in header["scene"]["bands"]):
        header["scene"]["alpha"] = "band"
    return header


# For each earlier format version, the function that turns its header into that of the next.
MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {1: _from_version_1}


def save_model(model: Model, path: str | os.PathLike[str], overwrite: bool) -> None:
    header = _Header(
        format_version=FORMAT_VERSION,
        written_by=f"rsclass {__version__}",
        scene=model.scene,
        indices=model.recipe.indices,
        context=model.recipe.context,
        log_offsets=model.recipe.log_offsets,
        legend=model.legend.classes,
        parameters=model.parameters,
        provenance=model.provenance,
        confidence=model.confidence,
        novelty_radius=model.novelty.radius,
    )
    arrays: dict[str, Any] = {
        field.name: getattr(model.classifier, field.name)
        for field in fields(model.classifier)
        if field.name != "gamma"
    }
    arrays |= {"mean": model.frame.origin, "scale": model.frame.scale}
    arrays |= {"landmarks": model.novelty.landmarks, "signatures": model.signatures}
    if sum(array.nbytes for array in arrays.values()) > MAX_BYTES - MAX_HEADER_BYTES:
        raise InputError(
            "The model would pass the limit of 1 GiB. Use fewer bands or a smaller --max-samples."
        )
    with staged(path, overwrite) as temporary, open(temporary, "wb") as file:
        np.savez(file, header=np.array(header.model_dump_json()), **arrays)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` or ``rsclass train`` wrote. Nothing in the file is ever run.

    Raises
    ------
    InputError
        If the file is missing, damaged, a pickle, over 1 GiB unpacked, or from a later rsclass.
    """
    if not os.path.isfile(local_input(path)):
        raise InputError(f"The model {path} does not exist. Check the path, or make one with rsclass train.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError("it unpacks to more than the limit of 1 GiB")
            return _read_model(archive, _read_header(archive))
    except _DAMAGE as error:
        reason = "its header is malformed" if isinstance(error, ValidationError) else str(error).strip('."')
        if isinstance(error, zipfile.BadZipFile):
            reason = "it is damaged or not an .npz file, and a pickle is never opened"
        remedy = "Upgrade rsclass." if isinstance(error, _LaterVersionError) else "Train the model again."
        raise InputError(f"{path} cannot be used as a model: {reason[:200]}. {remedy}") from None


class _LaterVersionError(ValueError):
    pass


def _read_header(archive: zipfile.ZipFile) -> _Header:
    text = str(_read_array(archive, "header", "U", (), MAX_HEADER_BYTES))
    stated = json.loads(text)
    version = stated.get("format_version") if isinstance(stated, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise _LaterVersionError(
            f"it has format version {version}, and this rsclass reads up to {FORMAT_VERSION}"
        )
    _require(type(version) is int and version in range(1, FORMAT_VERSION + 1), "format version")
    for step in range(stated["format_version"], FORMAT_VERSION):
        stated = MIGRATIONS[step](stated) | {"format_version": step + 1}
    return _Header.model_validate_json(json.dumps(stated))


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
        _require(dtype.kind == kind and math.prod(found) * dtype.itemsize <= member.file_size <= limit, name)
        _require(
            len(found) == len(shape)
            and all(want in (None, have) for want, have in zip(shape, found, strict=True)),
            name,
        )
        file.seek(0)
        array = np.lib.format.read_array(file, allow_pickle=False)
        _require(not file.read(1), name)  # reaching the end has the checksum verified
    if kind == "U":
        return array
    _require(bool(np.isfinite(array).all()), name)
    return np.ascontiguousarray(array, np.float64 if kind == "f" else np.intp)


def _require(holds: bool, name: str) -> None:
    if not holds:
        raise ValueError(f"its '{name}' is malformed")


def _read_model(archive: zipfile.ZipFile, header: _Header) -> Model:
    legend, recipe = (
        Legend(header.legend),
        Recipe(header.scene.bands, header.indices, header.context, header.log_offsets),
    )
    _require(2 <= len(legend) <= MAX_CLASSES and legend.is_sound(), "legend")
    _require(set(header.provenance.samples) <= set(header.provenance.counts), "provenance")
    _require(len(recipe.bands) > 0 and recipe.context in (None, *range(1, 100, 2)), "context")
    count = len(recipe.names)
    _require(len(recipe.log_offsets) in (0, count), "log_offsets")
    frame = Frame(*(_read_array(archive, name, "f", (count,)) for name in ("mean", "scale")))
    landmarks = _read_array(archive, "landmarks", "f", (None, count)).astype(np.float32)
    signatures = _read_array(archive, "signatures", "f", (None, len(LEVELS), len(recipe.bands)))
    _require(bool((frame.scale > 0).all()) and len(landmarks) > 0 and len(signatures) > 0, "scale")
    return Model(
        header.scene,
        recipe,
        legend,
        frame,
        _read_classifier(archive, header.parameters, len(legend), count),
        header.parameters,
        header.provenance,
        header.confidence,
        Novelty(landmarks, header.novelty_radius),
        signatures,
    )


def _read_classifier(
    archive: zipfile.ZipFile, parameters: Parameters, classes: int, features: int
) -> Classifier:
    """Compiled code trusts every index, so each is checked here."""

    def indices(name: str, shape: tuple, limit: int) -> np.ndarray:
        array = _read_array(archive, name, "i", shape)
        _require(bool(((array >= 0) & (array < limit)).all()), name)
        return array

    vectors = _read_array(archive, "vectors", "f", (None, features))
    if parameters.classifier == "nearest-seed":
        _require(len(vectors) > 0, "vectors")
        return NearestSeed(vectors, indices("labels", (len(vectors),), classes))
    _require(parameters.classifier in ("svm", "mst-planes") and parameters.C is not None, "parameters")
    _require(parameters.gamma is None or parameters.gamma > 0, "gamma")
    pairs = indices("pairs", (None, 2), classes)
    if parameters.classifier == "svm":
        _require(np.array_equal(pairs.T, np.triu_indices(classes, 1)), "pairs")
    else:
        _require(len(pairs) == len(set(pairs[:, 0])) == len(np.unique(pairs)) - 1 == classes - 1, "pairs")
    weights = _read_array(archive, "weights", "f", (None,))
    return (Machine if parameters.classifier == "svm" else TreePlanes)(
        pairs,
        _read_array(archive, "intercepts", "f", (len(pairs),)),
        vectors,
        indices("rows", weights.shape, len(vectors)),
        indices("columns", weights.shape, len(pairs)),
        weights,
        parameters.gamma,
    )
