"""``rsclass train``."""

import click

from rsclass.cli.options import command
from rsclass.config.training import TrainJob


@command(TrainJob, argument="scene")
def train(settings: TrainJob) -> None:
    """Train a model on a scene and its labels, and write it to a file.

    SCENE is one multiband raster, several band files in order, or a product folder.
    """
    from rsclass.workflow import train_to_file

    click.echo(train_to_file(settings))
    click.echo(f"\nWrote {settings.output}")
