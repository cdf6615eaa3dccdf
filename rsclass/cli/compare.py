"""``rsclass compare``."""

import click

from rsclass.cli.options import command
from rsclass.config.comparison import CompareJob


@command(CompareJob, argument="scene")
def compare(settings: CompareJob) -> None:
    """Compare the reduction methods on SCENE and its labels, on the same polygon folds.

    Each reducer runs with and without repair, and beside a random sample of the same size. Prints a table
    and, with -o, writes comparison.csv and comparison.png.
    """
    from rsclass.comparison import compare_job

    click.echo(compare_job(settings))
