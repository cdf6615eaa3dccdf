"""``rsclass assess``, and its two halves in Python: `assess` and `save_report`."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from rsclass.accuracy.assessment import Assessment
from rsclass.accuracy.reference import assess_maps
from rsclass.io.gdal import gdal_settings
from rsclass.io.staging import check_folder, staged_folder
from rsclass.jobs.functions import job_function, parsed
from rsclass.jobs.options import AssessJob, ReferenceJob, SaveJob
from rsclass.labels.renaming import apply_legend
from rsclass.maps.read import open_map
from rsclass.report.report import FILES, write_assessment
from rsclass.scenes.scene import open_scene


@job_function(ReferenceJob, "map", "reference")
def assess(job: ReferenceJob) -> Assessment:
    """Compare a map with reference data in any CRS. Nothing is written; `rsclass.save_report` does that.

    The reference's names are joined with the map's names, and its numbers with the map's codes. ``field``,
    ``layer`` and ``labels_crs`` describe the reference. Print the result, or read its ``matrix``,
    ``figures``, ``estimates`` or ``as_dict()``.

    Examples
    --------
    >>> files = rsclass.demo.simulate("demo", size=256)
    >>> rsclass.assess(files.truth, files.labels).overall_accuracy
    1.0
    """
    with gdal_settings(), open_map(job.map, job.threads) as map_file:
        apply_legend(job.legend, [map_file])
        return replace(assess_maps([map_file], job.reference, job), renaming=job.legend)


@job_function(SaveJob, "assessment", "map", "output")
def save_report(job: SaveJob) -> Path:
    """Write report.html, accuracy.json and the CSV tables into a folder, and return the page's path."""
    with gdal_settings(), open_map(job.map) as map_file, ExitStack() as stack:
        apply_legend(job.assessment.renaming, [map_file])
        scene = stack.enter_context(open_scene(job.scene)) if job.scene else None
        with staged_folder(job.output, FILES, job.overwrite, (map_file.files, job.scene)) as folder:
            write_assessment(folder, job.assessment, map_file, scene, job)
    return Path(job.output) / FILES[0]


def assess_command(job: AssessJob) -> str:
    check_folder(
        job.output, FILES, job.overwrite, (job.map, job.reference, job.recode, job.scene, job.legend)
    )
    result = parsed(assess)(job)
    return f"{result}\n\nReport: {parsed(save_report)(job.only(SaveJob, assessment=result))}"
