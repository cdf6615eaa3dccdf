"""Assess maps against reference points, polygons or a raster."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rsclass.accuracy.assessment import Assessment
from rsclass.accuracy.class_matching import MatchedReference, join, read_recoding
from rsclass.accuracy.common import (
    correction_cautions,
    log_warnings,
    overlap_cautions,
    total_areas,
    unit_name,
)
from rsclass.accuracy.matrix import Tally
from rsclass.accuracy.options import AssessOptions
from rsclass.accuracy.overlay import (
    Overlay,
    TrainingGround,
    as_points,
    compare_areas,
    compare_points,
    not_a_sample,
    point_pixels,
    values_at,
)
from rsclass.accuracy.probability import Points, adjust_for_area, states_areas
from rsclass.accuracy.sample_file import REFERENCE, stated_strata
from rsclass.base.log import log
from rsclass.base.wording import flag, listed
from rsclass.errors import InputError
from rsclass.grid.grid import Grid
from rsclass.io.csv import column_key, find_column
from rsclass.io.gdal import display_name, gdal_settings
from rsclass.io.vectors import is_raster, read_vectors, vector_layers
from rsclass.labels.class_field import attributes, find_field, names_map_class, names_true_class
from rsclass.labels.classes import class_value
from rsclass.labels.on_grid import LabelsOnGrid, place
from rsclass.labels.read import open_labels
from rsclass.labels.samples import Samples
from rsclass.legend import Legend
from rsclass.maps.read import NO_CLASS, MapFile, open_map

_TOO_PERFECT = 100  # points; a real map does not get so many right without a miss


@dataclass(frozen=True, eq=False)
class Reference:
    """A reference, joined with the maps' legend and laid on their grids.

    Attributes
    ----------
    placed
        For each grid the placed labels or, for points, their rows and columns; None where it is missed.
    owners
        For points, the row in the file of each.
    stated
        What the file says of each row's stratum, if anything.
    """

    joined: MatchedReference
    unit: str
    is_sample: bool
    placed: list[Any]
    owners: np.ndarray
    stated: Any


def assess_maps(
    maps: Sequence[Any],
    reference: Any,
    options: AssessOptions,
    training: Samples | None = None,
    label_sources: Sequence[Sequence[Any]] = (),
) -> Assessment:
    """`assess` for maps with one legend, pooled and each alone.

    With ``training``, there is a map for each of its scenes, and reference pixels under its labels are
    left out, unless they are points of a probability sample. ``label_sources`` are the label files of
    each scene; they are needed where those are rasters.
    """
    with gdal_settings():
        opened = [open_map(each) for each in maps]
        grids = [each.grid for each in opened]
        merged = training.legend if training else Legend(opened[0].synonyms)
        read = open_reference(reference, grids, opened[0].legend, options, merged)
        try:
            if read.is_sample and training and _is_training(read, opened[0], training):
                read = replace(read, is_sample=False)
            result = _agreement(opened, read, options, training, label_sources)
            if read.is_sample and len(opened) == 1 and result.mapped_pixels.any():
                result = adjust_for_area(result, sample_points(read, opened[0]), options.design)
            return log_warnings(result)
        finally:
            if read.joined.labels.raster and read.joined.labels.raster is not reference:
                read.joined.labels.raster.close()


def open_reference(
    source: Any, grids: Sequence[Grid], legend: Legend, options: AssessOptions, training: Legend | None = None
) -> Reference:
    """Read and place a reference, or refuse it. It needs no map, so a run can call it before it trains."""
    recoding = read_recoding(options.recode)
    codes = [*legend.codes, *(code for code in map(class_value, recoding) if isinstance(code, int))]
    labels = open_labels(source, options, codes, legend)
    joined, frame, name = join(labels, legend, recoding, training), labels.frame, labels.name
    stated = None if frame is None else stated_strata(frame, name)
    is_sample = options.design is not None or states_areas(stated)
    if options.design == "random" and states_areas(stated):
        raise InputError(
            f"{name} is a stratified sample, and carries its own strata. Leave out {flag('design')}."
        )
    unit = "block" if frame is None else "point" if is_sample else unit_name(frame)
    if unit == "point":
        points, owners = as_points(frame, grids[0], name)
    elif is_sample:
        raise not_a_sample(name, "a raster")
    else:
        owners = np.empty(0, int)
    placed: list[LabelsOnGrid | tuple | None] = []
    for number, grid in enumerate(grids, 1):
        try:
            placed.append(point_pixels(points, grid, name) if unit == "point" else place(joined.labels, grid))
        except InputError:  # it need not reach every scene
            if number == len(grids) and not any(placed):
                raise
            placed.append(None)
    return Reference(joined, unit, is_sample, placed, owners, stated)


def shares_field(source: Any, layer: str | None, field: str) -> bool:
    """Whether the training labels' ``field`` serves a reference: it has one, and none for the true class.

    A field named "class" is found anyway, unless another one casts doubt on it.
    """
    if column_key(field) == "class" or is_raster(source) or not (layer or len(vector_layers(source)) < 2):
        return False
    frame = read_vectors(source, layer)
    doubtful = names_map_class(field) or any(map(names_true_class, attributes(frame)))
    return bool(find_field(frame, field)) and (names_true_class(field) or not doubtful)


def _agreement(
    maps: Sequence[MapFile],
    read: Reference,
    options: AssessOptions,
    training: Samples | None,
    sources: Sequence[Sequence[Any]],
) -> Assessment:
    """Every pixel or point counts the same."""
    labels, parts = read.joined.labels, []
    for index, (map_file, placed) in enumerate(zip(maps, read.placed, strict=True)):
        ground = None
        if training and not read.is_sample:
            ground = TrainingGround(training, index, map_file.grid, sources[index] if sources else ())
        if placed is None:
            parts.append(Overlay(Tally.pooled([]), Counter(), np.empty(0, int)))
        elif read.unit == "point":
            parts.append(compare_points(map_file, read.joined, placed, read.owners, ground))
        else:
            parts.append(compare_areas(map_file, read.joined, placed, ground))
    left_out = sum((part.left_out for part in parts), Counter[str]())
    if labels.frame is not None:
        missed = labels.classes >= 0
        missed[np.concatenate([part.reached for part in parts])] = False
        left_out["outside" if read.unit == "point" else "no_pixel"] = int(missed.sum())
        left_out["blank"] = int((labels.classes < 0).sum())
    for note in () if read.is_sample else labels.notes:
        log.warning("%s", note)
    tally, areas = Tally.pooled(part.tally for part in parts), total_areas(maps, options.threads)
    names = [scene.info.name for scene in training.scenes] if training else [each.name for each in maps]
    matrices = [part.tally.matrix(len(labels.legend)) for part in parts]
    compared = {labels.legend.names[k] for k in np.unique(tally.reference)}
    nodata_class = _nodata_class(read.joined, maps)
    return Assessment(
        kind="reference",
        legend=labels.legend,
        tally=tally,
        unit=read.unit,
        mapped_pixels=read.joined.spread(areas.pixels),
        mapped_ha=None if areas.hectares is None else read.joined.spread(areas.hectares),
        source=None if labels.name == display_name(labels.frame) else labels.name,
        reference_field=labels.field,
        nodata_class=nodata_class,
        scenes=tuple(zip(names, matrices, strict=True)) if len(maps) > 1 else (),
        foreign=tuple(name for name in read.joined.foreign if name in compared and name != nodata_class),
        left_out=dict(left_out),
        cautions=(
            *_readings(read),
            *_field_cautions(read, tally, guessed=options.field is None),
            *_cautions(tally, left_out, read.is_sample and len(maps) > 1),
            *overlap_cautions(maps),
            *correction_cautions(maps),
        ),
    )


def _readings(read: Reference) -> Iterator[str]:
    """How the reference was understood, where it might mean something else."""
    labels = read.joined.labels
    if codes := [f"{code} = {name}" for code, name in read.joined.assumed.items()]:
        yield f"The reference has numbers for classes, which are taken to be the map's: {', '.join(codes)}."
    if unused := read.joined.unused:
        yield f"The recoding of {listed(unused)} does nothing: the reference has no such class."
    own = (
        find_column(labels.frame, REFERENCE)
        if labels.frame is not None and states_areas(read.stated)
        else None
    )
    if own and own != labels.field and labels.frame is not None and labels.frame[own].notna().any():
        yield f"The sample's classes are read from its field '{labels.field}', not from '{own}'."


def _field_cautions(read: Reference, tally: Tally, guessed: bool) -> Iterator[str]:
    """Signs that the map was compared with itself."""
    field = read.joined.labels.field
    if field is None or names_true_class(field):
        return
    perfect = np.array_equal(tally.mapped, tally.reference)
    many = read.unit == "point" and tally.count.sum() >= _TOO_PERFECT
    if perfect and (names_map_class(field) or (guessed and many)):
        yield (
            f"The field '{field}' agrees with the map everywhere. If it was filled in from the map, "
            "these figures say nothing."
        )


def _nodata_class(joined: MatchedReference, maps: Sequence[MapFile]) -> str | None:
    """The class of the reference whose code the map uses for nodata."""
    codes = joined.codes & {each.nodata for each in maps}
    names = (entry.name for entry in joined.labels.legend if entry.code in codes)
    return next((name for name in names if name in joined.foreign), None)


def _cautions(tally: Tally, left_out: Counter[str], split_sample: bool) -> tuple[str, ...]:
    compared = tally.count.sum()
    said = {
        "A probability sample is of one map, so over several scenes it gives no map accuracy or areas. "
        "Join the maps with `rsclass mosaic`, and assess that.": split_sample,
        "The whole reference lies on the training labels, so nothing is left to check the map with. Give a "
        "separate reference, or none to hold out training polygons.": left_out["training"] and not compared,
        "Most of the reference lies on the training labels, and was left out. What remains may be only "
        "their edges, and flatter the map.": left_out["training"] > compared > 0,
        "The map has no data anywhere in the reference.": not (left_out["training"] or compared),
    }
    return tuple(text for text, holds in said.items() if holds)


def _is_training(read: Reference, map_file: MapFile, training: Samples) -> bool:
    """Whether most points of a sample are training points, which is no accident of the draw."""
    if unit_name(training.outlines) != "point" or read.placed[0] is None:
        return False
    ground = TrainingGround(training, 0, map_file.grid)
    return bool(np.mean(values_at(ground.read, map_file.tiling(), *read.placed[0]) == 1) > 0.5)


def sample_points(read: Reference, map_file: MapFile) -> Points:
    labels, positions = read.joined.labels, np.full(NO_CLASS + 1, -1)  # the last serves nodata and outside
    positions[: len(map_file.legend)] = read.joined.of_map
    mapped = positions[values_at(map_file.read, map_file.tiling(), *read.placed[0])]
    stated = None if read.stated is None else read.stated.iloc[read.owners]
    return Points(labels.name, mapped, labels.classes[read.owners], stated)
