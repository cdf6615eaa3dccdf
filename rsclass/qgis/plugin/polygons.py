"""The layer of training polygons: reading it, adding to it, and its classes and their style."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFeatureRequest,
    QgsFillSymbol,
    QgsGeometry,
    QgsProject,
    QgsRendererCategory,
    QgsVectorLayer,
    QgsVectorLayerUtils,
    QgsWkbTypes,
)
from qgis.PyQt.QtGui import QColor

from .sources import Problem, text_of, write_layer

CLASS, REASON = "class", "reason"  # by its reason, rsclass knows a suggested site from a drawn polygon
FIELDS = f"field={CLASS}:string(80)&field={REASON}:string(200)"
STYLED = "rsclass/styled"


def new_layer(path: str, crs: QgsCoordinateReferenceSystem) -> None:
    empty = QgsVectorLayer(f"MultiPolygon?{FIELDS}", "", "memory")
    empty.setCrs(crs)
    write_layer(empty, path)


def start_editing(layer: QgsVectorLayer) -> None:
    if not (layer.isEditable() or layer.startEditing()):
        raise Problem(f"The layer {layer.name()} cannot be edited. Export it as a GeoPackage, and use that.")


def save_edits(layer: QgsVectorLayer, stop: bool = True) -> None:
    if layer.isEditable() and not layer.commitChanges(stop):
        raise Problem(f"The edits of {layer.name()} cannot be saved. {' '.join(layer.commitErrors())}")


def shape_text(geometry: QgsGeometry) -> str | None:
    """Hexadecimal WKB, with straight segments in place of curves."""
    if geometry.isNull():
        return None
    straight = QgsGeometry(geometry.constGet().segmentize())
    straight.get().dropMValue()
    return bytes(straight.asWkb()).hex()


def shape_from(text: str) -> QgsGeometry:
    geometry = QgsGeometry()
    geometry.fromWkb(bytes.fromhex(text))
    return geometry


class Polygons:
    """A layer and its class field. Changes go to QGIS's edit buffer, so that Undo works as usual."""

    def __init__(self, layer: QgsVectorLayer, field: str) -> None:
        self.layer, self.field = layer, field

    def rows(self) -> list[list]:
        """Each polygon's id, shape, class and reason, saved or not."""
        fields = self.layer.fields()
        columns = [fields.lookupField(self.field), fields.lookupField(REASON)]
        return [
            [each.id(), shape_text(each.geometry()), *(text_of(each[k]) if k >= 0 else None for k in columns)]
            for each in self.layer.getFeatures()
        ]

    def uses(self) -> dict[str, int]:
        """How many polygons have each value of the class field."""
        request = QgsFeatureRequest().setFlags(QgsFeatureRequest.Flag.NoGeometry)
        values = (text_of(each[self.field]) for each in self.layer.getFeatures(request))
        return Counter(value for value in values if value is not None)

    @property
    def known(self) -> list[dict[str, Any]]:
        """The classes' order and colours, and those that have no polygon yet. The project keeps them."""
        return json.loads(self.layer.customProperty(f"rsclass/classes/{self.field}", "[]"))

    @known.setter
    def known(self, classes: list[dict[str, Any]]) -> None:
        kept = [{"value": each["value"], "color": each.get("color")} for each in classes]
        self.layer.setCustomProperty(f"rsclass/classes/{self.field}", json.dumps(kept))

    def attribute(self, value: str) -> Any:
        """A class as the field holds it."""
        field = self.layer.fields().field(self.field)
        if field.isNumeric() and not value.lstrip("-").isdecimal():
            raise Problem(f"The field '{self.field}' holds numbers, so a class must be a whole number.")
        if not field.isNumeric() and 0 < field.length() < len(value.encode()):
            raise Problem(f"'{value}' is too long for the field '{self.field}'. Choose a shorter name.")
        return int(value) if field.isNumeric() else value

    def placed(self, geometry: QgsGeometry, crs: QgsCoordinateReferenceSystem) -> QgsGeometry:
        """A shape of ``crs`` in the layer's own."""
        moved = QgsGeometry(geometry)
        moved.transform(QgsCoordinateTransform(crs, self.layer.crs(), QgsProject.instance()))
        return moved

    def add(self, geometry: QgsGeometry, value: str, reason: str = "") -> None:
        layer, geometry = self.layer, QgsGeometry(geometry)
        start_editing(layer)
        if QgsWkbTypes.isMultiType(layer.wkbType()):
            geometry.convertToMultiType()
        values = {layer.fields().lookupField(self.field): self.attribute(value)}
        layer.beginEditCommand(f"Add {value}")
        if reason:
            if layer.fields().lookupField(REASON) < 0:
                layer.addAttribute(QgsVectorLayer(f"None?{FIELDS}", "", "memory").fields().field(REASON))
            values[layer.fields().lookupField(REASON)] = reason
        added = layer.addFeature(QgsVectorLayerUtils.createFeature(layer, geometry, values))
        layer.endEditCommand()
        layer.triggerRepaint()
        if not added:
            raise Problem(f"The layer {layer.name()} takes no new polygons. Export it as a GeoPackage.")

    def find(self, geometry: QgsGeometry) -> int | None:
        """The id of the polygon of this shape. Ids themselves change when edits are saved."""
        near = self.layer.getFeatures(geometry.boundingBox())
        return next((each.id() for each in near if each.geometry().isGeosEqual(geometry)), None)

    def class_of(self, number: int) -> str | None:
        return text_of(self.layer.getFeature(number)[self.field])

    def relabel(self, number: int, value: str) -> None:
        start_editing(self.layer)
        column, attribute = self.layer.fields().lookupField(self.field), self.attribute(value)
        self.layer.beginEditCommand(f"Change to {value}")
        self.layer.changeAttributeValue(number, column, attribute)
        self.layer.endEditCommand()
        self.layer.triggerRepaint()

    def style(self, classes: list[dict[str, Any]]) -> None:
        """Outline the polygons in their classes' colours, unless the user has a style by class already."""
        wanted = [
            (sorted({each["value"], *each["spellings"]}), each["color"], each["name"]) for each in classes
        ]
        ours, text = self.layer.customProperty(STYLED), json.dumps([self.field, wanted])
        if ours == text or not (ours or self.layer.renderer().type() == "singleSymbol"):
            return
        categories = [
            QgsRendererCategory(values if len(values) > 1 else values[0], _symbol(color), name)
            for values, color, name in [*wanted, ([None], "#808080", "no class")]
        ]
        self.layer.setRenderer(QgsCategorizedSymbolRenderer(self.field, categories))
        self.layer.setCustomProperty(STYLED, text)
        self.layer.triggerRepaint()


def _symbol(color: str) -> QgsFillSymbol:
    """The black edge shows a polygon on the map of its own class."""
    symbol = QgsFillSymbol.createSimple({"style": "no", "outline_color": "black", "outline_width": "0.9"})
    inner = symbol.symbolLayer(0).clone()
    inner.setStrokeColor(QColor(color))
    inner.setStrokeWidth(0.5)
    symbol.appendSymbolLayer(inner)
    return symbol
