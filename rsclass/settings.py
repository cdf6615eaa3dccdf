"""A job's settings: from Python's arguments, and into the files that record a run."""

import os
from pathlib import Path
from typing import Any, TypeVar

from rsclass import __version__
from rsclass.config.files import configured, with_paths, write_config
from rsclass.config.labels import LabelledScenes
from rsclass.config.training import TrainJob
from rsclass.io.gdal import is_dataset, is_remote, shown
from rsclass.model import Parameters

Job = TypeVar("Job", bound=TrainJob)


def parse_job(kind: type[Job], config: Any, scene: Any, labels: Any, output: Any, options: dict) -> Job:
    """The job that a config and these arguments describe. Arguments take precedence, unless they are None."""
    given = {"labels": labels, "output": output}
    if scene is not None:
        given |= LabelledScenes.of(scene, labels).part(LabelledScenes)
    return configured(
        kind, config, options | {name: value for name, value in given.items() if value is not None}
    )


def job_inputs(job: TrainJob) -> list[Any]:
    """Every source that a job's options name."""
    found: list[Any] = []
    with_paths(_values(job), type(job), found.append)
    return found


def shown_settings(job: TrainJob) -> dict[str, Any]:
    """For a page that is passed on, so files appear by their names alone."""
    return with_paths(_values(job), type(job), lambda source: os.path.basename(shown(source).rstrip("/\\")))


def write_settings(path: Path, job: TrainJob, parameters: Parameters) -> None:
    """Write the config that repeats a run."""
    comment = f"The settings of a run by rsclass {__version__}.\n"
    comment += "To repeat it: rsclass run --config run.toml -o FOLDER"
    if parameters.tuned:
        chosen = " and ".join(f"{name} = {getattr(parameters, name):g}" for name in parameters.tuned)
        comment += (
            f"\nTuning chose {chosen}, and will again. Setting that here would flatter the held-out figure."
        )
    write_config(path, with_paths(_values(job), type(job), _lasting) | {"output": "."}, comment)


def _values(job: TrainJob) -> dict[str, Any]:
    """What decides the results, as plain values."""
    values = {name: value for name, value in job if name not in ("output", "overwrite", "threads")}
    return values | {"scenes": [entry.part(type(entry)) for entry in job.scenes]}


def _lasting(source: Any) -> str:
    """A source as it can be found from any folder, without credentials."""
    source = source.name if is_dataset(source) else source
    local = isinstance(source, str | os.PathLike) and not is_remote(source) and os.path.exists(source)
    return os.path.abspath(source) if local else shown(source)
