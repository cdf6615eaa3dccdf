"""``rsclass run``: from a scene and its labels to a folder of results."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rsclass.accuracy.assessment import Assessment
from rsclass.accuracy.held_out import held_out_assessment, held_out_map
from rsclass.accuracy.options import AssessOptions
from rsclass.accuracy.reference import assess_maps, open_reference, shares_field
from rsclass.base.log import log, recorded_warnings
from rsclass.base.wording import flag, renamed_options
from rsclass.classification.scene import write_map
from rsclass.classification.tile import map_legend
from rsclass.errors import InputError
from rsclass.io.csv import write_legend
from rsclass.io.earlier_results import LAYERS
from rsclass.io.staging import staged_folder
from rsclass.jobs.functions import job_function
from rsclass.jobs.options import RunJob
from rsclass.jobs.settings import allow_replacing_settings, job_inputs, settings_for_page, write_settings
from rsclass.jobs.train import job_samples
from rsclass.labels.options import scene_labels
from rsclass.labels.samples import Samples
from rsclass.maps.read import open_map
from rsclass.report.diagnostics import FILES as DIAGNOSTICS_FILES
from rsclass.report.diagnostics import write_diagnostics
from rsclass.report.report import FILES as REPORT_FILES
from rsclass.report.report import write_assessment
from rsclass.training.model import Model
from rsclass.training.train import add_deals, train_and_validate

_MAPS = ("map.tif", "map_scene[0-9]*.tif", *(f"map_{layer}.tif" for layer in LAYERS))
FILES = (*_MAPS, "legend.csv", "model.npz", "run.toml", *REPORT_FILES, *DIAGNOSTICS_FILES)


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


@job_function(RunJob, "scene", "labels", "output")
def run(job: RunJob) -> Run:
    """Train, classify and assess, and write the results into a folder. They appear when all are complete.

    For several scenes, ``scene`` is a list of mappings, as in `rsclass.extract_samples`.

    Examples
    --------
    >>> files = rsclass.demo.simulate("demo", size=256)
    >>> result = rsclass.run(files.scene, files.labels, "result", field="class")
    >>> result.maps[0].name, result.assessment.kind
    ('map.tif', 'held-out')
    """
    allow_replacing_settings(job)
    with (
        staged_folder(job.output, FILES, job.overwrite, job_inputs(job)) as folder,
        recorded_warnings() as warnings,
        job_samples(job) as samples,
    ):
        _check_reference(job, samples)
        map_legend(samples.legend, job)  # refuses now what would be refused after the training
        training = train_and_validate(samples, job)
        _save_model(training.model, folder / "model.npz")
        names = ["map.tif", *(f"map_scene{number + 1}.tif" for number in range(1, len(samples.scenes)))]
        with ExitStack() as stack:
            written = [
                write_map(scene, training.model, folder / name, job)
                for scene, name in zip(samples.scenes, names, strict=True)
            ]
            maps = [stack.enter_context(open_map(each.path)) for each in written]
            if job.reference is None:
                training = add_deals(samples, training, job)
                mapped = np.array(
                    [held_out_map(samples, training, deal, job, job.seed) for deal in training.deals]
                )
                result = held_out_assessment(samples, mapped, training.scored, maps, job.threads)
            else:
                labels = scene_labels(job.entries(), job.labels)
                result = assess_maps(maps, job.reference, _reference_options(job), samples, labels)
            unlike = [each.unlike for each in written if each.unlike]
            result = replace(result, cautions=(*unlike, *result.cautions))
            write_legend(folder / "legend.csv", maps[0].legend)
            write_assessment(folder, result, maps, samples.scenes, job)
        write_diagnostics(folder, samples, training, warnings, settings_for_page(job))
        write_settings(folder / "run.toml", job, training.model.parameters)
    return Run(Path(job.output), tuple(Path(job.output) / name for name in names), training.model, result)


def _save_model(model: Model, path: Path) -> None:
    if model.learner.storable:
        model.save(path)
    else:
        log.warning(
            "No %s is written, since this classifier is not plain data. Use the result's model.", path.name
        )


def _check_reference(job: RunJob, samples: Samples) -> None:
    """Refuse a faulty reference before the training."""
    if job.reference is not None:
        grids, legend = [scene.grid for scene in samples.scenes], samples.legend
        with renamed_options(field="reference_field", layer="reference_layer"):
            open_reference(job.reference, grids, legend.merged()[0], _reference_options(job), legend)
    elif job.design or job.recode or job.reference_field or job.reference_layer:
        raise InputError(
            f"{flag('design')}, {flag('recode')}, {flag('reference_field')} and {flag('reference_layer')} "
            f"describe a {flag('reference')}. Give one."
        )


def _reference_options(job: RunJob) -> AssessOptions:
    """The training labels' field serves the reference too, if it has one of that name."""
    shared = job.field and shares_field(job.reference, job.reference_layer, job.field)
    field = job.reference_field or (job.field if shared else None)
    return job.only(AssessOptions, field=field, layer=job.reference_layer)
