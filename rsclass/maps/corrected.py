"""How much of a map was corrected by hand, as its tags record it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from rsclass.base.wording import counted

_PIXELS, _HECTARES = "corrected_pixels", "corrected_ha"


@dataclass(frozen=True)
class CorrectedArea:
    """The pixels whose class the corrections changed. Without a CRS there are no hectares."""

    pixels: int
    hectares: float | None

    @classmethod
    def of_maps(cls, tags: Iterable[Mapping[str, str]]) -> Self | None:
        """The sum over the maps that have these ``tags``. None if none was made with corrections."""
        pixels, hectares = [], []
        for each in tags:
            with suppress(KeyError, ValueError):
                pixels.append(int(each[_PIXELS]))
                hectares.append(float(each[_HECTARES]))
        return cls(sum(pixels), sum(hectares) if len(hectares) == len(pixels) else None) if pixels else None

    def tags(self) -> dict[str, str]:
        area = {} if self.hectares is None else {_HECTARES: f"{self.hectares:.6f}"}
        return {_PIXELS: str(self.pixels), **area}

    def __str__(self) -> str:
        size = counted(self.pixels, "pixel")
        if self.hectares:
            hectares = f"{self.hectares:,.1f}" if self.hectares >= 1 else f"{self.hectares:.2g}"
            size = f"{hectares} ha ({size})"
        return f"{size} of the map {'was' if size == '1 pixel' else 'were'} corrected by hand."
