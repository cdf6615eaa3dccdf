"""From scenes and their labels to samples."""

import logging
from collections.abc import Sequence
from typing import Any

from rsclass.config.labels import ExtractOptions, LabelledScenes, SceneEntry
from rsclass.errors import InputError
from rsclass.io.gdal import gdal_settings
from rsclass.io.labelling.class_names import Described, build_legend, listed_as
from rsclass.io.labelling.collecting import collect_samples
from rsclass.io.labelling.legend_file import read_legend
from rsclass.io.labels import Labels, open_labels
from rsclass.io.pixels import place
from rsclass.io.placement import check_crs
from rsclass.io.scene import Scene, open_scene
from rsclass.phrases import listing
from rsclass.samples import Samples

log = logging.getLogger(__name__)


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
    sources = [labels if entry.labels is None else entry.labels for entry in entries]
    with gdal_settings():
        files, notes = _open_files(sources, settings, read_legend(options.legend))
        scenes = open_scenes(entries, options)
        try:
            placements = [
                place(file, scene.grid, options.all_touched, options.buffer)
                for file, scene in zip(files, scenes, strict=True)
            ]
            return collect_samples(scenes, placements, options, notes)
        finally:
            for scene, file in zip(scenes, files, strict=True):
                scene.close()
                if file.raster:
                    file.raster.close()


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
            f"The legend lists {listing([entry.title for entry in listed])}, but the classes of "
            f"{files[keys[0]].name} are {listing(unlisted)}. Check the legend and --field."
        )
    notes = [f"Not in the legend, so given defaults: {listing(unlisted)}."] if listed and unlisted else []
    return [files[key] for key in keys], notes
