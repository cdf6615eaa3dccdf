"""Small tables for notebooks. Every text is escaped."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True)
class Swatch:
    """A class's name, after a square of its colour."""

    name: str
    color: str


def html_table(caption: str, rows: Sequence[Sequence[object]], notes: Iterable[str] = ()) -> str:
    """The first of ``rows`` is the heading. The first column is set to the left, and the others right."""

    def line(row: Sequence[object], tag: str) -> str:
        sides = ["left", *["right"] * (len(row) - 1)]
        cells = (f'<{tag} style="text-align:{s}">{_cell(c)}</{tag}>' for s, c in zip(sides, row, strict=True))
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line(row, "td") for row in rows[1:])
    heading = "".join(line(row, "th") for row in rows[:1])
    table = f'<table style="margin-left:0"><thead>{heading}</thead><tbody>{body}</tbody></table>'
    title = f"<p><b>{escape(caption)}</b></p>" if caption else ""
    after = "".join(f"<p>{escape(note)}</p>" for note in notes)
    # Without these classes, Jupyter would typeset what lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{title}{table if body else ""}{after}</div>'


def _cell(value: object) -> str:
    if isinstance(value, Swatch):
        return f'<span style="color:{escape(value.color)}">&#9632;</span> {escape(value.name)}'
    return escape(f"{value:,}" if isinstance(value, int) else str(value))
