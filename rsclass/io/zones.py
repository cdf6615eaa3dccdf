"""Areas of each class within zones, such as districts."""

import logging
from collections import Counter
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from affine import Affine
from rasterio.features import rasterize

from rsclass.errors import InputError
from rsclass.io.areas import MappedAreas, pixel_areas, tally, totalled
from rsclass.io.gdal import shown
from rsclass.io.map_file import NO_CLASS, MapFile
from rsclass.io.placement import to_grid, transformed
from rsclass.io.vectors import read_vectors
from rsclass.progress import track
from rsclass.tiling import Tile

log = logging.getLogger(__name__)

_NUDGE = 1e-6  # pixels; GDAL gives a centre that lies exactly on a shared edge to both zones


def _covered(outline: shapely.Geometry, tile: Tile) -> np.ndarray:
    """1 for each pixel of ``tile`` whose centre is in the outline, else 0."""
    return rasterize([outline], tile.shape, transform=Affine.translation(tile.col, tile.row), dtype="uint8")


def zone_areas(
    map_file: MapFile, source: Any, field: str | None = None, layer: str | None = None
) -> dict[str, MappedAreas]:
    """The areas in each zone, by its name. A pixel counts in every zone that holds its centre."""
    zones = _read_zones(map_file, source, field, layer)
    outlines = np.array(list(zones.values()), object)
    tree, classes = shapely.STRtree(outlines), len(map_file.legend)
    totals = np.zeros((len(zones), 2, classes))
    tiling = map_file.tiling()
    for tile in track(tiling, "Measuring zones", len(tiling)):
        (top, bottom), (left, right) = tile.ranges
        near = tree.query(shapely.box(left, top, right, bottom))
        if not len(near):
            continue
        index = map_file.read(tile)
        clipped = shapely.clip_by_rect(outlines[near], left, top, right, bottom)
        for number, outline in zip(near, clipped, strict=True):
            if outline.area > 0 and (part := tile.overlap(_around(outline))):
                inside = np.where(_covered(outline, part), index[part.within(tile)], NO_CLASS)
                totals[number] += tally(inside, pixel_areas(map_file.grid, part), classes)
    if empty := [name for name, total in zip(zones, totals, strict=True) if not total.any()]:
        log.warning("%d of %d zones hold no mapped pixel, such as '%s'.", len(empty), len(zones), empty[0])
    return {name: totalled(map_file.grid, total) for name, total in zip(zones, totals, strict=True)}


def _around(outline: shapely.Geometry) -> Tile:
    left, top, right, bottom = map(int, outline.bounds)
    return Tile(top, left, bottom + 1 - top, right + 1 - left)


def _read_zones(map_file: MapFile, source: Any, field: str | None, layer: str | None) -> dict[str, Any]:
    """The outline of each zone in pixel coordinates."""
    frame, name = read_vectors(source, layer), shown(source)
    frame = frame[shapely.get_dimensions(frame.geometry.to_numpy()) == 2]
    if frame.empty:
        raise InputError(f"{name} holds no polygons. Give --zones a file of polygons.")
    frame = to_grid(frame, map_file.grid, name)
    to_pixels = Affine.translation(_NUDGE, _NUDGE) @ ~map_file.grid.transform
    outlines = transformed(frame.geometry.to_numpy(), to_pixels)
    outlines = shapely.make_valid(outlines, method="structure", keep_collapsed=False)
    parts: dict[str, list] = {}
    for label, outline in zip(_names(frame, field, name), outlines, strict=True):
        parts.setdefault(label, []).append(outline)
    return {label: shapely.union_all(members) for label, members in parts.items()}


def _names(frame: gpd.GeoDataFrame, field: str | None, source: str) -> list[str]:
    """What each feature's zone is called. Only a field that the user chose may join features into one."""
    columns = {str(column): frame[column] for column in frame if column != frame.active_geometry_name}
    if field is None:
        texts = [column for column, values in columns.items() if pd.api.types.infer_dtype(values) == "string"]
        chosen = min(texts, key=lambda c: (-columns[c].nunique(), "name" not in c.casefold()), default=None)
        log.info("Zones are named by %s; --zone-field changes that.", f"'{chosen}'" if chosen else "number")
    else:
        chosen = field if field in columns else {c.casefold(): c for c in columns}.get(field.casefold())
        if chosen is None:
            raise InputError(f"{source} has no field '{field}'. Its fields: {', '.join(columns) or 'none'}.")
    values = columns[chosen].convert_dtypes() if chosen else [None] * len(frame)
    labels = ["" if pd.isna(value) else str(value).strip() for value in values]
    uses = Counter(labels)
    return [
        f"feature {number}" if not label else label if field or uses[label] == 1 else f"{label} ({number})"
        for number, label in zip(frame.index, labels, strict=True)
    ]
