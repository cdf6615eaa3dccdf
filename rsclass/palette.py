"""Colours for classes that no legend gives one."""

import colorsys
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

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
            yield _hex(hue + turn, lightness + step, saturation)


def _spare_colors() -> Iterator[str]:
    yield from _SPARE
    for index in itertools.count():
        yield _hex(index * _GOLDEN, (0.45, 0.7, 0.3)[index % 3], (0.75, 0.45)[index % 2])


def _hex(hue: float, lightness: float, saturation: float) -> str:
    parts = colorsys.hls_to_rgb(hue % 1, lightness, saturation)
    return "#" + bytes(round(255 * part) for part in parts).hex()
