"""What every kind of assessment does alike."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from geopandas import GeoDataFrame

from rsclass.accuracy.assessment import Assessment
from rsclass.base.log import log
from rsclass.grid.align import Alignment
from rsclass.grid.ground import is_located
from rsclass.maps.areas import MappedAreas, mapped_areas
from rsclass.maps.corrected import CorrectedArea
from rsclass.maps.read import MapFile


def total_areas(maps: Sequence[MapFile], threads: int | None) -> MappedAreas:
    """The mapped areas of maps with one legend, added up."""
    parts = [mapped_areas(each, threads) for each in maps]
    hectares = [part.hectares for part in parts if part.hectares is not None]
    pixels = np.sum([part.pixels for part in parts], axis=0)
    return MappedAreas(pixels, np.sum(hectares, axis=0) if len(hectares) == len(parts) else None)


def overlap_cautions(maps: Sequence[MapFile]) -> tuple[str, ...]:
    """A sentence if ``total_areas`` counts some ground twice, or none."""
    located = [each for each in maps if is_located(each.grid)]
    for first, second in combinations(located, 2):
        if Alignment.between(first.grid, second.grid, second.name).footprint():
            return (
                "The scenes overlap, and the mapped areas count the ground that they share once for each. "
                "Join the maps with `rsclass mosaic` for the areas of the whole.",
            )
    return ()


def correction_cautions(maps: Sequence[MapFile], held_out: bool = False) -> tuple[str, ...]:
    """The area that was corrected by hand and what that means for the figures, or nothing."""
    corrected = CorrectedArea.of_maps(each.tags for each in maps)
    if not corrected or not corrected.pixels:
        return ()
    if held_out:
        return (f"{corrected} The mapped areas include the corrections; the agreement does not.",)
    return (
        f"{corrected} The figures include the corrections, so they hold only if those were drawn without "
        "sight of the reference.",
    )


def unit_name(features: GeoDataFrame) -> str:
    return "point" if features.geom_type.dropna().isin(["Point", "MultiPoint"]).all() else "polygon"


def log_warnings(result: Assessment) -> Assessment:
    """``result``, once its warnings are logged."""
    for warning in result.warnings:
        log.warning("%s", warning)
    return result
