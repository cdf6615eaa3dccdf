"""What a workbench has learned so far, and its classes as they come and go."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rsclass.base.wording import counted
from rsclass.labels.read import Labels
from rsclass.labels.samples import Samples
from rsclass.legend import ClassCount, LandClass, Legend, class_key, default_colors
from rsclass.training.model import Model

NO_CLASSES = Legend(())
NO_LABELS = "There are no labels yet. Draw a polygon for each of at least two classes."


@dataclass(frozen=True, eq=False, repr=False)
class Status:
    """A workbench after its last training. ``str()`` gives ``message``.

    Attributes
    ----------
    legend
        The labels' classes, also those that have no pixel.
    samples
        None while nothing is labelled.
    model
        None until two classes have pixels.
    notes
        What was dropped or assumed, a sentence each.
    """

    legend: Legend = NO_CLASSES
    samples: Samples | None = None
    model: Model | None = None
    notes: tuple[str, ...] = ()

    @property
    def counts(self) -> dict[str, ClassCount]:
        """The ``features`` (polygons) and ``pixels`` of each class of ``legend``, by name."""
        found = self.samples.counts if self.samples is not None else {}
        return {name: found.get(name, ClassCount(0, 0)) for name in self.legend.names}

    @property
    def message(self) -> str:
        """What the model was trained on, or what to do to get one."""
        if self.samples is None:
            return NO_LABELS
        names = self.samples.legend.merged()[0].names
        if not names:
            return "No label covers a valid pixel of the scene yet. Draw polygons where it has data."
        if self.model is None:
            return f"Only one class, '{names[0]}', has pixels so far. Label a second class to get a map."
        polygons = counted(self.model.provenance.polygons, "polygon")
        return f"Trained on {len(self.samples):,} pixels from {polygons} in {len(self.model.legend)} classes."

    def __str__(self) -> str:
        return self.message

    __repr__ = __str__


def extended(known: Legend, found: Legend) -> Legend:
    """``known`` and the new classes of ``found``. These keep their code and colour where that is free."""
    classes: dict[str, LandClass] = {class_key(entry.name): entry for entry in known}
    for entry in found:
        others = Legend(tuple(classes.values()))
        if earlier := classes.get(class_key(entry.name)):
            entry = replace(entry, code=earlier.code, color=earlier.color)
        else:
            if entry.code in others.codes:
                entry = replace(entry, code=max(others.codes) + 1)
            if entry.color in others.colors:
                entry = replace(entry, color=default_colors([entry.name], others.colors)[0])
        classes[class_key(entry.name)] = entry
    return Legend(tuple(sorted(classes.values(), key=lambda entry: entry.code)))


def recoded(files: Sequence[list[Labels]], known: Legend) -> list[list[Labels]]:
    """Each scene's ``files`` with the codes and colours of ``known``. Scenes still share their lists."""
    keys = list(map(class_key, files[0][0].legend.names))
    legend = Legend(tuple(entry for entry in known if class_key(entry.name) in keys))
    positions = list(map(list(map(class_key, legend.names)).index, keys))
    changed = {id(own): [file.recoded(legend, positions) for file in own] for own in files}
    return [changed[id(own)] for own in files]
