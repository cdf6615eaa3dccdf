"""Agreement on held-out polygons, and the polygons that the held-out models contradict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rsclass.accuracy.assessment import Assessment
from rsclass.accuracy.common import log_warnings, overlap_cautions, total_areas, unit_name
from rsclass.accuracy.matrix import Tally
from rsclass.accuracy.suggested import set_sites_apart
from rsclass.base.grouping import class_members
from rsclass.classification.options import MapOptions
from rsclass.classification.pixels import ModelLabeller
from rsclass.classification.tile import TileMapper
from rsclass.io.gdal import gdal_settings
from rsclass.labels.samples import Samples
from rsclass.legend import Legend
from rsclass.maps.read import NO_CLASS, open_map
from rsclass.training.deals import Deal
from rsclass.training.smoothing.held_out import abstaining
from rsclass.training.train import Training


def held_out_assessment(
    samples: Samples, mapped: np.ndarray, scored: np.ndarray, maps: Sequence[Any], threads: int | None = None
) -> Assessment:
    """Assess the maps of the training scenes without a reference.

    Parameters
    ----------
    samples
        The training samples.
    mapped
        The position in the maps' legend that each sample was given by models which never saw its group,
        as (deal, sample). The result is the mean of the deals.
    scored
        Whether each sample counts in each deal. Those of a class with one polygon cannot.
    maps
        The map of each of ``samples.scenes``, as a path or a ``MapFile``.
    """
    with gdal_settings():
        opened = [open_map(each) for each in maps]
        legend, areas = opened[0].legend, total_areas(opened, threads)
    reference = label_positions(samples, legend)
    mapped = np.atleast_2d(mapped)
    scored = np.asarray(scored, bool) & (mapped != NO_CLASS)
    ever, weight = scored.any(axis=0), samples.weight
    scored, suggested = set_sites_apart(samples, mapped, scored, reference)

    def tally(rows: np.ndarray) -> Tally:
        return held_out_tally(samples, mapped, rows, legend)

    scenes = tuple(
        (scene.info.name, tally(scored & (samples.scene == index)).matrix(len(legend)))
        for index, scene in enumerate(samples.scenes)
        if len(samples.scenes) > 1
    )
    return log_warnings(
        Assessment(
            kind="held-out",
            legend=legend,
            tally=tally(scored),
            unit=unit_name(samples.outlines),
            mapped_pixels=areas.pixels,
            mapped_ha=areas.hectares,
            scenes=scenes,
            unscored=tuple(legend.names[k] for k in np.setdiff1d(reference, reference[ever])),
            left_out={"not_held_out": round(weight[~ever].sum())},
            deals=tuple(
                float(np.average((found == reference)[rows], weights=weight[rows]))
                for found, rows in zip(mapped, scored, strict=True)
                if rows.any()
            ),
            suggested=suggested,
            cautions=overlap_cautions(opened),
        )
    )


def held_out_tally(samples: Samples, mapped: np.ndarray, scored: np.ndarray, legend: Legend) -> Tally:
    """The tally by group, in the map's ``legend``. The arguments are as in `held_out_assessment`."""
    reference, scored = label_positions(samples, legend), scored & (mapped != NO_CLASS)
    return Tally.of_deals(samples.group, mapped, reference, scored, samples.weight).rounded(len(legend))


def label_positions(samples: Samples, legend: Legend) -> np.ndarray:
    """Each sample's own class, as a position in the map's ``legend``."""
    merged, positions = samples.legend.merged()
    return np.array([legend.names.index(merged.names[k]) for k in positions])[samples.class_index]


LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Doubtful:
    """Of a polygon's scored ``pixels``, ``contradicted`` got another class, most often ``rival``."""

    polygon: int
    pixels: int
    contradicted: float
    rival: int

    @property
    def share(self) -> float:
        return min(self.contradicted / self.pixels, 1)


def doubtful_polygons(tally: Tally) -> list[Doubtful]:
    """From a tally by polygon, those with at least ``LEAST_SHARE`` contradicted, the worst first."""
    wrong, pixels = tally.where(tally.mapped != tally.reference), np.bincount(tally.unit, tally.count)
    contradicted = np.bincount(wrong.unit, wrong.count, len(pixels))
    order = np.argsort(wrong.count, kind="stable")
    # The commonest rival comes last, and stays.
    rivals = dict(zip(wrong.unit[order].tolist(), wrong.mapped[order].tolist(), strict=True))
    listed = [
        Doubtful(i, round(float(pixels[i])), float(contradicted[i]), rival) for i, rival in rivals.items()
    ]
    # A whole field that is contradicted is stronger evidence than a lone pixel.
    listed.sort(key=lambda each: (-each.contradicted / (each.pixels + 5), each.polygon))
    return [each for each in listed if each.share >= LEAST_SHARE]


def held_out_map(
    samples: Samples, training: Training, deal: Deal, options: MapOptions, seed: int
) -> np.ndarray:
    """What a map made like the delivered one, but by the held-out models, shows at each scored sample."""
    merges = np.array(samples.legend.merged()[1], np.uint8)
    voted = training.voted[training.deals.index(deal)] if training.voted else None
    data, mapped = (voted.data, voted.delivered()) if voted else (deal.data, merges[deal.labels])
    mapped[~data.scored] = NO_CLASS
    if not options.changes_labels:
        return mapped
    classes = merges[data.y]
    for fold, learned in deal.models.items():
        model = training.model_without(deal, fold, seed, novelty=bool(options.max_novelty))
        reach = voted.best(fold) if voted else 0
        labeller = ModelLabeller(model, options.only(MapOptions, smooth=reach), learned.classes)
        vote = replace(model.vote, reach=reach) if model.vote and reach else None
        for number, scene in enumerate(samples.scenes):
            here = samples.scene == number
            held = np.flatnonzero(data.scored & (data.fold == fold) & here)
            # Without a vote nobody abstains, and one map serves every class.
            for own_class, members in class_members(classes[held] if vote else np.zeros_like(held)).items():
                silent, own = abstaining(deal.data.fold, fold, classes, own_class) & here, held[members]
                hidden = (samples.row[silent], samples.col[silent]) if vote else None
                mapper = TileMapper(scene, labeller, options, vote=vote, hidden=hidden)
                mapped[own] = mapper.tiling().values_at(
                    mapper.positions, samples.row[own], samples.col[own], options.threads
                )
    return mapped
