"""``rsclass train``, and its two halves in Python: `extract_samples` and `train`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from rsclass.base.log import log
from rsclass.errors import InputError
from rsclass.grid.tiles import Tile
from rsclass.io.gdal import gdal_settings
from rsclass.io.staging import check_output
from rsclass.jobs.functions import job_function
from rsclass.jobs.options import ExtractJob, FitJob, TrainJob
from rsclass.jobs.settings import job_inputs
from rsclass.labels.extract import extract_scenes
from rsclass.labels.samples import Samples
from rsclass.training.model import Model
from rsclass.training.smoothing.reach import given_reach
from rsclass.training.train import train_and_validate


@job_function(ExtractJob, "scene", "labels")
def extract_samples(job: ExtractJob) -> Samples:
    """Read the pixels of a scene that lie under its labels.

    For several scenes, ``scene`` is a list of mappings, each with ``scene`` and optionally its own
    ``labels``, ``field``, ``layer``, ``aoi``, ``bands``, ``mask`` and ``stack``. What was dropped is in the
    result's ``notes``, and is logged as warnings.

    Examples
    --------
    >>> files = rsclass.demo.simulate("demo", size=256)
    >>> rsclass.extract_samples(files.scene, files.labels, bands="red,nir").X.shape[1]
    2
    """
    return extract_scenes(job.entries(), job.labels, job)


@job_function(FitJob, "samples")
def train(job: FitJob) -> Model:
    """Train a model on all of ``samples``. C and gamma are tuned on whole-polygon folds if left out.

    ``classifier`` may be any scikit-learn classifier or pipeline, of which clones are fitted.
    The vote and ``context`` read the scene again around the samples. If its files have gone, the default
    is a model without the vote.

    Examples
    --------
    >>> files = rsclass.demo.simulate("demo", size=256)
    >>> rsclass.train(rsclass.extract_samples(files.scene, files.labels), C=10).parameters.tuned
    ('gamma',)
    """
    if given_reach(job) is None and (error := _read_error(job.samples)):
        log.warning("The model will not smooth its maps, since the scene cannot be read again: %s", error)
        job = job.model_copy(update={"smooth": 0})
    return train_and_validate(job.samples, job, job.hold_out).model


def _read_error(samples: Samples) -> InputError | None:
    """Why a scene can no longer be read at its first sample, if one cannot."""
    try:
        for number, first in zip(*np.unique(samples.scene, return_index=True), strict=True):
            with gdal_settings(), samples.scenes[number] as scene:
                scene.read(Tile(int(samples.row[first]), int(samples.col[first]), 1, 1))
    except InputError as error:
        return error
    return None


def train_command(job: TrainJob) -> str:
    check_output(job.output, job.overwrite, job_inputs(job))
    with job_samples(job) as samples:
        check_output(job.output, job.overwrite)  # again, now that the files behind the sources are known
        for scene in samples.scenes:
            # Of a remote scene, only the blocks under the labels are fetched.
            if not scene.remote and (clouds := scene.describe_clouds(job.threads)):
                log.info("%s", clouds)
        model = train_and_validate(samples, job).model
    model.save(job.output, job.overwrite)
    return f"{model}\n\nWrote {job.output}"


@contextmanager
def job_samples(job: ExtractJob) -> Iterator[Samples]:
    """A job's samples, whose scenes stay open inside the block."""
    with gdal_settings(), ExitStack() as stack:
        samples = extract_scenes(job.entries(), job.labels, job)
        for scene in samples.scenes:
            stack.enter_context(scene)
        yield samples
