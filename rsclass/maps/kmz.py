"""A map as an overlay for Google Earth."""

import html
import zipfile
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from PIL import Image
from rasterio.transform import from_bounds

from rsclass.grid.align import Alignment
from rsclass.grid.grid import Grid, apply_transform
from rsclass.grid.tiles import Tile, Tiling
from rsclass.io.xml import xml_bytes, xml_text
from rsclass.legend import Legend
from rsclass.maps.covering import covering_grid
from rsclass.maps.legend_tags import color_table
from rsclass.maps.read import NO_CLASS, MapFile

OVERLAY_PIXELS = 4096  # a side; graphics cards that Google Earth runs on all take a texture of this size


def write_kmz(path: Path, map_file: MapFile, title: str, threads: int | None = None) -> None:
    """Write the map in lon/lat as a ground overlay, with its legend as the description."""
    grid = covering_grid([map_file], "EPSG:4326")
    # Degrees are not square on the ground, so the pixels are made finer than the map's where there is room.
    shape = min(4 * grid.height, OVERLAY_PIXELS), min(4 * grid.width, OVERLAY_PIXELS)
    xs, ys = apply_transform(
        grid.transform, np.array([0, 0, 1, 1]) * grid.width, np.array([0, 1, 0, 1]) * grid.height
    )
    xs = xs - 360 * round(xs.mean() / 360) if np.ptp(xs) < 360 else np.array([-180, 180])
    box = {"north": min(ys.max(), 90), "south": max(ys.min(), -90), "east": xs.max(), "west": xs.min()}
    transform = from_bounds(box["west"], box["south"], box["east"], box["north"], shape[1], shape[0])
    alignment = Alignment.of(Grid(*shape, transform, grid.crs), map_file.grid, map_file.name)
    index = np.empty(shape, np.uint8)
    read = partial(alignment.classes, map_file.read, missing=NO_CLASS)
    for tile, part in Tiling(shape, (512, 512)).map(read, "Drawing", threads):
        index[tile.within(Tile(0, 0, *shape))] = part
    image = Image.fromarray(index)
    image.putpalette(color_table(map_file.legend)[:, :3].tobytes())
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("doc.kml", _kml(title, map_file.legend, box))
        with archive.open("map.png", "w") as file:
            image.save(file, "png", transparency=NO_CLASS, compress_level=3)


def _kml(title: str, legend: Legend, box: dict[str, float]) -> bytes:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    overlay = SubElement(root, "GroundOverlay")
    SubElement(overlay, "name").text = xml_text(title)
    lines = (f'<font color="{entry.color}">&#9632;</font> {html.escape(entry.name)}' for entry in legend)
    SubElement(overlay, "description").text = xml_text("<br>".join(lines))
    SubElement(SubElement(overlay, "Icon"), "href").text = "map.png"
    edges = SubElement(overlay, "LatLonBox")
    for side, degrees in box.items():
        SubElement(edges, side).text = f"{degrees:.9f}"
    return xml_bytes(root)
