"""The jobs in a row: from a scene and its labels to a folder of results."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rsclass import assessment
from rsclass.accuracy.result import Assessment
from rsclass.config.assessment import AssessOptions, ReferenceOptions
from rsclass.config.labels import scene_labels
from rsclass.config.training import TrainJob
from rsclass.config.workflow import RunJob
from rsclass.errors import InputError
from rsclass.inputs import tracking_inputs
from rsclass.io.earlier_results import LAYERS
from rsclass.io.extraction import extract_scenes
from rsclass.io.gdal import gdal_settings
from rsclass.io.maps import open_map
from rsclass.io.outputs import check_output, staged_folder
from rsclass.io.tables import write_legend
from rsclass.learning.deals import Deal
from rsclass.mapping import write_map
from rsclass.model import Model
from rsclass.probing import at_pixels
from rsclass.recording import recorded_warnings
from rsclass.report import client, diagnostics
from rsclass.samples import Samples
from rsclass.settings import allow_replacing_settings, job_inputs, parse_job, shown_settings, write_settings
from rsclass.tile_mapper import ModelLabeller, TileMapper, map_legend
from rsclass.training import Training, add_deals, train_and_validate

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


@tracking_inputs()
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
        Training polygons or points (a file or GeoDataFrame), or a label raster. A list of them adds up.
    output
        The folder.
    config
        A TOML file of options. Arguments given here take precedence.
    **options
        Those of ``rsclass run``, as in docs/reference.md.
    """
    return run_job(parse_job(RunJob, config, scene, labels, output, options))


@tracking_inputs()
def train_to_file(job: TrainJob) -> Model:
    check_output(job.output, job.overwrite, job_inputs(job))
    with job_samples(job) as samples:
        check_output(job.output, job.overwrite)  # again, now that the files behind the sources are known
        model = train_and_validate(samples, job).model
    model.save(job.output, job.overwrite)
    return model


def run_job(job: RunJob) -> Run:
    allow_replacing_settings(job)
    with (
        staged_folder(job.output, FILES, job.overwrite, job_inputs(job)) as folder,
        recorded_warnings() as warnings,
        job_samples(job) as samples,
    ):
        _check_reference(job, samples)
        map_legend(samples.legend, job)  # refuses now what would be refused after the training
        training = train_and_validate(samples, job)
        training.model.save(folder / "model.npz")
        names = ["map.tif", *(f"map_scene{number + 1}.tif" for number in range(1, len(samples.scenes)))]
        with ExitStack() as stack:
            written = [
                write_map(scene, training.model, folder / name, job)
                for scene, name in zip(samples.scenes, names, strict=True)
            ]
            maps = [stack.enter_context(open_map(each.path)) for each in written]
            if job.reference is None:
                training = add_deals(samples, training, job)
                mapped = np.array([_held_out_map(samples, training, deal, job) for deal in training.deals])
                result = assessment.held_out_assessment(samples, mapped, training.scored, maps, job.threads)
            else:
                labels = scene_labels(job.entries(), job.labels)
                result = assessment.assess_maps(maps, job.reference, _reference_options(job), samples, labels)
            unlike = [each.unlike for each in written if each.unlike]
            result = replace(result, cautions=(*unlike, *result.cautions))
            write_legend(folder / "legend.csv", maps[0].legend)
            client.write_assessment(folder, result, maps, samples.scenes, job)
        diagnostics.write_diagnostics(folder, samples, training, warnings, shown_settings(job))
        write_settings(folder / "run.toml", job, training.model.parameters)
    return Run(Path(job.output), tuple(Path(job.output) / name for name in names), training.model, result)


@contextmanager
def job_samples(job: TrainJob) -> Iterator[Samples]:
    """A job's samples, whose scenes stay open inside the block."""
    with gdal_settings(), ExitStack() as stack:
        samples = extract_scenes(job.entries(), job.labels, job)
        for scene in samples.scenes:
            stack.enter_context(scene)
        yield samples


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
    """The training labels' field serves the reference too, if it has one of that name."""
    shared = job.field and assessment.shares_field(job.reference, job.reference_layer, job.field)
    own = {
        "field": job.reference_field or (job.field if shared else None),
        "layer": job.reference_layer,
        "threads": job.threads,
    }
    return AssessOptions.parse(job.part(ReferenceOptions) | own | {"labels_crs": job.labels_crs})


def _held_out_map(samples: Samples, training: Training, deal: Deal, job: RunJob) -> np.ndarray:
    """What a map made like the delivered one, but by the held-out models, shows at each scored sample."""
    data = deal.data
    mapped = np.array(samples.legend.merged()[1], np.uint8)[deal.labels]
    if not (job.majority or job.mmu or job.min_confidence or job.max_novelty):
        return mapped
    for fold, learned in deal.models.items():
        labeller = ModelLabeller(
            training.model_without(deal, fold, job.seed, novelty=bool(job.max_novelty)), job, learned.classes
        )
        for number, scene in enumerate(samples.scenes):
            if (own := data.scored & (data.fold == fold) & (samples.scene == number)).any():
                mapper = TileMapper(scene, labeller, job)
                mapped[own] = at_pixels(
                    mapper.positions, mapper.tiling(), samples.row[own], samples.col[own], job.threads
                )
    return mapped
