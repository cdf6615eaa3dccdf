"""A user's legend file, applied to finished maps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rsclass.base.log import log
from rsclass.base.wording import listed
from rsclass.labels.classes import ClassDescription, read_legend
from rsclass.legend import UNCLASSIFIED, LandClass, Legend, class_key, default_colors
from rsclass.maps.read import MapFile


def apply_legend(source: Any, maps: Sequence[MapFile]) -> None:
    """`rename_classes`, with a warning of the rows that may be misspelt."""
    unused, complete = rename_classes(source, maps)
    if not complete:
        warn_of_unused_rows(unused, maps[0].legend)


def warn_of_unused_rows(rows: Sequence[ClassDescription], legend: Legend) -> None:
    if rows:
        log.warning(
            "The legend changes nothing for %s: the map has no such class. Its classes are %s.",
            listed(row.title for row in rows),
            listed(legend.names, 30),
        )


def rename_classes(source: Any, maps: Sequence[MapFile]) -> tuple[list[ClassDescription], bool]:
    """Rename, recolour and merge the classes of open ``maps``. Their files stay as they are.

    It gives the rows that no class took, and whether every class took one.

    A class takes the row that has its name, or else its code. Maps may number one class differently, so a
    name keeps the row that it got in an earlier map.
    """
    if not (given := read_legend(source)):
        return [], True
    rows = {class_key(row.name): row for row in given if row.name}
    by_code, used = {row.code: row for row in given}, list[ClassDescription | None]()
    for map_file in maps:
        own = {entry.code: rows.get(class_key(entry.name)) for entry in map_file.legend}
        named = list(own.values())
        for entry in map_file.legend:
            row = by_code.get(entry.code)
            if row and not own[entry.code] and row not in named and entry.name != UNCLASSIFIED:
                own[entry.code] = rows[class_key(entry.name)] = row
        map_file.rename(_described(map_file.legend, list(own.values())))
        used += own.values()
    return [row for row in given if row not in used], None not in used


def _described(legend: Legend, rows: Sequence[ClassDescription | None]) -> Legend:
    classes: list[LandClass] = []
    spellings: dict[str, str] = {}
    for entry, row in zip(legend, rows, strict=True):
        row = row or ClassDescription()
        name, color = row.name or entry.name, row.color or entry.color
        target = spellings.setdefault(class_key(row.map_class), row.map_class) if row.map_class else None
        if not row.color and entry.name == str(entry.code) != name and color in _ARBITRARY:
            color = default_colors([target or name], [each.color for each in classes])[0]
        classes.append(LandClass(entry.code, name, color, target))
    spellings |= {class_key(entry.name): entry.name for entry in classes}
    return Legend(
        tuple(replace(c, map_class=c.map_class and spellings[class_key(c.map_class)]) for c in classes)
    )


# What classes get that have neither a name nor a palette. Once named, water should turn blue.
_ARBITRARY = frozenset(default_colors([""] * 255))
