"""Comparing a run with an earlier result, and writing what changed."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from rsclass.accuracy.assessment import Assessment
from rsclass.accuracy.changes import Changes
from rsclass.accuracy.held_out_file import HeldOut
from rsclass.accuracy.options import AssessOptions
from rsclass.accuracy.paired import PairedFigures
from rsclass.accuracy.reference import open_reference
from rsclass.accuracy.same_ground import EarlierMaps, on_polygons, on_reference, renamed_classes
from rsclass.base.log import recorded_warnings
from rsclass.base.wording import counted
from rsclass.io.csv import write_csv
from rsclass.io.inputs import untracked
from rsclass.jobs.against.earlier import Earlier, scene_file
from rsclass.jobs.options import RunJob
from rsclass.labels.options import scene_labels
from rsclass.labels.samples import Samples
from rsclass.legend import MAX_CLASSES, UNCLASSIFIED, LandClass, Legend
from rsclass.maps.areas import MappedAreas
from rsclass.maps.read import NO_CLASS, MapFile
from rsclass.maps.transitions import MapPair, Transitions
from rsclass.maps.write import map_writer

FILES: tuple[str, ...] = ("changes.tif", "changes_scene[0-9]*.tif", "changes.csv", "changes.json")
_UNCHANGED = LandClass(1, "Unchanged", "#f4f4f4")


def write_changes(
    folder: Path,
    earlier: Earlier,
    samples: Samples,
    maps: Sequence[MapFile],
    held_out: HeldOut,
    assessment: Assessment,
    job: RunJob,
    reference_options: AssessOptions | None,
) -> Changes:
    """Write ``FILES`` straight into ``folder``, which the caller stages."""
    matches, figures, renames = earlier.matches(samples), dict[str, PairedFigures](), {}
    if earlier.held_out:
        renames = renamed_classes(samples, held_out, EarlierMaps(earlier.maps, earlier.held_out, matches))
        earlier = earlier.renamed(renames)
    moves, compared, unit = Counter[tuple[str, str]](), 0.0, "ha"
    with untracked():  # the earlier maps may be those that this run replaces
        for scene, number in enumerate(matches):
            if number is not None:
                pair = MapPair(earlier.maps[number], maps[scene])
                areas = pair.areas(job.threads)
                _write_raster(folder / scene_file("changes", scene), pair, areas, job.threads)
                table, unit = (areas.pixels, "pixels") if areas.hectares is None else (areas.hectares, "ha")
                compared += table.sum().item()
                for i, j in np.argwhere(_moved(areas)):
                    moves[pair.legend.names[i], pair.legend.names[j]] += table[i, j].item()
        if earlier.held_out:
            both = EarlierMaps(earlier.maps, earlier.held_out, matches)
            if reference_options is None:
                figures = on_polygons(
                    samples, held_out, both, earlier.model.feature_set.margin if earlier.model else 0
                )
            else:
                figures = _on_reference(samples, maps, both, assessment, job, reference_options)
    changes = Changes(
        earlier=earlier.name,
        moves=tuple((*names, area) for names, area in moves.most_common()),
        compared=compared,
        area_unit=unit,
        kind=assessment.kind,
        unit=assessment.unit,
        figures=figures,
        notes=(
            *(
                f"The earlier class '{old}' is taken as '{new}', as its labels now are."
                for old, new in renames.items()
            ),
            *_notes(earlier, figures, samples, assessment),
        ),
    )
    write_csv(
        folder / "changes.csv", [("from", "to", unit), *((a, b, round(n, 4)) for a, b, n in changes.moves)]
    )
    record = asdict(changes) | {"verdict": changes.verdict}
    (folder / "changes.json").write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    return changes


def _moved(areas: MappedAreas) -> np.ndarray:
    return (areas.pixels > 0) & ~np.eye(len(areas.pixels), dtype=bool)


def _write_raster(path: Path, pair: MapPair, areas: MappedAreas, threads: int | None) -> None:
    """A class for each move, and one for all that stayed."""
    names, moved = pair.legend.names, _moved(areas)
    legend, positions = Legend((_UNCHANGED,)), np.zeros(moved.size + 1, np.uint8)
    if moved.any():
        ranked = np.argsort(-areas.pixels * moved, axis=None, kind="stable")[: np.count_nonzero(moved)]
        # Here a move into or out of the unclassified pixels is a change like any other.
        groups = {
            (i, j): f"{names[i]} to {names[j]}" if rank < MAX_CLASSES - 2 else "Other changes"
            for rank, (i, j) in enumerate(divmod(int(each), len(names)) for each in ranked)
            if rank >= MAX_CLASSES - 2 or UNCLASSIFIED in (names[i], names[j])
        }
        found = Transitions.of(pair.legend, replace(areas, pixels=areas.pixels * moved), groups)
        legend = Legend((_UNCHANGED, *found.legend))
        positions[:-1][moved.ravel()] = found.positions[:-1][moved.ravel()] + 1
    positions[-1] = NO_CLASS
    with map_writer(path, pair.grid, legend, threads=threads) as out:
        for tile, pairs in pair.tiling().map(pair.read, "Writing the changes", threads):
            out.write(tile, positions[pairs])


def _on_reference(
    samples: Samples,
    maps: Sequence[MapFile],
    earlier: EarlierMaps,
    assessment: Assessment,
    job: RunJob,
    options: AssessOptions,
) -> dict[str, PairedFigures]:
    with recorded_warnings(quiet=True):  # the assessment has given them
        read = open_reference(
            job.reference, [each.grid for each in maps], maps[0].legend, options, samples.legend
        )
    try:
        labels = scene_labels(job.entries(), job.labels)
        return on_reference(samples, labels, maps, earlier, read, assessment, options.design)
    finally:
        if read.joined.labels.raster:
            read.joined.labels.raster.close()


def _notes(
    earlier: Earlier, figures: dict[str, PairedFigures], samples: Samples, assessment: Assessment
) -> Iterator[str]:
    held_out, unit = assessment.kind == "held-out", assessment.unit
    if earlier.edited:
        yield f"The map in {earlier.name} was edited after its run, and is compared as it is now."
    if earlier.held_out is None or (held_out and not len(earlier.held_out.mapped)):
        yield (
            f"{earlier.name} has no held_out.npz, so it cannot be scored where it may have been trained. "
            "To get one, repeat that run from its run.toml, with the labels that it had."
        )
    elif not figures:
        yield "No ground is left on which both results can be scored."
    elif held_out and (missing := len(np.unique(samples.group)) - next(iter(figures.values())).units):
        yield f"Left out, since one of the results cannot be scored there: {counted(missing, unit)}."
    if "new" in figures:
        yield f"If the new {unit}s were drawn where the earlier map was wrong, they favour this one."
    if not held_out and figures and earlier.held_out and len(earlier.held_out.corrected):
        yield f"The figure of {earlier.name} includes its corrections."
