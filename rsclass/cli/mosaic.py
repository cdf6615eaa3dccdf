"""``rsclass mosaic``."""

import click

from rsclass.cli.options import command
from rsclass.config.mosaic import MosaicJob, MosaicOptions


@command(MosaicJob, argument="maps")
def mosaic(settings: MosaicJob) -> None:
    """Join maps into one, matching their classes by name.

    The result lies on the first map's grid, extended to hold the others, which may have any grid and CRS.
    """
    from rsclass import mosaicking

    click.echo(mosaicking.mosaic(settings.maps, settings.output, **settings.part(MosaicOptions)))
