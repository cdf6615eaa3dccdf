"""The counts and figures of an assessment."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from rsclass.accuracy.advice import Advice, advise
from rsclass.accuracy.estimates import Estimates
from rsclass.accuracy.matrix import Figures, Interval, Intervals, Tally, unit_intervals
from rsclass.legend import Legend

Kind = Literal["held-out", "reference", "probability-sample"]


@dataclass(frozen=True)
class SuggestedSites:
    """Of ``count`` suggested sites that were held out, ``in_figure`` count in the figures.

    ``agreement`` is that on all of them.
    """

    count: int
    in_figure: int
    agreement: float


@dataclass(frozen=True, eq=False, repr=False)
class Measurements:
    """How well a map agrees with what is known of the ground.

    Attributes
    ----------
    kind
        What the figures are: agreement on held-out polygons, agreement with reference data, or map
        accuracy from a probability sample.
    legend
        The classes of the map and of the reference together. Every array has one entry a class.
    tally, unit
        The pixels compared, by unit, and what a unit is: "polygon", "point" or a raster's "block".
    mapped_pixels, mapped_ha
        What the map gives each class, not corrected for error. There are no hectares without a CRS.
    estimates, design
        For a probability sample: the area-adjusted figures, and how the points were drawn and weighted.
    source, reference_field
        The name of the reference file, and the field that its classes were read from.
    nodata_class
        A class of the reference whose code is the map's nodata value.
    scenes
        The name and the confusion matrix of each scene, where there are several.
    unscored, foreign
        The classes that could not be held out, and those compared that only the reference has.
    left_out
        How much of the reference was not compared, by the keys of ``wording.LEFT_OUT``.
    deals
        For held-out polygons: the overall figure of each deal into folds. The other figures are their mean.
    suggested
        For held-out polygons: how the sites from `rsclass.suggest` fared, if the labels have any.
    cautions
        What was found wrong with the reference, a sentence each.
    renaming
        The user's legend that the map was read with, if any.
    """

    kind: Kind
    legend: Legend
    tally: Tally
    unit: str
    mapped_pixels: np.ndarray
    mapped_ha: np.ndarray | None
    estimates: Estimates | None = None
    design: str | None = None
    source: str | None = None
    reference_field: str | None = None
    nodata_class: str | None = None
    scenes: tuple[tuple[str, np.ndarray], ...] = ()
    unscored: tuple[str, ...] = ()
    foreign: tuple[str, ...] = ()
    left_out: dict[str, int] = field(default_factory=dict)
    cautions: tuple[str, ...] = ()
    deals: tuple[float, ...] = ()
    suggested: SuggestedSites | None = None
    renaming: Any = None

    @property
    def classes(self) -> list[str]:
        return self.legend.names

    @cached_property
    def matrix(self) -> np.ndarray:
        """Counts of pixels or points. Rows are the map, columns the reference."""
        return self.tally.matrix(len(self.legend))

    @cached_property
    def figures(self) -> Figures:
        """The accuracies, area-adjusted for a probability sample."""
        figures = self.estimates.figures if self.estimates else Figures.of(self.matrix)
        # A class that was not held out shows only its mistakes, which is no measure of it.
        blank = np.where(np.isin(self.classes, self.unscored), np.nan, 0)
        return replace(figures, users=figures.users + blank, f1=figures.f1 + blank)

    @cached_property
    def intervals(self) -> Intervals:
        if self.estimates:
            return self.estimates.intervals
        intervals = unit_intervals(self.tally, len(self.legend), self.deals)
        pairs = zip(self.classes, intervals.users, strict=True)
        return replace(
            intervals, users=tuple(Interval() if n in self.unscored else each for n, each in pairs)
        )

    @cached_property
    def advice(self) -> Advice | None:
        """For a probability sample: the points to add where intervals may be too narrow."""
        return advise(self.estimates, int(self.mapped_pixels.sum())) if self.estimates else None

    @property
    def overall_accuracy(self) -> float:
        return self.figures.overall

    @property
    def kappa(self) -> float:
        return self.figures.kappa

    @cached_property
    def units(self) -> int:
        """How many polygons, points or blocks were compared."""
        return len(np.unique(self.tally.unit))

    @property
    def mapped_area(self) -> np.ndarray:
        """``mapped_ha``, or else ``mapped_pixels``. Estimated areas are in the same unit."""
        return self.mapped_pixels if self.mapped_ha is None else self.mapped_ha
