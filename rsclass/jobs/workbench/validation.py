"""Held-out agreement without a map."""

from dataclasses import dataclass

import numpy as np
from geopandas import GeoDataFrame

from rsclass.accuracy.assessment import plain
from rsclass.accuracy.held_out import held_out_map, held_out_tally, label_positions
from rsclass.accuracy.matrix import Figures
from rsclass.accuracy.measurements import SuggestedSites
from rsclass.accuracy.suggested import set_sites_apart
from rsclass.accuracy.text import suggested_sites
from rsclass.classification.pixels import map_legend
from rsclass.jobs.workbench.options import WorkbenchJob
from rsclass.labels.samples import Samples
from rsclass.maps.read import NO_CLASS
from rsclass.report.diagnostics import doubtful_features
from rsclass.training.train import add_deals, train_and_validate


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """Agreement on held-out polygons, as fractions. It is not the map's accuracy.

    Attributes
    ----------
    overall
        None if no polygon could be held out.
    by_class
        For each class's name, the share of its held-out pixels that got it. None for a class of one polygon.
    doubtful
        The polygons that the held-out models contradict, the worst first, as in doubtful.gpkg.
    suggested
        How the suggested sites fared, if the labels have any.
    """

    overall: float | None
    by_class: dict[str, float | None]
    doubtful: GeoDataFrame
    suggested: SuggestedSites | None

    def __str__(self) -> str:
        if self.overall is None:
            return "No polygon can be held out yet. Draw several polygons for each class."
        shares = (
            f"{name} {'not held out' if share is None else format(share, '.1%')}"
            for name, share in self.by_class.items()
        )
        agreement = f"Held-out agreement: {self.overall:.1%} ({', '.join(shares)})."
        return " ".join(
            [agreement, *suggested_sites(self.suggested), f"Doubtful polygons: {len(self.doubtful)}."]
        )

    __repr__ = __str__


def validate(samples: Samples, job: WorkbenchJob) -> Validation:
    """The figures that `run` reports with these options."""
    training = add_deals(samples, train_and_validate(samples, job), job)
    mapped = np.array([held_out_map(samples, training, deal, job, job.seed) for deal in training.deals])
    legend = map_legend(samples.legend, job)
    weighted, scored = training.weighted(samples), training.scored & (mapped != NO_CLASS)
    scored, suggested = set_sites_apart(weighted, mapped, scored, label_positions(samples, legend))
    tally = held_out_tally(weighted, mapped, scored, legend)
    figures = Figures.of(tally.matrix(len(legend)))
    by_class = dict(zip(samples.legend.merged()[0].names, plain(figures.producers), strict=False))
    return Validation(plain(figures.overall), by_class, doubtful_features(samples, training), suggested)
