"""Keeping the codes and colours of an earlier result, while classes come and go."""

from collections.abc import Sequence
from dataclasses import replace

from rsclass.labels.classes import ClassDescription, listed_as
from rsclass.legend import UNCLASSIFIED, LandClass, Legend, class_key, default_colors


def kept_legend(
    now: Legend, earlier: Sequence[LandClass], listed: Sequence[ClassDescription]
) -> list[ClassDescription]:
    """A legend in which the classes of ``now`` are as they were ``earlier``, and new ones come after all.

    What the user has ``listed`` comes first, and a class that is a number keeps it. Classes that have gone
    stay listed, so that none hands its code on.
    """
    before = {class_key(entry.name): entry for entry in earlier}
    classes = {class_key(entry.title): entry for entry in listed}
    for entry in now:
        found = ClassDescription(entry.code if entry.name == str(entry.code) else None, entry.name)
        stated = listed_as(found, listed) or found
        classes[class_key(entry.name)] = replace(stated.completed(found), map_class=entry.map_class)
    codes = {entry.code for entry in classes.values()}
    merged = {class_key(entry.map_class) for entry in now if entry.map_class}
    for key, old in before.items():
        if key in classes or not (old.name == UNCLASSIFIED or old.code in codes or key in merged):
            code = None if old.code in codes else old.code
            kept = ClassDescription(code, old.name, old.color)
            classes[key] = classes.get(key, kept).completed(kept)
            codes.add(classes[key].code)
    highest = max(0, *(code or 0 for code in codes), *(entry.code for entry in earlier))
    for entry in now:
        stated = classes[key := class_key(entry.name)]
        highest += stated.code is None
        taken = [each.color for each in classes.values() if each.color]
        color = entry.color if entry.color not in taken else default_colors([entry.name], taken)[0]
        classes[key] = stated.completed(ClassDescription(highest, entry.name, color))
    return list(classes.values())
