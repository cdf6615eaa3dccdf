"""Join a reference's classes with a map's, by name or code and never by position."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from rsclass.errors import InputError
from rsclass.io.csv_input import read_table
from rsclass.io.labelling.class_names import Described, class_value
from rsclass.io.labels import Labels
from rsclass.io.tables import from_text
from rsclass.legend import MAX_CLASSES, LandClass, Legend
from rsclass.palette import default_colors
from rsclass.phrases import listed

log = logging.getLogger(__name__)

Value = int | str | None


@dataclass(frozen=True, eq=False)
class Joined:
    """``labels`` in the legend of both sides, and the position in it of each class of the map."""

    labels: Labels
    of_map: np.ndarray

    @property
    def foreign(self) -> tuple[str, ...]:
        """The classes that only the reference has."""
        return tuple(name for k, name in enumerate(self.labels.legend.names) if k not in self.of_map)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """One value a class of the map, as one a class of both sides."""
        spread = np.zeros(len(self.labels.legend), values.dtype)
        spread[self.of_map] = values
        return spread


def join(labels: Labels, legend: Legend, recode: Any = None, training: Legend | None = None) -> Joined:
    """Join ``labels`` with a map's ``legend``. ``training`` holds the classes that were merged into it."""
    table = read_recoding(recode)
    found = [_recoded(entry, table) for entry in labels.found]
    matches = [entry and _match(entry, legend, training) for entry in found]
    if not any(matches):
        theirs = listed(entry.title for entry in found if entry)
        ours = listed(c.name if c.name == str(c.code) else f"{c.code} {c.name}" for c in legend)
        raise InputError(
            f"No class of {labels.name} is a class of the map. It has {theirs or 'none'}; the map has "
            f"{ours}. Choose another field, or match them with --recode."
        )
    pairs = list(zip(found, matches, strict=True))
    added = _added([entry for entry, match in pairs if entry and not match], legend)
    both = Legend(tuple(sorted((*legend, *added.values()), key=lambda entry: entry.code)))
    if len(both) > MAX_CLASSES:
        raise InputError(f"The map and {labels.name} have over {MAX_CLASSES} classes together. Use --recode.")
    # Codes that a map was given for its names need not be those that the reference means.
    if named := [f"{e.code} = {m.name}" for e, m in pairs if e and m and not e.name and m.name != e.title]:
        log.info("The reference's codes are read as the map's: %s.", ", ".join(named))
    positions = [both.classes.index(m or added[_key(e.title)]) if e else -1 for e, m in pairs]
    of_map = np.array([both.classes.index(entry) for entry in legend])
    return Joined(labels.recoded(both, positions), of_map)


def read_recoding(source: Any) -> dict[str, Value]:
    """What each reference class becomes; None leaves it out. ``source`` is a CSV file or a mapping."""
    if source is None or isinstance(source, Mapping):
        name, rows = "The recoding", list((source or {}).items())
    else:
        table = read_table(source, ("from", "to"))
        old, new = table.find("from"), table.find("to")
        if not (old and new):
            raise InputError(f"{table.name} needs columns named from and to, but has {listed(table.header)}.")
        columns = (map(from_text, table.column(column)) for column in (old, new))
        name, rows = table.name, list(zip(*columns, strict=True))
    recoding: dict[str, Value] = {}
    for before, after in rows:
        if _key(recoding.setdefault(_key(before), class_value(after))) != _key(after):
            raise InputError(f"{name} turns '{before}' into two different classes. Keep one of them.")
    return recoding


def _key(value: Any) -> str:
    tidy = class_value(value)
    return "" if tidy is None else str(tidy).casefold()


def _recoded(entry: Described, table: dict[str, Value]) -> Described | None:
    key = next((key for key in (_key(entry.name), _key(entry.code)) if key and key in table), None)
    if key is None:
        return entry
    value = table[key]
    return (
        None if value is None else Described(code=value) if isinstance(value, int) else Described(name=value)
    )


def _match(entry: Described, legend: Legend, training: Legend | None) -> LandClass | None:
    """The map's class of that name or, where one side has no name for it, of that code."""
    by_name = {_key(each.name): each for each in legend}
    members = [(each, by_name.get(_key(each.map_class))) for each in training or () if each.map_class]
    known = [*((each, each) for each in legend), *members]
    named = (target for each, target in known if _key(each.name) == _key(entry.title))
    coded = (
        target
        for each, target in known
        if each.code == entry.code and (entry.name is None or each.name == str(each.code))
    )
    return next(named, None) or next(coded, None)


def _added(entries: Sequence[Described], legend: Legend) -> dict[str, LandClass]:
    """Classes for what only the reference has. A number keeps its value as its code, where that is free."""
    distinct = {_key(entry.title): entry for entry in entries}
    free = count(max(*legend.codes, *(entry.code or 0 for entry in entries), 0) + 1)
    colors = default_colors([entry.title for entry in distinct.values()], legend.colors)
    return {
        key: LandClass(
            next(free) if entry.code is None or entry.code in legend.codes else entry.code, entry.title, color
        )
        for (key, entry), color in zip(distinct.items(), colors, strict=True)
    }
