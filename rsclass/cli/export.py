"""``rsclass export``."""

import click

from rsclass.cli.options import command
from rsclass.config.export import ExportJob, ExportOptions


@command(ExportJob, argument="map")
def export(settings: ExportJob) -> None:
    """Write a map in another form. The output's extension picks it.

    \b
    .gpkg .shp .geojson  polygons with class names and areas
    .png .pdf            a figure with legend and scale bar
    .kmz                 an overlay for Google Earth
    .qml                 a QGIS style for the map
    .csv                 hectares per class, or per zone and class with --zones
    """
    from rsclass import exporting

    click.echo(f"Wrote {exporting.export(settings.map, settings.output, **settings.part(ExportOptions))}")
