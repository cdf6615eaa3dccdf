"""CSV files in which users' text stays text."""

import csv
import re
from collections.abc import Iterable
from typing import Any

from rsclass.io.outputs import PathLike
from rsclass.legend import Legend

# What a spreadsheet would run as a formula. A plain signed number is not one.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def as_text(cell: Any) -> Any:
    """``cell``, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """Undo ``as_text``, for a table that is read back."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def write_csv(path: PathLike, rows: Iterable[Iterable[Any]]) -> None:
    """Write ``rows``, the header first, as UTF-8; None is an empty cell. The caller stages ``path``.

    The file starts with a byte order mark, without which Excel garbles all but ASCII.
    """
    with open(path, "w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(map(as_text, row) for row in rows)


def write_legend(path: PathLike, legend: Legend) -> None:
    """Write ``code,name,color``."""
    write_csv(path, [("code", "name", "color"), *((entry.code, entry.name, entry.color) for entry in legend)])
