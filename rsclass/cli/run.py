"""``rsclass run``."""

import click

from rsclass.cli.options import command
from rsclass.config.workflow import RunJob


@command(RunJob, argument="scene")
def run(settings: RunJob) -> None:
    """Train, classify and assess: write the map, the model, the accuracy and a report into a folder.

    SCENE is one multiband raster, several band files in order, or a product folder.
    """
    from rsclass.workflow import run_job

    click.echo(run_job(settings))
