"""The second job: a scene and a model in, a map out."""

import logging
import os
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rsclass.config.mapping import ClassifyOptions, MapOptions
from rsclass.errors import InputError
from rsclass.features import Recipe
from rsclass.io.gdal import gdal_settings
from rsclass.io.maps import layer_writer, map_writer
from rsclass.io.outputs import check_output
from rsclass.io.scene import Scene, open_scene
from rsclass.learning.shift import shifted_bands
from rsclass.legend import MAX_CLASSES, LandClass, Legend
from rsclass.model import Model, load_model
from rsclass.model.text import method
from rsclass.palette import default_colors
from rsclass.parallel import thread_map
from rsclass.probing import spread_of_pixels
from rsclass.progress import track
from rsclass.svm.predict import PROBES, SAMPLE
from rsclass.tile_mapper import SHIFT_PIXELS, EstimatorLabeller, Labeller, ModelLabeller, TileMapper

log = logging.getLogger(__name__)

LAYERS = ("confidence", "novelty")


@dataclass(frozen=True)
class Classified:
    """What `classify` wrote. It can stand wherever the map's path can."""

    path: Path
    layers: dict[str, Path]
    legend: Legend
    shift: str | None  # the warning, if the scene is unlike the one that trained the model

    def __fspath__(self) -> str:
        return str(self.path)


def classify(scene: Any, model: Any, output: str | os.PathLike[str], **options: Any) -> Classified:
    """Classify a scene tile by tile, and write the map as a Cloud Optimized GeoTIFF.

    Parameters
    ----------
    scene
        A raster (path, URL or open dataset), a list of band files, or a product folder.
    model
        A `Model`, the path of one, or any fitted scikit-learn classifier of the scene's bands.
    output
        The map. It appears only when it is complete.
    **options
        Those of ``rsclass classify``, as in docs/reference.md.
    """
    settings = ClassifyOptions.parse(options)
    inputs = [model]
    check_output(output, settings.overwrite, [scene, *inputs])
    if isinstance(model, str | os.PathLike):
        model = load_model(model)
    with gdal_settings(), open_scene(scene, settings) as opened:
        if not isinstance(model, Model):
            return write_map(opened, model, Path(output), settings, settings.overwrite, inputs)
        with opened.matched(model.scene) as matched:
            return write_map(matched, model, Path(output), settings, settings.overwrite, inputs)


def layer_paths(output: Path, options: MapOptions) -> dict[str, Path]:
    return {name: output.with_stem(f"{output.stem}_{name}") for name in LAYERS if getattr(options, name)}


def write_map(
    scene: Scene,
    model: Any,
    output: Path,
    options: MapOptions,
    overwrite: bool = False,
    inputs: list | None = None,
) -> Classified:
    """Classify an open scene whose bands are the model's."""
    mapper = TileMapper(scene, _labeller(scene, model, options), options)
    tiling, paths = mapper.tiling(), layer_paths(output, options)
    log.debug("Classifying %d tiles of %d x %d pixels.", len(tiling), *tiling.tile_shape)
    tags = {"sensor": scene.info.sensor, "date": scene.info.date, "method": _method(model, options)}
    common: dict[str, Any] = {
        "overwrite": overwrite,
        "inputs": [scene.files, inputs],
        "threads": options.threads,
    }
    pixels, every = [], len(tiling) // SHIFT_PIXELS + 1
    with ExitStack() as stack:
        writer = stack.enter_context(
            map_writer(output, scene.grid, mapper.labeller.legend, tags=tags, **common)
        )
        layers = {
            name: stack.enter_context(layer_writer(path, scene.grid, name, **common))
            for name, path in paths.items()
        }
        results = stack.enter_context(closing(thread_map(mapper, tiling, options.threads)))
        for number, result in enumerate(track(results, "Classifying", len(tiling))):
            writer.write(tiling[number], result.index)
            for name, layer in result.layers.items():
                layers[name].write(tiling[number], layer)
            if number % every == 0:
                pixels.append(result.pixels)
    seen = np.concatenate(pixels)
    if not len(seen) and every == 1:
        log.warning("%s has no valid pixel, so the map is all nodata.", scene.info.name)
    shift = _shift(model, scene, seen) if isinstance(model, Model) else None
    if shift:
        log.warning("%s", shift)
    return Classified(output, paths, mapper.labeller.legend, shift)


def _labeller(scene: Scene, model: Any, options: MapOptions) -> Labeller:
    if not isinstance(model, Model):
        return _estimator_labeller(scene, model, options)
    labeller = ModelLabeller(model, options)
    labeller.predictor.compact(
        lambda: spread_of_pixels(scene, model.recipe, 24, SAMPLE + PROBES, options.threads),
        scene.grid.height * scene.grid.width,
        options.threads,
        labeller.slack,
    )
    return labeller


def _estimator_labeller(scene: Scene, estimator: Any, options: MapOptions) -> Labeller:
    if not hasattr(estimator, "predict") or not hasattr(estimator, "classes_"):
        raise InputError(
            f"The model must be an rsclass model or a fitted classifier, not this {type(estimator).__name__}."
        )
    if options.confidence or options.novelty or options.min_confidence or options.max_novelty:
        raise InputError("Confidence and novelty need a model from rsclass.train.")
    bands, classes = scene.info.bands, np.asarray(estimator.classes_)
    if getattr(estimator, "n_features_in_", len(bands)) != len(bands):
        raise InputError(
            f"The classifier takes {estimator.n_features_in_} features, "
            f"but {scene.info.name} has {len(bands)} bands."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(f"The classifier has {len(classes)} classes, and a map holds {MAX_CLASSES}.")
    numbered = classes.dtype.kind in "iuf"
    codes = classes.astype(np.int64).tolist() if numbered else range(1, len(classes) + 1)
    names = [str(name) for name in (codes if numbered else classes)]
    legend = Legend(tuple(map(LandClass, codes, names, default_colors(names))))
    return EstimatorLabeller(estimator, legend, Recipe(bands))


def _method(model: Any, options: MapOptions) -> str:
    """How the map was made, for the client's report."""
    sentences = [
        method(model)
        if isinstance(model, Model)
        else f"Each pixel was classified by a {type(model).__name__}."
    ]
    if options.min_confidence:
        sentences.append(
            f"Pixels with a confidence below {options.min_confidence:.0%} were left unclassified."
        )
    if options.max_novelty:
        sentences.append("Pixels unlike any training sample were left unclassified.")
    if options.majority:
        sentences.append(
            f"The map was smoothed by a {options.majority} x {options.majority} majority filter."
        )
    if options.mmu:
        sentences.append(f"Patches of fewer than {options.mmu} pixels were dissolved.")
    return " ".join(sentences)


def _shift(model: Model, scene: Scene, pixels: np.ndarray) -> str | None:
    """A warning, unless the scene is like one of the training scenes."""
    moved = min((shifted_bands(trained, pixels) for trained in model.signatures), key=len)
    if not moved:
        return None
    bands = [f"{model.scene.bands[band]} is {direction}" for band, direction in moved.items()]
    return (
        f"{scene.info.name} shows a shift from the scene that trained the model: {', '.join(bands[:6])}"
        f"{'...' if len(bands) > 6 else '.'} The map may be wrong. Add training polygons on this scene, "
        "or use --calibrate on both."
    )
