"""Scoring this run and an earlier one on the same pixels, none of which trained the model that is scored."""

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


def on_polygons(samples: Samples, now: HeldOut, earlier: EarlierMaps, reach: int) -> dict[str, PairedFigures]:
    """The figures on this run's labels: on "all", and on those that are "shared" and "new" if there are both.

    The earlier result answers with its held-out models on its own samples, and with its map on polygons
    that lie more than ``reach`` pixels from its labels. What it cannot answer for is left out of both.
    """
    legend, merges = samples.legend.merged()
    truth = np.array(merges)[samples.class_index]
    after = _share_right(_translation(now.classes, legend, samples.legend)[now.mapped], truth)
    before, new = np.full(len(samples), np.nan), _new_samples(samples, earlier, reach)
    record = earlier.held_out
    for scene, number in enumerate(earlier.matches):
        if number is None:
            continue
        file, own = earlier.maps[number], np.flatnonzero(samples.scene == scene)
        row, col = move_positions(
            samples.row[own] + 0.5, samples.col[own] + 0.5, samples.scenes[scene].grid, file.grid
        )
        inside = file.grid.holds(row, col)
        own, row, col = own[inside], row[inside].astype(np.int64), col[inside].astype(np.int64)
        theirs = np.flatnonzero(record.places[0] == number)
        kept = record.places[1, theirs] * file.grid.width + record.places[2, theirs]
        if len(kept):
            pixels, order = row * file.grid.width + col, np.argsort(kept)
            found = order[np.searchsorted(kept, pixels, sorter=order).clip(max=len(kept) - 1)]
            same = kept[found] == pixels
            mapped = _translation(record.classes, legend, samples.legend)[
                record.mapped[:, theirs[found[same]]]
            ]
            before[own[same]] = _share_right(mapped, truth[own[same]])
        own, row, col = own[new[own]], row[new[own]], col[new[own]]
        mapped = _uncorrected_at(earlier, file, row, col)
        before[own] = _share_right(
            _translation(file.legend.names, legend, samples.legend)[mapped][None], truth[own]
        )
    both = np.isfinite(before + after)
    parts = {"all": both}
    if (both & new).any():
        parts = (
            {"all": both, "shared": both & ~new, "new": both & new} if (both & ~new).any() else {"new": both}
        )
    found_figures = {
        name: PairedFigures.of(samples.group[rows], samples.weight[rows], before[rows], after[rows])
        for name, rows in parts.items()
    }
    return {name: figures for name, figures in found_figures.items() if figures}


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


def _translation(names: Sequence[str], legend: Legend, trained: Legend) -> np.ndarray:
    """From 256 positions among ``names`` to those in ``legend``, also of classes that are merged now."""
    positions = {class_key(name): position for position, name in enumerate(legend.names)}
    positions = {
        class_key(c.name): positions[class_key(c.map_class)] for c in trained if c.map_class
    } | positions
    table = np.full(256, NO_CLASS, np.uint8)
    table[: len(names)] = [positions.get(class_key(name), _OTHER) for name in names]
    return table


def _share_right(mapped: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Of the deals that score each sample, the share that get it right; NaN if none does."""
    deals = (mapped != NO_CLASS).sum(axis=0)
    return (mapped == truth).sum(axis=0) / np.where(deals, deals, np.nan)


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
        both = _BothMaps(earlier, number, file, reference, samples.legend, ground)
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
        trained: Legend,
        ground: TrainingGround,
    ) -> None:
        self._before, self._now, self._ground = earlier.maps[number], now, ground
        self._alignment = Alignment.between(now.grid, self._before.grid, self._before.name)
        self._trained = earlier.covered(earlier.held_out.trained, now.grid)
        legend = reference.joined.labels.legend
        self._tables = [_translation(each.legend.names, legend, trained) for each in (self._before, now)]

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
