"""The QGIS style of a layer of features: its colours, its labels and its attribute form.

Class names appear only as values, never inside an expression.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from rsclass.io.xml import xml_bytes, xml_text
from rsclass.legend import UNCLASSIFIED, Legend

# A drop-down in QGIS takes no typing. So this field lies under it, and QGIS copies what is typed there.
TYPED = "typed_name"
_NULL = "{2839923C-8B7D-419E-B84B-CA2FE9B80EC7}"  # how QGIS spells NULL in a drop-down
_NO_CLASS_COLOR = "#ffff00"
_CATEGORIES = "LayerConfiguration|Symbology|Labeling|Fields|Forms|AttributeTable"


@dataclass(frozen=True)
class VectorStyle:
    """How QGIS shows a layer.

    Attributes
    ----------
    field
        It holds each feature's class in ``legend``, as its name or as its code.
    legend
        None if no class is known yet.
    filled
        Whether the features are a map. If not, they are outlines, through which the scene shows.
    editable
        Whether the user enters ``field``.
    label
        A field that numbers the features. It is written beside them, and is read-only in the form.
    hidden
        Fields to leave out of the form and the table.
    """

    field: str
    legend: Legend | None
    filled: bool = False
    editable: bool = False
    label: str | None = None
    hidden: tuple[str, ...] = ()

    def added_columns(self, columns: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """The empty fields that the form needs besides ``columns``."""
        if not (self.editable and self.legend) or TYPED in map(str.lower, columns):
            return {}
        return {TYPED: np.full(len(columns[self.field]), None)}

    def qml(self, columns: Mapping[str, Any], geometry_type: str) -> bytes:
        """The style of a layer that has ``columns``."""
        root = Element("qgis", version="3.22.0", styleCategories=_CATEGORIES)
        by_code = np.asarray(columns[self.field]).dtype.kind == "i" and not self.editable
        self._add_renderer(root, by_code, geometry_type)
        if self.label:
            _add_labels(root, self.label, geometry_type)
            SubElement(SubElement(root, "editable"), "field", name=self.label, editable="0")
        self._add_form(root, ["fid", *columns])
        return xml_bytes(root)

    def _classes(self) -> list[tuple[int, str, str]]:
        shown = (entry for entry in self.legend or () if not self.editable or entry.name != UNCLASSIFIED)
        return [(entry.code, xml_text(entry.name), entry.color) for entry in shown]

    def _add_renderer(self, root: Element, by_code: bool, geometry_type: str) -> None:
        renderer = SubElement(root, "renderer-v2", type="categorizedSymbol", attr=self.field)
        categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
        rows = [(str(code) if by_code else name, name, color) for code, name, color in self._classes()]
        if self.editable:  # an empty value stands for all others
            rows.append(("", "no class yet, or a new one", _NO_CLASS_COLOR))
        for number, (value, label, color) in enumerate(rows):
            SubElement(categories, "category", value=value, label=label, symbol=str(number), render="true")
            symbols.append(_symbol(str(number), color, geometry_type, self.filled))

    def _add_form(self, root: Element, fields: list[str]) -> None:
        widgets: dict[str, tuple[str, dict]] = dict.fromkeys(fields, ("TextEdit", {}))
        hidden = [name for name in fields if name.lower() in ("fid", *self.hidden)]
        widgets |= dict.fromkeys(hidden, ("Hidden", {}))
        if self.editable and self.legend:
            choices = [{"": _NULL}, *({name: name} for _, name, _ in self._classes())]
            widgets[self.field] = ("ValueMap", {"map": choices})
            _add_typing(root, self.field)
        elif self.editable:  # a line that completes what has been typed before
            widgets[self.field] = ("UniqueValues", {"Editable": "true"})
        form = SubElement(root, "fieldConfiguration")
        table = SubElement(SubElement(root, "attributetableconfig"), "columns")
        for name, (kind, settings) in widgets.items():
            widget = SubElement(SubElement(form, "field", name=xml_text(name)), "editWidget", type=kind)
            SubElement(widget, "config").append(_option(settings))
            is_hidden = str(int(name in hidden))
            SubElement(table, "column", type="field", name=xml_text(name), hidden=is_hidden, width="-1")
        SubElement(root, "previewExpression").text = f'"{self.label or self.field}"'


def _add_typing(root: Element, field: str) -> None:
    """Copy ``TYPED`` into ``field``, and refuse a form in which the two differ."""
    SubElement(SubElement(root, "aliases"), "alias", field=TYPED, name="or a new class")
    # attribute() is NULL for a field that was deleted. A plain name would fail, and so blank the class.
    chosen = f"""coalesce(nullif(trim(attribute('{TYPED}')), ''), "{field}")"""
    SubElement(SubElement(root, "defaults"), "default", field=field, expression=chosen, applyOnUpdate="1")
    rule = {"exp": f'"{field}" IS {chosen}', "desc": "Clear the new class to choose one from the list."}
    SubElement(SubElement(root, "constraintExpressions"), "constraint", rule, field=TYPED)


def _symbol(name: str, color: str, geometry_type: str, filled: bool) -> Element:
    """An outline lies on a wider one that contrasts with it, to show on any scene."""
    kind, drawing, shape = "fill", "SimpleFill", {"style": "no"}
    if geometry_type.endswith("Point"):
        kind, drawing, shape = "marker", "SimpleMarker", {"name": "circle", "size": "4", "color": "0,0,0,0"}
    elif geometry_type.endswith("LineString"):
        kind, drawing, shape = "line", "SimpleLine", {}
    is_dark = sum(bytes.fromhex(color[1:])) < 384
    strokes = (("#ffffff" if is_dark else "#202020", "0.9"), (color, "0.5"))
    layers = [shape | {"outline_color": stroke, "outline_width": width} for stroke, width in strokes]
    symbol = Element("symbol", name=name, type=kind)
    for settings in [{"color": color, "outline_style": "no"}] if filled else layers:
        SubElement(symbol, "layer", {"class": drawing}).append(_option(settings))
    return symbol


def _add_labels(root: Element, field: str, geometry_type: str) -> None:
    root.set("labelsEnabled", "1")
    settings = SubElement(SubElement(root, "labeling", type="simple"), "settings")
    text = SubElement(settings, "text-style", fieldName=field, fontSize="9", textColor="0,0,0,255")
    text.set("textOpacity", "1")
    halo = {"bufferSize": "0.8", "bufferColor": "255,255,255,255", "bufferOpacity": "1"}
    SubElement(text, "text-buffer", halo, bufferDraw="1", bufferSizeUnits="MM")
    # Around a point, along a line or outside a polygon: clear of the ground that is to be judged.
    placement = {"Point": "0", "LineString": "2"}.get(geometry_type.removeprefix("Multi"), "8")
    SubElement(settings, "placement", placement=placement, dist="2", distUnits="MM")
    SubElement(settings, "rendering", drawLabels="1")


def _option(value: dict | list | str, **attributes: str) -> Element:
    """Nested settings, as QGIS stores them."""
    if isinstance(value, str):
        return Element("Option", attributes, type="QString", value=value)
    if isinstance(value, list):
        element = Element("Option", attributes, type="List")
        element.extend(_option(item) for item in value)
    else:
        element = Element("Option", attributes, type="Map")
        element.extend(_option(item, name=name) for name, item in value.items())
    return element
