"""One legend, from the values that people type as classes and from their legend file."""

import os
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

from PIL import ImageColor

from rsclass.errors import InputError
from rsclass.io.csv import read_table
from rsclass.legend import MAX_CLASSES, LandClass, Legend, class_key, class_value, default_colors
from rsclass.options import refuse_unknown

UNLABELLED_CODES = (-1, -99, -999, -9999)  # as ArcGIS and others mark a point that has no class yet


@dataclass(frozen=True)
class ClassDescription:
    """What one file says of a class; None where it says nothing."""

    code: int | None = None
    name: str | None = None
    color: str | None = None
    map_class: str | None = None

    @property
    def title(self) -> str:
        return self.name or str(self.code)

    def completed(self, other: "ClassDescription") -> "ClassDescription":
        """This description, with ``other`` filling its gaps."""
        return replace(other, **{key: value for key, value in vars(self).items() if value is not None})


def found_classes(
    values: Sequence[Any], uses: Sequence[int], blank: Collection[int] = ()
) -> tuple[list[ClassDescription], list[int]]:
    """The classes among distinct ``values``, and each value's position among them, or -1 if it is blank.

    Names that differ only in case are one class, spelt as it is most often. The numbers ``blank`` are none.
    """
    cleaned = [None if value in blank else value for value in map(class_value, values)]
    spellings: dict[str, Counter] = {}
    for value, times in zip(cleaned, uses, strict=True):
        if value is not None:
            spellings.setdefault(class_key(value), Counter())[value] += times
    chosen = [max(counts.items(), key=lambda item: item[::-1])[0] for counts in spellings.values()]
    found = [
        ClassDescription(code=value) if isinstance(value, int) else ClassDescription(name=value)
        for value in chosen
    ]
    position = {key: index for index, key in enumerate(spellings)}
    return found, [-1 if value is None else position[class_key(value)] for value in cleaned]


def listed_as(found: ClassDescription, listed: Sequence[ClassDescription]) -> ClassDescription | None:
    """The entry of a legend that describes ``found``: the one with its name, else the one with its code."""
    by_code = (entry for entry in listed if found.code is not None and entry.code == found.code)
    by_name = (entry for entry in listed if class_key(entry.title) == class_key(found.title))
    return next(chain(by_name, by_code) if found.name else chain(by_code, by_name), None)


def build_legend(
    found: Sequence[ClassDescription], listed: Sequence[ClassDescription] = ()
) -> tuple[Legend, list[int]]:
    """The legend of the classes ``found`` in label files, and the position in it of each.

    What a user's legend has ``listed`` comes first. Numbers keep their values as codes, and names without
    a code take the next free ones in sorted order.
    """
    completed = [(listed_as(entry, listed) or entry).completed(entry) for entry in found]
    named = [entry for entry in completed if entry.name]
    completed = [entry if entry.name else listed_as(entry, named) or entry for entry in completed]
    classes: dict[str, ClassDescription] = {}
    for entry in completed:
        key = class_key(entry.title)
        classes[key] = classes.get(key, entry).completed(entry)
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The label files hold {len(classes)} classes together; the limit is {MAX_CLASSES}. "
            "Check that they name their classes alike."
        )
    free = count(max([0, *(entry.code or 0 for entry in (*completed, *listed))]) + 1)
    by_code: dict[int, ClassDescription] = {}
    for _, entry in sorted(classes.items()):
        by_code[next(free) if entry.code is None or entry.code in by_code else entry.code] = entry
    legend = _colored(sorted(by_code.items()))
    keys = [class_key(name) for name in legend.names]
    return legend, [keys.index(class_key(entry.title)) for entry in completed]


def _colored(classes: list[tuple[int, ClassDescription]]) -> Legend:
    given = [entry.color for _, entry in classes if entry.color]
    plain = [entry.map_class or entry.title for _, entry in classes if not entry.color]
    defaults = iter(default_colors(plain, given))
    # One spelling of each map class, or "Built-up" and "built-up" would be merged apart.
    spelling = {class_key(entry.map_class): entry.map_class for _, entry in classes if entry.map_class}
    spelling |= {class_key(entry.title): entry.title for _, entry in classes}
    return Legend(
        tuple(
            LandClass(
                code,
                entry.title,
                entry.color or next(defaults),
                entry.map_class and spelling[class_key(entry.map_class)],
            )
            for code, entry in classes
        )
    )


_COLUMNS = {
    "code": ("code", "class_code", "value", "class_id", "id"),
    "name": ("name", "class_name", "class", "label"),
    "color": ("color", "colour", "hex", "rgb"),
    "map_class": ("map_class",),
}


def read_legend(source: Any) -> list[ClassDescription]:
    """The entries of a CSV file, a list of mappings or a ``Legend``; none for None."""
    if source is None:
        return []
    rows = _file_rows(source) if isinstance(source, str | os.PathLike) else _given_rows(source)
    entries = {place: _entry(place, row) for place, row in rows.items()}
    seen: dict[Any, ClassDescription] = {}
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


def _entry(place: str, row: Mapping[str, Any]) -> ClassDescription:
    code, name, color, map_class = (class_value(row.get(key)) for key in _COLUMNS)
    if isinstance(code, str):
        raise InputError(f"{place} has the code '{code}'. Write a whole number, or leave it empty.")
    if code is None and name is None:
        raise InputError(f"{place} has neither a code nor a name. Give it one, or delete it.")
    return ClassDescription(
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
