"""Turn option classes into click commands."""

import sys
from contextlib import ExitStack, suppress
from importlib import import_module
from pkgutil import resolve_name
from typing import Any, Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from rsclass.base.wording import command_line_flags
from rsclass.cli.console import reporting
from rsclass.io.inputs import tracking_inputs
from rsclass.jobs.commands import Command
from rsclass.jobs.config import parse_with_config
from rsclass.jobs.functions import parsed
from rsclass.options import IsPath, hints


class _Command(click.Command):
    sections: dict[str, list[click.Parameter]]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the options under their headings. The last heading also gets ``--help``."""
        added = [param for param in self.get_params(ctx) if param not in self.params]
        for heading, params in self.sections.items():
            records = (
                param.get_help_record(ctx) for param in params + (added if heading == "Running" else [])
            )
            with formatter.section(heading):
                formatter.write_dl(list(filter(None, records)))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuse a repeated option of which click would keep only the last value."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for param in given:
            if isinstance(param, click.Option) and given.count(param) > 1 and not param.multiple:
                names = " / ".join(param.opts + param.secondary_opts)
                if param.secondary_opts or not param.is_flag:
                    raise click.UsageError(f"{names} is given more than once. It takes one value.", ctx)
        return super().parse_args(ctx, args)


def make_command(name: str, command: Command) -> click.Command:
    """A command with a flag for each option. Values that are not on the command line come from a config."""

    def invoke(config: str | None, quiet: bool, verbose: bool, **values: Any) -> None:
        with reporting(quiet, verbose), command_line_flags(), tracking_inputs(), ExitStack() as stack:
            given = {name: value for name, value in values.items() if value not in (None, ())}
            job = parse_with_config(command.options, config, given)
            if name == "classify":
                import_numba_without_scipy()
            elif name in ("demo", "run", "train"):
                from rsclass.cli.second_core import compiling_ahead  # numba is slow to load

                stack.enter_context(compiling_ahead(getattr(job, "threads", None)))
            result = parsed(resolve_name(f"rsclass.{command.function}"))(job)
            click.echo(result)
            if failure := getattr(result, "failure", None):
                raise click.ClickException(failure)

    positional = (command.argument or "").split()
    sections: dict[str, list[click.Parameter]] = {
        heading: [_argument(*each) if each[0] in positional else _flag(*each) for each in fields.items()]
        for heading, fields in command.options.by_heading().items()
    }
    sections["Running"] = [
        *sections.pop("Running", []),
        click.Option(["--config"], metavar="FILE", help="Read options from this TOML file."),
        click.Option(["-q", "--quiet"], is_flag=True, help="Show no progress."),
        click.Option(["-v", "--verbose"], is_flag=True, help="Say what each step does."),
    ]
    params = [param for section in sections.values() for param in section]
    made = _Command(name, callback=invoke, params=params, help=command.options.__doc__)
    made.sections = sections
    return made


def import_numba_without_scipy() -> None:
    """numba imports scipy.linalg only to see if BLAS is there, and has no setting against that.

    It would add a quarter to the time of classifying a small scene.
    """
    blas = "scipy.linalg.cython_blas"
    if blas not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]
        with suppress(ImportError):
            import_module("numba.np.arraymath")
        del sys.modules[blas]


def _argument(name: str, field: FieldInfo) -> click.Argument:
    many = get_origin(field.annotation) is tuple
    metavar = hints(field)["cli"].get("metavar", name.upper().removesuffix("S") + ("..." if many else ""))
    return click.Argument([name], nargs=-1 if many else 1, required=False, metavar=metavar)


def _flag(name: str, field: FieldInfo) -> click.Option:
    """Values stay text here: the option class converts and checks them, whatever their source."""
    extra: dict[str, Any] = dict(hints(field)["cli"])
    flag = name.replace("_", "-")
    description = field.description or ""
    if field.annotation is bool:
        flags = extra.pop("flags", [f"--{flag}/--no-{flag}" if field.default else f"--{flag}"])
        return click.Option([*flags, name], is_flag=True, default=None, help=description, **extra)
    if not field.is_required() and field.default not in (None, ()):
        description += f" Default: {field.default}."
    extra.setdefault("metavar", "PATH" if IsPath in field.metadata else _metavar(field.annotation))
    multiple = get_origin(field.annotation) is tuple
    flags = extra.pop("flags", [f"--{flag}"])
    return click.Option([*flags, name], multiple=multiple, help=description, **extra)


def _metavar(annotation: Any) -> str:
    if get_origin(annotation) is Literal:
        return f"[{'|'.join(get_args(annotation))}]"
    if inner := get_args(annotation):
        return _metavar(inner[0])
    return {int: "N", float: "NUMBER"}.get(annotation, "TEXT")
