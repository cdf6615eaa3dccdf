"""Turn option classes into click commands."""

from collections.abc import Callable
from typing import Any, Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from rsclass.config.base import IsPath, Options
from rsclass.inputs import tracking_inputs


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuse a repeated option of which click would keep only the last value."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for param in given:
            if isinstance(param, click.Option) and given.count(param) > 1 and not param.multiple:
                names = " / ".join(param.opts + param.secondary_opts)
                if param.secondary_opts or not param.is_flag:
                    raise click.UsageError(f"{names} is given more than once. It takes one value.", ctx)
        return super().parse_args(ctx, args)


def command(options: type[Options], argument: str | None = None) -> Callable[[Callable], click.Command]:
    """Make a command of ``function(settings)``, with a flag for each field of ``options``.

    The field named by ``argument`` is positional. Values not on the command line come from ``--config``.
    """

    def decorate(function: Callable[[Any], None]) -> click.Command:
        def invoke(config: str | None, quiet: bool, verbose: bool, **values: Any) -> None:
            from rsclass.cli.console import reporting
            from rsclass.config.files import configured

            with reporting(quiet, verbose), tracking_inputs():
                given = {name: value for name, value in values.items() if value not in (None, ())}
                function(configured(options, config, given))

        params: list[click.Parameter] = [
            _argument(name, field) if name == argument else _flag(name, field)
            for name, field in _fields(options)
        ]
        params += [
            click.Option(["--config"], metavar="FILE", help="Read options from this TOML file."),
            click.Option(["-q", "--quiet"], is_flag=True, help="Show no progress."),
            click.Option(["-v", "--verbose"], is_flag=True, help="Say what each step does."),
        ]
        return _Command(function.__name__, callback=invoke, params=params, help=function.__doc__)

    return decorate


def _fields(options: type[Options]) -> list[tuple[str, FieldInfo]]:
    """A command's own options first, then those of its groups in the order that it names them."""
    groups = [group for group in options.__mro__ if issubclass(group, Options)]
    names = [name for group in groups for name in group.__annotations__ if name in options.model_fields]
    return [(name, options.model_fields[name]) for name in dict.fromkeys(names)]


def _argument(name: str, field: FieldInfo) -> click.Argument:
    many = get_origin(field.annotation) is tuple
    metavar = name.upper().removesuffix("S") + "..." * many
    return click.Argument([name], nargs=-1 if many else 1, required=False, metavar=metavar)


def _flag(name: str, field: FieldInfo) -> click.Option:
    """Values stay text here: the option class converts and checks them, whatever their source."""
    extra: dict[str, Any] = dict(field.json_schema_extra) if isinstance(field.json_schema_extra, dict) else {}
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
