"""The areas and the accuracy that a map sheet states. They are those of the map's report, if it has one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rsclass.accuracy.assessment import Assessment
from rsclass.accuracy.matrix import Interval
from rsclass.accuracy.text import FALSE_CHANGE, HEADINGS, MEANINGS, amount, percent, span
from rsclass.base.wording import MAPPED_AREA, counted, flag
from rsclass.errors import InputError
from rsclass.io.gdal import display_name
from rsclass.io.inputs import local_input
from rsclass.maps.areas import MappedAreas, mapped_areas
from rsclass.maps.corrected import CorrectedArea
from rsclass.maps.read import MapFile

RECORD = "accuracy.json"


@dataclass(frozen=True)
class SheetText:
    """``rows`` are the colour, name and area of each class; one that the map lacks has no colour."""

    rows: Sequence[tuple[str | None, str, str]]
    areas_note: str
    accuracy: str
    meaning: str


def sheet_text(map_file: MapFile, assessment: Any, threads: int | None) -> SheetText:
    """``assessment`` is an `Assessment`, its folder or its file. Without, the one beside the map serves."""
    areas = mapped_areas(map_file, threads)
    if assessment is not None:
        return _assessed(map_file, areas, assessment)
    try:
        return _assessed(map_file, areas, Path(map_file.files[0]).with_name(RECORD))
    except (InputError, IndexError):  # there is none, or it is of another map
        return _as_mapped(map_file, areas, "Not assessed.", FALSE_CHANGE if map_file.shows_change else "")


def _assessed(map_file: MapFile, areas: MappedAreas, source: Any) -> SheetText:
    name = "The assessment" if isinstance(source, Assessment) else display_name(source)
    try:
        record = source.as_dict() if isinstance(source, Assessment) else _read_record(Path(source))
        counts = dict(zip(record["codes"], record["mapped_area"]["pixels"], strict=True))
        said = _accuracy(record), MEANINGS[record["kind"]].format(unit=record["unit"])
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{name} holds no assessment. Give {flag('assessment')} the folder that `rsclass assess` wrote."
        ) from None
    own = dict(zip(map_file.legend.codes, areas.pixels.tolist(), strict=True))
    if any(counts.get(code, 0) != own.get(code, 0) for code in counts | own):
        raise InputError(
            f"{name} is not of {map_file.name}: their classes' pixels differ. Assess this map, and give "
            f"both commands the same {flag('legend')}, if any."
        )
    if "estimates" not in record:
        return _as_mapped(map_file, areas, *said)
    note = "Adjusted areas: corrected for the map's errors, with 95% intervals."
    if any(record["estimates"]["too_narrow"]):
        note += " * The interval may be too narrow."
    return SheetText(_adjusted_rows(map_file, record, areas.unit), note + _corrected(map_file), *said)


def _corrected(map_file: MapFile) -> str:
    corrected = CorrectedArea.of_maps([map_file.tags])
    return f" {corrected}" if corrected and corrected.pixels else ""


def _read_record(path: Path) -> dict[str, Any]:
    return json.loads(local_input(path / RECORD if path.is_dir() else path).read_bytes())


def _as_mapped(map_file: MapFile, areas: MappedAreas, accuracy: str, meaning: str) -> SheetText:
    pairs = [
        each
        for each in zip(map_file.legend, areas.sizes, strict=True)
        if each[1] or not map_file.shows_change
    ]
    rows = [(entry.color, entry.name, f"{amount(size)} {areas.unit}") for entry, size in pairs]
    return SheetText(rows, f"{MAPPED_AREA.capitalize()}.{_corrected(map_file)}", accuracy, meaning)


def _adjusted_rows(map_file: MapFile, record: dict[str, Any], unit: str) -> Sequence[tuple]:
    estimates, own = record["estimates"], {entry.code: entry for entry in map_file.legend}
    areas, halves = (np.array(estimates[key], float) for key in (f"area_{unit}", "area_ci95"))
    total, rows = sum(stratum[f"area_{unit}"] for stratum in estimates["strata"]), []
    for k, (code, name) in enumerate(zip(record["codes"], record["classes"], strict=True)):
        text = "n/a" if np.isnan(areas[k]) else f"{amount(areas[k])} {unit}"
        if not np.isnan(halves[k]):
            ends = Interval(max(areas[k] - halves[k], 0), min(areas[k] + halves[k], total), halves[k])
            text += f" ({span(ends, area=True)})"
        text += "*" if estimates["too_narrow"][k] else ""
        rows.append(
            (own[code].color, own[code].name, text)
            if code in own
            else (None, f"{name} (not on the map)", text)
        )
    return rows


def _accuracy(record: dict[str, Any]) -> str:
    unit, overall = record["unit"], record["overall_accuracy"]
    text = f"{HEADINGS[record['kind']].format(unit=unit)}: {percent(np.nan if overall is None else overall)}"
    if ends := record["intervals95"]["overall_accuracy"]:
        text += f" (95% interval {percent(ends[0])} to {percent(ends[1])})"
    return (
        f"{text}, on {counted(int(np.sum(record['matrix'])) if unit == 'point' else record['units'], unit)}."
    )
