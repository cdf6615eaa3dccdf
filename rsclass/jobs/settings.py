"""A training job's settings: the files that they name, and the run.toml that repeats the job."""

import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from rsclass import __version__
from rsclass.base.source_names import convert_path
from rsclass.io.earlier_results import SETTINGS_HEADING
from rsclass.io.gdal import display_name, is_dataset
from rsclass.io.inputs import current_inputs
from rsclass.jobs.config import with_paths, write_config
from rsclass.jobs.options import TrainJob
from rsclass.training.any_classifier import describe_estimator
from rsclass.training.model_file import Parameters


def job_inputs(job: TrainJob) -> list[Any]:
    """Every source that a job's options name."""
    found: list[Any] = []
    with_paths(_values(job), type(job), found.append)
    return found


def settings_for_page(job: TrainJob) -> dict[str, Any]:
    """For a page that is passed on, so files appear by their names alone."""
    return with_paths(
        _values(job), type(job), lambda source: os.path.basename(display_name(source).rstrip("/\\"))
    )


def write_settings(path: Path, job: TrainJob, parameters: Parameters) -> None:
    """Write the config that repeats a run."""
    comment = f"{SETTINGS_HEADING} {__version__}.\n"
    if parameters.estimator:
        comment += 'To repeat it, in Python: rsclass.run(config="run.toml", classifier=..., output=...)'
    else:
        comment += "To repeat it: rsclass run --config run.toml -o FOLDER"
    if parameters.tuned:
        chosen = " and ".join(f"{name} = {getattr(parameters, name):g}" for name in parameters.tuned)
        comment += (
            f"\nTuning chose {chosen}, and will again. Setting that here would flatter the held-out figure."
        )
    values = with_paths(_values(job), type(job), lambda source: _portable(source, Path(job.output)))
    write_config(path, values | {"output": "."}, comment)


def allow_replacing_settings(job: TrainJob) -> None:
    """Let a run that is repeated in place replace the run.toml that it was read from.

    Unless someone has added comments to it, or options of other commands, which the new one would lack.
    """
    names = current_inputs().names
    with suppress(OSError, ValueError, TypeError):
        path = Path(job.output) / "run.toml"
        heading, _, body = path.read_text(encoding="utf-8-sig").partition("\n\n")
        commented = re.search(r"""(?m)^(?:[^#"'\n]|"(?:[^"\\]|\\.)*"|'[^']*')*#""", body)
        known = tomllib.loads(body).keys() <= type(job).model_fields.keys()
        if heading.startswith(f"# {SETTINGS_HEADING}") and known and not commented:
            names -= {name for name in names if os.path.exists(name) and path.samefile(name)}


def _values(job: TrainJob) -> dict[str, Any]:
    """What decides the results, as plain values."""
    values = {
        name: value for name, value in job if name not in ("output", "overwrite", "threads", *job.unused)
    }
    if job.estimator is not None:  # words that no command accepts, so none repeats the job with an SVM
        values["classifier"] = describe_estimator(job.estimator)
    return values | {"scenes": [entry.part(type(entry)) for entry in job.scenes]}


def _portable(source: Any, output: Path) -> str:
    """A source as the config in the folder ``output`` names it, without credentials.

    A file of the project is named relative to ``output``, so that the project can be moved as a whole. One
    that was given by its full path, and lies outside the working directory and the output's parent, is not.
    """
    folder = output.resolve()
    projects = {Path.cwd(), folder.parent} & {*folder.parents[:-1]}  # the root holds more than a project

    def relative(name: str) -> str:
        given, path = Path(name), Path(os.path.abspath(name))
        if not any(project in path.parents for project in projects):  # links within the project stay links
            path = given.parent.resolve() / given.name
        inside = any(project in path.parents for project in projects)
        if (inside or not given.is_absolute() or ".." in given.parts) and path.anchor == folder.anchor:
            return Path(os.path.relpath(path, folder)).as_posix()
        return name if given.is_absolute() else str(path)

    named = is_dataset(source) or isinstance(source, str | os.PathLike)
    return convert_path(display_name(source), relative) if named else display_name(source)
