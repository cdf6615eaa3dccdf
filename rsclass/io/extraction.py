"""From scenes and their labels to samples."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from typing import Any

from rsclass.config.labels import ExtractOptions, LabelledScenes, SceneEntry, scene_labels
from rsclass.errors import InputError
from rsclass.io.gdal import gdal_settings
from rsclass.io.labelling.class_names import Described
from rsclass.io.labelling.collecting import collect_samples
from rsclass.io.labelling.legend_file import read_legend
from rsclass.io.labelling.several_files import in_one_legend, merge_features, open_files
from rsclass.io.labels import Labels
from rsclass.io.pixels import Placed, place
from rsclass.io.placement import check_crs
from rsclass.io.scene import Scene, open_scene
from rsclass.samples import Samples

log = logging.getLogger(__name__)


def extract_samples(scene: Any, labels: Any = None, **options: Any) -> Samples:
    """Read the pixels of a scene that lie under its labels.

    Parameters
    ----------
    scene
        A raster, product folder, URL, open dataset or list of band files. For several scenes, a list of
        mappings, each with ``scene`` and optionally its own ``labels``, ``field``, ``layer``, ``aoi``,
        ``bands``, ``mask`` and ``stack``.
    labels
        A file or GeoDataFrame of polygons, lines or points, or a label raster. A list of them adds up.
    **options
        Those of ``ExtractOptions``, such as ``field``, ``legend``, ``bands`` and ``max_samples``.

    Returns
    -------
    Samples
        In the order of their pixels. What was dropped is in ``notes``, and is logged as warnings.
    """
    entries = LabelledScenes.of(scene, labels).entries()
    return extract_scenes(entries, labels, ExtractOptions.parse(options))


def extract_scenes(entries: Sequence[SceneEntry], labels: Any, options: ExtractOptions) -> Samples:
    """Samples to train on, from one scene or several. ``labels`` serve the entries that have none."""
    samples = survey_scenes(entries, labels, options)
    for note in samples.notes:
        log.warning("%s", note)
    if fault := training_fault(samples):
        raise InputError(fault)
    return samples


def training_fault(samples: Samples) -> str | None:
    """Why no model can be trained on ``samples``, if none can."""
    names = samples.legend.merged()[0].names
    if len(names) > 1:
        return None
    if not names:
        return "No label covers a valid pixel of the scene. Check the labels, --nodata, --aoi and --mask."
    return (
        f"Only one class, '{names[0]}', has pixels, and a map needs at least two. "
        "Label another class, or check --field."
    )


def survey_scenes(entries: Sequence[SceneEntry], labels: Any, options: ExtractOptions) -> Samples:
    """``extract_scenes`` without its warnings, and however few classes there are."""
    settings = [entry_options(entry, options) for entry in entries]
    with gdal_settings(), ExitStack() as stack:
        files, notes = _open_files(scene_labels(entries, labels), settings, read_legend(options.legend))
        for file in chain(*files):
            if file.raster:
                stack.enter_context(file.raster)
        scenes = [stack.enter_context(scene) for scene in open_scenes(entries, options)]
        samples = collect_samples(scenes, _place_files(files, scenes, options), options, notes)
    fields = dict.fromkeys((file.name, file.field) for file in chain(*files) if file.field)
    return replace(samples, label_fields=tuple(fields))


def entry_options(entry: SceneEntry, options: ExtractOptions) -> ExtractOptions:
    """The job's options, and what one scene sets for itself."""
    own = {name: getattr(entry, name) for name in ExtractOptions.model_fields.keys() & entry.model_fields_set}
    return options.model_copy(update={name: value for name, value in own.items() if value is not None})


def open_scenes(entries: Sequence[SceneEntry], options: ExtractOptions) -> list[Scene]:
    """The scenes, each with the bands of the first."""
    first, *rest = (open_scene(entry.scene, entry_options(entry, options)) for entry in entries)
    for scene in rest:
        check_crs(scene.grid.crs, first.grid, scene.info.name)
    return [first, *(scene.matched(first.info) for scene in rest)]


def _open_files(
    sources: list[tuple[Any, ...]], settings: list[ExtractOptions], listed: list[Described]
) -> tuple[list[list[Labels]], list[str]]:
    """Each scene's labels in one legend, and notes on it. Scenes that share their files get the same list."""
    if not all(sources):
        raise InputError("'labels' is required: a file of training polygons or points, or a label raster.")
    keys = [(*map(id, files), own.field, own.layer) for files, own in zip(sources, settings, strict=True)]
    codes = [entry.code for entry in listed if entry.code is not None]
    opened: dict[tuple, list[Labels]] = {}
    for key, files, own in zip(keys, sources, settings, strict=True):
        if key not in opened:
            opened[key] = open_files(files, own, codes)
    recoded, notes = in_one_legend(list(opened.values()), listed)
    opened = dict(zip(opened, recoded, strict=True))
    return [opened[key] for key in keys], notes


def _place_files(
    files: list[list[Labels]], scenes: Sequence[Scene], options: ExtractOptions
) -> list[list[Placed]]:
    """Each scene's labels on its grid. A raster that is one of several files need not reach every scene."""
    merged: dict[int, list[Labels]] = {}
    placements: list[list[Placed]] = []
    missed: dict[Labels, InputError] = {}
    for own, scene in zip(files, scenes, strict=True):
        if id(own) not in merged:
            merged[id(own)] = merge_features(own, scene.grid)
        placements.append([])
        for labels in merged[id(own)]:
            try:
                placements[-1].append(place(labels, scene.grid, options.all_touched, options.buffer))
            except InputError as error:
                missed[labels] = error
        if not placements[-1]:
            raise missed[merged[id(own)][0]]
    reached = {placed.labels for placed in chain(*placements)}
    for labels, fault in missed.items():
        if labels not in reached:
            raise fault
    return placements
