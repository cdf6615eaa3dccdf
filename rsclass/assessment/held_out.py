"""Agreement on training polygons that the models which labelled them never saw."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rsclass.accuracy.matrix import Tally
from rsclass.accuracy.result import Assessment
from rsclass.assessment.common import announced, overlap_cautions, total_areas, unit_name
from rsclass.io.gdal import gdal_settings
from rsclass.io.map_file import NO_CLASS, open_map
from rsclass.samples import Samples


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
    merged, positions = samples.legend.merged()
    reference = np.array([legend.names.index(merged.names[k]) for k in positions])[samples.class_index]
    mapped = np.atleast_2d(mapped)
    scored = np.asarray(scored, bool) & (mapped != NO_CLASS)
    ever, weight = scored.any(axis=0), samples.weight

    def tally(rows: np.ndarray) -> Tally:
        return Tally.of_deals(samples.group, mapped, reference, rows, weight).rounded(len(legend))

    scenes = tuple(
        (scene.info.name, tally(scored & (samples.scene == index)).matrix(len(legend)))
        for index, scene in enumerate(samples.scenes)
        if len(samples.scenes) > 1
    )
    return announced(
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
            cautions=overlap_cautions(opened),
        )
    )
