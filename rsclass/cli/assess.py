"""``rsclass assess``."""

import click

from rsclass.cli.options import command
from rsclass.config.assessment import AssessJob, AssessOptions, SaveOptions


@command(AssessJob, argument="map")
def assess(settings: AssessJob) -> None:
    """Compare MAP with reference points, polygons or a raster.

    Writes report.html, accuracy.json and CSV tables into a folder. Points from `rsclass sample` are
    known as a probability sample; for others, say how they were drawn with --design.
    """
    from rsclass import assessment
    from rsclass.io.outputs import check_folder
    from rsclass.report.client import FILES, save_report

    inputs = (settings.map, settings.reference, settings.recode, settings.scene)
    check_folder(settings.output, FILES, settings.overwrite, inputs)
    result = assessment.assess(settings.map, settings.reference, **settings.part(AssessOptions))
    page = save_report(result, settings.map, settings.output, **settings.part(SaveOptions))
    click.echo(f"{result}\n\nReport: {page}")
