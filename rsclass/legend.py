"""Classes: their codes, names and colours."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

MAX_CLASSES = 255
UNCLASSIFIED = "Unclassified"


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

    def merged(self) -> tuple["Legend", list[int]]:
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

    def with_unclassified(self) -> "Legend":
        """This legend and a last class for the pixels that were too doubtful to label."""
        return Legend((*self.classes, LandClass(max(*self.codes, 0) + 1, UNCLASSIFIED, "#ff00ff")))
