"""An assessment as text for a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from math import isnan
from typing import TYPE_CHECKING

from rsclass.accuracy import wording
from rsclass.accuracy.matrix import Figures
from rsclass.accuracy.wording import amount, decimal, percent, span
from rsclass.phrases import MAPPED_AREA

if TYPE_CHECKING:
    from rsclass.accuracy.result import Assessment

WIDEST_MATRIX = 8  # more classes would wrap in a terminal; confusion.csv has them all


def aligned(rows: Sequence[Sequence[str]], remarks: Sequence[str] = ()) -> list[str]:
    """Lines of a table: names to the left, figures to the right, a remark after each row but the first."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    after = ["", *remarks] if remarks else [""] * len(rows)
    return [
        "  ".join(["", row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:]), remark]).rstrip()
        for row, remark in zip(rows, after, strict=True)
    ]


def summary(result: Assessment) -> str:
    blocks = [_headline(result), _classes(result), _matrix(result), _scenes(result), wording.left_out(result)]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _headline(result: Assessment) -> list[str]:
    figures, interval = result.figures, result.intervals.overall
    within = "" if isnan(interval.low) else f" (95% interval {span(interval)})"
    return [
        f"{wording.heading(result)}: {wording.basis(result)}",
        f"  Overall {percent(figures.overall)}{within}, class-averaged {percent(figures.class_averaged)}",
        f"  Kappa {decimal(figures.kappa)}, quantity disagreement {percent(figures.quantity)}, "
        f"allocation disagreement {percent(figures.allocation)}",
        *(f"  {sentence}" for sentence in wording.field_taken(result) + wording.deals(result)),
    ]


def _classes(result: Assessment) -> list[str]:
    figures, unit = result.figures, wording.area_unit(result)
    columns = [
        ["class", *result.classes],
        ["user's", *map(percent, figures.users)],
        ["producer's", *map(percent, figures.producers)],
        ["F1", *map(decimal, figures.f1)],
    ]
    if estimates := result.estimates:
        columns.append([f"adjusted area ({unit})", *map(amount, estimates.areas)])
        columns.append(["95% interval", *(span(each, area=True) for each in estimates.area_intervals)])
    columns.append([f"{MAPPED_AREA} ({unit})", *map(amount, result.mapped_area)])
    return aligned(list(zip(*columns, strict=True)), wording.remarks(result))


def _matrix(result: Assessment) -> list[str]:
    if len(result.classes) > WIDEST_MATRIX or not result.matrix.any():
        return []
    rows = [[name, *map(amount, row)] for name, row in zip(result.classes, result.matrix, strict=True)]
    return aligned([["map \\ reference", *result.classes], *rows])


def _scenes(result: Assessment) -> list[str]:
    rows = [["scene", f"{wording.element(result)}s", "overall", "class-averaged"]]
    for name, matrix in result.scenes:
        figures = Figures.of(matrix)
        rows.append([name, amount(matrix.sum()), percent(figures.overall), percent(figures.class_averaged)])
    return aligned(rows) if result.scenes else []
