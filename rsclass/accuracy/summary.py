"""An assessment as a terminal or a notebook shows it."""

from math import isnan

from rsclass.accuracy.matrix import Figures
from rsclass.accuracy.measurements import Measurements
from rsclass.accuracy.text import (
    amount,
    area_unit,
    basis,
    deals,
    decimal,
    element,
    field_taken,
    format_table,
    heading,
    left_out,
    percent,
    remarks,
    span,
    suggested_sites,
    warnings,
)
from rsclass.base.tables import Swatch, html_table
from rsclass.base.wording import MAPPED_AREA

WIDEST_MATRIX = 8  # more classes would wrap in a terminal; confusion.csv has them all


def summary(result: Measurements) -> str:
    blocks = [_headline(result), _classes(result), _matrix(result), _scenes(result), left_out(result)]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def html_summary(result: Measurements) -> str:
    """For a notebook: the headline, the classes and the warnings."""
    (title, *figures), (top, *rows), said = _headline(result), _class_rows(result), remarks(result)
    named = [
        (Swatch(f"{entry.name} ({remark})" if remark else entry.name, entry.color), *row[1:])
        for entry, row, remark in zip(result.legend, rows, said, strict=True)
    ]
    after = [*left_out(result), *warnings(result)]
    return html_table(title, [], figures) + html_table("", [top, *named], after)


def _headline(result: Measurements) -> list[str]:
    figures, interval = result.figures, result.intervals.overall
    within = "" if isnan(interval.low) else f" (95% interval {span(interval)})"
    return [
        f"{heading(result)}: {basis(result)}",
        f"  Overall {percent(figures.overall)}{within}, class-averaged {percent(figures.class_averaged)}",
        f"  Kappa {decimal(figures.kappa)}, quantity disagreement {percent(figures.quantity)}, "
        f"allocation disagreement {percent(figures.allocation)}",
        *(
            f"  {sentence}"
            for sentence in field_taken(result) + deals(result) + suggested_sites(result.suggested)
        ),
    ]


def _classes(result: Measurements) -> list[str]:
    return format_table(_class_rows(result), remarks(result))


def _class_rows(result: Measurements) -> list[tuple[str, ...]]:
    figures, unit = result.figures, area_unit(result)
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
    return list(zip(*columns, strict=True))


def _matrix(result: Measurements) -> list[str]:
    if len(result.classes) > WIDEST_MATRIX or not result.matrix.any():
        return []
    rows = [[name, *map(amount, row)] for name, row in zip(result.classes, result.matrix, strict=True)]
    return format_table([["map \\ reference", *result.classes], *rows])


def _scenes(result: Measurements) -> list[str]:
    rows = [["scene", f"{element(result)}s", "overall", "class-averaged"]]
    for name, matrix in result.scenes:
        figures = Figures.of(matrix)
        rows.append([name, amount(matrix.sum()), percent(figures.overall), percent(figures.class_averaged)])
    return format_table(rows) if result.scenes else []
