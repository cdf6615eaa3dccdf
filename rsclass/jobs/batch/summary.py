"""What became of each scene of a batch."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from rsclass.base.tables import html_table
from rsclass.base.wording import MAPPED_AREA
from rsclass.io.csv import write_csv
from rsclass.jobs.batch.records import Record
from rsclass.jobs.batch.scenes import BatchScene

SHOWN = 20  # scenes in a notebook's table
NAME = "summary.csv"
COLUMNS = ("scene", "map", "status", "error", "shift_warning")

Status = Literal["made", "skipped", "failed"]


@dataclass(frozen=True)
class SceneResult:
    """One scene's row of the summary.

    Attributes
    ----------
    map
        The map's name in the batch's folder. For a scene that failed, any file there is from an earlier run.
    pixels, hectares
        The mapped area of each class, not corrected for error. Without a CRS there are no hectares.
    """

    scene: str
    map: str
    status: Status
    error: str | None = None
    shift: str | None = None
    pixels: dict[str, int] | None = None
    hectares: dict[str, float] | None = None

    @classmethod
    def of(cls, entry: BatchScene, status: Status, record: Record) -> Self:
        areas = record.mapped_pixels, record.mapped_hectares
        return cls(entry.label, entry.map_name, status, None, record.shift, *areas)

    @classmethod
    def failure(cls, entry: BatchScene, reason: str) -> Self:
        return cls(entry.label, entry.map_name, "failed", reason)


@dataclass(frozen=True, repr=False)
class Batch:
    """What `batch` did, in the order of its scenes. ``str()`` gives the counts."""

    folder: Path
    outcomes: tuple[SceneResult, ...]

    @property
    def summary(self) -> Path:
        return self.folder / NAME

    @property
    def maps(self) -> list[Path]:
        """The maps that are up to date, whether made now or before."""
        return [self.folder / outcome.map for outcome in self.outcomes if outcome.status != "failed"]

    @property
    def failed(self) -> list[SceneResult]:
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]

    def _repr_html_(self) -> str:
        rows = [(each.scene, each.status, each.error or each.map) for each in self.outcomes[:SHOWN]]
        more = [f"{self.summary} lists all {len(self.outcomes):,}."] if self.outcomes[SHOWN:] else []
        return html_table(str(self), [("scene", "status", "result"), *rows], more)

    @property
    def failure(self) -> str | None:
        """The error with which the command ends, if any scene failed."""
        if not self.failed:
            return None
        return f"{len(self.failed):,} of {len(self.outcomes):,} scenes failed. See {self.summary}."

    def __str__(self) -> str:
        counts = Counter(outcome.status for outcome in self.outcomes)
        shifted = sum(outcome.shift is not None for outcome in self.outcomes)
        line = f"{counts['made']:,} made, {counts['skipped']:,} skipped, {counts['failed']:,} failed"
        line += f"; {shifted:,} with a shift warning" if shifted else ""
        return f"{line}.\nWrote {self.summary}"

    __repr__ = __str__


def is_summary(path: Path) -> bool:
    """Whether ``path`` is a batch's summary, with no column of someone's own."""
    if not os.path.isfile(path):
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        header = file.readline(2**20).rstrip()
    return header.startswith(",".join(COLUMNS)) and header.endswith(f'{MAPPED_AREA} (pixels)"')


def write_summary(path: Path, classes: list[str], outcomes: tuple[SceneResult, ...]) -> None:
    def row(outcome: SceneResult) -> list[object]:
        hectares = [outcome.hectares and round(outcome.hectares[name], 4) for name in classes]
        pixels = [outcome.pixels and outcome.pixels[name] for name in classes]
        name = None if outcome.status == "failed" else outcome.map
        return [outcome.scene, name, outcome.status, outcome.error, outcome.shift, *hectares, *pixels]

    areas = [f"{name}: {MAPPED_AREA} ({unit})" for unit in ("ha", "pixels") for name in classes]
    write_csv(path, [[*COLUMNS, *areas], *map(row, outcomes)])
