"""From scenes and their labels to samples."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from rsclass.base.log import log
from rsclass.base.threads import thread_map
from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.grid.placement import check_crs
from rsclass.grid.projection import move_positions
from rsclass.grid.tiles import Tiling
from rsclass.io.gdal import gdal_settings
from rsclass.labels.cap import Candidates, Draw, default_cap, random_keys, sample_weights
from rsclass.labels.classes import read_legend
from rsclass.labels.dropped import LabelCounts, class_notes, drop_notes
from rsclass.labels.groups import SamplePositions, sample_groups
from rsclass.labels.idle_dates import idle_date_notes, without_hidden_dates
from rsclass.labels.on_grid import LabelledPixels, LabelsOnGrid, labelled_pixels, place
from rsclass.labels.options import ExtractOptions, SceneEntry, scene_labels
from rsclass.labels.pixel_reader import PixelReader
from rsclass.labels.read import Labels
from rsclass.labels.samples import Samples, sample_outlines
from rsclass.labels.several_files import in_one_legend, merge_features, open_files
from rsclass.legend import ClassCount, Legend
from rsclass.scenes.features import FeatureSet
from rsclass.scenes.probes import spread_of_pixels
from rsclass.scenes.scene import Scene, open_scene


def extract_scenes(entries: Sequence[SceneEntry], labels: Any, options: ExtractOptions) -> Samples:
    """Samples to train on, from one scene or several. ``labels`` serve the entries that have none."""
    samples = survey_scenes(entries, labels, options)
    for note in (*samples.notes, *idle_date_notes(samples)):
        log.warning("%s", note)
    if fault := training_fault(samples):
        raise InputError(fault)
    return with_scene_pixels(samples, options.threads)


def with_scene_pixels(samples: Samples, threads: int | None) -> Samples:
    """``samples``, and some pixels from all over each of their scenes."""
    with gdal_settings():
        numbers = np.unique(samples.scene).tolist()
        return replace(samples, scene_pixels={n: _scene_pixels(samples, n, threads) for n in numbers})


def _scene_pixels(samples: Samples, number: int, threads: int | None) -> np.ndarray:
    """Of a remote scene, only the blocks under the labels are read."""
    with samples.scenes[number] as scene:
        own = samples.scene == number
        near = (samples.row[own], samples.col[own]) if scene.remote else None
        return spread_of_pixels(scene, FeatureSet(scene.info.bands), 48, 20_000, threads, near)


def training_fault(samples: Samples) -> str | None:
    """Why no model can be trained on ``samples``, if none can."""
    names = samples.legend.merged()[0].names
    if len(names) > 1:
        return None
    if not names:
        return (
            f"No label covers a valid pixel of the scene. Check the labels, {flag('nodata')}, {flag('aoi')} "
            f"and {flag('mask')}."
        )
    return (
        f"Only one class, '{names[0]}', has pixels, and a map needs at least two. Label another class, or "
        f"check {flag('field')}."
    )


def survey_scenes(entries: Sequence[SceneEntry], labels: Any, options: ExtractOptions) -> Samples:
    """``extract_scenes`` without its warnings, and however few classes there are."""
    with gdal_settings(), ExitStack() as stack:
        files, notes = open_label_files(entries, labels, options)
        scenes = [stack.enter_context(scene) for scene in open_scenes(entries, options)]
        return without_hidden_dates(survey_files(scenes, files, options, notes, PixelReader()))


def survey_files(
    scenes: Sequence[Scene],
    files: list[list[Labels]],
    options: ExtractOptions,
    notes: Sequence[str],
    reader: PixelReader,
) -> Samples:
    """The samples of open ``scenes``. ``files`` and ``notes`` are from `open_label_files`."""
    with ExitStack() as stack:
        for file in chain(*files):
            if file.raster:
                stack.enter_context(file.raster)
        samples = collect_samples(scenes, _place_files(files, scenes, options), options, notes, reader)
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


def open_label_files(
    entries: Sequence[SceneEntry], labels: Any, options: ExtractOptions
) -> tuple[list[list[Labels]], list[str]]:
    """Each scene's labels in one legend, and notes on it. Scenes that share their files get the same list."""
    sources, listed = scene_labels(entries, labels), read_legend(options.legend)
    settings = [entry_options(entry, options) for entry in entries]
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
) -> list[list[LabelsOnGrid]]:
    """Each scene's labels on its grid. A raster that is one of several files need not reach every scene."""
    merged: dict[int, list[Labels]] = {}
    placements: list[list[LabelsOnGrid]] = []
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


_TILE_PIXELS, _TILE_VALUES = 2**18, 2**22


def collect_samples(
    scenes: Sequence[Scene],
    labels: Sequence[Sequence[LabelsOnGrid]],
    options: ExtractOptions,
    notes: Sequence[str],
    reader: PixelReader,
) -> Samples:
    """The samples of ``scenes``, each under its ``labels``, which share one legend.

    ``notes`` are those so far.
    """
    placements = list(chain(*labels))
    scene_of = np.repeat(np.arange(len(scenes)), list(map(len, labels)))
    legend = placements[0].labels.legend
    if options.max_samples and options.max_samples < len(legend):
        raise InputError(
            f"{flag('max_samples')} is less than the number of classes, {len(legend)}. Raise it."
        )
    values, weight, located, counters = _draw_samples(scenes, labels, scene_of, options, reader)
    group, patch, group_notes = sample_groups(
        placements, located, values, all(counter.covered for counter in counters)
    )
    outlines, polygon = sample_outlines(placements, located, patch)
    features = outlines["class"].value_counts()
    counts = {
        name: ClassCount(
            int(features.get(name, 0)), sum(int(counter.valid[position]) for counter in counters)
        )
        for position, name in enumerate(legend.names)
    }
    kept = np.bincount(located.position, minlength=len(legend))
    dropped = drop_notes(counters, [scenes[number].info.name for number in scene_of.tolist()])
    return Samples(
        X=np.ascontiguousarray(values, np.float64),
        y=np.array(legend.codes)[located.position],
        weight=weight,
        polygon=polygon,
        group=group,
        scene=scene_of[located.scene],
        row=located.row,
        col=located.col,
        ground=located.ground,
        legend=Legend(tuple(entry for entry, count in zip(legend, kept, strict=True) if count)),
        scenes=tuple(scenes),
        outlines=outlines,
        counts=counts,
        notes=tuple(dict.fromkeys([*notes, *dropped, *class_notes(counts, kept), *group_notes])),
    )


def _draw_samples(
    scenes: Sequence[Scene],
    labels: Sequence[Sequence[LabelsOnGrid]],
    scene_of: np.ndarray,
    options: ExtractOptions,
    reader: PixelReader,
) -> tuple[np.ndarray, np.ndarray, SamplePositions, list[LabelCounts]]:
    """The band values, weights and places of the pixels within the cap, and each placement's counts.

    Each placement is read by itself, so the places give its number where they would give a scene's.
    """
    placements = list(chain(*labels))
    classes = np.concatenate([placed.classes for placed in placements])
    first_units = np.cumsum([0, *(len(placed.classes) for placed in placements)])
    bands = len(scenes[0].info.bands)
    draw = Draw(classes, options.max_samples or default_cap(bands), bands)
    sizes = np.zeros(len(classes), np.int64)
    counters = [
        _read_labelled_pixels(
            scenes[scene],
            number,
            placed,
            labels[scene],
            int(first_units[number]),
            draw,
            sizes,
            options,
            reader,
        )
        for number, (scene, placed) in enumerate(zip(scene_of, placements, strict=True))
    ]
    pixels = draw.drawn()
    if len(placements) > len(scenes):
        pixels = pixels[np.lexsort((pixels.col, pixels.row, scene_of[pixels.scene]))]
    ground = np.empty((len(pixels), 2))
    for number, scene in enumerate(scenes):
        own = scene_of[pixels.scene] == number
        centres = move_positions(pixels.row[own] + 0.5, pixels.col[own] + 0.5, scene.grid, scenes[0].grid)
        ground[own] = np.nan_to_num(np.column_stack(centres)) - 0.5
    part = pixels.unit - first_units[pixels.scene]
    return (
        pixels.values,
        sample_weights(pixels.unit, sizes, classes),
        SamplePositions(pixels.scene, pixels.row, pixels.col, part, classes[pixels.unit], ground),
        counters,
    )


def _read_labelled_pixels(
    scene: Scene,
    number: int,
    placed: LabelsOnGrid,
    together: Sequence[LabelsOnGrid],
    first_unit: int,
    draw: Draw,
    sizes: np.ndarray,
    options: ExtractOptions,
    reader: PixelReader,
) -> LabelCounts:
    """Offer one scene's labelled pixels to ``draw``, and count each unit's in ``sizes``.

    This thread burns tiles while the others read.
    """

    def read(pixels: LabelledPixels) -> tuple[LabelledPixels, np.ndarray, Candidates | None]:
        if not len(pixels.rows):
            return pixels, np.empty(0, bool), None
        values, where, valid = reader.values(scene, pixels)
        row, col, unit = pixels.rows[valid], pixels.cols[valid], pixels.parts[valid] + first_unit
        key = random_keys(row * scene.grid.width + col, number, options.seed)
        kept = draw.contenders(unit, key)
        picked = values[:, where[valid][kept]].T
        scenes = np.full(len(kept), number)
        return pixels, valid, Candidates(scenes, row[kept], col[kept], unit[kept], key[kept], picked)

    counter, tiles = LabelCounts(placed), labelled_pixels(placed, _tiling(scene), together, reader.pixels)
    for pixels, valid, contenders in thread_map(read, tiles, options.threads):
        counter.add(pixels, valid)
        np.add.at(sizes, pixels.parts[valid] + first_unit, 1)
        if contenders:
            draw.add(contenders)
    return counter


def _tiling(scene: Scene) -> Tiling:
    pixels = min(_TILE_PIXELS, _TILE_VALUES // len(scene.info.bands))
    if scene.remote:  # one block at a time, so that none is fetched for lying between two labels
        pixels = min(pixels, scene.block_shape[0] * scene.block_shape[1])
    return Tiling.of_blocks(scene.grid.shape, scene.block_shape, pixels)
