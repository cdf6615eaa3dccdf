"""Rewrite the tables of reference.md from the commands themselves: ``python docs/make_reference.py``."""

from pathlib import Path

import click

from rsclass.cli import COMMANDS, main

PAGE = Path(__file__).with_name("reference.md")
START = "## Commands\n"


def tables() -> str:
    commands, options = ["| Command | What it does |", "|---|---|"], {}
    for name, purpose in COMMANDS.items():
        params = main.get_command(click.Context(main), name).params
        positional = "".join(f" {p.metavar}" for p in params if isinstance(p, click.Argument))
        commands.append(f"| `rsclass {name}{positional}` | {purpose} |")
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


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
