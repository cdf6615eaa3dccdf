"""Places to step through with one key each: suggested sites, doubtful polygons and reference points."""

from __future__ import annotations

from typing import Any, NamedTuple

from qgis.core import QgsCoordinateReferenceSystem, QgsGeometry, QgsVectorLayer

from .polygons import Polygons, save_edits, shape_from
from .sources import Problem, text_of

REFERENCE = "reference"


class Stop(NamedTuple):
    shape: QgsGeometry
    remark: str = ""


class Tour:
    """``label`` gives the stop at ``place`` a class, and ``caption`` says what to look at there."""

    blind = False  # whether the map must stay hidden

    def __init__(self, polygons: Polygons, crs: QgsCoordinateReferenceSystem, stops: list[Stop]) -> None:
        self.polygons, self.crs, self.stops, self.place = polygons, crs, stops, 0

    def label(self, value: str) -> None:
        raise NotImplementedError

    def caption(self) -> str:
        raise NotImplementedError

    def advance(self) -> None:
        self.place += 1

    def finish(self) -> str:
        """Tidy up, and say what is left to do."""
        return ""


class Sites(Tour):
    """A site that gets a class becomes a training polygon."""

    def __init__(self, polygons: Polygons, found: dict[str, Any]) -> None:
        stops = [Stop(shape_from(shape), reason) for shape, reason in found["sites"]]
        if not stops:
            raise Problem("No even, unlabelled ground is left to suggest.")
        super().__init__(polygons, QgsCoordinateReferenceSystem.fromWkt(found["crs"]), stops)

    def label(self, value: str) -> None:
        shape, reason = self.stops[self.place]
        shape = self.polygons.placed(shape, self.crs)
        if (number := self.polygons.find(shape)) is None:
            self.polygons.add(shape, value, reason)
        else:
            self.polygons.relabel(number, value)

    def caption(self) -> str:
        return f"Site {self.place + 1} of {len(self.stops)}. {self.stops[self.place].remark}"


class Doubts(Tour):
    def __init__(self, polygons: Polygons, doubtful: list[tuple[str, str]]) -> None:
        super().__init__(polygons, polygons.layer.crs(), [Stop(shape_from(s), why) for s, why in doubtful])

    def label(self, value: str) -> None:
        if (number := self.polygons.find(self.stops[self.place].shape)) is not None:
            self.polygons.relabel(number, value)

    def caption(self) -> str:
        shape, why = self.stops[self.place]
        number = self.polygons.find(shape)
        state = "has been reshaped or deleted" if number is None else f"is {self.polygons.class_of(number)}"
        return f"Doubtful polygon {self.place + 1} of {len(self.stops)} {state}. Held out, {why}."


class Points(Tour):
    """The points of a sample in the file's order, from the first that has no class. Each is saved at once."""

    blind = True

    def __init__(self, layer: QgsVectorLayer) -> None:
        if layer.fields().lookupField(REFERENCE) < 0:
            raise Problem(f"{layer.name()} has no field '{REFERENCE}'. Choose a sample that rsclass drew.")
        features = [each for each in layer.getFeatures() if each.hasGeometry()]
        super().__init__(
            Polygons(layer, REFERENCE), layer.crs(), [Stop(each.geometry()) for each in features]
        )
        self._ids = [each.id() for each in features]
        self._values = [(text_of(each[REFERENCE]) or "").strip() for each in features]
        self.place = -1
        self.advance()

    def label(self, value: str) -> None:
        self.polygons.relabel(self._ids[self.place], value)
        save_edits(self.polygons.layer, stop=False)
        self._values[self.place] = value

    def advance(self) -> None:
        later = range(self.place + 1, len(self.stops))
        self.place = next((place for place in later if not self._values[place]), len(self.stops))

    def caption(self) -> str:
        given = f" It is labelled {self._values[self.place]}." if self._values[self.place] else ""
        return f"Point {self.place + 1} of {len(self.stops)}; {self._values.count('')} left.{given}"

    def finish(self) -> str:
        if not self.polygons.layer.isModified():
            self.polygons.layer.rollBack()  # leaves edit mode
        left = self._values.count("")
        return f"Points without a class: {left}." if left else "Every point has a class. Now press Assess."
