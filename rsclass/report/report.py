"""What the client gets: report.html, accuracy.json and the tables."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rsclass.accuracy import text as wording
from rsclass.accuracy.assessment import Assessment
from rsclass.accuracy.matrix import Figures, ratio
from rsclass.accuracy.options import ReportOptions
from rsclass.grid.grid import Grid, crs_title
from rsclass.grid.ground import pixel_size
from rsclass.io.csv import write_csv
from rsclass.io.staging import PathLike
from rsclass.maps.read import MapFile
from rsclass.report import tables
from rsclass.report.pages import write_page
from rsclass.report.pictures import file_name, view
from rsclass.scenes.scene import Scene

FILES = ("report.html", "accuracy.json", *tables.NAMES)


def write_assessment(
    folder: PathLike,
    assessment: Assessment,
    map_file: MapFile | Sequence[MapFile],
    scene: Scene | Sequence[Scene] | None = None,
    options: ReportOptions | None = None,
) -> None:
    """Write ``FILES`` straight into ``folder``, which the caller stages. Several maps each have a scene."""
    folder, options = Path(folder), options or ReportOptions()
    maps = list(map_file) if isinstance(map_file, Sequence) else [map_file]
    scenes = list(scene) if isinstance(scene, Sequence) else [scene] + [None] * (len(maps) - 1)
    text = json.dumps(assessment.as_dict(), indent=2, allow_nan=False)
    (folder / "accuracy.json").write_text(text + "\n", encoding="utf-8")
    for name, rows in tables.tables(assessment).items():
        write_csv(folder / name, rows)
    # A stratified sample over-represents rare map classes, so only its rows can be compared.
    along = 1 if assessment.estimates else 0
    write_page(
        folder / "report.html",
        "report.html",
        title=options.title or "Land-cover map",
        facts=_facts(assessment, maps, scenes, options),
        result=assessment,
        wording=wording,
        views=[view(*pair) for pair in zip(maps, scenes, strict=True)],
        legend=maps[0].legend,
        shades=ratio(assessment.matrix, assessment.matrix.sum(axis=along, keepdims=True)),
        scenes=[(name, matrix.sum(), Figures.of(matrix)) for name, matrix in assessment.scenes],
        making=maps[0].tags.get("method"),
    )


def _facts(
    assessment: Assessment, maps: list[MapFile], scenes: Sequence[Scene | None], options: ReportOptions
) -> dict[str, str | None]:
    def stated(name: str) -> str:
        values = (
            each.tags.get(name) or (scene and getattr(scene.info, name))
            for each, scene in zip(maps, scenes, strict=True)
        )
        return getattr(options, name) or _distinct(values)

    return {
        "Author": options.author,
        "Sensor": stated("sensor"),
        "Scene date": stated("date"),
        "Pixel size": _distinct(_pixel(each.grid) for each in maps),
        "Coordinate system": _distinct(crs_title(each.grid.crs) for each in maps if each.grid.crs),
        "Reference": options.reference_source or (assessment.source and file_name(assessment.source)),
        "Reference field": assessment.reference_field,
    }


def _distinct(values: Any) -> str:
    return ", ".join(dict.fromkeys(filter(None, values)))


def _pixel(grid: Grid) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(
        dict.fromkeys(f"{float(f'{side:.3g}'):g} m" for side in pixel_size(grid) or ())
    )
