"""Label files, vector or raster, and their classes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from rsclass.base.wording import counted, flag, listing
from rsclass.errors import InputError
from rsclass.grid.grid import parse_crs
from rsclass.io.gdal import display_name, open_raster
from rsclass.io.vectors import is_raster
from rsclass.labels.class_field import (
    attributes,
    class_field,
    field_classes,
    field_examples,
)
from rsclass.labels.classes import (
    UNLABELLED_CODES,
    ClassDescription,
    build_legend,
    class_value,
    found_classes,
)
from rsclass.labels.layers import read_layers
from rsclass.labels.options import LabelFileOptions
from rsclass.labels.sites import suggested_rows
from rsclass.legend import MAX_CLASSES, Legend
from rsclass.maps.read import MapFile, open_map


class NoClassesError(InputError):
    """The label file ``name`` is sound, but gives no class."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


@dataclass(frozen=True, eq=False)
class Labels:
    """A label file. It has either ``frame`` or ``raster``.

    Attributes
    ----------
    name
        The file's name, as messages show it.
    legend
        Its classes. Numbers keep their values as codes; names have 1..K in sorted order.
    found
        What the file itself says of each class of ``legend``: a code, a name or both.
    classes
        The position in ``legend`` of each row of ``frame``, or of each class of ``raster``; -1 for none.
    frame
        Every row and attribute, indexed by feature id; also rows that have no class or no geometry.
    field
        The column of ``frame`` that holds the class, unless layers name the classes.
    notes
        What was left out or assumed, a sentence each. Nothing has been logged.
    row_files
        The name of the file of each row of ``frame``, where it joins several.
    """

    name: str
    legend: Legend
    found: tuple[ClassDescription, ...]
    classes: np.ndarray
    frame: gpd.GeoDataFrame | None = None
    raster: MapFile | None = None
    field: str | None = None
    notes: tuple[str, ...] = ()
    row_files: np.ndarray | None = None

    @property
    def numbered(self) -> bool:
        """Whether the legend's codes are the file's own."""
        return all(entry.code is not None for entry in self.found)

    @cached_property
    def usable(self) -> np.ndarray:
        """Which rows of ``frame`` have both a class and a geometry."""
        return (self.classes >= 0) & ~_shapeless(self.frame)

    def recoded(self, legend: Legend, positions: Sequence[int]) -> "Labels":
        """These labels in another legend, in which each of their classes has one of ``positions``."""
        found = tuple(ClassDescription(entry.code, entry.name) for entry in legend)
        return replace(self, legend=legend, found=found, classes=np.array([*positions, -1])[self.classes])

    def describe_rows(self, chosen: np.ndarray) -> str:
        """Some rows of ``frame`` as a message names them, such as ``2 features (id 4, 7) of fields.shp``."""
        assert self.frame is not None
        files = np.full(len(chosen), self.name) if self.row_files is None else self.row_files
        ids = {file: self.frame.index[chosen & (files == file)] for file in dict.fromkeys(files[chosen])}
        return " and ".join(
            f"{counted(len(own), 'feature')} (id {listing(own)}) of {file}" for file, own in ids.items()
        )

    def parallel_fields(self) -> dict[str, dict[int, int | str]]:
        """The fields that give each class one value of its own, with that value by position in the legend."""
        if self.frame is None:
            return {}
        rows, classes, found = self.frame[self.usable], self.classes[self.usable], {}
        for field in attributes(rows):
            keys = field_classes(rows[field])
            if (
                keys.all()
                and len(set(zip(classes, keys, strict=True))) == len(set(classes)) == keys.nunique()
            ):
                values = dict(zip(classes.tolist(), rows[field], strict=True))
                found[field] = {k: class_value(value) or 0 for k, value in sorted(values.items())}
        return found


def open_labels(
    source: Any,
    options: LabelFileOptions | None = None,
    codes: Collection[int] = (),
    map_legend: Legend | None = None,
    alone: bool = False,
) -> Labels:
    """Read polygons, lines, points or a class raster.

    Parameters
    ----------
    source
        A path, URL, GeoDataFrame or open raster.
    options
        The field, layer and CRS, where the file leaves them in doubt.
    codes
        Numbers that are known to be classes. Otherwise -1 means "unlabelled", and so does 0 in a raster
        that neither declares nodata nor names it.
    map_legend
        The legend of the map, if these labels are its reference.
    alone
        Whether these are the only training labels. If so, -1 and 1 can be their two classes.

    Raises
    ------
    NoClassesError
        If nothing is labelled.
    """
    options = options or LabelFileOptions()
    blank = [code for code in UNLABELLED_CODES if code not in codes]
    if is_raster(source):
        return _raster_labels(source, options.labels_crs, 0 in codes, blank)
    name, notes, field = _file_name(source), [], None
    frame, values = read_layers(source, options.layer, options.field, options.labels_crs)
    if frame.empty:
        raise NoClassesError(f"{name} holds no features. Save the layer's edits, or check the file.", name)
    if values is None:
        field = class_field(frame, options.field, name, map_legend)
        values = frame[field]
    else:
        layers = listing(values.unique())
        notes.append(
            f"The layers of {name} are taken as classes: {layers}. If they are not, use {flag('layer')}."
        )
    if alone and set(map(class_value, values.dropna().astype(str).unique())) == {-1, 1}:
        blank = []
    place = f"'{field}' in {name}" if field else name
    found, classes = _classes(values, frame, place, blank)
    if not found:
        empty = "empty or -1" if values.isin([-1, "-1"]).any() else "empty"
        raise NoClassesError(
            f"{place} is {empty} in every row. Fill it in, or choose another with {flag('field')}.", name
        )
    shapeless = _shapeless(frame)
    if shapeless.all():
        raise InputError(f"No feature of {name} has a geometry. Check that the file is complete.")
    labels = _labels(name, found, classes, frame=frame, field=field)
    if shapeless.any():
        notes.append(f"Dropped {labels.describe_rows(shapeless)}: no geometry.")
    # Blank rows that were suggested, or lie beside other files, are sites that are still to be labelled.
    if (unlabelled := (classes < 0) & ~shapeless & ~suggested_rows(frame)).any() and (alone or map_legend):
        marks = [code for code in blank if values.isin([code, str(code)]).any()]
        reason = f"no class ({listing(marks)} means unlabelled)" if marks else "no class"
        notes.append(f"Dropped {labels.describe_rows(unlabelled)}: {reason}.")
    return replace(labels, notes=tuple(notes))


def _shapeless(frame: gpd.GeoDataFrame) -> np.ndarray:
    """Which rows have no coordinates, or some that are not numbers."""
    xy, owner = shapely.get_coordinates(frame.geometry.to_numpy(), return_index=True)
    shapeless = np.bincount(owner, minlength=len(frame)) == 0
    shapeless[owner[~np.isfinite(xy).all(axis=1)]] = True
    return shapeless


def _file_name(source: Any) -> str:
    """Without its folder, since notes end up in models and reports."""
    return PurePath(display_name(source)).name


def _labels(name: str, found: list[ClassDescription], classes: np.ndarray, **rest: Any) -> Labels:
    legend, positions = build_legend(found)
    by_position = dict(zip(positions, found, strict=True))
    ordered = tuple(by_position[position] for position in range(len(legend)))
    return Labels(name, legend, ordered, np.array([*positions, -1])[classes], **rest)


def _classes(
    values: pd.Series, frame: gpd.GeoDataFrame, place: str, blank: Collection[int]
) -> tuple[list[ClassDescription], np.ndarray]:
    """The classes in a column, and each row's position among them."""
    advice = f"Choose the field that holds the class with {flag('field')}"
    if values.dtype.kind == "f" and (values.dropna() % 1 != 0).any():
        raise InputError(f"{place} holds fractions, not classes. {advice}: {field_examples(frame)}.")
    index, distinct = pd.factorize(values.astype("string"))
    found, positions = found_classes(distinct.tolist(), np.bincount(index[index >= 0]).tolist(), blank)
    if len(found) > MAX_CLASSES:
        raise InputError(
            f"{place} has {len(found):,} different values, and the limit is {MAX_CLASSES} classes: "
            f"it looks like an id. {advice}: {field_examples(frame)}."
        )
    return found, np.array([*positions, -1])[index]


def _raster_labels(source: Any, crs: Any, zero_is_class: bool, blank: Collection[int]) -> Labels:
    raster = open_map(source)
    if crs and not raster.grid.crs:
        raster.grid = replace(raster.grid, crs=parse_crs(crs))
    dataset = open_raster(source)
    zero_is_class |= dataset.nodata is not None
    if dataset is not source:
        dataset.close()
    found: list[ClassDescription] = []
    file, classes, notes = _file_name(source), [], []
    for entry in raster.legend:
        name = None if entry.name == str(entry.code) else entry.name
        # ERDAS and ENVI give 0 one of these names unasked.
        unnamed = name is None or name.casefold() in ("unclassified", "background", "nodata", "no data")
        if entry.code == 0 and unnamed and not (zero_is_class and name is None):
            classes.append(-1)
            notes.append(
                f"0 in {file} is taken as unlabelled. If it is a class, name it in a legend "
                "or give the file another nodata value."
            )
        elif entry.code in blank and unnamed:
            classes.append(-1)
            notes.append(
                f"{entry.code} in {file} is taken as unlabelled. If it is a class, name it in a legend."
            )
        else:
            classes.append(len(found))
            found.append(ClassDescription(entry.code, name, entry.color if name else None))
    if not found:
        raise NoClassesError(f"{file} labels no pixel: all are nodata or 0. Check the file.", file)
    return _labels(file, found, np.array(classes), raster=raster, notes=tuple(notes))
