"""Classifying a whole scene into a file, or a window of it into memory."""

import os
from collections.abc import Generator, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rsclass.base.log import log
from rsclass.base.threads import thread_map
from rsclass.classification.cluster import Cluster
from rsclass.classification.labeller import LabellerFactory
from rsclass.classification.options import MapOptions
from rsclass.classification.shared_margins import map_tiles
from rsclass.classification.text import map_method, shift_warning, unlike_warning
from rsclass.classification.tile import MappedTile, Probe, TileMapper
from rsclass.grid.ground import M2_PER_HA, is_located
from rsclass.grid.tiles import Tile, Tiling
from rsclass.io.earlier_results import LAYERS
from rsclass.io.staging import staged
from rsclass.legend import Legend
from rsclass.maps.corrected import CorrectedArea
from rsclass.maps.write import layer_writer, map_writer
from rsclass.progress import track
from rsclass.scenes.scene import Scene
from rsclass.training.model import Model, load_model

TASK_TILES = 16  # at most; a cluster takes about as long to hand out a task as a worker to map one tile


@dataclass(frozen=True)
class Classified:
    """A map that was written, and what was found while it was made."""

    path: Path
    layers: dict[str, Path]
    legend: Legend
    shift: str | None  # the warning, if the scene is unlike the one that trained the model
    unlike: str | None  # the warning, if much of the scene is unlike all training samples
    corrected: CorrectedArea | None  # if there were corrections
    probes: list[Probe] = field(repr=False, compare=False)

    def __fspath__(self) -> str:
        return str(self.path)


def as_model(model: Any) -> Any:
    """``model``, read first if it is a path."""
    return load_model(model) if isinstance(model, str | os.PathLike) else model


def layer_paths(output: Path, options: MapOptions | None = None) -> dict[str, Path]:
    """Where the layers that ``options`` ask for go, or every layer."""
    names = [name for name in LAYERS if options is None or getattr(options, name)]
    return {name: output.with_stem(f"{output.stem}_{name}") for name in names}


def classify_window(scene: Scene, labellers: LabellerFactory, window: Tile) -> np.ndarray:
    """A window of a matched scene's map, as positions in ``labellers.legend`` or ``NO_CLASS``."""
    mapper, index = labellers.mapper(scene, window), np.empty(window.shape, np.uint8)

    def classify_part(part: Tile) -> np.ndarray:
        return mapper(Tile(part.row + window.row, part.col + window.col, *part.shape)).index

    tiling = Tiling(window.shape, mapper.tiling().tile_shape)
    for part, positions in tiling.map(classify_part, "Classifying", labellers.options.threads):
        index[part.within(Tile(0, 0, *window.shape))] = positions
    return index


def map_scene(
    scene: Scene,
    labellers: LabellerFactory,
    output: Path,
    overwrite: bool = False,
    inputs: Iterable = (),
    cluster: Cluster | None = None,
    tags: Mapping[str, str] | None = None,
) -> Classified:
    """Write the map of a matched scene and its layers, which appear together. All of them get ``tags``."""
    model, options = labellers.model, labellers.options
    paths, threads, inputs = layer_paths(output, options), options.threads, [scene.files, *inputs]
    about = {"sensor": scene.info.sensor, "date": scene.info.date, "method": map_method(model, options)}
    if clouds := scene.describe_clouds(threads):
        log.info("%s", clouds)
        about["clouds"] = clouds
    with ExitStack() as stack:
        beside = [path.name for path in paths.values()]
        target = stack.enter_context(staged(output, overwrite, inputs, beside)) if beside else output
        layers = {
            name: stack.enter_context(layer_writer(path, scene.grid, name, tags=tags, threads=threads))
            for name, path in layer_paths(target, options).items()
        }
        # Entered last, the map gets its name first: it would take finished layers for an earlier map's.
        writer = stack.enter_context(
            map_writer(
                target, scene.grid, labellers.legend, overwrite, inputs, {**about, **(tags or {})}, threads
            )
        )
        mapper = labellers.mapper(scene)
        tiling = mapper.tiling()
        log.debug("Classifying %d tiles of %d x %d pixels.", len(tiling), *tiling.tile_shape)
        results = _on_cluster(mapper, tiling, cluster) if cluster else map_tiles(mapper, tiling, threads)
        probes: list[Probe] = []
        valid_pixels, changed, corrected = 0, np.zeros(2), None
        for result in track(stack.enter_context(closing(results)), "Classifying", len(tiling)):
            writer.write(result.tile, result.index)
            for name, layer in result.layers.items():
                layers[name].write(result.tile, layer)
            valid_pixels += result.probe.valid_pixels
            changed += result.corrected
            if len(result.probe.features) or not probes:
                probes.append(result.probe)
        if labellers.corrections:
            hectares = float(changed[1]) / M2_PER_HA if is_located(scene.grid) else None
            corrected = CorrectedArea(int(changed[0]), hectares)
            writer.dataset.update_tags(**corrected.tags())
        list(thread_map(lambda each: each.finish(), [*layers.values(), writer], threads))
    shift, unlike = _warn(labellers, scene, probes, valid_pixels)
    return Classified(output, paths, labellers.legend, shift, unlike, corrected, probes)


def warn_if_uncorrected(maps: Iterable[Classified]) -> None:
    """Corrections that change nothing may have been drawn for other ground."""
    if all(each.corrected and not each.corrected.pixels for each in maps):
        log.warning("The corrections change no pixel. Check where they lie, and their classes.")


def _warn(
    labellers: LabellerFactory, scene: Scene, probes: list[Probe], valid_pixels: int
) -> tuple[str | None, str | None]:
    """Log what the probes show to be amiss, and give the warnings of a shift and of unlike ground."""
    model = labellers.model
    if not valid_pixels:
        log.warning("%s has no valid pixel, so the map is all nodata.", scene.info.name)
    if not isinstance(model, Model):
        return None, None
    bands = np.concatenate([probe.features[:, : len(model.feature_set.bands)] for probe in probes])
    shift = shift_warning(model, scene, bands)
    unlike = unlike_warning(model, scene, labellers.legend, probes, valid_pixels)
    for warning in filter(None, (shift, unlike)):
        log.warning("%s", warning)
    return shift, unlike


def _on_cluster(mapper: TileMapper, tiling: Tiling, cluster: Cluster) -> Generator[MappedTile, None, None]:
    count = len(tiling)
    size = min(count // (4 * cluster.threads()) + 1, TASK_TILES)
    runs = ([tiling[n] for n in range(start, min(start + size, count))] for start in range(0, count, size))
    for results in cluster.map(_map_run, mapper, runs):
        yield from results


def _map_run(mapper: TileMapper, tiles: list[Tile]) -> list[MappedTile]:
    with mapper.scene:
        return [mapper(tile) for tile in tiles]
