"""``rsclass demo``."""

import click

from rsclass.cli.options import command
from rsclass.config.demo import DemoJob, SimulateOptions


@command(DemoJob)
def demo(settings: DemoJob) -> None:
    """Simulate a scene with its training polygons and true map, and run the whole job on it."""
    if settings.district:
        from rsclass.demo import simulate

        written = simulate(settings.output, **settings.part(SimulateOptions)).paths
        click.echo("\n  ".join(["Wrote a simulated district:", *map(str, written)]))
    else:
        from rsclass.demo.job import run_demo

        click.echo(run_demo(settings))
