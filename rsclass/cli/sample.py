"""``rsclass sample``."""

import click

from rsclass.cli.options import command
from rsclass.config.assessment import SampleJob, SampleOptions


@command(SampleJob, argument="map")
def sample(settings: SampleJob) -> None:
    """Draw stratified random points on MAP, to be labelled as its reference.

    Writes a .gpkg, .shp, .geojson or .csv file. Fill in its field 'reference', then give it to
    `rsclass assess` for the map's accuracy and its class areas, with intervals.
    """
    from rsclass import sampling

    click.echo(sampling.sample(settings.map, settings.output, **settings.part(SampleOptions)))
