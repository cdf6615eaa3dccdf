"""Scoring this run and an earlier one on the same pixels, none of which trained the model that is scored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import shapely

from rsclass.accuracy.assessment import Assessment
from rsclass.accuracy.held_out_file import HeldOut
from rsclass.accuracy.matrix import Tally
from rsclass.accuracy.overlay import OUTSIDE, TrainingGround, pixel_units, values_at
from rsclass.accuracy.paired import PairedFigures
from rsclass.accuracy.probability import find_strata
from rsclass.accuracy.reference import Reference, sample_points
from rsclass.grid.align import Alignment
from rsclass.grid.grid import Grid
from rsclass.grid.placement import to_grid, to_pixels
from rsclass.grid.projection import move_positions
from rsclass.grid.rasterise import Rasteriser
from rsclass.grid.tiles import Tile
from rsclass.labels.groups import part_groups
from rsclass.labels.on_grid import labelled_pixels
from rsclass.labels.samples import Samples
from rsclass.legend import Legend, class_key
from rsclass.maps.read import NO_CLASS, MapFile, look_up

_EARLIER = "The earlier result"
_RENAMED = 0.9  # of a class's samples
_OTHER = NO_CLASS - 1  # stands for any class that the labels lack


@dataclass(frozen=True, eq=False)
class EarlierMaps:
    """A result's maps and its record. ``matches`` has the number of its map of each scene of this run."""

    maps: Sequence[MapFile]
    held_out: HeldOut
    matches: Sequence[int | None]

    def frame(self, shapes: np.ndarray) -> gpd.GeoDataFrame:
        return gpd.GeoDataFrame(geometry=shapes, crs=self.maps[0].grid.crs or None)

    def covered(self, shapes: np.ndarray, grid: Grid) -> Rasteriser:
        """Some of the record's outlines, on any grid."""
        placed = to_pixels(self.frame(shapes), grid, _EARLIER, False) if len(shapes) else shapes
        return Rasteriser(placed, all_touched=True)


def renamed_classes(samples: Samples, now: HeldOut, earlier: EarlierMaps) -> dict[str, str]:
    """The new name of each earlier class that has gone, if nearly all its samples now have one class."""
    record, kept = earlier.held_out, set(map(class_key, now.classes))
    gone = {k: Counter[int]() for k, name in enumerate(record.classes) if class_key(name) not in kept}
    for scene, number in enumerate(earlier.matches if gone else ()):
        if number is not None:
            own, row, col = _samples_on(earlier.maps[number].grid, samples, scene)
            found = record.find(number, row, col)
            for k, fates in gone.items():
                fates.update(now.labelled[own[(found >= 0) & (record.labelled[found] == k)]].tolist())
    return {
        record.classes[k]: now.classes[fate]
        for k, fates in gone.items()
        for fate, count in fates.items()
        if count >= _RENAMED * max(fates.total(), np.count_nonzero(record.labelled == k) / 2)
    }


def on_polygons(samples: Samples, now: HeldOut, earlier: EarlierMaps, reach: int) -> dict[str, PairedFigures]:
    """The figures on this run's labels: on "all", and on those that are "shared" and "new" if there are both.

    The earlier result answers with its held-out models on its own samples, and with its map on polygons
    that lie more than ``reach`` pixels from its labels. What it cannot answer for is left out of both.
    """
    legend, merges = samples.legend.merged()
    truth, record = np.array(merges)[samples.class_index], earlier.held_out

    def right(names: Sequence[str], mapped: np.ndarray, rows: Any) -> np.ndarray:
        mapped = _translation(names, legend)[mapped]
        return np.where(mapped == NO_CLASS, np.nan, mapped == truth[rows])

    before = np.full((len(record.mapped) or 1, len(samples)), np.nan)
    after = right(now.classes, now.mapped, slice(None))
    new = _new_samples(samples, earlier, reach)
    for scene, number in enumerate(earlier.matches):
        if number is not None:
            file = earlier.maps[number]
            own, row, col = _samples_on(file.grid, samples, scene)
            found = record.find(number, row, col)
            known = own[found >= 0]
            before[: len(record.mapped), known] = right(
                record.classes, record.mapped[:, found[found >= 0]], known
            )
            mapped, fresh = _uncorrected_at(earlier, file, row[new[own]], col[new[own]]), own[new[own]]
            before[:, fresh] = right(file.legend.names, mapped, fresh)
    both = np.isfinite(before).any(axis=0) & np.isfinite(after).any(axis=0)
    shared, new = both & ~new, both & new
    parts = {"all": both, "shared": shared} if shared.any() and new.any() else {"all": shared}
    figures = {
        name: PairedFigures.of_deals(
            samples.group[rows], samples.weight[rows], before[:, rows], after[:, rows]
        )
        for name, rows in (parts | {"new": new}).items()
    }
    return {name: each for name, each in figures.items() if each}


def _samples_on(grid: Grid, samples: Samples, scene: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Those samples of a scene that lie on ``grid``, and their rows and columns there."""
    own = np.flatnonzero(samples.scene == scene)
    row, col = move_positions(
        samples.row[own] + 0.5, samples.col[own] + 0.5, samples.scenes[scene].grid, grid
    )
    inside = grid.holds(row, col)
    return own[inside], row[inside].astype(np.int64), col[inside].astype(np.int64)


def _uncorrected_at(earlier: EarlierMaps, file: MapFile, row: np.ndarray, col: np.ndarray) -> np.ndarray:
    """What the earlier model mapped at these pixels. Under a correction that is not known."""
    corrected = earlier.covered(earlier.held_out.corrected, file.grid)

    def read(tile: Tile) -> np.ndarray:
        return np.where(corrected.covers(tile, tile.shape), NO_CLASS, file.read(tile))

    return file.tiling().values_at(read, row, col)


def _new_samples(samples: Samples, earlier: EarlierMaps, reach: int) -> np.ndarray:
    """Which samples belong to a group that is clear of all earlier labels."""
    grid = earlier.maps[0].grid
    outlines = to_grid(samples.outlines, grid, _EARLIER).geometry.to_numpy()
    distance = (reach + 1) * abs(grid.transform.determinant) ** 0.5
    near = shapely.STRtree(earlier.held_out.trained).query(outlines, "dwithin", distance)[0]
    return ~np.isin(samples.group, samples.group[np.isin(samples.polygon, near)])


def _translation(names: Sequence[str], legend: Legend) -> np.ndarray:
    """From 256 positions among ``names`` to those in ``legend``."""
    positions = {class_key(name): position for position, name in enumerate(legend.names)}
    table = np.full(256, NO_CLASS, np.uint8)
    table[: len(names)] = [positions.get(class_key(name), _OTHER) for name in names]
    return table


def on_reference(
    samples: Samples,
    label_sources: Sequence[Sequence[Any]],
    maps: Sequence[MapFile],
    earlier: EarlierMaps,
    reference: Reference,
    assessment: Assessment,
    design: str | None,
) -> dict[str, PairedFigures]:
    """The figures of both runs' maps on the reference, away from the labels of either."""
    classes, tallies = reference.joined.labels.classes, [Tally.pooled([])]
    for scene, (number, placed) in enumerate(zip(earlier.matches, reference.placed, strict=True)):
        if number is None or placed is None:
            continue
        file = maps[scene]
        ground = TrainingGround(samples, scene, file.grid, label_sources[scene])
        both = _BothMaps(earlier, number, file, reference, ground)
        if reference.unit == "point":
            truth, pairs = classes[reference.owners], values_at(both.read, file.tiling(), *placed)
            tallies.append(_tally(np.arange(len(truth)), pairs, truth))
            continue
        groups = part_groups(placed)
        for pixels in labelled_pixels(placed, file.tiling()):
            pairs = both.read(pixels.tile)[pixels.rows - pixels.tile.row, pixels.cols - pixels.tile.col]
            tallies.append(_tally(pixel_units(pixels, placed, groups), pairs, pixels.classes))
    tally = Tally.pooled(tallies)
    weight = tally.count.astype(float)
    if assessment.estimates:
        stratum, strata, _ = find_strata(assessment, sample_points(reference, maps[0]), design)
        stratum = stratum[tally.unit]
        weight = strata.areas[stratum] / np.bincount(stratum)[stratum]
    figures = PairedFigures.of(tally.unit, weight, tally.mapped, tally.reference)
    return {"all": figures} if figures else {}


class _BothMaps:
    """Reads ``256 * before + after``, as positions in the reference's legend, or ``OUTSIDE``."""

    def __init__(
        self,
        earlier: EarlierMaps,
        number: int,
        now: MapFile,
        reference: Reference,
        ground: TrainingGround,
    ) -> None:
        self._before, self._now, self._ground = earlier.maps[number], now, ground
        self._alignment = Alignment.between(now.grid, self._before.grid, self._before.name)
        self._trained = earlier.covered(earlier.held_out.trained, now.grid)
        legend = reference.joined.labels.legend
        self._tables = [_translation(each.legend.names, legend) for each in (self._before, now)]

    def read(self, tile: Tile) -> np.ndarray:
        before = look_up(self._tables[0], self._alignment.classes(self._before.read, tile, NO_CLASS))
        after = look_up(self._tables[1], self._now.read(tile))
        unfit = (before == NO_CLASS) | (after == NO_CLASS)
        unfit |= self._ground.read(tile) | self._trained.covers(tile, tile.shape)
        return np.where(unfit, OUTSIDE, 256 * before.astype(np.int32) + after)


def _tally(unit: np.ndarray, pairs: np.ndarray, truth: np.ndarray) -> Tally:
    """In place of the two classes, it has whether the earlier map is right and whether this one is."""
    kept = (pairs != OUTSIDE) & (truth >= 0)
    return Tally.of(unit[kept], *(np.divmod(pairs[kept], 256) == truth[kept]))
