"""A user's legend: codes, names, colours and merges, from a CSV file or a list of tables."""

import os
import re
from collections.abc import Mapping
from typing import Any

from PIL import ImageColor

from rsclass.config.base import refuse_unknown
from rsclass.errors import InputError
from rsclass.io.csv_input import read_table
from rsclass.io.labelling.class_names import Described, class_key, class_value
from rsclass.legend import Legend

_COLUMNS = {
    "code": ("code", "class_code", "value", "class_id", "id"),
    "name": ("name", "class_name", "class", "label"),
    "color": ("color", "colour", "hex", "rgb"),
    "map_class": ("map_class",),
}


def read_legend(source: Any) -> list[Described]:
    """The entries of a CSV file, a list of mappings or a ``Legend``; none for None."""
    if source is None:
        return []
    rows = _file_rows(source) if isinstance(source, str | os.PathLike) else _given_rows(source)
    entries = {place: _entry(place, row) for place, row in rows.items()}
    seen: dict[Any, Described] = {}
    for place, entry in entries.items():
        for key in (entry.code, class_key(entry.title)):
            if key is not None and seen.setdefault(key, entry) != entry:
                raise InputError(
                    f"{place} repeats '{key}'. Give each class its own code and name; "
                    "to merge classes, give them the same map_class."
                )
    return list(dict.fromkeys(entries.values()))


def _file_rows(path: str | os.PathLike) -> dict[str, Mapping[str, Any]]:
    table = read_table(path, [name for names in _COLUMNS.values() for name in names])
    columns = {key: table.column(found) for key, names in _COLUMNS.items() if (found := table.find(*names))}
    if len(columns) < 2 or not table.rows:
        raise InputError(
            f"{table.name} is not a legend: its first row is {', '.join(table.header)[:200]}. "
            "It needs columns named code, name and color (or two of them), and a row for each class."
        )
    return {
        f"Line {line} of {table.name}": {key: cells[index] for key, cells in columns.items()}
        for index, line in enumerate(table.lines)
    }


def _given_rows(source: Any) -> dict[str, Mapping[str, Any]]:
    rows = [vars(entry) for entry in source] if isinstance(source, Legend) else source
    if not isinstance(rows, list | tuple) or not all(isinstance(row, Mapping) for row in rows):
        raise InputError("Option 'legend' must be a CSV file, or a list of tables of code, name and color.")
    for row in rows:
        refuse_unknown(row, _COLUMNS)
    return {f"Entry {number} of the legend": row for number, row in enumerate(rows, 1)}


def _entry(place: str, row: Mapping[str, Any]) -> Described:
    code, name, color, map_class = (class_value(row.get(key)) for key in _COLUMNS)
    if isinstance(code, str):
        raise InputError(f"{place} has the code '{code}'. Write a whole number, or leave it empty.")
    if code is None and name is None:
        raise InputError(f"{place} has neither a code nor a name. Give it one, or delete it.")
    return Described(
        code,
        None if name is None else str(name),
        None if color is None else _color(place, str(row["color"])),
        None if map_class is None else str(map_class),
    )


def _color(place: str, typed: str) -> str:
    """``#rrggbb`` of a hex code with or without its #, a CSS name, or red, green and blue from 0 to 255."""
    text = typed.strip().lower()
    if parts := re.fullmatch(r"(?:rgba?)?[(\[]?\s*(\d+)[,; ]+(\d+)[,; ]+(\d+)([,; ]+[\d.]+)?\s*[)\]]?", text):
        text = "#" + "".join(f"{int(part):02x}" if int(part) < 256 else "??" for part in parts.groups()[:3])
    elif digits := re.fullmatch(r"(?:0x)?([0-9a-f]{6})", text):
        text = f"#{digits[1]}"
    try:
        return "#" + bytes(ImageColor.getrgb(re.sub(r"[\s_]", "", text))[:3]).hex()
    except ValueError:
        raise InputError(
            f"{place} has the colour '{typed}'. Write it as #228b22, 34 139 34 or forestgreen."
        ) from None
