"""``rsclass inspect``."""

import json

import click

from rsclass.cli.options import command
from rsclass.config.labels import InspectJob


@command(InspectJob, argument="scene")
def inspect(settings: InspectJob) -> None:
    """Show what SCENE and its labels hold, before training.

    Lists the bands, grid and nodata and, with --labels, the pixels of each class, what would be dropped,
    and how well each pair of classes can be told apart.
    """
    from rsclass.inspection import inspect_scenes

    result = inspect_scenes(settings.entries(), settings.labels, settings)
    click.echo(json.dumps(result.to_dict(), indent=2) if settings.as_json else result)
