"""Classes: their codes, names and colours."""

from __future__ import annotations

import colorsys
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

MAX_CLASSES = 255
UNCLASSIFIED = "Unclassified"
_WHOLE = re.compile(r"([+-]?[0-9]{1,15})([.,]0*)?")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\xad\u200b\ufeff]")
_BLANK = {"", "na", "n/a", "#n/a", "nan", "null"}  # as R, spreadsheets and QGIS write a missing value


@dataclass(frozen=True)
class LandClass:
    """One class. ``color`` is ``#rrggbb``; ``map_class`` names the map class that it is merged into."""

    code: int
    name: str
    color: str
    map_class: str | None = None


@dataclass(frozen=True)
class Legend:
    """Classes in the order of their codes."""

    classes: tuple[LandClass, ...]

    def __len__(self) -> int:
        return len(self.classes)

    def __iter__(self) -> Iterator[LandClass]:
        return iter(self.classes)

    @property
    def codes(self) -> list[int]:
        return [entry.code for entry in self]

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self]

    @property
    def colors(self) -> list[str]:
        return [entry.color for entry in self]

    def is_sound(self) -> bool:
        """Whether codes rise and fit a map, and every colour is ``#rrggbb``."""
        in_order = self.codes == sorted(set(self.codes)) and all(abs(code) < 2**62 for code in self.codes)
        return in_order and all(re.fullmatch("#[0-9a-fA-F]{6}", color) for color in self.colors)

    def merged(self) -> tuple[Legend, list[int]]:
        """The map's legend, and the position in it of each class of this one.

        A merged class takes the code and colour of the member that has its name, or else of its first.
        """
        targets = [entry.map_class or entry.name for entry in self]
        leaders: dict[str, LandClass] = {}
        for entry, target in zip(self, targets, strict=True):
            if target not in leaders or entry.name == target:
                leaders[target] = LandClass(entry.code, target, entry.color)
        legend = Legend(tuple(sorted(leaders.values(), key=lambda entry: entry.code)))
        return legend, [legend.names.index(target) for target in targets]

    def with_unclassified(self) -> Legend:
        """This legend and a last class for the pixels that were too doubtful to label."""
        return Legend((*self.classes, LandClass(max(*self.codes, 0) + 1, UNCLASSIFIED, "#ff00ff")))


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


# The first pattern that starts a word of the name wins, so the more particular ones come first.
_CUSTOMARY = (
    (r"(non|not|no) ?(forest|water|urban|veg|crop|built|tree)|deforest|cleared|clear ?cut", "#d9b382"),
    (r"cloud shadow|shadow", "#3a3a4a"),
    (r"cloud|snow|ice\b|glacier", "#e8f1f5"),
    (r"wetland|marsh|swamp|bog\b|mangrove|peat|flooded", "#4fb3a9"),
    (r"(turbid|shallow|muddy) water", "#6fb1e0"),
    (r"water(?!melon)|river|lakes?\b|sea\b|ocean|pond|reservoir|canal|stream", "#2b6cc4"),
    (r"(dark|dense) (veg|forest)|conifer|evergreen", "#14532d"),
    (r"forest|wood|trees?\b|deciduous|broadlea|jungle", "#228b3b"),
    (r"road|highway|street|asphalt|concrete|pave|rail|runway|bridge", "#6b6b6b"),
    (r"urban|buil[dt]|develop|settle|resid|city|town|village|hous|artificial|industr|imperv|roof", "#d6403a"),
    (r"sand|beach|dune|desert|sediment", "#f0e0a8"),
    (r"rock|quarr|mines?\b|mining", "#9a8f87"),
    (r"bare|barren|soil|fallow|open (space|land|area)|waste ?land", "#b5885a"),
    (r"burn|fire", "#5c2e2e"),
    (r"orchard|vineyard|plantation", "#7a9a2e"),
    (r"crop|agri|cultiv|farm|arable|paddy|rice|wheat|corn|maize|soy", "#e8c547"),
    (r"sc?h?rub|scrub|bush|heath|savann", "#a3a84f"),
    (r"grass|herb|pasture|meadow|range", "#b5dd7a"),
    (r"veg", "#5fbf4f"),
)
_SPARE = ("#8e5fbf", "#f28e2b", "#17becf", "#e377c2", "#8c564b", "#bcbd22", "#394b8c", "#9c2f5f", "#7f9fa8")
_GOLDEN = 0.6180339887  # steps of this size spread any number of hues evenly


def default_colors(names: Sequence[str], taken: Iterable[str] = ()) -> list[str]:
    """A different ``#rrggbb`` for each name, and none of ``taken``: water is blue and forest green."""
    used, spare, colors = set(taken), _spare_colors(), []
    for name in names:
        customary = _customary(name)
        choices = itertools.chain(_shades(customary), spare) if customary else spare
        colors.append(next(color for color in choices if color not in used))
        used.add(colors[-1])
    return colors


def _customary(name: str) -> str | None:
    words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).lower()
    return next((color for pattern, color in _CUSTOMARY if re.search(rf"\b({pattern})", words)), None)


def _shades(color: str) -> Iterator[str]:
    """``color``, then lighter and darker ones for the second and third kind of forest."""
    yield color
    hue, lightness, saturation = colorsys.rgb_to_hls(*(part / 255 for part in bytes.fromhex(color[1:])))
    for turn, step in ((0.03, 0.2), (-0.03, -0.16), (-0.06, 0.34), (0.07, -0.08), (-0.08, 0.1)):
        if 0.12 < lightness + step < 0.92:
            yield hls_color(hue + turn, lightness + step, saturation)


def _spare_colors() -> Iterator[str]:
    yield from _SPARE
    for index in itertools.count():
        yield hls_color(index * _GOLDEN, (0.45, 0.7, 0.3)[index % 3], (0.75, 0.45)[index % 2])


def hls_color(hue: float, lightness: float, saturation: float) -> str:
    parts = colorsys.hls_to_rgb(hue % 1, lightness, saturation)
    return "#" + bytes(round(255 * part) for part in parts).hex()


@dataclass(frozen=True)
class ClassCount:
    """How many label features a class has, and how many valid pixels they cover before any cap."""

    features: int
    pixels: int
