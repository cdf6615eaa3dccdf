"""Rewrite reference.md's tables and rsclass/__init__.pyi from the options: python docs/make_reference.py"""

import inspect
from pathlib import Path

import click

import rsclass
from rsclass.cli import main
from rsclass.jobs.commands import COMMANDS

PAGE = Path(__file__).with_name("reference.md")
STUB = Path(__file__).parents[1] / "rsclass" / "__init__.pyi"
STUB_HEAD = """# Written by docs/make_reference.py from the classes of options. Do not edit.
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias

from distributed import Client
from geopandas import GeoDataFrame
from rasterio.io import DatasetReader
from sklearn.base import BaseEstimator

from rsclass.legend import Legend
{imports}

__version__: str
Source: TypeAlias = str | PathLike[str] | DatasetReader | GeoDataFrame
"""
START = "## Commands\n"


def tables() -> str:
    commands, options = ["| Command | What it does |", "|---|---|"], {}
    for name, command in COMMANDS.items():
        params = main.get_command(click.Context(main), name).params
        positional = "".join(f" {p.metavar}" for p in params if isinstance(p, click.Argument))
        positional = positional.replace("|", r"\|")
        commands.append(f"| `rsclass {name}{positional}` | {command.summary} |")
        for param in params:
            if isinstance(param, click.Option):
                flags = ", ".join(param.opts + param.secondary_opts)
                usage = f"{flags} {'' if param.is_flag else param.metavar}".strip().replace("|", r"\|")
                options.setdefault(f"| `{usage}` | {param.help} |", []).append(name)
    groups = {}
    for row, names in options.items():
        groups.setdefault("every command" if len(names) == len(COMMANDS) else ", ".join(names), []).append(
            row
        )
    sections = [START + "\n" + "\n".join(commands), "## Options"]
    for names, rows in sorted(
        groups.items(), key=lambda item: (item[0] != "every command", -item[0].count(","))
    ):
        sections.append("\n".join([f"### {names}", "", "| Option | Meaning |", "|---|---|", *rows]))
    return "\n\n".join(sections) + "\n"


def page() -> str:
    return PAGE.read_text(encoding="utf-8").partition(START)[0] + tables()


def parameter_lines(member) -> list[str]:
    parameters = member.__signature__.parameters.values()
    lines = [f"    {each}," for each in parameters]
    lines.insert(sum(each.kind < each.KEYWORD_ONLY for each in parameters), "    *,")
    return lines


def summary(member) -> str:
    return f'    """{member.__doc__.splitlines()[0]}"""'


def stub() -> str:
    """What editors and type checkers see of the package: each function with its options spelt out."""
    imports, functions = set(), []
    for name in rsclass.__all__:
        member = getattr(rsclass, name)
        if inspect.ismodule(member):
            imports.add(f"from . import {name} as {name}")
        elif not hasattr(member, "__signature__"):
            imports.add(f"from {member.__module__} import {name} as {name}")
        elif inspect.isclass(member):
            imports.add(f"from {member.__module__} import {name} as _{name}")
            lines = ["def __init__(", "    self,", *parameter_lines(member), ") -> None: ..."]
            functions += [f"class {name}(_{name}):", summary(member), *(f"    {line}" for line in lines), ""]
        else:
            result = member.__wrapped__.__annotations__["return"]
            if result.__name__ not in (*rsclass.__all__, "Path"):
                imports.add(f"from {result.__module__} import {result.__name__}")
            functions += [
                f"def {name}(",
                *parameter_lines(member),
                f") -> {result.__name__}:",
                summary(member),
                "",
            ]
    return "\n".join([STUB_HEAD.format(imports="\n".join(sorted(imports))), *functions])


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8")
    PAGE.write_text(page(), encoding="utf-8")
