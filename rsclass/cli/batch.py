"""``rsclass batch``."""

import click

from rsclass.cli.options import command
from rsclass.config.mapping import BatchJob, ClassifyOptions


@command(BatchJob, argument="scenes")
def batch(settings: BatchJob) -> None:
    """Apply one model to many scenes, and write their maps and summary.csv into a folder.

    Each SCENE is a whole scene: a multiband raster or a product folder. One that fails does not stop the
    rest, and the exit status is then 1. A rerun makes only the maps that are missing, damaged or out of date;
    with --overwrite it makes them all.
    """
    from rsclass import batching

    result = batching.batch(
        settings.scenes, settings.model, settings.output, **settings.part(ClassifyOptions)
    )
    click.echo(result)
    if result.failed:
        raise click.ClickException(
            f"{len(result.failed):,} of {len(result.outcomes):,} scenes failed. See {result.summary}."
        )
