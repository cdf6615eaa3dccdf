"""From scenes and their labels to samples."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rsclass.config.labels import ExtractOptions, SceneEntry
from rsclass.errors import InputError
from rsclass.io.gdal import gdal_settings, shown
from rsclass.io.groups import Located, sample_groups
from rsclass.io.labelling.cap import Draw, Pixels, random_keys
from rsclass.io.labelling.class_names import Described, build_legend, listed_as
from rsclass.io.labelling.legend_file import read_legend
from rsclass.io.labelling.outlines import sample_outlines
from rsclass.io.labelling.phrases import some
from rsclass.io.labelling.tally import Tally, class_notes, drop_notes
from rsclass.io.labels import Labels, open_labels
from rsclass.io.pixels import LabelledPixels, Placed, labelled_pixels, place
from rsclass.io.placement import box_around, carried, check_crs
from rsclass.io.scene import Scene, open_scene
from rsclass.legend import Legend
from rsclass.parallel import thread_map
from rsclass.samples import ClassCount, Samples
from rsclass.tiling import Tiling

log = logging.getLogger(__name__)

_TILE_PIXELS, _TILE_VALUES = 2**18, 2**22


def extract_samples(scene: Any, labels: Any = None, **options: Any) -> Samples:
    """Read the pixels of a scene that lie under its labels.

    Parameters
    ----------
    scene
        A raster, product folder, URL, open dataset or list of band files. For several scenes, a list of
        mappings, each with ``scene`` and optionally its own ``labels``, ``field``, ``layer``, ``aoi``,
        ``mask`` and ``stack``.
    labels
        A file or GeoDataFrame of polygons, lines or points, or a label raster.
    **options
        Those of ``ExtractOptions``, such as ``field``, ``legend``, ``bands`` and ``max_samples``.

    Returns
    -------
    Samples
        In the order of their pixels. What was dropped is in ``notes``, and is logged as warnings.
    """
    several = isinstance(scene, list | tuple) and scene and all(isinstance(item, Mapping) for item in scene)
    entries = [SceneEntry.parse(entry) for entry in (scene if several else [{"scene": scene}])]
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
    sources = [labels if entry.labels is None else entry.labels for entry in entries]
    with gdal_settings():
        files, notes = _open_files(sources, settings, read_legend(options.legend))
        scenes = open_scenes(entries, options)
        try:
            placements = [
                place(file, scene.grid, options.all_touched, options.buffer)
                for file, scene in zip(files, scenes, strict=True)
            ]
            return _samples(scenes, placements, options, notes)
        finally:
            for opened in (*scenes, *(file.raster for file in files if file.raster)):
                opened.close()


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
    sources: list[Any], settings: list[ExtractOptions], listed: list[Described]
) -> tuple[list[Labels], list[str]]:
    """Each scene's labels in one legend, and notes on it. Scenes that share a file get the same object."""
    if any(source is None for source in sources):
        raise InputError("'labels' is required: a file of training polygons or points, or a label raster.")
    keys = [(id(source), own.field, own.layer) for source, own in zip(sources, settings, strict=True)]
    zero_is_class = any(entry.code == 0 for entry in listed)
    files: dict[tuple, Labels] = {}
    for key, source, own in zip(keys, sources, settings, strict=True):
        if key not in files:
            files[key] = open_labels(source, own, zero_is_class)
    found = [entry for file in files.values() for entry in file.found]
    legend, positions = build_legend(found, listed)
    remaining = iter(positions)
    files = {key: file.recoded(legend, [next(remaining) for _ in file.found]) for key, file in files.items()}
    unlisted = list(dict.fromkeys(entry.title for entry in found if not listed_as(entry, listed)))
    if listed and not any(listed_as(entry, listed) for entry in found):
        raise InputError(
            f"The legend lists {some([entry.title for entry in listed])}, but the classes of "
            f"{shown(sources[0])} are {some(unlisted)}. Check the legend and --field."
        )
    notes = [f"Not in the legend, so given defaults: {some(unlisted)}."] if listed and unlisted else []
    return [files[key] for key in keys], notes


def _samples(
    scenes: list[Scene], placements: list[Placed], options: ExtractOptions, notes: list[str]
) -> Samples:
    legend = placements[0].labels.legend
    classes = np.concatenate([placed.classes for placed in placements])
    first_units = np.cumsum([0, *(len(placed.classes) for placed in placements)])
    if options.max_samples < len(legend):
        raise InputError(f"--max-samples is less than the number of classes, {len(legend)}. Raise it.")
    draw, tallies = Draw(classes, options.max_samples, len(scenes[0].info.bands)), []
    for number, (scene, placed) in enumerate(zip(scenes, placements, strict=True)):
        tallies.append(_read(scene, number, placed, int(first_units[number]), draw, options))
    pixels = draw.drawn()
    ground = np.empty((len(pixels), 2))
    for number, scene in enumerate(scenes):
        own = pixels.scene == number
        centres = carried(pixels.row[own] + 0.5, pixels.col[own] + 0.5, scene.grid, scenes[0].grid)
        ground[own] = np.nan_to_num(np.column_stack(centres)) - 0.5
    position, part = classes[pixels.unit], pixels.unit - first_units[pixels.scene]
    located = Located(pixels.scene, pixels.row, pixels.col, part, position, ground)
    group, patch = sample_groups(placements, located)
    outlines, polygon = sample_outlines(placements, located, patch)
    totals, kept = sum(tally.valid for tally in tallies), np.bincount(position, minlength=len(legend))
    drawn = outlines["class"].value_counts()
    counts = {
        name: ClassCount(int(drawn.get(name, 0)), int(totals[i])) for i, name in enumerate(legend.names)
    }
    notes = [*notes, *drop_notes(tallies, [scene.info.name for scene in scenes]), *class_notes(counts, kept)]
    return Samples(
        X=pixels.values.astype(np.float64),
        y=np.array(legend.codes)[position],
        polygon=polygon,
        group=group,
        scene=pixels.scene,
        row=pixels.row,
        col=pixels.col,
        ground=ground,
        legend=Legend(tuple(entry for entry, count in zip(legend, kept, strict=True) if count)),
        scenes=tuple(scenes),
        outlines=outlines,
        counts=counts,
        notes=tuple(dict.fromkeys(notes)),
    )


def _read(
    scene: Scene, number: int, placed: Placed, first_unit: int, draw: Draw, options: ExtractOptions
) -> Tally:
    """Offer one scene's labelled pixels to ``draw``. Tiles are burnt on this thread and read on the others."""

    def read(pixels: LabelledPixels) -> tuple[LabelledPixels, np.ndarray, Pixels | None]:
        if not len(pixels.rows):
            return pixels, np.empty(0, bool), None
        box = box_around(pixels.rows, pixels.cols)
        values, valid = scene.read(box)
        where = (pixels.rows - box.row) * box.width + (pixels.cols - box.col)
        valid = valid.ravel()[where]
        row, col, unit = pixels.rows[valid], pixels.cols[valid], pixels.parts[valid] + first_unit
        key = random_keys(row * scene.grid.width + col, number, options.seed)
        kept = draw.contenders(unit, key)
        picked = values.reshape(len(values), -1)[:, where[valid][kept]].T
        return (
            pixels,
            valid,
            Pixels(np.full(len(kept), number), row[kept], col[kept], unit[kept], key[kept], picked),
        )

    tally = Tally(placed)
    for pixels, valid, contenders in thread_map(
        read, labelled_pixels(placed, _tiling(scene)), options.threads
    ):
        tally.add(pixels, valid)
        if contenders:
            draw.add(contenders)
    return tally


def _tiling(scene: Scene) -> Tiling:
    pixels = min(_TILE_PIXELS, _TILE_VALUES // len(scene.info.bands))
    if scene.remote:  # one block at a time, so that none is fetched for lying between two labels
        pixels = min(pixels, scene.block_shape[0] * scene.block_shape[1])
    return Tiling.of_blocks(scene.grid.shape, scene.block_shape, pixels)
