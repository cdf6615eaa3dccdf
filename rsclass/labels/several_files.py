"""Several label files as one set of labels, with their classes joined by name."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from rsclass.base.log import log
from rsclass.base.wording import flag, listing
from rsclass.errors import InputError
from rsclass.grid.grid import Grid
from rsclass.grid.placement import to_grid
from rsclass.io.csv import column_key
from rsclass.io.vectors import is_raster
from rsclass.labels.class_field import find_field, names_class
from rsclass.labels.classes import ClassDescription, build_legend, class_key, listed_as
from rsclass.labels.layers import layer_titles, read_layers
from rsclass.labels.options import LabelFileOptions
from rsclass.labels.read import Labels, NoClassesError, open_labels
from rsclass.labels.sites import REASON, site_reasons


def open_files(sources: Sequence[Any], options: LabelFileOptions, codes: Sequence[int]) -> list[Labels]:
    """Those of one scene's label files that have classes. ``codes`` are listed in the user's legend."""
    sources = list({_identity(source): source for source in sources}.values())
    files, blank = [], []
    for source, own in zip(sources, _file_options(sources, options), strict=True):
        try:
            files.append(open_labels(source, own, codes, alone=len(sources) == 1))
        except NoClassesError as error:
            blank.append(error)
    if not files:
        raise blank[0]
    for fault in blank:
        log.info("%s has no classes yet, and is skipped.", fault.name)
    return files


def in_one_legend(
    scenes: Sequence[Sequence[Labels]], listed: Sequence[ClassDescription]
) -> tuple[list[list[Labels]], list[str]]:
    """Each scene's files with the same legend, and notes on it. The user's legend has ``listed``."""
    given = list(chain(*scenes))
    scenes = [[_with_names_and_codes(file, given) for file in own] for own in scenes]
    files = list(chain(*scenes))
    found = [entry for file in files for entry in file.found]
    unlisted = list(dict.fromkeys(entry.title for entry in found if not listed_as(entry, listed)))
    if listed and not any(listed_as(entry, listed) for entry in found):
        raise InputError(
            f"The legend lists {listing([entry.title for entry in listed])}, but the classes of "
            f"{files[0].name} are {listing(unlisted)}. Check the legend and {flag('field')}."
        )
    notes = [f"Not in the legend, so given defaults: {listing(unlisted)}."] if listed and unlisted else []
    for own in scenes:
        if fault := _unjoined(own, [*listed, *found]):
            raise InputError(fault)
    if fault := _unjoined(files, [*listed, *found]):  # another scene may well have other classes
        notes.append(fault)
    legend, positions = build_legend(found, listed)
    remaining = iter(positions)
    return [
        [file.recoded(legend, [next(remaining) for _ in file.found]) for file in own] for own in scenes
    ], notes


def merge_features(files: Sequence[Labels], grid: Grid) -> list[Labels]:
    """The features of all ``files`` as if they were one file, and then each raster."""
    vectors = [(file, file.frame) for file in files if file.frame is not None]
    rasters = [file for file in files if file.frame is None]
    if len(vectors) < 2:
        return [*(file for file, _ in vectors), *rasters]
    frames = [
        gpd.GeoDataFrame({REASON: site_reasons(frame)}, geometry=frame.geometry.rename("geometry"))
        for _, frame in vectors
    ]
    names = [file.name for file, _ in vectors]
    if grid.crs or all(frame.crs is None for frame in frames):
        frames = [to_grid(frame, grid, name) for frame, name in zip(frames, names, strict=True)]
    elif len({frame.crs is None for frame in frames}) > 1:
        raise InputError(f"Only some of {listing(names)} have a CRS. State it with {flag('labels_crs')}.")
    else:
        frames = [frame.to_crs(frames[0].crs) for frame in frames]
    merged = replace(
        vectors[0][0],
        name=" + ".join(names),
        frame=pd.concat(frames),
        classes=np.concatenate([file.classes for file, _ in vectors]),
        field=None,
        notes=tuple(note for file, _ in vectors for note in file.notes),
        row_files=np.repeat(np.array(names, object), list(map(len, frames))),
    )
    return [merged, *rasters]


def _identity(source: Any) -> Any:
    return os.path.realpath(source) if isinstance(source, str | os.PathLike) else id(source)


def _file_options(sources: Sequence[Any], options: LabelFileOptions) -> list[LabelFileOptions]:
    """A layer or a field applies to the files that have it. If none has, each will say so."""
    layers: list[str | None] = [options.layer] * len(sources)
    fields: list[str | None] = [options.field] * len(sources)
    if len(sources) > 1 and options.layer:
        layers = _where([_has_layer(source, options.layer) for source in sources], options.layer)
    if len(sources) > 1 and options.field:
        pairs = zip(sources, layers, strict=True)
        fields = _where([_has_field(source, layer, options.field) for source, layer in pairs], options.field)
    return [
        options.model_copy(update={"layer": layer, "field": field})
        for layer, field in zip(layers, fields, strict=True)
    ]


def _where(present: list[bool], name: str) -> list[str | None]:
    return [name if has or not any(present) else None for has in present]


def _has_layer(source: Any, layer: str) -> bool:
    return not is_raster(source) and class_key(layer) in map(class_key, layer_titles(source).values())


def _has_field(source: Any, layer: str | None, field: str) -> bool:
    return not is_raster(source) and bool(find_field(read_layers(source, layer, None, None)[0], field))


def _with_names_and_codes(file: Labels, files: Sequence[Labels]) -> Labels:
    """Where some files have names and others codes, a file that has a field for each can join them."""
    others = [other for other in files if other is not file]
    names = {class_key(entry.name) for other in others for entry in other.found if entry.name}
    coded = [other for other in others if not any(entry.name for entry in other.found)]
    if not (names if file.numbered else coded):
        return file
    code_fields = {"code", *(column_key(other.field) for other in coded if other.field)}
    for field, values in file.parallel_fields().items():
        kinds = set(map(type, values.values()))
        if file.numbered and kinds == {str} and names & set(map(class_key, values.values())):
            return _completed(file, {k: ClassDescription(name=str(name)) for k, name in values.items()})
        if not file.numbered and kinds == {int} and (names_class(field) or column_key(field) in code_fields):
            return _completed(file, {k: ClassDescription(code=int(code)) for k, code in values.items()})
    return file


def _completed(file: Labels, more: dict[int, ClassDescription]) -> Labels:
    return replace(file, found=tuple(each.completed(more.get(k, each)) for k, each in enumerate(file.found)))


def _unjoined(files: Sequence[Labels], known: Sequence[ClassDescription]) -> str | None:
    """A message if names in one file and bare numbers in another would make two classes of each."""
    both = [entry for entry in known if entry.name and entry.code is not None]
    unjoined = [file for file in files if not all(listed_as(entry, both) for entry in file.found)]
    numbers = next((file for file in unjoined if not any(entry.name for entry in file.found)), None)
    names = next((file for file in unjoined if all(entry.code is None for entry in file.found)), None)
    if not (numbers and names):
        return None
    return (
        f"{names.name} names its classes ({listing(names.legend.names)}), but {numbers.name} numbers them "
        f"({listing(numbers.legend.names)}). Say which is which with {flag('legend')}: a CSV file with the "
        "columns code and name."
    )
