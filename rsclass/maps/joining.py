"""One legend for several maps, whose classes are matched by name."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rsclass.base.log import log
from rsclass.errors import InputError
from rsclass.legend import MAX_CLASSES, LandClass, Legend, class_key, default_colors
from rsclass.maps.read import NO_CLASS, MapFile


def joined_legend(files: Sequence[MapFile]) -> tuple[Legend, list[np.ndarray]]:
    """One class for each name, and for each map a table from its positions to the new ones.

    A class keeps the code and colour that it first has, unless an earlier class has taken them.
    """
    firsts: dict[str, LandClass] = {}
    keys = [_keys(file.legend) for file in files]
    for file, own in zip(files, keys, strict=True):
        if firsts and own and firsts.keys().isdisjoint(own):
            log.warning(
                "%s shares no class name with the maps before it, so its classes are added.", file.name
            )
        firsts |= {key: entry for key, entry in zip(own, file.legend, strict=True) if key not in firsts}
    if not 0 < len(firsts) <= MAX_CLASSES:
        raise InputError(f"The maps have {len(firsts)} class names in all; a map holds 1 to {MAX_CLASSES}.")
    classes: dict[str, LandClass] = {}
    highest = max(entry.code for entry in firsts.values())
    for key, entry in firsts.items():
        if entry.code in (other.code for other in classes.values()):
            highest += 1
            entry = replace(entry, code=highest)
        if entry.color in (taken := [other.color for other in classes.values()]):
            entry = replace(entry, color=default_colors([entry.name], taken)[0])
        classes[key] = entry
    order = sorted(classes, key=lambda key: classes[key].code)
    tables = [np.array([*map(order.index, own), *[NO_CLASS] * (256 - len(own))], np.uint8) for own in keys]
    return Legend(tuple(classes[key] for key in order)), tables


def _keys(legend: Legend) -> list[str]:
    """Names without regard to case or spacing, except where only that tells two of a map's classes apart."""
    folded = [class_key(name) for name in legend.names]
    return [key if folded.count(key) == 1 else name for key, name in zip(folded, legend.names, strict=True)]
