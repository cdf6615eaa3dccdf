"""The batch itself: its scenes in turn or on a cluster, and then its summary."""

import logging
import os
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from rsclass.batching import summary
from rsclass.batching.entries import Entry, anchored, entries_of
from rsclass.batching.fingerprints import job_fingerprint
from rsclass.batching.maker import MapMaker
from rsclass.batching.summary import Batch, Outcome
from rsclass.cluster import Cluster, connected
from rsclass.config.files import with_paths
from rsclass.config.mapping import ClassifyOptions
from rsclass.config.scenes import SceneOptions
from rsclass.errors import OutputError
from rsclass.inputs import note_input
from rsclass.io.gdal import gdal_settings
from rsclass.io.outputs import check_folder, staged
from rsclass.io.versions import uncached
from rsclass.io.workspaces import clear_litter
from rsclass.labellers import Labellers
from rsclass.mapping import as_model
from rsclass.progress import listening, track

log = logging.getLogger(__name__)


def batch(scenes: Any, model: Any, output: str | os.PathLike[str], **options: Any) -> Batch:
    """Apply one model to many scenes, and write their maps and ``summary.csv`` into a folder.

    A scene that fails does not stop the others and raises nothing: look at the result's ``failed``. A map
    that is whole, and was made from the same model, scene and options, is skipped.

    Parameters
    ----------
    scenes
        Each is a whole scene: a raster (path or URL), a product folder, or a list of band files.
    model
        A `Model`, the path of one, or any fitted scikit-learn classifier of the scenes' bands.
    output
        The folder.
    **options
        Those of ``rsclass batch``, as in docs/reference.md. ``scheduler`` may be a Dask ``Client``.
    """
    settings, entries = ClassifyOptions.parse(options), entries_of(scenes)
    check_folder(output, [], settings.overwrite)
    maker, path = _maker(model, output, settings), Path(output) / summary.NAME
    replace = settings.overwrite or summary.is_summary(path)
    found: dict[str, Outcome] = {}
    with (
        gdal_settings(),
        uncached(),
        staged(path, replace, maker.inputs) as temporary,
        connected(settings) as cluster,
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
        clear_litter(maker.folder)
    return result


def _maker(model: Any, output: str | os.PathLike[str], settings: ClassifyOptions) -> MapMaker:
    inputs = [anchored(model)] if isinstance(model, str | os.PathLike) else []
    # A worker has a task for each of its threads already.
    own = settings if settings.scheduler is None else settings.model_copy(update={"threads": 1})
    labellers = Labellers(as_model(model), own)
    options = SceneOptions.parse(with_paths(settings.part(SceneOptions), SceneOptions, anchored))
    fingerprint = job_fingerprint(labellers.model, settings)
    return MapMaker(labellers, options, Path(output).absolute(), fingerprint, settings.overwrite, inputs)


def _outcomes(
    maker: MapMaker, entries: list[Entry], cluster: Cluster | None, temporary: Path
) -> Generator[Outcome, None, None]:
    if cluster is None:
        return (maker(entry) for entry in entries)
    return cluster.map(_on_worker, (maker, temporary.parent.absolute()), entries, Outcome.failure)


def _on_worker(shared: tuple[MapMaker, Path], entry: Entry) -> Outcome:
    """Dask cannot stop a running task, so the task stops itself when the client's hidden folder goes."""
    maker, witness = shared

    def check(*_: object) -> None:
        if not witness.exists():
            raise OutputError(f"The worker does not see {maker.folder}. Write to a folder that all share.")

    check()
    with listening(check):
        return maker(entry)
