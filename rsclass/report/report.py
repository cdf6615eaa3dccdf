"""What the client gets: report.html, accuracy.json and the tables."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from rsclass.accuracy import text as wording
from rsclass.accuracy.assessment import Assessment
from rsclass.accuracy.matrix import Figures, ratio
from rsclass.accuracy.options import ReportOptions
from rsclass.io.csv import write_csv
from rsclass.io.staging import PathLike
from rsclass.maps.read import MapFile
from rsclass.report import tables
from rsclass.report.facts import default_title, page_facts
from rsclass.report.pages import write_page
from rsclass.report.pictures import file_name, view
from rsclass.report.summary import summary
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
    facts = page_facts(maps, options, [each.info for each in scenes if each])
    reference = options.reference_source or (assessment.source and file_name(assessment.source))
    write_page(
        folder / "report.html",
        "report.html",
        title=options.title or default_title(maps[0]),
        facts=facts | {"Reference": reference},
        options=options,
        summary=summary(assessment, maps[0].shows_change, facts["Sensor"], facts["Scene date"]),
        result=assessment,
        wording=wording,
        views=[view(*pair, options.display_bands) for pair in zip(maps, scenes, strict=True)],
        shades=ratio(assessment.matrix, assessment.matrix.sum(axis=along, keepdims=True)),
        scenes=[(name, matrix.sum(), Figures.of(matrix)) for name, matrix in assessment.scenes],
        making=maps[0].tags.get("method"),
    )
