"""Checksums of all that decides a map. None means that it cannot be told, so the map is made again."""

import hashlib
import json
import pickle
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from rsclass.config.mapping import ClassifyOptions, MapOptions
from rsclass.config.scenes import SceneOptions
from rsclass.io.gdal import is_dataset, is_remote, shown
from rsclass.io.scene import Scene
from rsclass.io.versions import versions
from rsclass.model import Model

_NO_BEARING = ("threads", "tile_size")
_SOURCES = ("aoi", "mask", "stack")


def job_fingerprint(model: Any, options: ClassifyOptions) -> str:
    """Of the model's content, wherever it is stored, and of the options that bear on a map."""
    names = [name for group in (SceneOptions, MapOptions) for name in group.model_fields]
    # Options at their default are left out, so that a new option does not make every map stale.
    stated = {
        name: getattr(options, name)
        for name in names
        if name not in _NO_BEARING + _SOURCES
        and getattr(options, name) != ClassifyOptions.model_fields[name].default
    }
    return _checksum([model if isinstance(model, Model) else pickle.dumps(model), stated])


def scene_fingerprint(job: str, scene: Scene, source: Any, options: SceneOptions) -> str | None:
    """Of the job, of every file of the scene, and of the part that each mask and stack plays."""
    roles = {"scene": source, **{name: getattr(options, name) for name in _SOURCES}}
    listed = {role: item if isinstance(item, list | tuple) else [item] for role, item in roles.items()}
    given = [item for items in listed.values() for item in items]
    if any(map(is_dataset, given)):
        return None
    # A scene lists its URLs without the credentials that it takes to ask about them.
    urls = [item for item in given if is_remote(item)]
    known, seen = set(map(shown, urls)), set[str]()
    files = [*(file for file in scene.files if file not in known), *urls]
    found = [version for file in files for version in versions(file, seen)]
    parts = {role: [_named(item) for item in items] for role, items in listed.items()}
    return None if None in found else _checksum([job, found, parts])


def _named(source: Any) -> Any:
    if hasattr(source, "geometry"):  # polygons in memory
        return [str(source.crs), *source.geometry.to_wkb()]
    return source and shown(source)


def _checksum(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=_plain, sort_keys=True).encode()).hexdigest()


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, np.ndarray):
        return [value.shape, value.astype("<f8").tobytes()]
    return hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else value.item()
