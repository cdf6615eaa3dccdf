"""``rsclass classify``."""

import click

from rsclass.cli.options import command
from rsclass.config.mapping import ClassifyJob, ClassifyOptions


@command(ClassifyJob, argument="scene")
def classify(settings: ClassifyJob) -> None:
    """Apply a model to a scene, and write the map as a Cloud Optimized GeoTIFF.

    SCENE is one multiband raster, several band files in order, or a product folder.
    """
    from rsclass import mapping

    result = mapping.classify(
        settings.scene, settings.model, settings.output, **settings.part(ClassifyOptions)
    )
    for path in (result.path, *result.layers.values()):
        click.echo(f"Wrote {path}")
