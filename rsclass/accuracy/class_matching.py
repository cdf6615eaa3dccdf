"""Join a reference's classes with a map's, by name or code and never by position."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from rsclass.base.wording import flag, listed
from rsclass.errors import InputError
from rsclass.io.csv import read_table
from rsclass.labels.classes import ClassDescription, class_key, class_value
from rsclass.labels.read import Labels
from rsclass.legend import MAX_CLASSES, UNCLASSIFIED, LandClass, Legend, default_colors

Value = int | str | None


@dataclass(frozen=True, eq=False)
class MatchedReference:
    """``labels`` in the legend of both sides, and the position in it of each class of the map.

    ``assumed`` has the map's name for each number that the reference gives without one. ``unused``
    are the classes that the recoding renames and the reference lacks. ``codes`` are the reference's own.
    """

    labels: Labels
    of_map: np.ndarray
    assumed: dict[int | None, str]
    unused: tuple[str, ...]
    codes: set[int | None]

    @property
    def foreign(self) -> tuple[str, ...]:
        """The classes that only the reference has."""
        return tuple(name for k, name in enumerate(self.labels.legend.names) if k not in self.of_map)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """One value a class of the map, as one a class of both sides."""
        spread = np.zeros(len(self.labels.legend), values.dtype)
        spread[self.of_map] = values
        return spread


def join(
    labels: Labels, legend: Legend, table: dict[str, Value], training: Legend | None = None
) -> MatchedReference:
    """Join ``labels`` with a map's ``legend``, after the recoding ``table``.

    ``training`` holds the classes that were merged into the legend.
    """
    found = [_recoded(entry, table) for entry in labels.found]
    matches = [_match(entry, legend, training) if entry else None for entry in found]
    if not any(matches):
        theirs = listed(entry.title for entry in found if entry)
        ours = listed(c.name if c.name == str(c.code) else f"{c.code} {c.name}" for c in legend)
        raise InputError(
            f"No class of {labels.name} is a class of the map. It has {theirs or 'none'}; the map has "
            f"{ours}. Choose another field, or match them with {flag('recode')}."
        )
    pairs = list(zip(found, matches, strict=True))
    added = _added([entry for entry, match in pairs if entry and not match], legend)
    both = Legend(tuple(sorted((*legend, *added.values()), key=lambda entry: entry.code)))
    if len(both) > MAX_CLASSES:
        raise InputError(
            f"The map and {labels.name} have over {MAX_CLASSES} classes together. Use {flag('recode')}."
        )
    # Codes that a map was given for its names need not be those that the reference means.
    assumed = {
        own.code: match.name
        for own, (entry, match) in zip(labels.found, pairs, strict=True)
        if entry is own and match and not own.name and match.name != own.title
    }
    if assumed and not table:
        _refuse_contradiction(labels, matches, legend, training)
    positions = [both.classes.index(m or added[class_key(e.title)]) if e else -1 for e, m in pairs]
    of_map = np.array([both.classes.index(entry) for entry in legend])
    used = {_recoding_row(entry, table) for entry in labels.found}
    unused = tuple(key for key in table if key not in used)
    return MatchedReference(
        labels.recoded(both, positions), of_map, assumed, unused, {entry.code for entry in found if entry}
    )


def read_recoding(source: Any) -> dict[str, Value]:
    """What each reference class becomes; None leaves it out. ``source`` is a CSV file or a mapping."""
    if source is None or isinstance(source, Mapping):
        name, rows = "The recoding", list((source or {}).items())
    else:
        table = read_table(source, ("from", "to"))
        old, new = table.find("from"), table.find("to")
        if not (old and new):
            raise InputError(f"{table.name} needs columns named from and to, but has {listed(table.header)}.")
        name, rows = table.name, list(zip(table.column(old), table.column(new), strict=True))
    recoding: dict[str, Value] = {}
    for before, after in rows:
        value = class_value(after)
        if class_key(recoding.setdefault(class_key(before), value)) != class_key(value):
            raise InputError(f"{name} turns '{before}' into two different classes. Keep one of them.")
    return recoding


def _recoding_row(entry: ClassDescription, table: dict[str, Value]) -> str | None:
    return next((key for key in (class_key(entry.name), class_key(entry.code)) if key and key in table), None)


def _recoded(entry: ClassDescription, table: dict[str, Value]) -> ClassDescription | None:
    key = _recoding_row(entry, table)
    if key is None:
        return entry
    value = table[key]
    return (
        None
        if value is None
        else ClassDescription(code=value)
        if isinstance(value, int)
        else ClassDescription(name=value)
    )


def _match(entry: ClassDescription, legend: Legend, training: Legend | None) -> LandClass | None:
    """The map's class of that name or, where one side has no name for it, of that code."""
    by_name = {class_key(each.name): each for each in legend}
    members = [(each, by_name.get(class_key(each.map_class))) for each in training or () if each.map_class]
    known = [*((each, each) for each in legend), *members]
    named = (target for each, target in known if class_key(each.name) == class_key(entry.title))
    coded = (
        target
        for each, target in known
        if each.code == entry.code and (entry.name is None or each.name == str(each.code))
    )
    return next(named, None) or next(coded, None)


def _refuse_contradiction(
    labels: Labels, matches: Sequence[LandClass | None], legend: Legend, training: Legend | None
) -> None:
    """A field that gives each of the reference's codes a name of its own shows what they mean."""
    for field, names in labels.parallel_fields().items():
        for position, name in names.items():
            by_code = matches[position]
            by_name = _match(ClassDescription(name=name), legend, training) if isinstance(name, str) else None
            if by_name and by_code and by_name != by_code:
                raise InputError(
                    f"In {labels.name}, {labels.found[position].title} is '{name}', but on the map it is "
                    f"'{by_code.name}'. Join them by name with {flag('field')} {field}."
                )


def _added(entries: Sequence[ClassDescription], legend: Legend) -> dict[str, LandClass]:
    """Classes for what only the reference has. A number keeps its value as its code, where that is free."""
    distinct = {class_key(entry.title): entry for entry in entries}
    colors = default_colors([entry.title for entry in distinct.values()], legend.colors)
    # Names were numbered in sorted order, so one that lost its pixels in training left a gap to go back to.
    mapped = {class_key(each.name): each.code for each in legend if each.name != UNCLASSIFIED}
    ranks = {key: rank for rank, key in enumerate(sorted({*mapped, *distinct}), 1)}
    gaps = ranks if mapped.items() <= ranks.items() and all(entry.code is None for entry in entries) else {}
    codes = [gaps.get(key, entry.code) for key, entry in distinct.items()]
    free = count(max(*legend.codes, *(code or 0 for code in codes), 0) + 1)
    return {
        key: LandClass(next(free) if code is None or code in legend.codes else code, entry.title, color)
        for (key, entry), code, color in zip(distinct.items(), codes, colors, strict=True)
    }
