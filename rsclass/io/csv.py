"""Reading workbooks and CSV tables as people save them, and writing CSV for spreadsheets."""

import csv
import io
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from rsclass.base.shared_state import ProcessWide
from rsclass.base.wording import flag, listing
from rsclass.errors import InputError
from rsclass.io.inputs import local_input
from rsclass.io.staging import PathLike
from rsclass.legend import Legend

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DELIMITERS = ",;\t|"
_HEADER_DEPTH = 30  # rows searched for the header, below any titles


def column_key(name: str) -> str:
    """A column's name without the case, spaces and punctuation that people vary."""
    return re.sub(r"[\W_]+", "", name).casefold()


def find_column(columns: Iterable[str], *names: str) -> str | None:
    """The first of ``names`` that is among ``columns``, as they spell it. An exact spelling comes first."""
    columns = list(columns)
    spellings = {column_key(str(column)): column for column in reversed(columns)}
    found = (name if name in columns else spellings.get(column_key(name)) for name in names)
    return next((column for column in found if column is not None), None)


@dataclass(frozen=True)
class Table:
    """Trimmed text cells. Every row is as wide as ``header``; ``lines`` are their numbers in the file."""

    name: str
    header: tuple[str, ...]
    rows: list[list[str]]
    lines: list[int]

    def find(self, *names: str) -> str | None:
        """The first of ``names`` that is a column, as the file spells it."""
        return find_column(self.header, *names)

    def column(self, name: str) -> list[str]:
        position = self.header.index(name)
        return [row[position] for row in self.rows]


def read_table(path: str | os.PathLike, expected: Collection[str] = (), sheet: str | None = None) -> Table:
    """Read a workbook, or a UTF-8 table separated by commas, semicolons, tabs or bars.

    Parameters
    ----------
    path
        The file.
    expected
        Column names, in any case. The header is the first row that has the most of them or, if none
        has any, the first row of several cells. Titles above it and empty rows are skipped.
    sheet
        Needed where several sheets of a workbook have as many of those columns.
    """
    name, keys = local_input(path).name, {column_key(column) for column in expected}
    try:
        if name.lower().endswith(WORKBOOKS):
            rows = _sheet_rows(Path(path), keys, sheet)
        else:
            with _long_cells:
                text = Path(path).read_text(encoding="utf-8-sig")
                delimiter = max(_DELIMITERS, key=lambda mark: _header(_rows(text[:65536], mark), keys))
                rows = list(_rows(text, delimiter, strict=True))
        rows = rows[_header(rows, keys).position :]
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except csv.Error as error:
        raise InputError(f"Cannot read {name} as CSV: {error}. Check its quotation marks.") from None
    if not rows:
        raise InputError(f"{name} is empty. It needs a row of column names, and rows below it.")
    return _to_table(name, rows[0][1], rows[1:])


def _rows(text: str, delimiter: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """The line and cells of each row that holds anything and is no comment."""
    lines = (line.rstrip(" \n") + "\n" for line in io.StringIO(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    for cells in reader:
        row = [from_text(cell.strip()) for cell in cells]
        if any(row) and not (row[0].startswith("# ") and not any(row[1:])):
            yield reader.line_num, row


@ProcessWide
@contextmanager
def _long_cells() -> Iterator[None]:
    """A polygon is often longer than the 128 kB that Python allows a cell."""
    before = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(before)


class _Header(NamedTuple):
    """A row that may be the header. The greater is the likelier."""

    known: int = 0
    several_cells: bool = False
    height: int = -_HEADER_DEPTH
    filled: int = 0
    position: int = 0


def _header(rows: Iterable[tuple[int, list[str]]], expected: set[str]) -> _Header:
    candidates = [_Header()]
    for position, (_, row) in enumerate(islice(rows, _HEADER_DEPTH)):
        filled = sum(map(bool, row))
        known = len(expected & set(map(column_key, row))) if filled > 1 else 0
        candidates.append(_Header(known, filled > 1, -position, filled, position))
    return max(candidates)


def _sheet_rows(path: Path, expected: set[str], sheet: str | None) -> list[tuple[int, list[str]]]:
    """The line and cells of each row that holds anything, in the sheet that holds the table."""
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        with open(path, "rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for title in book.sheet_names:
                cells = book.get_sheet_by_name(title, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                # A workbook stores the class 3 as 3.0.
                texts = (
                    [str(c).removesuffix(".0") if isinstance(c, float) else str(c).strip() for c in row]
                    for row in cells
                )
                sheets[title] = [(line, row) for line, row in enumerate(texts, 1) if any(row)]
    except CalamineError as error:
        raise InputError(
            f"Cannot read {path.name} as a workbook: {error}. Save it as .xlsx, with no password."
        ) from None
    # Two columns make a table, such as lon and lat. Further ones make no sheet likelier.
    known = {title: min(_header(rows, expected).known, 2) for title, rows in sheets.items() if rows}
    best = [title for title in known if known[title] == max(known.values())]
    chosen = find_column(sheets, sheet) if sheet else best[0] if len(best) == 1 else None
    if chosen is None and known:
        raise InputError(
            f"{path.name} has the sheets {listing(known)}. Save one as a file of its own or, for labels, "
            f"choose it with {flag('layer')}."
        )
    return sheets[chosen] if chosen else []


def _to_table(name: str, header: list[str], body: list[tuple[int, list[str]]]) -> Table:
    named = [position for position, column in enumerate(header) if column]
    keys = [header[position].casefold() for position in named]
    if repeated := next((key for key in keys if keys.count(key) > 1), None):
        raise InputError(f"{name} has two columns named '{repeated}'. Rename or delete one.")
    rows, lines = [], []
    for line, row in body:
        if any(row[named[-1] + 1 :]) and len(row) > len(header):
            raise InputError(
                f"Line {line} of {name} has {len(row)} cells, but there are {len(header)} column names. "
                "Put quotation marks around values that contain the separator."
            )
        if row != header:  # joined files repeat it
            row += [""] * (len(header) - len(row))
            rows.append([row[position] for position in named])
            lines.append(line)
    return Table(name, tuple(header[position] for position in named), rows, lines)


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
