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
        The position in the maps' legend that each sample was given by models which never saw its group.
    scored
        Whether each sample counts. Those of a class with one polygon cannot.
    maps
        The map of each of ``samples.scenes``, as a path or a ``MapFile``.
    """
    with gdal_settings():
        opened = [open_map(each) for each in maps]
        legend, areas = opened[0].legend, total_areas(opened, threads)
    merged, positions = samples.legend.merged()
    reference = np.array([legend.names.index(merged.names[k]) for k in positions])[samples.class_index]
    scored = np.asarray(scored, bool) & (mapped != NO_CLASS)

    def tally(rows: np.ndarray) -> Tally:
        return Tally.of(samples.group[rows], mapped[rows], reference[rows])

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
            unscored=tuple(legend.names[k] for k in np.setdiff1d(reference, reference[scored])),
            left_out={"not_held_out": int((~scored).sum())},
            cautions=overlap_cautions(opened),
        )
    )
