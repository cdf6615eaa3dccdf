"""``rsclass change``: what became of each class between two maps."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rsclass.accuracy.text import FALSE_CHANGE, amount, format_table
from rsclass.base.log import log
from rsclass.base.tables import html_table
from rsclass.base.wording import MAPPED_AREA, flag, listed
from rsclass.classification.finishing import finish, margin
from rsclass.errors import InputError, OutputError
from rsclass.grid.tiles import Tile
from rsclass.io.csv import write_legend
from rsclass.io.gdal import gdal_settings
from rsclass.io.staging import staged_folder
from rsclass.jobs.functions import job_function
from rsclass.jobs.options import ChangeJob
from rsclass.labels.classes import read_legend
from rsclass.labels.renaming import rename_classes, warn_of_unused_rows
from rsclass.legend import UNCLASSIFIED, Legend, class_key
from rsclass.maps.areas import MappedAreas, mapped_areas, to_mapped_areas
from rsclass.maps.corrected import CorrectedArea
from rsclass.maps.groups import read_groups
from rsclass.maps.legend_tags import SYNONYMS_TAG, synonyms_tag
from rsclass.maps.read import MapFile, open_map
from rsclass.maps.transitions import FromTo, MapPair, Transitions, synonyms
from rsclass.maps.write import map_writer
from rsclass.report.change import FILES as REPORT_FILES
from rsclass.report.change import signed, write_change
from rsclass.report.pictures import file_name

FILES = ("map.tif", "legend.csv", *REPORT_FILES)
_SMOOTHING = re.compile(r"pixels within \d+|\d+ majority filter|fewer than \d+ pixels")  # in a map's method


@dataclass(frozen=True, eq=False, repr=False)
class Change:
    """What `change` made. ``legend`` is that of the map of transitions. ``str()`` gives the summary."""

    folder: Path
    map: Path
    legend: Legend
    table: FromTo

    def _shown(self) -> tuple[str, list[list[str]], list[str]]:
        """A title, a table, and the sentences after it."""
        rows = [
            [name, *map(amount, areas[:-1]), signed(areas[-1])]
            for name, areas in zip(self.table.legend.names, self.table.balance, strict=True)
        ]
        after = [
            f"{FALSE_CHANGE} Draw one on {self.map} with `rsclass sample`.",
            f"Wrote map.tif, report.html and more into {self.folder}",
        ]
        return f"Change in {self.table.unit} ({MAPPED_AREA})", [["class", *FromTo.BALANCE], *rows], after

    def __str__(self) -> str:
        title, rows, after = self._shown()
        return "\n\n".join(["\n".join([title, *format_table(rows)]), *after])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return html_table(*self._shown())


@job_function(ChangeJob, "before", "after", "output")
def change(job: ChangeJob) -> Change:
    """Compare two maps of one place, and write the map of transitions, its tables and a report into a folder.

    The result's ``table.areas[i, j]`` went from class ``i`` of ``table.legend`` to class ``j``.
    """
    if (Path(job.output) / "accuracy.json").exists():  # it would pass for the accuracy of the new map
        raise OutputError(f"{job.output} holds the accuracy of another map. Choose another folder.")
    with (
        gdal_settings(),
        staged_folder(job.output, FILES, job.overwrite, (job.before, job.after, job.groups)) as folder,
        open_map(job.before, job.threads) as before,
        open_map(job.after, job.threads) as after,
    ):
        unused, complete = rename_classes(job.legend, [before, after])
        cautions = _class_cautions(before, after) + _smoothing_cautions(before, after)
        pair, dates = MapPair(before, after), _dates(job, before, after)
        groups = read_groups(job.groups, pair.legend)
        plain = pair.areas(job.threads)
        transitions = Transitions.of(pair.legend, plain, groups)
        legend = _recoloured(transitions.legend, job)
        if not complete:
            keys = set(map(class_key, legend.names))
            warn_of_unused_rows([row for row in unused if class_key(row.name) not in keys], pair.legend)
        tags = _tags(job, pair, dates) | {SYNONYMS_TAG: synonyms_tag(synonyms(pair.legend, groups))}
        areas = _write_map(folder / "map.tif", pair, replace(transitions, legend=legend), tags, job)
        table = FromTo.of(pair.legend, areas)
        cautions += _ground_cautions(pair, table, dates, job)
        for caution in cautions:
            log.warning("%s", caution)
        if job.mmu:
            cautions.append(
                f"Dissolving the patches of fewer than {job.mmu} pixels took the change from "
                f"{amount(FromTo.of(pair.legend, plain).changed.sum())} to {amount(table.changed.sum())} "
                f"{table.unit}. The areas of each date therefore differ from those of its own map."
            )
        write_legend(folder / "legend.csv", legend)
        with open_map(folder / "map.tif") as written:
            write_change(folder, pair, table, written, dates, cautions, job)
    return Change(Path(job.output), Path(job.output) / "map.tif", legend, table)


def _write_map(
    path: Path, pair: MapPair, transitions: Transitions, tags: dict, job: ChangeJob
) -> MappedAreas:
    """Write the transitions, and return the from-to table of what was written."""

    def make(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        grown = tile.grown(margin(None, job.mmu), pair.grid.shape)
        pairs, inner = pair.read(grown), tile.within(grown)
        index = transitions.positions[pairs]
        pairs, plain, index = pairs[inner], index[inner], finish(index, None, job.mmu)[inner]
        dissolved = index != plain
        pairs[dissolved] = transitions.commonest[index[dissolved]]
        return index, pair.count(tile, pairs)

    total = np.zeros((2, len(pair.legend), len(pair.legend)))
    with map_writer(path, pair.grid, transitions.legend, tags=tags, threads=job.threads) as out:
        for tile, (index, counts) in pair.tiling().map(make, "Mapping change", job.threads):
            out.write(tile, index)
            total += counts
    return to_mapped_areas(pair.grid, total)


def _recoloured(legend: Legend, job: ChangeJob) -> Legend:
    """The user's legend may also have rows for transitions and groups."""
    colors = {class_key(row.name): row.color for row in read_legend(job.legend)}
    return Legend(tuple(replace(c, color=colors.get(class_key(c.name)) or c.color) for c in legend))


def _dates(job: ChangeJob, before: MapFile, after: MapFile) -> tuple[str, str]:
    """What to call the two maps: their dates, or else whatever tells them apart."""
    first, second = job.before_date or before.tags.get("date"), job.after_date or after.tags.get("date")
    if first and second and first[:4].isdigit() and second[:4].isdigit() and first[:4] > second[:4]:
        log.warning(
            "The first map is of %s and the second of %s, so gains and losses are swapped.", first, second
        )
    names = [first or file_name(before.name), second or file_name(after.name)]
    return (names[0], names[1]) if names[0] != names[1] else ("the first date", "the second date")


def _tags(job: ChangeJob, pair: MapPair, dates: tuple[str, str]) -> dict[str, str | None]:
    sentences = [f"The maps of {dates[0]} and {dates[1]} were compared pixel by pixel."]
    if not pair.is_aligned:
        sentences.append("The second was resampled to the grid of the first, by nearest neighbour.")
    if job.mmu:
        sentences.append(f"Patches of fewer than {job.mmu} pixels were dissolved into their surroundings.")
    for date, each in zip(dates, pair.maps, strict=True):
        made = each.tags.get("method"), CorrectedArea.of_maps([each.tags])
        if method := " ".join(str(part) for part in made if part):
            sentences.append(f"\nThe map of {date}: {method}")
    sensors = dict.fromkeys(each.tags["sensor"] for each in pair.maps if "sensor" in each.tags)
    given = job.before_date, job.after_date
    dated = all(date or "date" in each.tags for date, each in zip(given, pair.maps, strict=True))
    return {
        "method": " ".join(sentences),
        "clouds": " ".join(each.tags["clouds"] for each in pair.maps if "clouds" in each.tags) or None,
        "sensor": job.sensor or ", ".join(sensors) or None,
        "date": " to ".join(dates) if dated else None,
    }


def _class_cautions(before: MapFile, after: MapFile) -> list[str]:
    first, second = (
        {class_key(name): name for name in each.legend.names if name != UNCLASSIFIED}
        for each in (before, after)
    )
    if first.keys().isdisjoint(second):
        raise InputError(
            f"The maps share no class name: {before.name} has {listed(first.values()) or 'none'}, and "
            f"{after.name} has {listed(second.values()) or 'none'}. Name them alike with {flag('legend')}."
        )
    return [
        f"Only the {which} map has {listed(alone)}, so all of that counts as change."
        for which, own, other in (("first", first, second), ("second", second, first))
        if (alone := [name for key, name in own.items() if key not in other])
    ]


def _smoothing_cautions(before: MapFile, after: MapFile) -> list[str]:
    """By default each training chooses its own vote."""
    methods = [each.tags.get("method") for each in (before, after)]
    if not all(methods) or len({frozenset(_SMOOTHING.findall(method or "")) for method in methods}) == 1:
        return []
    return [
        "The two maps were smoothed differently, and that alone poses as change. Make both with the same "
        f"{flag('smooth')}, {flag('majority')} and {flag('mmu')}."
    ]


def _ground_cautions(pair: MapPair, table: FromTo, dates: tuple[str, str], job: ChangeJob) -> list[str]:
    """Where the table's totals are less than a map's own."""
    found = []
    for date, each in zip(dates, pair.maps, strict=True):
        areas = mapped_areas(each, job.threads)
        whole = areas.sizes.sum()
        if areas.unit == table.unit and (missed := whole - table.areas.sum()) > 0.005 * whole:
            found.append(
                f"Of the map of {date}, {amount(missed)} {table.unit} ({missed / whole:.0%}) are left out of "
                "the from-to figures, because one of the two maps has no class there."
            )
    return found
