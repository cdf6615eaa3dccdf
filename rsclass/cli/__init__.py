"""The ``rsclass`` command: parsing and printing only."""

import gc
import os
from importlib import import_module
from typing import Any

import click

from rsclass import __version__
from rsclass.cli.stopping import stoppable
from rsclass.source_names import strip_credentials_in

# Each is the function of that name in the module of that name, imported only when it is asked for.
COMMANDS = {
    "demo": "Simulate a scene and run the whole job on it.",
    "run": "Train, classify and assess in one go.",
    "inspect": "Show what a scene and its labels hold, before training.",
    "train": "Train a model on a scene and its labels.",
    "classify": "Apply a model to a scene and write the map.",
    "batch": "Apply one model to many scenes.",
    "mosaic": "Join maps into one.",
    "assess": "Compare a map with reference data.",
    "sample": "Draw random points on a map, to be labelled as its reference.",
    "export": "Write a map as polygons, a picture, a style or a table of areas.",
    "compare": "Compare the reduction methods on a scene and its labels.",
}


class _Commands(click.Group):
    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        """The entry of a process that is ours alone, unlike ``main.main``."""
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin beside ours
        gc.set_threshold(200_000)  # collecting during imports and at exit costs a fifth of a small job
        try:
            with stoppable():
                return super().__call__(*arguments, **settings)
        finally:
            gc.freeze()

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:  # it quotes the words that it did not expect
            message = error.format_message()
            if message != strip_credentials_in(message):
                raise click.UsageError(strip_credentials_in(message), error.ctx) from None
            raise

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"rsclass.cli.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="rsclass")
def main() -> None:
    """Land-cover maps from training polygons, with an honest accuracy figure."""
