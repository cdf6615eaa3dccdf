"""The ``rsclass`` command: parsing and printing only."""

import gc
import os
from typing import Any

import click

from rsclass import __version__
from rsclass.base.source_names import strip_credentials_in
from rsclass.cli.stopping import stoppable
from rsclass.jobs.commands import COMMANDS


class _Commands(click.Group):
    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        """The entry of a process that is ours alone, unlike ``main.main``."""
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin beside ours
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "true")  # it would search every installed package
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
        from rsclass.cli.flags import make_command  # pydantic takes longer to load than the help to print

        return make_command(cmd_name, COMMANDS[cmd_name]) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, command.summary) for name, command in COMMANDS.items()])


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="rsclass")
def main() -> None:
    """Land-cover maps from training polygons, with an honest accuracy figure."""
