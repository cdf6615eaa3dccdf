"""What heads a report or a map sheet: who made it, for whom, and from what."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

from rsclass.accuracy.options import SheetOptions
from rsclass.grid.grid import Grid, crs_title
from rsclass.grid.ground import pixel_size
from rsclass.maps.read import MapFile


def default_title(map_file: MapFile) -> str:
    return "Land-cover change" if map_file.shows_change else "Land-cover map"


def page_facts(maps: Sequence[MapFile], options: SheetOptions, scenes: Iterable[Any] = ()) -> dict[str, str]:
    """Texts by their labels; empty where unknown. ``scenes`` are the `SceneInfo` of the maps' scenes."""

    def stated(name: str) -> str:
        tagged = _distinct(each.tags.get(name) for each in maps)
        return getattr(options, name) or tagged or _distinct(getattr(scene, name) for scene in scenes)

    return {
        "Client": options.client or "",
        "Author": options.author or "",
        "Date of issue": options.issued or date.today().isoformat(),
        "Sensor": stated("sensor"),
        "Scene date": stated("date"),
        "Clouds": " ".join(filter(None, (each.tags.get("clouds") for each in maps))),
        "Pixel size": _distinct(_pixel(each.grid) for each in maps),
        "Coordinate system": _distinct(crs_title(each.grid.crs) for each in maps if each.grid.crs),
    }


def _distinct(values: Iterable[str | None]) -> str:
    return ", ".join(dict.fromkeys(filter(None, values)))


def _pixel(grid: Grid) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(
        dict.fromkeys(f"{float(f'{side:.3g}'):g} m" for side in pixel_size(grid) or ())
    )
