"""A map's patches as polygons with their ground areas, a batch at a time."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import shapely

from rsclass.grid.ground import pixel_areas
from rsclass.grid.outlines import Rings, trace_rings
from rsclass.grid.tiles import Tile
from rsclass.maps.read import NO_CLASS, MapFile

_CACHED_ROWS = 512


class StoredHoles:
    """The holes of a patch that goes on. They wait in ``file``, since it may go on to the end of the map."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.rings, self.points = file, 0, 0
        self._places: list[int] = []

    def add(self, holes: Rings) -> None:
        self._places.append(self._file.seek(0, 2))
        pickle.dump(holes, self._file)
        self.rings, self.points = self.rings + len(holes.about), self.points + len(holes.xy)

    def __iter__(self) -> Iterator[Rings]:
        for place in self._places:
            self._file.seek(place)
            yield pickle.load(self._file)


@dataclass(frozen=True)
class Patches:
    """Polygons in pixel coordinates, with their positions in the legend and their m2 (NaN without a CRS).

    A patch with very many ``holes`` comes alone, and its outline lacks them.
    """

    outlines: np.ndarray
    positions: np.ndarray
    areas: np.ndarray
    holes: StoredHoles | None = None

    @classmethod
    def of(cls, rings: Rings, holes: StoredHoles | None = None) -> "Patches":
        rings = rings.take(np.argsort(2 * rings.patches + rings.about["hole"], kind="stable"))
        shells = np.flatnonzero(~rings.about["hole"])
        bounds = rings.bounds, np.append(shells, len(rings.about))
        outlines = shapely.from_ragged_array(shapely.GeometryType.POLYGON, rings.xy.astype(float), bounds)
        patches = rings.about["patch"][shells]
        return cls(outlines, patches["value"], patches["area"], holes)


def trace_patches(map_file: MapFile, beside: Path, most_points: float) -> Iterator[Patches]:
    """The pixels of one class that share edges. A scratch file is kept ``beside`` a file.

    Holes come apart from their patch if they have more than about ``most_points`` together.
    """

    def read(strip: Tile) -> tuple[np.ndarray, np.ndarray]:
        if strip.row % _CACHED_ROWS < strip.height:
            map_file.close()  # or GDAL's cache would fill with blocks that are done with
        areas = pixel_areas(map_file.grid, strip)
        return map_file.read(strip), np.array(np.nan) if areas is None else areas

    with tempfile.TemporaryFile(dir=beside.parent) as file:
        waiting: dict[int, StoredHoles] = defaultdict(lambda: StoredHoles(file))
        for rings in trace_rings(read, map_file.grid.shape, NO_CLASS):
            is_hole, numbers = rings.about["hole"], rings.patches
            ended = np.isin(numbers, numbers[~is_hole])
            returning = sorted(waiting.keys() & set(numbers[~is_hole].tolist()))
            large = [number for number in returning if waiting[number].points > most_points]
            whole = ended & ~np.isin(numbers, large)
            for number, holes in _by_patch(rings.take(np.flatnonzero(is_hole & ~whole))):
                waiting[number].add(holes)
            earlier = [holes for number in returning if number not in large for holes in waiting.pop(number)]
            yield Patches.of(Rings.joined([*earlier, rings.take(np.flatnonzero(whole))]))
            for number in large:
                yield Patches.of(
                    rings.take(np.flatnonzero(~is_hole & (numbers == number))), waiting.pop(number)
                )


def _by_patch(rings: Rings) -> Iterator[tuple[int, Rings]]:
    rings = rings.take(np.argsort(rings.patches, kind="stable"))
    numbers, firsts = np.unique(rings.patches, return_index=True)
    about, xy = np.split(rings.about, firsts[1:]), np.split(rings.xy, rings.bounds[firsts[1:]])
    return zip(numbers.tolist(), map(Rings, about, xy), strict=False)
