"""A user's groups of transitions, such as "forest loss"."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from rsclass.base.wording import listed
from rsclass.errors import InputError
from rsclass.io.csv import read_table
from rsclass.legend import UNCLASSIFIED, Legend, class_key

_COLUMNS = ("from", "to", "group")
_ANY, _SAME = ("*", ""), "unchanged"


def read_groups(source: Any, legend: Legend) -> dict[tuple[int, int], str]:
    """The group of each pair of positions in ``legend`` that has one. The first row that fits decides.

    ``source`` is a CSV file, or a mapping from ``(from, to)`` to the group. ``*`` is any other class, and
    ``unchanged`` as ``to`` is the same class.
    """
    name, rows = _rows(source)
    positions = {class_key(each): [k] for k, each in enumerate(legend.names)}
    every = [k for k, each in enumerate(legend.names) if each != UNCLASSIFIED]
    positions = dict.fromkeys((*_ANY, _SAME), every) | positions
    groups: dict[tuple[int, int], str] = {}
    spellings: dict[str, str] = {}
    for row in rows:
        before, after, group = map(class_key, row)
        if unknown := [cell for cell in row[:2] if class_key(cell) not in positions]:
            raise InputError(f"{name} names '{unknown[0]}', but the maps have {listed(legend.names)}.")
        if not group:
            raise InputError(
                f"{name} gives no group for '{row[0]}' to '{row[1]}'. Name it, or delete the row."
            )
        stays = after == _SAME or before == after not in _ANY
        for i, j in product(positions[before], positions[after]):
            if (i == j) == stays:
                groups.setdefault((i, j), spellings.setdefault(group, str(row[2]).strip()))
    return groups


def _rows(source: Any) -> tuple[str, list[tuple]]:
    if source is None or isinstance(source, Mapping):
        if not all(isinstance(key, tuple) and len(key) == 2 for key in source or ()):
            raise InputError("The groups must be a CSV file, or a mapping from (from, to) to a group's name.")
        return "The mapping of groups", [(*pair, group) for pair, group in (source or {}).items()]
    table = read_table(source, _COLUMNS)
    columns = [table.column(found) for column in _COLUMNS if (found := table.find(column))]
    if len(columns) < len(_COLUMNS):
        raise InputError(
            f"{table.name} needs columns named from, to and group, but has {listed(table.header)}."
        )
    return table.name, list(zip(*columns, strict=True))
