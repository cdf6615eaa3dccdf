"""From the values that people type as classes to one legend."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

from rsclass.errors import InputError
from rsclass.legend import MAX_CLASSES, LandClass, Legend
from rsclass.palette import default_colors

_WHOLE = re.compile(r"([+-]?[0-9]{1,15})([.,]0*)?")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\xad\u200b\ufeff]")
_BLANK = {"", "na", "n/a", "#n/a", "nan", "null"}  # as R, spreadsheets and QGIS write a missing value
UNLABELLED_CODES = (-1, -99, -999, -9999)  # as ArcGIS and others mark a point that has no class yet


@dataclass(frozen=True)
class Described:
    """What one file says of a class; None where it says nothing."""

    code: int | None = None
    name: str | None = None
    color: str | None = None
    map_class: str | None = None

    @property
    def title(self) -> str:
        return self.name or str(self.code)

    def completed(self, other: "Described") -> "Described":
        """This description, with ``other`` filling its gaps."""
        return replace(other, **{key: value for key, value in vars(self).items() if value is not None})


def class_value(value: Any) -> int | str | None:
    """A whole number, however it was typed; else tidy text; None if blank."""
    text = _tidy(value)
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    return None if text.casefold() in _BLANK else text


def class_key(name: Any) -> str:
    """Two names or numbers mean the same class if their keys are equal: case and spacing do not count."""
    value = class_value(name)
    return str(value) if isinstance(value, int) else _tidy(name).casefold()


def _tidy(value: Any) -> str:
    text = "" if value is None else unicodedata.normalize("NFC", _INVISIBLE.sub("", str(value)))
    return " ".join(text.split())


def found_classes(
    values: Sequence[Any], uses: Sequence[int], blank: Collection[int] = ()
) -> tuple[list[Described], list[int]]:
    """The classes among distinct ``values``, and each value's position among them, or -1 if it is blank.

    Names that differ only in case are one class, spelt as it is most often. The numbers ``blank`` are none.
    """
    cleaned = [None if value in blank else value for value in map(class_value, values)]
    spellings: dict[str, Counter] = {}
    for value, times in zip(cleaned, uses, strict=True):
        if value is not None:
            spellings.setdefault(class_key(value), Counter())[value] += times
    chosen = [max(counts.items(), key=lambda item: item[::-1])[0] for counts in spellings.values()]
    found = [Described(code=value) if isinstance(value, int) else Described(name=value) for value in chosen]
    position = {key: index for index, key in enumerate(spellings)}
    return found, [-1 if value is None else position[class_key(value)] for value in cleaned]


def listed_as(found: Described, listed: Sequence[Described]) -> Described | None:
    """The entry of a legend that describes ``found``: the one with its name, else the one with its code."""
    by_code = (entry for entry in listed if found.code is not None and entry.code == found.code)
    by_name = (entry for entry in listed if class_key(entry.title) == class_key(found.title))
    return next(chain(by_name, by_code) if found.name else chain(by_code, by_name), None)


def build_legend(found: Sequence[Described], listed: Sequence[Described] = ()) -> tuple[Legend, list[int]]:
    """The legend of the classes ``found`` in label files, and the position in it of each.

    What a user's legend has ``listed`` comes first. Numbers keep their values as codes, and names without
    a code take the next free ones in sorted order.
    """
    completed = [(listed_as(entry, listed) or entry).completed(entry) for entry in found]
    named = [entry for entry in completed if entry.name]
    completed = [entry if entry.name else listed_as(entry, named) or entry for entry in completed]
    classes: dict[str, Described] = {}
    for entry in completed:
        key = class_key(entry.title)
        classes[key] = classes.get(key, entry).completed(entry)
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The label files hold {len(classes)} classes together; the limit is {MAX_CLASSES}. "
            "Check that they name their classes alike."
        )
    free = count(max([0, *(entry.code or 0 for entry in (*completed, *listed))]) + 1)
    by_code: dict[int, Described] = {}
    for _, entry in sorted(classes.items()):
        by_code[next(free) if entry.code is None or entry.code in by_code else entry.code] = entry
    legend = _colored(sorted(by_code.items()))
    keys = [class_key(name) for name in legend.names]
    return legend, [keys.index(class_key(entry.title)) for entry in completed]


def _colored(classes: list[tuple[int, Described]]) -> Legend:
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
