"""What the client gets of a change between two maps: report.html and the tables."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rsclass.accuracy.matrix import ratio
from rsclass.accuracy.options import PageOptions
from rsclass.accuracy.text import FALSE_CHANGE, amount, percent
from rsclass.base.wording import MAPPED_AREA
from rsclass.io.csv import write_csv
from rsclass.maps.areas import mapped_areas
from rsclass.maps.read import MapFile
from rsclass.maps.transitions import FromTo, MapPair
from rsclass.report import tables
from rsclass.report.facts import default_title, page_facts
from rsclass.report.pages import write_page
from rsclass.report.pictures import LONGEST, map_view, view
from rsclass.report.sheet_text import sheet_text
from rsclass.report.summary import series

FILES = ("report.html", "from_to.csv", "gain_loss.csv")
_NAMED = 3  # changes and classes, in the summary


def signed(area: float) -> str:
    return ("+" if area > 0 else "-" if area < 0 else "") + amount(abs(area))


def write_change(
    folder: Path,
    pair: MapPair,
    table: FromTo,
    changes: MapFile,
    dates: tuple[str, str],
    cautions: Sequence[str],
    options: PageOptions,
) -> None:
    """Write ``FILES`` straight into ``folder``, which the caller stages. ``changes`` is the map of them."""
    names, note = table.legend.names, f"{table.unit}; {MAPPED_AREA}"
    for name, header, body in (
        ("from_to.csv", [f"from (rows) / to (columns), {note}", *names], table.areas),
        ("gain_loss.csv", ["class", *(f"{column} ({note})" for column in FromTo.BALANCE)], table.balance),
    ):
        write_csv(
            folder / name, tables.rounded([header, *([n, *row] for n, row in zip(names, body, strict=True))])
        )
    before, after = (map_view(index, pair.grid, pair.legend) for index in pair.pictures(LONGEST))
    areas = mapped_areas(changes).sizes
    write_page(
        folder / "report.html",
        "change.html",
        title=options.title or default_title(changes),
        facts=page_facts([changes], options),
        options=options,
        summary=_summary(table, dates),
        warning=FALSE_CHANGE,
        cautions=cautions,
        sources=[sheet_text(each, None, None).accuracy for each in pair.maps],
        dates=dates,
        table=table,
        signed=signed,
        shades=ratio(table.areas, table.areas.sum(axis=1, keepdims=True)),
        both=replace(after, under=before.map, labels=dates, gaps=before.gaps or after.gaps),
        changes=view(changes, None),
        transitions=[
            (areas[k], changes.legend.classes[k]) for k in np.argsort(-areas, kind="stable") if areas[k]
        ],
        making=changes.tags["method"],
    )


def _summary(table: FromTo, dates: tuple[str, str]) -> list[str]:
    def size(area: float) -> str:
        return f"{amount(area)} {table.unit}"

    names, total, moved = table.legend.names, table.areas.sum(), table.changed
    opening = f"This report compares the land cover of {size(total)} between {dates[0]} and {dates[1]}."
    if not moved.any():
        return [f"{opening} The maps show no change."]
    largest = [divmod(k, len(names)) for k in np.argsort(-moved, axis=None)[:_NAMED] if moved.flat[k]]
    changes = [f"{names[i]} to {names[j]} ({size(moved[i, j])})" for i, j in largest]
    before, after, _, _, net = table.balance.T
    balances = [
        f"{names[k]} {'grew' if net[k] > 0 else 'shrank'} from {amount(before[k])} to {size(after[k])}"
        for k in np.argsort(-abs(net), kind="stable")[:_NAMED]
        if net[k]
    ]
    return [
        f"{opening} Change is mapped on {size(moved.sum())}, or {percent(moved.sum() / total)} of it.",
        f"The largest {'changes are' if len(changes) > 1 else 'change is'} {series(changes)}."
        + (f" On balance, {series(balances)}." if balances else ""),
    ]
