"""A map's legend as raster files hold it: a tag, a palette, category names and an attribute table."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import rasterio.shutil
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader, MemoryFile

from rsclass.io.xml import xml_text
from rsclass.legend import LandClass, Legend, default_colors

LEGEND_TAG = "legend"
SYNONYMS_TAG = "transitions"  # in a map of change: other names for its classes
# Category names are listed by position, so a code of 22531 would take 22531 blank rows. The table has none.
_MAX_CATEGORY = 1023
_INTEGER, _REAL, _TEXT = 0, 1, 2  # GDAL's types of column
_NAME, _VALUE, _RED, _GREEN, _BLUE = 2, 5, 6, 7, 8  # and their uses


def rgb(color: str) -> tuple[int, ...]:
    """Red, green and blue of ``#rrggbb``."""
    return tuple(bytes.fromhex(color[1:]))


def color_table(legend: Legend) -> np.ndarray:
    """RGBA for each of the 256 positions; nodata is transparent."""
    table = np.zeros((256, 4), np.uint8)
    table[:, :3] = 255
    for position, color in enumerate(legend.colors):
        table[position] = (*rgb(color), 255)
    return table


def legend_tag(legend: Legend) -> str:
    return json.dumps([{"code": int(c.code), "name": c.name, "color": c.color} for c in legend])


def tagged_legend(dataset: DatasetReader) -> Legend | None:
    """The legend that rsclass stored in a map, if it has one."""
    try:
        entries = json.loads(dataset.tags()[LEGEND_TAG])
        classes = [
            LandClass(int(entry["code"]), str(entry["name"]), _color(rgb(entry["color"])))
            for entry in entries
        ]
    except (KeyError, TypeError, ValueError):  # no tag, or another program's tag of the same name
        return None
    return Legend(tuple(classes)) if classes else None


def synonyms_tag(synonyms: Sequence[LandClass]) -> str:
    return json.dumps([(entry.code, entry.name, entry.map_class) for entry in synonyms])


def tagged_synonyms(tags: Mapping[str, str]) -> tuple[LandClass, ...]:
    try:
        rows = json.loads(tags[SYNONYMS_TAG])
        return tuple(LandClass(int(code), str(name), "#000000", str(target)) for code, name, target in rows)
    except (KeyError, TypeError, ValueError):
        return ()


def band_element(legend: Legend) -> Element:
    """The part of a ``.aux.xml`` sidecar from which GDAL and QGIS take class names."""
    band = Element("PAMRasterBand", band="1")
    names = {entry.code: xml_text(entry.name) for entry in legend}
    if min(names) >= 0 and max(names) <= _MAX_CATEGORY:
        categories = SubElement(band, "CategoryNames")
        for code in range(max(names) + 1):
            SubElement(categories, "Category").text = names.get(code, "")
    table = SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    columns = [("code", _INTEGER if max(map(abs, names)) < 2**31 else _REAL, _VALUE), ("name", _TEXT, _NAME)]
    columns += [("red", _INTEGER, _RED), ("green", _INTEGER, _GREEN), ("blue", _INTEGER, _BLUE)]
    for index, column in enumerate(columns):
        definition = SubElement(table, "FieldDefn", index=str(index))
        for tag, value in zip(("Name", "Type", "Usage"), column, strict=True):
            SubElement(definition, tag).text = str(value)
    for index, entry in enumerate(legend):
        row = SubElement(table, "Row", index=str(index))
        for value in (entry.code, names[entry.code], *rgb(entry.color)):
            SubElement(row, "F").text = str(value)
    return band


def described_legend(dataset: DatasetReader, codes: Sequence[int]) -> Legend:
    """The legend of any class raster that holds ``codes``. An unnamed class is called by its code."""
    tagged = tagged_legend(dataset) or Legend(())
    codes = sorted({*codes, *tagged.codes})
    names, colors = _described(dataset)
    names |= zip(tagged.codes, tagged.names, strict=True)
    colors |= zip(tagged.codes, tagged.colors, strict=True)
    names = {code: names.get(code) or str(code) for code in codes}
    uses = Counter(names.values())
    names = {code: name if uses[name] == 1 else f"{name} ({code})" for code, name in names.items()}
    plain = [code for code in codes if code not in colors]
    colors |= zip(plain, default_colors([names[code] for code in plain], colors.values()), strict=True)
    return Legend(tuple(LandClass(code, names[code], colors[code]) for code in codes))


def _color(parts: Sequence[int]) -> str:
    red, green, blue = parts[:3]
    return "#" + bytes((red, green, blue)).hex()


def _described(dataset: DatasetReader) -> tuple[dict[int, str], dict[int, str]]:
    """Names and colours by code. rasterio reads neither categories nor tables, but a VRT spells both out."""
    with MemoryFile(ext=".vrt") as memory:
        rasterio.shutil.copy(dataset, memory.name, driver="VRT")
        root = ElementTree.fromstring(memory.read().decode(errors="replace"))
    names = {code: (entry.text or "").strip() for code, entry in enumerate(root.iter("Category"))}
    palette = dataset.colormap(1) if dataset.colorinterp[0] == ColorInterp.palette else {}
    colors = {code: _color(parts) for code, parts in palette.items()}
    uses = [_use(column) for column in root.iter("FieldDefn")]
    for index, row in enumerate(root.iter("Row")):
        cells = dict(zip(uses, (cell.text or "" for cell in row), strict=False))
        try:
            code = int(float(cells.get(_VALUE, index)))
            names[code] = names.get(code) or cells.get(_NAME, "").strip()
            colors.setdefault(code, _color([int(cells[part]) for part in (_RED, _GREEN, _BLUE)]))
        except (KeyError, ValueError):  # a table need not have colours
            continue
    return names, colors


def _use(column: Element) -> int:
    """What a table's column is for. Many programs mark none, and rely on the customary headings."""
    heading = column.findtext("Name", "").lower().replace("_", "")
    customary = {"value": _VALUE, "class": _NAME, "classname": _NAME, "classnames": _NAME, "name": _NAME}
    return int(column.findtext("Usage", "0")) or customary.get(heading, 0)
