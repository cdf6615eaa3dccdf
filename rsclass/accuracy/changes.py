"""What a run changed since an earlier result, and how that is said."""

from dataclasses import dataclass

from rsclass.accuracy.measurements import Kind
from rsclass.accuracy.paired import PairedFigures
from rsclass.accuracy.text import amount, format_table, percent
from rsclass.base.tables import html_table
from rsclass.base.wording import counted

LISTED = 8  # moves; changes.csv has them all
_PARTS = {"all": "", "shared": " in both runs", "new": " new"}
_FIGURES: dict[Kind, str] = {
    "held-out": "Held-out agreement on the same {unit}s",
    "reference": "Agreement on the same reference {unit}s",
    "probability-sample": "Map accuracy from the same {unit}s",
}


@dataclass(frozen=True, eq=False, repr=False)
class Changes:
    """What a run changed since the result ``earlier``. ``str()`` gives a summary.

    Attributes
    ----------
    moves
        The earlier class, the new class and the area of each move, the largest first.
    compared, area_unit
        The area that both maps classify, and "ha" or, without a CRS, "pixels".
    kind, unit
        As in the run's assessment.
    figures
        Both results on the same units. The first decides the ``verdict``. The keys are "all", and "shared"
        and "new" if units were added.
    """

    earlier: str
    moves: tuple[tuple[str, str, float], ...]
    compared: float
    area_unit: str
    kind: Kind
    unit: str
    figures: dict[str, PairedFigures]
    notes: tuple[str, ...]

    @property
    def headline(self) -> str:
        moved = sum(area for *_, area in self.moves)
        if not moved:
            return f"Against {self.earlier}: no pixel changed class"
        share = percent(moved / self.compared)
        return f"Against {self.earlier}: {amount(moved)} {self.area_unit} ({share} of the map) changed class"

    @property
    def verdict(self) -> str | None:
        """Whether the figures differ by more than noise."""
        if not self.figures:
            return None
        part, found = next(iter(self.figures.items()))
        changed, where = found.better + found.worse, f" on the new {self.unit}s" if part == "new" else ""
        if not changed:
            return f"No {self.unit} is mapped better or worse."
        test = f"p-value {_p_value(found)}, paired by {self.unit}"
        if found.significant:
            direction = "better" if found.after > found.before else "worse"
            return f"This run is {direction}{where} by more than noise ({test})."
        # Five signs that all agree have a chance of 1 in 16.
        reason = (
            f" Only {counted(changed, self.unit)} changed, and it takes six to tell." if changed < 6 else ""
        )
        return f"The difference{where} could be noise ({test}).{reason}"

    def tables(self) -> list[tuple[str, list[list[str]]]]:
        """The moves and the figures: a caption, and rows of which the first is the heading."""
        moves = [[f"{before} to {after}", amount(area)] for before, after, area in self.moves[:LISTED]]
        if rest := self.moves[LISTED:]:
            moves.append([counted(len(rest), "other move"), amount(sum(area for *_, area in rest))])
        figures = [
            [
                f"{f.units:,}{_PARTS[part]}",
                percent(f.before),
                percent(f.after),
                f"{f.better:,}",
                f"{f.worse:,}",
                _p_value(f),
            ]
            for part, f in self.figures.items()
        ]
        heading = [f"{self.unit}s", "before", "now", "better", "worse", "p"]
        tables = [(self.headline, [["move", self.area_unit], *moves])]
        return (
            [*tables, (_FIGURES[self.kind].format(unit=self.unit), [heading, *figures])]
            if figures
            else tables
        )

    @property
    def remarks(self) -> list[str]:
        return [*filter(None, [self.verdict]), *self.notes]

    def __str__(self) -> str:
        blocks = ([title, *(format_table(rows) if rows[1:] else ())] for title, rows in self.tables())
        return "\n".join(["\n\n".join(map("\n".join, blocks)), *(f"  {remark}" for remark in self.remarks)])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        *others, last = self.tables()
        return "".join(html_table(*table) for table in others) + html_table(*last, self.remarks)


def _p_value(figures: PairedFigures) -> str:
    return "<0.001" if figures.p_value < 0.001 else f"{figures.p_value:.3f}"
