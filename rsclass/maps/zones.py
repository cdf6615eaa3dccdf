"""Areas of each class within zones, such as districts."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from rsclass.base.log import log
from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.grid.ground import M2_PER_HA, pixel_areas
from rsclass.grid.outside import hectares_outside
from rsclass.grid.placement import frame_crs, to_pixels
from rsclass.grid.rasterise import EMPTY, Rasteriser
from rsclass.grid.tiles import Tile
from rsclass.io.csv import find_column
from rsclass.io.gdal import display_name
from rsclass.io.vectors import read_vectors
from rsclass.maps.areas import MappedAreas, count_classes, to_mapped_areas
from rsclass.maps.read import NO_CLASS, MapFile
from rsclass.progress import track


@dataclass(frozen=True)
class Zone:
    """The classes in a zone, and its hectares that are nodata or off the map; None without a CRS."""

    mapped: MappedAreas
    unmapped_hectares: float | None


def zone_areas(
    map_file: MapFile, source: Any, field: str | None = None, layer: str | None = None
) -> dict[str, Zone]:
    """The areas in each zone, by its name. A pixel counts in every zone that holds its centre."""
    frame, name, grid = read_vectors(source, layer), display_name(source), map_file.grid
    frame = frame[shapely.get_dimensions(frame.geometry.to_numpy()) == 2]
    if frame.empty:
        raise InputError(f"{name} holds no polygons. Give {flag('zones')} a file of polygons.")
    placed, shapes, crs = to_pixels(frame, grid, name), frame.geometry.to_numpy(), frame_crs(frame)
    members: dict[str, list[int]] = {}
    for row, label in enumerate(_names(frame, field, name)):
        members.setdefault(label, []).append(row)
    outlines = np.array([shapely.union_all(placed[rows]) for rows in members.values()])
    zones = {}
    for (label, rows), outline, total in zip(
        members.items(), outlines, _count(map_file, outlines), strict=True
    ):
        unmapped = total[1, -1] / M2_PER_HA + hectares_outside(shapes[rows], crs, outline, grid)
        zones[label] = Zone(to_mapped_areas(grid, total[:, :-1]), None if np.isnan(unmapped) else unmapped)
    _warn_of_gaps(zones)
    return zones


def _count(map_file: MapFile, outlines: np.ndarray) -> np.ndarray:
    """Pixels and m2 as (outline, 2, class), with nodata as a last class."""
    rasteriser, classes, tiling = Rasteriser(outlines), len(map_file.legend), map_file.tiling()
    totals = np.zeros((len(outlines), 2, classes + 1))
    for tile in track(tiling, "Measuring zones", len(tiling)):
        if not len(near := rasteriser.near(tile)):
            continue
        index = np.minimum(map_file.read(tile), classes)
        for number in near:
            left, top, right, bottom = map(int, outlines[number].bounds)
            if part := tile.overlap(Tile(top, left, bottom + 1 - top, right + 1 - left)):
                covered = rasteriser.burn(part, np.array([number])) != EMPTY
                inside = np.where(covered, index[part.within(tile)], NO_CLASS)
                totals[number] += count_classes(inside, pixel_areas(map_file.grid, part), classes + 1)
    return totals


def _warn_of_gaps(zones: dict[str, Zone]) -> None:
    if empty := [name for name, zone in zones.items() if not zone.mapped.pixels.any()]:
        log.warning("%d of %d zones hold no mapped pixel, such as '%s'.", len(empty), len(zones), empty[0])
    gaps = [
        (gap, whole, name)
        for name, zone in zones.items()
        if (gap := zone.unmapped_hectares) and zone.mapped.hectares is not None and zone.mapped.pixels.any()
        if gap > 0.01 * (whole := gap + zone.mapped.hectares.sum())
    ]
    if gaps:
        gap, whole, name = max(gaps)
        log.warning(
            "%d of %d zones are partly off the map or on nodata: of the %s ha of '%s', %s ha are not mapped. "
            "The table's last column has each zone's figure.",
            *(len(gaps), len(zones), f"{whole:,.1f}", name, f"{gap:,.1f}"),
        )


def _names(frame: gpd.GeoDataFrame, field: str | None, source: str) -> list[str]:
    """What each feature's zone is called. Only a field that the user chose may join features into one."""
    columns = {str(column): frame[column] for column in frame if column != frame.active_geometry_name}
    if field is None:
        texts = [column for column, values in columns.items() if pd.api.types.infer_dtype(values) == "string"]
        chosen = min(texts, key=lambda c: (-columns[c].nunique(), "name" not in c.casefold()), default=None)
        log.info(
            f"Zones are named by %s; {flag('zone_field')} changes that.",
            f"'{chosen}'" if chosen else "number",
        )
    else:
        chosen = find_column(columns, field)
        if chosen is None:
            raise InputError(f"{source} has no field '{field}'. Its fields: {', '.join(columns) or 'none'}.")
    values = columns[chosen].convert_dtypes() if chosen else [None] * len(frame)
    labels = ["" if pd.isna(value) else str(value).strip() for value in values]
    uses = Counter(labels)
    return [
        f"feature {number}" if not label else label if field or uses[label] == 1 else f"{label} ({number})"
        for number, label in zip(frame.index, labels, strict=True)
    ]
