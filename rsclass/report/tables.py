"""An assessment's tables, as rows for CSV files. An undefined figure is an empty cell."""

from collections.abc import Mapping, Sequence
from typing import Any

from rsclass.accuracy import text as wording
from rsclass.accuracy.assessment import Assessment, plain
from rsclass.accuracy.matrix import Figures, Interval
from rsclass.base.wording import MAPPED_AREA

NAMES = ("confusion.csv", "accuracy.csv", "areas.csv", "strata.csv", "scenes.csv")


def tables(result: Assessment) -> dict[str, list[list[Any]]]:
    """The tables that ``result`` has, by file name."""
    every = (_confusion(result), _accuracy(result), _areas(result), _strata(result), _scenes(result))
    return {name: rounded(rows) for name, rows in zip(NAMES, every, strict=True) if len(rows) > 1}


def rounded(rows: Sequence[Sequence]) -> list[list[Any]]:
    return [[round(cell, 6) if isinstance(cell, float) else cell for cell in row] for row in plain(rows)]


def _rows(columns: Mapping[str, Any]) -> list[Sequence]:
    return [list(columns), *zip(*columns.values(), strict=True)]


def _confusion(result: Assessment) -> list[Sequence]:
    rows = ([name, *row] for name, row in zip(result.classes, result.matrix, strict=True))
    return [["map (rows) / reference (columns)", *result.classes], *rows]


def _accuracy(result: Assessment) -> list[Sequence]:
    """One figure a row, so that each can say what kind it is."""
    figures, intervals, none = result.figures, result.intervals, Interval()
    entries = [
        ("overall", "", figures.overall, intervals.overall, ""),
        ("class-averaged", "", figures.class_averaged, none, ""),
        ("kappa", "", figures.kappa, none, ""),
        ("quantity disagreement", "", figures.quantity, none, ""),
        ("allocation disagreement", "", figures.allocation, none, ""),
    ]
    for k, (name, remark) in enumerate(zip(result.classes, wording.remarks(result), strict=True)):
        entries += [
            ("user's", name, figures.users[k], intervals.users[k], remark),
            ("producer's", name, figures.producers[k], intervals.producers[k], remark),
            ("F1", name, figures.f1[k], none, remark),
        ]
    kind = wording.heading(result)
    rows = ([*first, interval.low, interval.high, remark, kind] for *first, interval, remark in entries)
    return [["figure", "class", "value", "low95", "high95", "remark", "kind"], *rows]


def _areas(result: Assessment) -> list[Sequence]:
    columns: dict[str, Any] = {"code": result.legend.codes, "class": result.classes}
    unit = wording.area_unit(result)
    if estimates := result.estimates:
        columns |= {
            f"adjusted area ({unit})": estimates.areas,
            f"low95 ({unit})": [each.low for each in estimates.area_intervals],
            f"high95 ({unit})": [each.high for each in estimates.area_intervals],
            "remark": wording.remarks(result),
        }
    columns[f"{MAPPED_AREA} ({unit})"] = result.mapped_area
    columns[f"{MAPPED_AREA} (pixels)"] = result.mapped_pixels
    return _rows(columns)


def _strata(result: Assessment) -> list[Sequence]:
    if result.estimates is None or result.advice is None:
        return []
    strata, area = result.estimates.strata, f"area ({wording.area_unit(result)})"
    counts = {"points": strata.points, "blank": strata.blanks, "points to add": result.advice.points}
    return _rows({"stratum": strata.names, area: strata.areas, **counts})


def _scenes(result: Assessment) -> list[Sequence]:
    rows: list[Sequence] = [
        ["scene", f"{wording.element(result)}s", "overall", "class-averaged", "kappa", "kind"]
    ]
    kind = wording.heading(result)
    for name, matrix in result.scenes:
        figures = Figures.of(matrix)
        rows.append([name, matrix.sum(), figures.overall, figures.class_averaged, figures.kappa, kind])
    return rows
