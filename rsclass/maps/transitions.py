"""Two maps of the same ground: how much of each class became each other one, and the map of that."""

import colorsys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.grid.align import Alignment
from rsclass.grid.ground import is_located, pixel_areas
from rsclass.grid.tiles import Tile, Tiling
from rsclass.legend import MAX_CLASSES, UNCLASSIFIED, LandClass, Legend, hls_color
from rsclass.maps.areas import MappedAreas, count_classes, to_mapped_areas
from rsclass.maps.joining import joined_legend
from rsclass.maps.legend_tags import rgb
from rsclass.maps.read import NO_CLASS, MapFile, look_up, thinned

TILE_SHAPE = (512, 1024)
_LIGHTNESS = (0.42, 0.25, 0.6, 0.33, 0.51, 0.17, 0.68)  # of the changes into one class, the largest first


class MapPair:
    """Two maps on the first one's grid, cut to the ground that both reach, with classes joined by name.

    A pixel's *pair* is ``before * len(legend) + after``, of its two positions in ``legend``. Where either
    map has no data, it is ``len(legend) ** 2``.

    Examples
    --------
    ::

        pair = MapPair(before, after)
        areas = pair.areas()  # areas.hectares[i, j] went from class i to class j
        transitions = Transitions.of(pair.legend, areas)
        with map_writer(path, pair.grid, transitions.legend) as out:
            for tile, pairs in pair.tiling().map(pair.read, "Comparing", threads):
                out.write(tile, transitions.positions[pairs])
    """

    def __init__(self, before: MapFile, after: MapFile) -> None:
        self.maps = before, after
        if not (is_located(before.grid) and is_located(after.grid)) and before.grid.shape != after.grid.shape:
            raise InputError(
                f"{before.name} and {after.name} differ in size, and one has no CRS or geotransform to "
                "align them by. Georeference both."
            )
        self._alignment = Alignment.between(before.grid, after.grid, after.name)
        if (shared := self._alignment.footprint()) is None:
            raise InputError(f"{before.name} and {after.name} do not overlap. Give two maps of one place.")
        self._shared, self.grid = shared, before.grid.cropped(shared)
        self.is_aligned = self._alignment.shift is not None
        self.legend, self._tables = joined_legend(self.maps)

    def tiling(self) -> Tiling:
        return Tiling(self.grid.shape, TILE_SHAPE)

    def read_each(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Each map's positions in ``legend``, or ``NO_CLASS``."""
        tile = Tile(tile.row + self._shared.row, tile.col + self._shared.col, *tile.shape)
        before, after = self.maps[0].read(tile), self._alignment.classes(self.maps[1].read, tile, NO_CLASS)
        return look_up(self._tables[0], before), look_up(self._tables[1], after)

    def pictures(self, longest: int) -> np.ndarray:
        """Each map as `read_each` gives it, thinned to at most ``longest`` pixels a side."""
        return np.array(
            [
                thinned(lambda tile, shown, k=k: self.read_each(tile)[k][shown], self.tiling(), longest)  # type: ignore[misc]
                for k in range(2)
            ]
        )

    def read(self, tile: Tile) -> np.ndarray:
        """The pair of each pixel, as uint16."""
        (before, after), size = self.read_each(tile), np.uint16(len(self.legend))
        return np.where((before == NO_CLASS) | (after == NO_CLASS), size * size, before * size + after)

    def count(self, tile: Tile, pairs: np.ndarray) -> np.ndarray:
        """Pixels and m2 of a tile's ``pairs``, as (2, before, after)."""
        size = len(self.legend)
        return count_classes(pairs, pixel_areas(self.grid, tile), size * size).reshape(2, size, size)

    def areas(self, threads: int | None = None) -> MappedAreas:
        """The from-to table: rows are the classes before, and columns the classes after."""
        tiles = self.tiling().map(lambda tile: self.count(tile, self.read(tile)), "Comparing maps", threads)
        return to_mapped_areas(self.grid, sum((counts for _, counts in tiles), np.zeros((2, 1, 1))))


@dataclass(frozen=True, eq=False)
class FromTo:
    """``areas[i, j]``, in ``unit``, went from class ``i`` of ``legend`` to class ``j``."""

    BALANCE = ("before", "after", "gain", "loss", "net")

    legend: Legend
    areas: np.ndarray
    unit: str

    @classmethod
    def of(cls, legend: Legend, areas: MappedAreas) -> "FromTo":
        """Ground that is Unclassified on either date is left out."""
        kept = [k for k, name in enumerate(legend.names) if name != UNCLASSIFIED]
        return cls(
            Legend(tuple(legend.classes[k] for k in kept)), areas.sizes[np.ix_(kept, kept)], areas.unit
        )

    @property
    def changed(self) -> np.ndarray:
        """``areas`` without what stayed the same."""
        return self.areas - np.diag(np.diag(self.areas))

    @property
    def balance(self) -> np.ndarray:
        """A row for each class, with the columns ``BALANCE``."""
        gain, loss = self.changed.sum(axis=0), self.changed.sum(axis=1)
        return np.column_stack([self.areas.sum(axis=1), self.areas.sum(axis=0), gain, loss, gain - loss])


def synonyms(classes: Legend, groups: Mapping[tuple[int, int], str]) -> list[LandClass]:
    """The transitions that a map of change shows under another name than "a to b"."""
    names, found = classes.names, []
    for i, j in dict.fromkeys([*groups, *((k, k) for k in range(len(names)))]):
        own = transition_name(names[i], names[j])
        for name in dict.fromkeys([f"{names[i]} to {names[j]}", own]):
            found.append(LandClass(_code(i * len(names) + j, len(names)), name, "", groups.get((i, j), own)))
    return found


def _code(pair: int, size: int) -> int:
    """12 is from the first class to the second, whichever other transitions occur."""
    before, after = divmod(pair, size)
    return (before + 1) * 10 ** len(str(size)) + after + 1


def transition_name(before: str, after: str) -> str:
    if UNCLASSIFIED in (before, after):  # doubt on one date is no evidence of change
        return UNCLASSIFIED
    return f"{before} unchanged" if before == after else f"{before} to {after}"


@dataclass(frozen=True, eq=False)
class Transitions:
    """The classes of a map of change.

    Attributes
    ----------
    positions
        The position in ``legend`` of each pair of a `MapPair`; ``NO_CLASS`` for nodata.
    commonest
        The pair with the most pixels in each class of ``legend``.
    """

    legend: Legend
    positions: np.ndarray
    commonest: np.ndarray

    @classmethod
    def of(
        cls, classes: Legend, areas: MappedAreas, groups: Mapping[tuple[int, int], str] | None = None
    ) -> "Transitions":
        """A class for each transition that occurs, or for the name that ``groups`` give its two positions."""
        size, pixels = len(classes), areas.pixels.ravel()
        members: dict[str, list[int]] = {}
        for pair in np.argsort(-pixels, kind="stable")[: np.count_nonzero(pixels)].tolist():
            i, j = divmod(pair, size)
            name = (groups or {}).get((i, j)) or transition_name(classes.names[i], classes.names[j])
            members.setdefault(name, []).append(pair)
        if not members:
            raise InputError("No pixel has a class on both maps. Give two maps of one place.")
        if len(members) > MAX_CLASSES:
            raise InputError(
                f"The maps show {len(members)} transitions, and a map holds {MAX_CLASSES} classes. "
                f"Group them with {flag('groups')}, or merge classes with {flag('legend')}."
            )
        uses, entries = Counter[int](), list[LandClass]()
        for name, pairs in members.items():
            i, j = divmod(pairs[0], size)
            if name == UNCLASSIFIED:
                color = "#ff00ff"
            elif i == j:
                color = _muted(classes.colors[j])
            else:
                color, uses[j] = _vivid(classes.colors[j], uses[j]), uses[j] + 1
            while color in (entry.color for entry in entries):  # a style tells classes apart by colour
                color = f"#{(int(color[1:], 16) + 0x030507) % 2**24:06x}"
            entries.append(LandClass(_code(min(pairs), size), name, color))
        legend = Legend(tuple(sorted(entries, key=lambda entry: entry.code)))
        positions = np.full(size * size + 1, NO_CLASS, np.uint8)
        for position, name in enumerate(legend.names):
            positions[members[name]] = position
        return cls(legend, positions, np.array([members[name][0] for name in legend.names], np.uint16))


def _muted(color: str) -> str:
    hue, lightness, saturation = colorsys.rgb_to_hls(*np.divide(rgb(color), 255))
    return hls_color(hue, 0.74 + 0.2 * lightness, 0.35 * saturation)


def _vivid(color: str, rank: int) -> str:
    """A change has the hue of what the ground became."""
    hue, _, saturation = colorsys.rgb_to_hls(*np.divide(rgb(color), 255))
    turn = 0.025 * ((rank + 1) // 2) * (-1) ** rank
    return hls_color(
        hue + turn, _LIGHTNESS[rank % len(_LIGHTNESS)], 0.85 if saturation > 0.15 else saturation
    )
