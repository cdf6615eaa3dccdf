"""The jobs in a row: from a scene and its labels to a folder of results."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rsclass import __version__, assessment
from rsclass.accuracy.result import Assessment
from rsclass.config.assessment import AssessOptions, ReferenceOptions
from rsclass.config.files import read_config, with_paths, write_config
from rsclass.config.labels import LabelledScenes
from rsclass.config.training import TrainJob
from rsclass.config.workflow import RunJob
from rsclass.errors import InputError
from rsclass.io.extraction import extract_scenes
from rsclass.io.gdal import gdal_settings, is_dataset, is_remote, shown
from rsclass.io.maps import open_map
from rsclass.io.outputs import check_output, staged_folder
from rsclass.io.tables import write_legend
from rsclass.mapping import LAYERS, write_map
from rsclass.model import Model
from rsclass.probing import at_pixels
from rsclass.report import client, diagnostics
from rsclass.samples import Samples
from rsclass.tile_mapper import ModelLabeller, TileMapper
from rsclass.training import Training, train_and_validate

_MAPS = ("map.tif", "map_scene[0-9]*.tif", *(f"map_{layer}.tif" for layer in LAYERS))
FILES = (*_MAPS, "legend.csv", "model.npz", "run.toml", *client.FILES, *diagnostics.FILES)


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What `run` made. ``maps`` has one path a scene. ``str()`` gives the summary."""

    folder: Path
    maps: tuple[Path, ...]
    model: Model
    assessment: Assessment

    def __str__(self) -> str:
        maps = ", ".join(path.name for path in self.maps)
        return f"{self.model}\n\n{self.assessment}\n\nWrote {maps}, report.html and more into {self.folder}"

    __repr__ = __str__


def run(
    scene: Any = None, labels: Any = None, output: Any = None, *, config: Any = None, **options: Any
) -> Run:
    """Train, classify and assess, and write the results into a folder. They appear when all are complete.

    Parameters
    ----------
    scene
        A raster (path, URL or open dataset), a list of band files, or a product folder. For several scenes,
        a list of mappings, as in `rsclass.extract_samples`.
    labels
        Training polygons or points (a file or GeoDataFrame), or a label raster.
    output
        The folder.
    config
        A TOML file of options. Arguments given here take precedence.
    **options
        Those of ``rsclass run``, as in docs/reference.md.
    """
    given = {"labels": labels, "output": output}
    if scene is not None:
        given |= LabelledScenes.of(scene, labels).part(LabelledScenes)
    options |= {name: value for name, value in given.items() if value is not None}
    return run_job(RunJob.parse((read_config(config, RunJob) if config else {}) | options))


def train_to_file(job: TrainJob) -> Model:
    check_output(job.output, job.overwrite, job_inputs(job))
    with job_samples(job) as samples:
        check_output(job.output, job.overwrite, [scene.files for scene in samples.scenes])
        model = train_and_validate(samples, job).model
    model.save(job.output, job.overwrite)
    return model


def run_job(job: RunJob) -> Run:
    with (
        staged_folder(job.output, FILES, job.overwrite, job_inputs(job)) as folder,
        _recorded_warnings() as warnings,
        job_samples(job) as samples,
    ):
        _check_reference(job, samples)
        training = train_and_validate(samples, job)
        training.model.save(folder / "model.npz")
        names = ["map.tif", *(f"map_scene{number + 1}.tif" for number in range(1, len(samples.scenes)))]
        with ExitStack() as stack:
            maps = [
                stack.enter_context(open_map(write_map(scene, training.model, folder / name, job).path))
                for scene, name in zip(samples.scenes, names, strict=True)
            ]
            if job.reference is None:
                mapped = held_out_map(samples, training, job)
                result = assessment.held_out_assessment(
                    samples, mapped, training.data.scored, maps, job.threads
                )
            else:
                labels = [job.labels if entry.labels is None else entry.labels for entry in job.entries()]
                result = assessment.assess_maps(maps, job.reference, _reference_options(job), samples, labels)
            write_legend(folder / "legend.csv", maps[0].legend)
            client.write_assessment(folder, result, maps, samples.scenes, job)
        settings = with_paths(
            _values(job), RunJob, lambda source: os.path.basename(shown(source).rstrip("/\\"))
        )
        diagnostics.write_diagnostics(folder, samples, training, warnings, settings)
        _write_settings(folder / "run.toml", job, training.model)
    return Run(Path(job.output), tuple(Path(job.output) / name for name in names), training.model, result)


@contextmanager
def _recorded_warnings() -> Iterator[list[str]]:
    logger, warnings = logging.getLogger("rsclass"), []
    unheard = not logger.hasHandlers()

    class Recorder(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            warnings.append(record.getMessage())
            if unheard and logging.lastResort:  # which would have shown it, but for this handler
                logging.lastResort.handle(record)

    logger.addHandler(recorder := Recorder(logging.WARNING))
    try:
        yield warnings
    finally:
        logger.removeHandler(recorder)


@contextmanager
def job_samples(job: TrainJob) -> Iterator[Samples]:
    """A job's samples, whose scenes stay open inside the block."""
    with gdal_settings(), ExitStack() as stack:
        samples = extract_scenes(job.entries(), job.labels, job)
        for scene in samples.scenes:
            stack.enter_context(scene)
        yield samples


def job_inputs(job: TrainJob) -> list[Any]:
    """Every source that a job's options name."""
    found: list[Any] = []
    with_paths(_values(job), type(job), found.append)
    return found


def _values(job: TrainJob) -> dict[str, Any]:
    """What decides the results, as plain values."""
    values = {name: value for name, value in job if name not in ("output", "overwrite", "threads")}
    return values | {"scenes": [entry.part(type(entry)) for entry in job.scenes]}


def _check_reference(job: RunJob, samples: Samples) -> None:
    """A slip in the reference should not cost a whole run."""
    if job.reference is not None:
        grids, legend = [scene.grid for scene in samples.scenes], samples.legend
        try:
            assessment.open_reference(
                job.reference, grids, legend.merged()[0], _reference_options(job), legend
            )
        except InputError as error:
            raise InputError(re.sub("--(field|layer)", r"--reference-\1", str(error))) from None
    elif job.design or job.recode or job.reference_field or job.reference_layer:
        raise InputError(
            "--design, --recode, --reference-field and --reference-layer describe a --reference. Give one."
        )


def _reference_options(job: RunJob) -> AssessOptions:
    own = {"field": job.reference_field or job.field, "layer": job.reference_layer, "threads": job.threads}
    return AssessOptions.parse(job.part(ReferenceOptions) | own | {"labels_crs": job.labels_crs})


def held_out_map(samples: Samples, training: Training, job: RunJob) -> np.ndarray:
    """What a map made like the delivered one, but by the held-out models, shows at each scored sample."""
    data = training.data
    mapped = np.array(samples.legend.merged()[1], np.uint8)[training.held_out]
    if not (job.majority or job.mmu or job.min_confidence or job.max_novelty):
        return mapped
    for fold, learned in training.fold_models.items():
        labeller = ModelLabeller(training.model_without(fold, job.seed), job, learned.classes)
        for number, scene in enumerate(samples.scenes):
            if (own := data.scored & (data.fold == fold) & (samples.scene == number)).any():
                mapper = TileMapper(scene, labeller, job)
                mapped[own] = at_pixels(
                    mapper.positions, mapper.tiling(), samples.row[own], samples.col[own], job.threads
                )
    return mapped


def _write_settings(path: Path, job: RunJob, model: Model) -> None:
    comment = f"The settings of a run by rsclass {__version__}.\n"
    comment += "To repeat it: rsclass run --config run.toml -o FOLDER"
    if model.parameters.tuned:
        chosen = " and ".join(
            f"{name} = {getattr(model.parameters, name):g}" for name in model.parameters.tuned
        )
        comment += (
            f"\nTuning chose {chosen}, and will again. Setting that here would flatter the held-out figure."
        )

    def lasting(source: Any) -> str:
        source = source.name if is_dataset(source) else source
        local = isinstance(source, str | os.PathLike) and not is_remote(source) and os.path.exists(source)
        return os.path.abspath(source) if local else shown(source)

    write_config(path, with_paths(_values(job), RunJob, lasting) | {"output": "."}, comment)
