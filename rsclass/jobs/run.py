"""``rsclass run``: from a scene and its labels to a folder of results."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rsclass.accuracy import held_out_file
from rsclass.accuracy.assessment import Assessment
from rsclass.accuracy.changes import Changes
from rsclass.accuracy.common import correction_cautions
from rsclass.accuracy.held_out import held_out_assessment, held_out_map
from rsclass.accuracy.held_out_file import HeldOut
from rsclass.accuracy.options import AssessOptions
from rsclass.accuracy.reference import assess_maps, open_reference, shares_field
from rsclass.base.log import log, recorded_warnings
from rsclass.base.tables import html_table
from rsclass.base.wording import flag, renamed_options
from rsclass.classification.corrections import Corrections, read_corrections
from rsclass.classification.labeller import LabellerFactory
from rsclass.classification.pixels import map_legend
from rsclass.classification.scene import map_scene, warn_if_uncorrected
from rsclass.errors import InputError
from rsclass.grid.placement import to_grid
from rsclass.io.csv import write_legend
from rsclass.io.earlier_results import LAYERS
from rsclass.io.staging import staged_folder
from rsclass.jobs.against.changes import FILES as CHANGES_FILES
from rsclass.jobs.against.changes import write_changes
from rsclass.jobs.against.earlier import open_earlier, scene_file
from rsclass.jobs.functions import job_function
from rsclass.jobs.options import RunJob
from rsclass.jobs.settings import allow_replacing_settings, job_inputs, settings_for_page, write_settings
from rsclass.jobs.train import job_samples
from rsclass.labels.classes import read_legend
from rsclass.labels.options import scene_labels
from rsclass.labels.samples import Samples
from rsclass.legend import Legend
from rsclass.maps.corrected import CorrectedArea
from rsclass.maps.read import MapFile, open_map
from rsclass.report.diagnostics import FILES as DIAGNOSTICS_FILES
from rsclass.report.diagnostics import write_diagnostics
from rsclass.report.pictures import display_bands
from rsclass.report.report import FILES as REPORT_FILES
from rsclass.report.report import write_assessment
from rsclass.training.model import Model
from rsclass.training.train import Training, add_deals, train_and_validate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAPS = ("map.tif", "map_scene[0-9]*.tif", *(f"map_{layer}.tif" for layer in LAYERS))
FILES: tuple[str, ...] = (*_MAPS, "legend.csv", "model.npz", "run.toml", held_out_file.NAME)
FILES += (*REPORT_FILES, *DIAGNOSTICS_FILES, *CHANGES_FILES)


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What `run` made. ``maps`` has one path a scene. ``str()`` gives the summary.

    ``corrected`` is set by the option ``corrections``, and ``changes`` by ``against``.
    """

    folder: Path
    maps: tuple[Path, ...]
    model: Model
    assessment: Assessment
    corrected: CorrectedArea | None = None
    changes: Changes | None = None

    def __str__(self) -> str:
        maps = ", ".join(path.name for path in self.maps)
        wrote = f"Wrote {maps}, report.html and more into {self.folder}"
        parts = (self.model, self.assessment, self.corrected, self.changes, wrote)
        return "\n\n".join(str(part) for part in parts if part)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        changes = self.changes._repr_html_() if self.changes else ""
        return html_table(f"The result in {self.folder}", []) + self.assessment._repr_html_() + changes

    def plot(self, ax: "Axes | None" = None, scene: int = 0) -> "Axes":
        """Draw the map of the scene with this index, with matplotlib and in the map's own coordinates."""
        from rsclass.report.plot import plot_map  # matplotlib is slow to load

        return plot_map(self.maps[scene], ax)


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
    # The earlier result may be replaced or deleted, so run.toml must repeat the run without it.
    against, job = job.against, job.model_copy(update={"against": None})
    allow_replacing_settings(job)
    with (
        staged_folder(job.output, FILES, job.overwrite, job_inputs(job)) as folder,
        recorded_warnings() as warnings,
        open_earlier(against) as earlier,
        job_samples(job) as samples,
    ):
        if earlier:
            job, samples = earlier.keep_legend(job, samples)
        _check_reference(job, samples)
        for scene in samples.scenes:
            display_bands(scene, job.display_bands)  # refuses now what would be refused after the training
        corrections = _read_corrections(job, samples)
        training = train_and_validate(samples, job)
        _save_model(training.model, folder / "model.npz")
        names = [scene_file("map", number) for number in range(len(samples.scenes))]
        with ExitStack() as stack:
            written = [
                map_scene(scene, LabellerFactory(training.model, job, corrections), folder / name)
                for scene, name in zip(samples.scenes, names, strict=True)
            ]
            warn_if_uncorrected(written)
            maps = [stack.enter_context(open_map(each.path)) for each in written]
            if job.reference is None:
                training = add_deals(samples, training, job)
            held_out = _held_out(job, samples, training, maps[0].legend, corrections)
            held_out.save(folder / held_out_file.NAME)
            reference = None if job.reference is None else _reference_options(job)
            result = _assess(job, samples, training, held_out, maps, reference)
            unlike = [each.unlike for each in written if each.unlike]
            result = replace(result, cautions=(*unlike, *result.cautions))
            changes = None
            if earlier:
                changes = write_changes(folder, earlier, samples, maps, held_out, result, job, reference)
            write_legend(folder / "legend.csv", maps[0].legend)
            write_assessment(folder, result, maps, samples.scenes, job)
            made = list(zip(maps, written, strict=True))
            settings = settings_for_page(job)
            write_diagnostics(folder, samples, training, made, changes, warnings, settings, job.threads)
        write_settings(folder / "run.toml", job, training.model.parameters)
    paths = tuple(Path(job.output) / name for name in names)
    corrected = CorrectedArea.of_maps(each.tags for each in maps)
    return Run(Path(job.output), paths, training.model, result, corrected, changes)


def _read_corrections(job: RunJob, samples: Samples) -> Corrections | None:
    """Refuse, before the training, a faulty file or a legend that the map cannot have."""
    legend = map_legend(samples.legend, job)
    if job.corrections is None:
        return None
    corrections = read_corrections(job, legend, samples.legend, samples.label_fields, read_legend(job.legend))
    corrections.on_grid(samples.scenes[0].grid)
    return corrections


def _held_out(
    job: RunJob, samples: Samples, training: Training, legend: Legend, corrections: Corrections | None
) -> HeldOut:
    """The held-out models' labels, in the ``legend`` of the map. No correction touches them."""
    mapped = np.array([held_out_map(samples, training, deal, job, job.seed) for deal in training.deals])
    shapes = np.empty(0, object)
    if corrections and len(corrections.frame):
        mapped = corrections.positions[mapped]
        shapes = to_grid(corrections.frame, samples.scenes[0].grid, corrections.name).geometry.to_numpy()
    return HeldOut.of(samples, legend.names, mapped, shapes)


def _assess(
    job: RunJob,
    samples: Samples,
    training: Training,
    held_out: HeldOut,
    maps: list[MapFile],
    reference: AssessOptions | None,
) -> Assessment:
    if reference is not None:
        return assess_maps(maps, job.reference, reference, samples, scene_labels(job.entries(), job.labels))
    result = held_out_assessment(
        training.weighted(samples), held_out.mapped, training.scored, maps, job.threads
    )
    return replace(result, cautions=(*result.cautions, *correction_cautions(maps, held_out=True)))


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
