"""Polygons that overrule the finished map."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import geopandas as gpd
import numpy as np
import shapely

from rsclass.base.log import log
from rsclass.base.wording import flag, listed, renamed_options
from rsclass.classification.options import MapOptions
from rsclass.errors import InputError
from rsclass.grid.grid import Grid
from rsclass.grid.placement import to_pixels
from rsclass.grid.rasterise import EMPTY, Rasteriser
from rsclass.grid.tiles import Tile
from rsclass.io.csv import find_column
from rsclass.io.gdal import display_name
from rsclass.io.vectors import is_raster
from rsclass.labels.class_field import attributes, class_field, find_field
from rsclass.labels.classes import UNLABELLED_CODES, ClassDescription, class_value, listed_as
from rsclass.labels.layers import read_layers
from rsclass.legend import MAX_CLASSES, LandClass, Legend, class_key, default_colors
from rsclass.maps.read import NO_CLASS, look_up

FROM_FIELDS = ("from", "from_class", "only", "only_where")
NODATA = "nodata"


@dataclass(frozen=True, eq=False)
class Corrections:
    """A file of corrections, joined with the legend of the map that it corrects.

    Attributes
    ----------
    legend
        The map's classes, and any that only the corrections have.
    positions
        The position in ``legend`` of each of the uncorrected map's 256 positions.
    frame
        The features that have a class and a geometry.
    targets, applies
        Each feature's position in ``legend``, and which of the 256 positions it overrules.
    """

    name: str
    legend: Legend
    positions: np.ndarray
    frame: gpd.GeoDataFrame
    targets: np.ndarray
    applies: np.ndarray

    def on_grid(self, grid: Grid) -> "CorrectionsOnGrid":
        return CorrectionsOnGrid(self, grid)

    def content(self) -> list:
        """All that decides what they do to a map."""
        shapes = self.frame.geometry.to_wkb().tolist()
        return [self.legend, str(self.frame.crs), shapes, self.targets, self.applies]


class CorrectionsOnGrid:
    """Call it with a tile of the uncorrected map. Where several features apply, the smallest wins."""

    def __init__(self, corrections: Corrections, grid: Grid) -> None:
        self.corrections = corrections
        frame = corrections.frame
        shapes = to_pixels(frame, grid, corrections.name, False) if len(frame) else np.empty(0, object)
        # Sizes are the file's own, since a shape is cut where it leaves the grid.
        order = np.lexsort((corrections.targets, -shapely.area(frame.geometry.to_numpy())))
        self._rasteriser, self._targets = Rasteriser(shapes[order]), corrections.targets[order]
        self._conditions, self._condition = np.unique(corrections.applies[order], axis=0, return_inverse=True)

    def __call__(self, tile: Tile, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tile as positions in the corrections' legend, and which pixels they changed."""
        index, near = look_up(self.corrections.positions, index), np.sort(self._rasteriser.near(tile))
        if not len(near):
            return index, np.zeros(tile.shape, bool)
        winner = np.full(tile.shape, EMPTY, np.int32)
        for condition in np.unique(self._condition[near]):
            burnt = self._rasteriser.burn(tile, near[self._condition[near] == condition])
            np.maximum(winner, burnt, out=winner, where=look_up(self._conditions[condition], index))
        corrected = np.where(winner == EMPTY, index, self._targets[winner])
        return corrected, corrected != index


def read_corrections(
    options: MapOptions,
    mapped: Legend,
    trained: Legend,
    label_fields: Iterable[tuple[str, str]] = (),
    user_legend: Sequence[ClassDescription] = (),
) -> Corrections:
    """Read the corrections to a map whose legend is ``mapped``.

    A class of ``trained`` that is merged stands for its map class. The labels' field serves where the file
    has it. ``user_legend`` may give the code and colour of a class that the map lacks.
    """
    name = PurePath(display_name(options.corrections)).name
    frame, values, conditions = _read_features(options, name, [field for _, field in label_fields])
    known = {class_key(entry.name): entry.map_class or entry.name for entry in (*trained, *mapped)}
    known = {str(entry.code): entry.map_class or entry.name for entry in (*mapped, *trained)} | known
    usable = np.array([value is not None and _is_class(value, known) for value in values], bool)
    usable &= shapely.get_num_coordinates(frame.geometry.to_numpy()) > 0
    if not usable.all():
        ids = listed(frame.index[~usable])
        log.warning("Corrections with no class or no geometry are skipped: id %s of %s.", ids, name)
    rows, legend = np.flatnonzero(usable), mapped
    for value in sorted({values[row] for row in rows}, key=lambda value: (isinstance(value, str), value)):
        if class_key(value) not in known:
            entry = _new_class(value, legend, trained, user_legend)
            known[class_key(value)] = entry.name
            if entry.name not in legend.names:
                legend = Legend(tuple(sorted((*legend, entry), key=lambda each: each.code)))
    if len(legend) > MAX_CLASSES:
        raise InputError(
            f"{name} gives the map over {MAX_CLASSES} classes. Check {flag('corrections_field')}."
        )
    if added := [title for title in legend.names if title not in mapped.names]:
        log.warning(
            "The map gains %s, which the model lacks and %s has. The model's classes are %s.",
            *(listed(added), name, listed(mapped.names)),
        )
    found = {NODATA: NO_CLASS} | {key: legend.names.index(title) for key, title in known.items()}
    positions = np.full(256, NO_CLASS, np.uint8)
    positions[: len(mapped)] = [legend.names.index(title) for title in mapped.names]
    return Corrections(
        name,
        legend,
        positions,
        gpd.GeoDataFrame(geometry=frame.geometry.iloc[rows].rename("geometry")),
        np.array([found[class_key(values[row])] for row in rows], np.uint8),
        np.array([_overruled(conditions[row], found, name, mapped) for row in rows], bool).reshape(-1, 256),
    )


def _is_class(value: int | str, known: dict[str, str]) -> bool:
    return value not in UNLABELLED_CODES or str(value) in known


def _read_features(options: MapOptions, name: str, usual: list[str]) -> tuple[gpd.GeoDataFrame, list, list]:
    """The features, the class that each gives, and the text that limits it."""
    if is_raster(options.corrections):
        raise InputError(f"{name} is a raster. Give {flag('corrections')} polygons with a class field.")
    field = options.corrections_field
    with renamed_options(field="corrections_field", layer="corrections_layer"):
        frame, values = read_layers(options.corrections, options.corrections_layer, field, None)
        if frame.empty:
            return frame, [], []
        limit = find_column([column for column in attributes(frame) if column != field], *FROM_FIELDS)
        if values is None:
            rest = frame.drop(columns=limit) if limit else frame
            field = field or next((each for each in usual if find_field(rest, each)), None)
            values = frame[class_field(rest, field, name)]
    conditions = frame[limit].astype("string").fillna("") if limit else [""] * len(frame)
    return frame, list(map(class_value, values.astype("string").fillna(""))), list(conditions)


def _new_class(
    value: int | str, legend: Legend, trained: Legend, user_legend: Sequence[ClassDescription]
) -> LandClass:
    entry = ClassDescription(code=value) if isinstance(value, int) else ClassDescription(name=value)
    entry = (listed_as(entry, user_legend) or entry).completed(entry)
    taken, name = [*legend.codes, *trained.codes], entry.map_class or entry.title
    if entry.code is None or entry.code in taken:
        entry = replace(entry, code=max(0, *taken, *(each.code or 0 for each in user_legend)) + 1)
    assert entry.code is not None
    return LandClass(entry.code, name, entry.color or default_colors([name], legend.colors)[0])


def _overruled(condition: str, positions: dict[str, int], name: str, mapped: Legend) -> np.ndarray:
    """Which of the 256 positions a feature overrules: those that it names, or else every class."""
    if class_value(condition) is None:
        return np.arange(256) != NO_CLASS
    parts = [condition] if class_key(condition) in positions else re.split("[;,]", condition)
    parts = [part.strip() for part in parts if part.strip()]
    if unknown := [part for part in parts if class_key(part) not in positions]:
        raise InputError(
            f"A correction in {name} applies only where the map shows {listed(unknown)}, but the map's "
            f"classes are {listed(mapped.names)}. Correct its field '{FROM_FIELDS[0]}'."
        )
    return np.isin(np.arange(256), [positions[class_key(part)] for part in parts])
