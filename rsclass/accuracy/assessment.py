"""The result of an assessment, and its plain values for accuracy.json."""

from __future__ import annotations

from math import isnan
from typing import Any

import numpy as np

from rsclass.accuracy import text as wording
from rsclass.accuracy.estimates import Estimates
from rsclass.accuracy.matrix import Figures, Interval, Intervals
from rsclass.accuracy.measurements import Measurements
from rsclass.accuracy.summary import html_summary, summary
from rsclass.base.wording import MAPPED_AREA


class Assessment(Measurements):
    """How well a map agrees with what is known of the ground. ``str()`` gives a readable summary.

    See `Measurements` for its attributes, such as ``matrix``, ``figures`` and ``estimates``.
    """

    @property
    def warnings(self) -> list[str]:
        """What the analyst should know or mend, a sentence or two each."""
        return wording.warnings(self)

    def as_dict(self) -> dict[str, Any]:
        """The content of accuracy.json."""
        return _record(self)

    def __str__(self) -> str:
        return summary(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return html_summary(self)


def _record(result: Measurements) -> dict[str, Any]:
    """Lists are in the order of ``classes``, and what is undefined is None."""
    values = {
        "kind": result.kind,
        "method": wording.method(result),
        "reference_field": result.reference_field,
        "classes": result.classes,
        "codes": result.legend.codes,
        "matrix": result.matrix,
        **_figures(result.figures),
        "intervals95": _intervals(result.intervals),
        "unit": result.unit,
        "units": result.units,
        "remarks": wording.remarks(result),
        "left_out": {key: result.left_out.get(key, 0) for key in wording.LEFT_OUT},
        "warnings": wording.warnings(result),
    }
    if result.deals:
        values["deals"] = result.deals
    if result.suggested:
        values["suggested_sites"] = vars(result.suggested)
    if result.estimates and result.advice:
        values["estimates"] = _estimates(result.estimates, wording.area_unit(result))
        for stratum, points in zip(values["estimates"]["strata"], result.advice.points, strict=True):
            stratum["points_to_add"] = points
        values["unweighted"] = _figures(Figures.of(result.matrix))
    values["mapped_area"] = {
        "note": MAPPED_AREA,
        "pixels": result.mapped_pixels,
        "ha": result.mapped_ha,
    }
    if result.scenes:
        values["scenes"] = [
            {"name": name, "matrix": matrix, **_figures(Figures.of(matrix))} for name, matrix in result.scenes
        ]
    return plain(values)


def plain(value: Any) -> Any:
    """``value`` with lists for arrays and None for NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and isnan(value) else value


def _figures(figures: Figures) -> dict[str, Any]:
    return {
        "overall_accuracy": figures.overall,
        "class_averaged_accuracy": figures.class_averaged,
        "kappa": figures.kappa,
        "quantity_disagreement": figures.quantity,
        "allocation_disagreement": figures.allocation,
        "users_accuracy": figures.users,
        "producers_accuracy": figures.producers,
        "f1": figures.f1,
    }


def _ends(interval: Interval) -> list[float] | None:
    return None if isnan(interval.low) else [interval.low, interval.high]


def _intervals(intervals: Intervals) -> dict[str, Any]:
    return {
        "overall_accuracy": _ends(intervals.overall),
        "users_accuracy": [_ends(each) for each in intervals.users],
        "producers_accuracy": [_ends(each) for each in intervals.producers],
    }


def _estimates(estimates: Estimates, unit: str) -> dict[str, Any]:
    figures, intervals, strata = estimates.figures, estimates.intervals, estimates.strata
    return {
        "area_ha": [None] * len(estimates.areas),  # replaced, unless the map has no CRS
        f"area_{unit}": estimates.areas,
        "area_ci95": [each.half for each in estimates.area_intervals],
        "too_narrow": estimates.narrow,
        "overall_accuracy": figures.overall,
        "overall_ci95": intervals.overall.half,
        "users_accuracy": figures.users,
        "users_ci95": [each.half for each in intervals.users],
        "producers_accuracy": figures.producers,
        "producers_ci95": [each.half for each in intervals.producers],
        "proportions": estimates.proportions,
        "strata": [
            {"name": name, f"area_{unit}": area, "points": points, "blank": blanks}
            for name, area, points, blanks in zip(
                strata.names, strata.areas, strata.points, strata.blanks, strict=True
            )
        ],
    }
