"""The features of a label file, which may lie in several layers or KML folders."""

import re
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.io.csv import column_key
from rsclass.io.gdal import display_name
from rsclass.io.vectors import read_vectors, vector_layers
from rsclass.labels.class_field import (
    attributes,
    field_classes,
    find_field,
    names_class,
)
from rsclass.labels.classes import (
    class_key,
)

_REPEAT = re.compile(r" \(#\d+\)$")  # GDAL adds it to a KML folder whose name was used before


_PURPOSE = re.compile(r"(?<![a-z])(train(ing)?|valid(ation)?|test(ing)?|reference|aoi)(?![a-z])", re.I)


_GEOMETRY = re.compile(r"(way|track|route)?points|polygons|lines|tracks|routes")  # GPX has fixed layers


_MAY_BE_CLASS = re.compile(r"type|kind|code|mc?(id|name|info)|c(id|name|info)")


def layer_titles(source: Any) -> dict[str, str]:
    """What each layer is called by the person who made it."""
    return {layer: _REPEAT.sub("", layer) for layer in vector_layers(source)}


def read_layers(
    source: Any, layer: str | None, field: str | None, crs: Any
) -> tuple[gpd.GeoDataFrame, pd.Series | None]:
    """The features and, if their layers are their classes, the layer of each."""
    titles = layer_titles(source)
    if layer is not None:
        titles = {name: title for name, title in titles.items() if class_key(title) == class_key(layer)}
    if len(titles) < 2:
        return read_vectors(source, layer, crs), None
    frames = [read_vectors(source, name, crs) for name in titles]
    names = list(dict.fromkeys(titles.values()))
    if layer is not None or len(names) == 1:
        return _joined(frames, source), None

    fields = [_class_fields(frame) for frame in frames]
    by_purpose = any(_PURPOSE.search(name) for name in names)
    by_geometry = any(_GEOMETRY.fullmatch(column_key(name)) for name in names)
    if field is None and not (any(fields) or by_purpose or by_geometry):
        return _joined(frames, source), pd.Series(np.repeat(list(titles.values()), list(map(len, frames))))
    # Folders only keep a KML file tidy. Other layers may be other years, or be kept apart for validation.
    folders = display_name(source).lower().endswith((".kml", ".kmz"))
    if field is not None:
        pairs = [(frame, find_field(frame, field)) for frame in frames]
        fields = [{found: _class_count(frame[found])} if found else {} for frame, found in pairs]
    one_class_each = all(1 in counts.values() for counts in fields)
    if by_purpose or not (one_class_each or (folders and all(fields))):
        raise InputError(
            f"{display_name(source)} has several layers: {', '.join(names)}. Choose one with {flag('layer')}."
        )
    return _joined(frames, source), None


def _class_fields(frame: gpd.GeoDataFrame) -> dict[str, int]:
    """The fields that give a layer's features a class, and how many classes each has."""
    found = {}
    for column in attributes(frame):
        if names_class(column) or _MAY_BE_CLASS.fullmatch(column_key(column)):
            count = _class_count(frame[column])
            if count > (0 if names_class(column) else 1):
                found[column] = count
    return found


def _class_count(values: pd.Series) -> int:
    return len(set(field_classes(values)) - {""})


def _joined(frames: list[gpd.GeoDataFrame], source: Any) -> gpd.GeoDataFrame:
    if len({frame.crs is None for frame in frames}) > 1:
        raise InputError(
            f"Some layers of {display_name(source)} have no CRS. State it with {flag('labels_crs')}."
        )
    if frames[0].crs is not None:
        frames = [frame.to_crs(frames[0].crs) for frame in frames]
    return pd.concat(frames)
