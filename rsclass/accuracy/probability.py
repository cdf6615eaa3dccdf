"""Find the strata of a probability sample, and assess a map with it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rsclass.accuracy.assessment import Assessment
from rsclass.accuracy.estimates import Strata, estimate
from rsclass.accuracy.matrix import Tally
from rsclass.accuracy.sample_file import HECTARES, PIXELS, STRATUM
from rsclass.accuracy.text import percent
from rsclass.base.wording import counted, listed
from rsclass.errors import InputError
from rsclass.grid.ground import FACE_VALUE_TOLERANCE

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Points:
    """Each point's class on the map and in the reference, or -1, and its stratum as ``stated``."""

    name: str
    mapped: np.ndarray
    reference: np.ndarray
    stated: DataFrame | None

    @property
    def compared(self) -> np.ndarray:
        return (self.mapped >= 0) & (self.reference >= 0)


def states_areas(stated: DataFrame | None) -> bool:
    """Whether a file carries its own design, as those of ``rsclass sample`` do."""
    return stated is not None and (HECTARES in stated or PIXELS in stated)


def find_strata(plain: Assessment, points: Points, design: str | None) -> tuple[np.ndarray, Strata, str]:
    """Each point's stratum, the strata, and how the points were drawn."""
    if states_areas(points.stated):
        stratum, strata = _stated(points, plain)
        how = "drawn at random within " + ("each map class" if strata.map_class is not None else "strata")
    else:
        stratum, strata = _map_classes(points, plain)
        how = "drawn at random within each map class"
        if design == "stratified":
            _check_strata(points)
        elif not strata.thin.any():
            how = "drawn at random over the whole map and weighted by map class"
        else:  # weighting by class needs two points in each, while equal weights are valid for any
            stratum = np.minimum(stratum, 0)
            strata = _counted(points, stratum, ["the whole map"], plain.mapped_area.sum(keepdims=True))
            how = "drawn at random over the whole map"
    return stratum, strata, how


def adjust_for_area(plain: Assessment, points: Points, design: str | None) -> Assessment:
    """``plain``, which counts every point the same, with each weighted by the area that it stands for."""
    stratum, strata, how = find_strata(plain, points, design)
    used = points.compared
    tally = Tally.of(stratum[used], points.mapped[used], points.reference[used])
    return replace(
        plain,
        kind="probability-sample",
        estimates=estimate(tally, strata, len(plain.legend)),
        design=how,
        cautions=(*plain.cautions, *_sample_cautions(strata), *_frame_cautions(strata, points, plain)),
    )


def _counted(points: Points, stratum: np.ndarray, names: list[str], areas: np.ndarray) -> Strata:
    def count(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(stratum[chosen & (stratum >= 0)], minlength=len(names))

    on_map = points.mapped >= 0
    blanks = count(on_map & (points.reference < 0))
    return Strata(tuple(names), areas.astype(float), count(points.compared), blanks, off_map=count(~on_map))


def _map_classes(points: Points, plain: Assessment) -> tuple[np.ndarray, Strata]:
    classes = np.flatnonzero(plain.mapped_pixels)
    stratum = np.where(points.mapped < 0, -1, np.searchsorted(classes, points.mapped))
    strata = _counted(points, stratum, [plain.classes[k] for k in classes], plain.mapped_area[classes])
    whole = (strata.points == 1) & (plain.mapped_pixels[classes] == 1)
    return stratum, replace(strata, map_class=classes, whole=whole)


def _stated(points: Points, plain: Assessment) -> tuple[np.ndarray, Strata]:
    """The strata as they were drawn. The map may have changed since."""
    assert points.stated is not None
    stated, unit = points.stated, PIXELS if plain.mapped_ha is None else HECTARES
    names, first, stratum = np.unique(stated[STRATUM].to_numpy(str), return_index=True, return_inverse=True)
    areas = stated[unit if unit in stated else stated.columns[-1]].to_numpy(float)[first]
    if unit not in stated:
        areas = areas * plain.mapped_area.sum() / areas.sum()
    strata = _counted(points, stratum, names.tolist(), areas)
    if PIXELS in stated:
        strata = replace(strata, whole=(strata.points == 1) & (stated[PIXELS].to_numpy()[first] == 1))
    classes = points.mapped[first]
    unchanged = (points.mapped == classes[stratum]).all() and classes.min() >= 0
    if unchanged and np.allclose(areas, plain.mapped_area[classes]):
        titles = tuple(f"{name} ({plain.classes[k]})" for name, k in zip(names, classes, strict=True))
        strata = replace(strata, names=titles, map_class=classes)
    return stratum, strata


def _check_strata(points: Points) -> None:
    """Weighting by map class is wrong for points whose own strata cut across the classes, or split them."""
    if points.stated is None:
        return
    table = points.stated.assign(mapped=points.mapped)[points.mapped >= 0].dropna().drop_duplicates()
    if table[STRATUM].duplicated().any() or table["mapped"].duplicated().any():
        raise InputError(
            f"The strata in {points.name} are not the classes of this map. "
            f"Add a field {HECTARES} with the hectares of each point's stratum."
        )


def _sample_cautions(strata: Strata) -> list[str]:
    found = []
    if blanks := [f"{n} in {name}" for name, n in zip(strata.names, strata.blanks, strict=True) if n]:
        found.append(
            f"Points left blank, by stratum: {', '.join(blanks)}. The figures hold only if these are like "
            "the rest, and were not skipped for being hard."
        )
    if strata.thin.any():
        found.append(
            f"Stratum {listed(np.array(strata.names)[strata.thin])} has under two labelled points, "
            "so what depends on it is n/a."
        )
    return found


def _frame_cautions(strata: Strata, points: Points, plain: Assessment) -> list[str]:
    """Where the ground that was sampled and the ground that is mapped differ."""
    found = []
    if off_map := int(np.count_nonzero(points.mapped < 0)):
        found.append(
            f"The map has no data at {counted(off_map, 'point')} of the sample. "
            "The figures and areas are for the ground where it has data."
        )
    covered = strata.areas.sum() / plain.mapped_area.sum()
    if covered < 1 - FACE_VALUE_TOLERANCE:
        found.append(
            f"The sample's strata cover {percent(covered)} of the mapped area, and the figures and areas are "
            "for that part alone: the map has grown since the draw, or a stratum's points were deleted."
        )
    if covered > 1 + FACE_VALUE_TOLERANCE and not off_map:
        found.append(
            f"The sample's strata add up to {percent(covered)} of the mapped area, and so do the adjusted "
            f"areas. Check that {HECTARES} is in hectares, and that the sample was drawn for this ground."
        )
    missed = np.setdiff1d(np.flatnonzero(plain.mapped_pixels), points.mapped)
    if len(missed) and states_areas(points.stated):
        found.append(f"No point of the sample is mapped as {listed(plain.classes[k] for k in missed)}.")
    return found
