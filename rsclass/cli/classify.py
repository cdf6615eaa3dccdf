"""``rsclass classify``."""

import sys
from contextlib import suppress
from importlib import import_module

import click

from rsclass.cli.options import command
from rsclass.config.mapping import ClassifyJob, ClassifyOptions


@command(ClassifyJob, argument="scene")
def classify(settings: ClassifyJob) -> None:
    """Apply a model to a scene, and write the map as a Cloud Optimized GeoTIFF.

    SCENE is one multiband raster, several band files in order, or a product folder.
    """
    _spare_scipy()
    from rsclass import mapping

    result = mapping.classify(
        settings.scene, settings.model, settings.output, **settings.part(ClassifyOptions)
    )
    for path in (result.path, *result.layers.values()):
        click.echo(f"Wrote {path}")


def _spare_scipy() -> None:
    """numba imports scipy.linalg only to see if BLAS is there. That is a sixth of our start-up."""
    blas = "scipy.linalg.cython_blas"
    if blas not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]
        with suppress(ImportError):
            import_module("numba.np.arraymath")
        del sys.modules[blas]
