"""QGIS styles for rasters. Without one, QGIS lists every entry of a map's palette: 256, or 65,536."""

from xml.etree.ElementTree import Element, SubElement

from rsclass.io.xml import xml_bytes, xml_text
from rsclass.legend import Legend

# The upper limit, colour and label of each step. In both layers, dark is where to look.
_STEPS = {
    "confidence": (
        ("0.5", "#67001f", "up to 50%"),
        ("0.7", "#d6403a", "50 to 70%"),
        ("0.9", "#fdb863", "70 to 90%"),
        ("inf", "#fff7e0", "over 90%"),
    ),
    "novelty": (
        ("1", "#f4f1f8", "up to 1: like the training samples"),
        ("1.5", "#c2a5cf", "1 to 1.5"),
        ("2", "#8e5fbf", "1.5 to 2"),
        ("inf", "#40004b", "over 2: unlike all training samples"),
    ),
}
_NO_GEOMETRY = "4"


def map_style(legend: Legend) -> bytes:
    """A style that lists a map's classes by name."""
    root, renderer = _document("paletted")
    palette = SubElement(renderer, "colorPalette")
    for entry in legend:
        label = xml_text(entry.name)
        SubElement(
            palette, "paletteEntry", value=str(entry.code), color=entry.color, alpha="255", label=label
        )
    return xml_bytes(root)


def layer_style(name: str) -> bytes:
    """The style of confidence or novelty. Its steps are fixed, so that two maps' layers can be compared."""
    root, renderer = _document("singlebandpseudocolor")
    shader = SubElement(SubElement(renderer, "rastershader"), "colorrampshader", colorRampType="DISCRETE")
    for limit, color, label in _STEPS[name]:
        SubElement(shader, "item", value=limit, color=color, alpha="255", label=label)
    return xml_bytes(root)


def _document(kind: str) -> tuple[Element, Element]:
    root = Element("qgis", version="3.22.0", styleCategories="Symbology")
    # QGIS also tries map.qml on map.shp, and would draw nothing. This makes it pass the style over.
    SubElement(root, "layerGeometryType").text = _NO_GEOMETRY
    return root, SubElement(SubElement(root, "pipe"), "rasterrenderer", type=kind, band="1", opacity="1")
