"""The classes that the dock lists, named and coloured as `run` would."""

from typing import Any

from rsclass.jobs.config import read_config
from rsclass.jobs.options import RunJob
from rsclass.labels.classes import UNLABELLED_CODES, found_classes, listed_as, read_legend
from rsclass.legend import UNCLASSIFIED, class_key, default_colors
from rsclass.maps.read import open_map


def list_classes(known: list[dict[str, Any]], uses: dict[str, int], config: str | None) -> list[dict]:
    """The ``known`` classes in their order and colours, then the others among the field's values.

    ``uses`` counts the polygons of each value. A class has the ``value`` that new polygons get, and all the
    ``spellings`` that the layer has of it. Its name and colour come from the config's legend, if any.
    """
    listed = read_legend(read_config(config, RunJob).get("legend")) if config else []
    spellings = sorted(
        uses, key=lambda text: (not text.isdecimal(), text.zfill(15 * text.isdecimal()).lower())
    )
    values = [*(each["value"] for each in known), *spellings]
    found, positions = found_classes(values, [uses.get(value, 0) for value in values], UNLABELLED_CODES)
    colors = {class_key(each["value"]): each.get("color") for each in known}
    rows: list[dict] = []
    for position, entry in enumerate(found):
        own = [text for text, at in zip(spellings, positions[len(known) :], strict=True) if at == position]
        described = listed_as(entry, listed) or entry
        rows.append(
            {
                "value": entry.title,
                "name": described.name or entry.title,
                "color": described.color or colors.get(class_key(entry.title)),
                "spellings": own,
                "polygons": sum(uses[text] for text in own),
            }
        )
    plain = [row for row in rows if not row["color"]]
    taken = [row["color"] for row in rows if row["color"]]
    for row, color in zip(plain, default_colors([row["name"] for row in plain], taken), strict=True):
        row["color"] = color
    return rows


def map_classes(path: str, order: list[str]) -> list[dict]:
    """The classes that a reference point of this map can have. Those named in ``order`` come first."""
    places = {class_key(name): place for place, name in enumerate(order)}
    with open_map(path) as map_file:
        classes = [entry for entry in map_file.legend if entry.name != UNCLASSIFIED]
    classes.sort(key=lambda entry: places.get(class_key(entry.name), len(order)))
    return [{"value": entry.name, "name": entry.name, "color": entry.color} for entry in classes]
