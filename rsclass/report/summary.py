"""The sentences that open a report, for a reader who knows nothing of remote sensing."""

from collections.abc import Sequence
from math import isnan

import numpy as np

from rsclass.accuracy import text as wording
from rsclass.accuracy.measurements import Measurements
from rsclass.accuracy.text import amount, percent
from rsclass.base.wording import counted

_NAMED = 8  # classes; the table of areas has them all
_WEAK = 0.5  # a class that is right less often than this is named


def series(items: Sequence[str]) -> str:
    """'a, b and c'."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def summary(result: Measurements, shows_change: bool, sensor: str, date: str) -> list[str]:
    """Paragraphs on what was mapped, how much there is of each class, and how sure that is."""
    subject = "how the land cover changed on" if shows_change else "the land cover of"
    imagery = " ".join(filter(None, [sensor, "imagery", date and f"of {date}"]))
    what = f"This map shows {subject} {amount(result.mapped_area.sum())} {wording.area_unit(result)}" + (
        f", from {imagery}." if sensor or date else "."
    )
    return [f"{what} {_how_much(result)}".strip(), _how_sure(result)]


def _how_much(result: Measurements) -> str:
    estimates, unit = result.estimates, wording.area_unit(result)
    if estimates and np.isnan(estimates.areas).any():
        estimates = None
    areas = estimates.areas if estimates else result.mapped_area
    order = [k for k in np.argsort(-areas, kind="stable") if areas[k] > 0]
    parts = []
    for k in order[:_NAMED]:
        parts.append(f"{result.classes[k]} {amount(areas[k])} {unit}")
        if not estimates:
            parts[-1] += f" ({percent(areas[k] / areas.sum())})"
        elif not isnan((interval := estimates.area_intervals[k]).low):
            parts[-1] += f" ({wording.span(interval, area=True)})".replace("± ", "±\N{NO-BREAK SPACE}")
    if rest := order[_NAMED:]:
        parts.append(f"{amount(areas[rest].sum())} {unit} of smaller classes")
    if not parts:
        return ""
    if estimates:
        return (
            f"Corrected for the map's errors, the areas are: {series(parts)}. "
            "Brackets give the margin of error, as a 95% interval."
        )
    return f"As mapped, with no correction for error, the areas are: {series(parts)}."


def _how_sure(result: Measurements) -> str:
    overall, interval = result.figures.overall, result.intervals.overall
    if isnan(overall):
        return "The data do not tell how accurate the map is."
    figure, likely = percent(overall), ""
    if not isnan(interval.low):
        likely = f" (95% interval {percent(interval.low)} to {percent(interval.high)})"
    checked = counted(result.matrix.sum(), wording.element(result))
    said = {
        "probability-sample": f"A check at {checked}, drawn at random, shows that the map is right on "
        f"{figure} of its area{likely}.",
        "reference": f"The map agrees with the reference data at {figure} of the {checked} checked{likely}.",
        "held-out": f"The map was made from example {result.unit}s of each class. To test it, each in turn "
        f"was held out, that is, hidden from the training and then classified: {figure} of the {checked} "
        f"came out right{likely}.",
    }[result.kind]
    weak = [name for name, users in zip(result.classes, result.figures.users, strict=True) if users < _WEAK]
    if weak:
        names = series(weak) if len(weak) <= _NAMED else f"one of {len(weak)} of its classes"
        said += f" Where the map shows {names}, it was wrong more often than right."
    return said
