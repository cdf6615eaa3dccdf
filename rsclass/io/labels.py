"""Label files, vector or raster, and their classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from rsclass.config.labels import LabelFileOptions
from rsclass.errors import InputError
from rsclass.io.gdal import open_raster, shown
from rsclass.io.grid import parse_crs
from rsclass.io.labelling.class_field import class_field, field_examples
from rsclass.io.labelling.class_names import Described, build_legend, found_classes
from rsclass.io.map_file import MapFile, open_map
from rsclass.io.vectors import is_raster, read_vectors, vector_layers
from rsclass.legend import MAX_CLASSES, Legend
from rsclass.phrases import counted, listing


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
    """

    name: str
    legend: Legend
    found: tuple[Described, ...]
    classes: np.ndarray
    frame: gpd.GeoDataFrame | None = None
    raster: MapFile | None = None
    field: str | None = None
    notes: tuple[str, ...] = ()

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
        found = tuple(Described(entry.code, entry.name) for entry in legend)
        return replace(self, legend=legend, found=found, classes=np.array([*positions, -1])[self.classes])


def open_labels(source: Any, options: LabelFileOptions | None = None, zero_is_class: bool = False) -> Labels:
    """Read polygons, lines, points or a class raster.

    Parameters
    ----------
    source
        A path, URL, GeoDataFrame or open raster.
    options
        The field, layer and CRS, where the file leaves them in doubt.
    zero_is_class
        A raster that neither declares nodata nor names 0 is taken to mean "unlabelled" by 0, unless this
        is set.
    """
    options = options or LabelFileOptions()
    if is_raster(source):
        return _raster_labels(source, options.labels_crs, zero_is_class)
    name, notes = _file_name(source), []
    layers = vector_layers(source) if options.field is None and options.layer is None else []
    if len(layers) > 1:
        frame, values = _layers_as_classes(source, layers, options)
        field = None
        notes.append(
            f"The layers of {name} are taken as classes: {listing(layers)}. If they are not, use --layer."
        )
    else:
        frame = read_vectors(source, options.layer, options.labels_crs)
        if frame.empty:
            raise InputError(f"{name} holds no features. Save the layer's edits, or check the file.")
        field = class_field(frame, options.field, name)
        values = frame[field]
    found, classes = _classes(values, frame, f"'{field}' in {name}" if field else name)
    shapeless = _shapeless(frame)
    if shapeless.all():
        raise InputError(f"No feature of {name} has a geometry. Check that the file is complete.")
    for dropped, lack in ((shapeless, "geometry"), ((classes < 0) & ~shapeless, "class")):
        if dropped.any():
            notes.append(f"Dropped {features(frame, dropped)} of {name}: no {lack}.")
    return _labels(name, found, classes, frame=frame, field=field, notes=tuple(notes))


def features(frame: gpd.GeoDataFrame, chosen: np.ndarray) -> str:
    """Some rows as a message names them, such as ``2 features (id 4, 7)``."""
    return f"{counted(int(chosen.sum()), 'feature')} (id {listing(frame.index[chosen])})"


def _shapeless(frame: gpd.GeoDataFrame) -> np.ndarray:
    """Which rows have no coordinates, or some that are not numbers."""
    xy, owner = shapely.get_coordinates(frame.geometry.to_numpy(), return_index=True)
    shapeless = np.bincount(owner, minlength=len(frame)) == 0
    shapeless[owner[~np.isfinite(xy).all(axis=1)]] = True
    return shapeless


def _file_name(source: Any) -> str:
    """Without its folder, since notes end up in models and reports."""
    return PurePath(shown(source)).name


def _labels(name: str, found: list[Described], classes: np.ndarray, **rest: Any) -> Labels:
    legend, positions = build_legend(found)
    by_position = dict(zip(positions, found, strict=True))
    ordered = tuple(by_position[position] for position in range(len(legend)))
    return Labels(name, legend, ordered, np.array([*positions, -1])[classes], **rest)


def _layers_as_classes(
    source: Any, layers: list[str], options: LabelFileOptions
) -> tuple[gpd.GeoDataFrame, pd.Series]:
    frames = [read_vectors(source, layer, options.labels_crs) for layer in layers]
    if len({frame.crs is None for frame in frames}) > 1:
        raise InputError(f"Some layers of {shown(source)} have no CRS. State it with --labels-crs.")
    if frames[0].crs is not None:
        frames = [frame.to_crs(frames[0].crs) for frame in frames]
    return pd.concat(frames), pd.Series(np.repeat(layers, [len(frame) for frame in frames]))


def _classes(values: pd.Series, frame: gpd.GeoDataFrame, place: str) -> tuple[list[Described], np.ndarray]:
    """The classes in a column, and each row's position among them."""
    advice = "Choose the field that holds the class with --field"
    if values.dtype.kind == "f" and (values.dropna() % 1 != 0).any():
        raise InputError(f"{place} holds fractions, not classes. {advice}: {field_examples(frame)}.")
    index, distinct = pd.factorize(values.astype("string"))
    found, positions = found_classes(distinct.tolist(), np.bincount(index[index >= 0]).tolist())
    if len(found) > MAX_CLASSES:
        raise InputError(
            f"{place} has {len(found):,} different values, and the limit is {MAX_CLASSES} classes: "
            f"it looks like an id. {advice}: {field_examples(frame)}."
        )
    if not found:
        raise InputError(f"{place} is empty in every row. Fill it in, or choose another with --field.")
    return found, np.array([*positions, -1])[index]


def _raster_labels(source: Any, crs: Any, zero_is_class: bool) -> Labels:
    raster = open_map(source)
    if crs and not raster.grid.crs:
        raster.grid = replace(raster.grid, crs=parse_crs(crs))
    dataset = open_raster(source)
    zero_is_class |= dataset.nodata is not None
    if dataset is not source:
        dataset.close()
    found: list[Described] = []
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
        else:
            classes.append(len(found))
            found.append(Described(entry.code, name, entry.color if name else None))
    if not found:
        raise InputError(f"{file} labels no pixel: all are nodata or 0. Check the file.")
    return _labels(file, found, np.array(classes), raster=raster, notes=tuple(notes))
