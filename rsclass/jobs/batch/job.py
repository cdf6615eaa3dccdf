"""The batch itself: its scenes in turn or on a cluster, and then its summary."""

import os
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from rsclass.base.log import log
from rsclass.classification.cluster import Cluster, connect_cluster
from rsclass.classification.labeller import LabellerFactory
from rsclass.classification.options import ClassifyOptions
from rsclass.classification.scene import as_model
from rsclass.errors import OutputError
from rsclass.io.gdal import gdal_settings, uncached
from rsclass.io.inputs import note_input
from rsclass.io.staging import check_folder, staged
from rsclass.io.workspaces import remove_stale_workspaces
from rsclass.jobs.batch import summary
from rsclass.jobs.batch.fingerprints import job_fingerprint
from rsclass.jobs.batch.maker import MapMaker
from rsclass.jobs.batch.scenes import BatchScene, absolute_source, entries_of
from rsclass.jobs.batch.summary import Batch, SceneResult
from rsclass.jobs.config import with_paths
from rsclass.jobs.functions import job_function
from rsclass.jobs.options import BatchJob
from rsclass.progress import listening, track
from rsclass.scenes.options import SceneOptions


@job_function(BatchJob, "scenes", "model", "output")
def batch(job: BatchJob) -> Batch:
    """Apply one model to many scenes, and write their maps and ``summary.csv`` into a folder.

    Each scene is a raster, a product folder or a list of band files. One that fails does not stop the others
    and raises nothing: look at the result's ``failed``. A map that is whole, and was made from the same
    model, scene and options, is skipped.
    """
    model, output, entries = job.model, job.output, entries_of(job.scenes)
    check_folder(output, [], job.overwrite)
    maker, path = _maker(model, output, job), Path(output) / summary.NAME
    replace = job.overwrite or summary.is_summary(path)
    found: dict[str, SceneResult] = {}
    with (
        gdal_settings(),
        uncached(),
        staged(path, replace, maker.inputs) as temporary,
        connect_cluster(job) as cluster,
        closing(_outcomes(maker, entries, cluster, temporary)) as outcomes,
    ):
        note_input(*(entry.source for entry in entries))  # one scene's map must not replace a later scene
        for outcome in track(outcomes, "Scenes", len(entries)):
            found[outcome.map] = outcome
            if outcome.status == "failed":
                log.warning("%s failed: %s", outcome.scene, outcome.error)
            elif outcome.status == "made" and replace:
                path.unlink(missing_ok=True)  # if the batch is stopped, it must not pass for the new maps'
        result = Batch(Path(output), tuple(found[entry.map_name] for entry in entries))
        summary.write_summary(temporary, maker.labellers.legend.names, result.outcomes)
        remove_stale_workspaces(maker.folder)
    return result


def _maker(model: Any, output: str | os.PathLike[str], settings: ClassifyOptions) -> MapMaker:
    inputs = [absolute_source(model)] if isinstance(model, str | os.PathLike) else []
    # A worker has a task for each of its threads already.
    own = settings if settings.scheduler is None else settings.model_copy(update={"threads": 1})
    labellers = LabellerFactory(as_model(model), own)
    options = settings.only(
        SceneOptions, **with_paths(settings.part(SceneOptions), SceneOptions, absolute_source)
    )
    corrections = labellers.corrections and labellers.corrections.content()
    fingerprint = job_fingerprint(labellers.model, settings.model_copy(update={"corrections": corrections}))
    return MapMaker(labellers, options, Path(output).absolute(), fingerprint, settings.overwrite, inputs)


def _outcomes(
    maker: MapMaker, entries: list[BatchScene], cluster: Cluster | None, temporary: Path
) -> Generator[SceneResult, None, None]:
    if cluster is None:
        return (maker(entry) for entry in entries)
    return cluster.map(_on_worker, (maker, temporary.parent.absolute()), entries, SceneResult.failure)


def _on_worker(shared: tuple[MapMaker, Path], entry: BatchScene) -> SceneResult:
    """Dask cannot stop a running task, so the task stops itself once the client's staging folder is gone."""
    maker, staging_folder = shared

    def check(*_: object) -> None:
        if not staging_folder.exists():
            raise OutputError(f"The worker does not see {maker.folder}. Write to a folder that all share.")

    check()
    with listening(check):
        return maker(entry)
