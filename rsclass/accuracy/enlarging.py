"""A sample that is to get more points: where its points lie, and how many each stratum gains."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import shapely

from rsclass.accuracy.options import MAX_POINTS, AssessOptions
from rsclass.accuracy.reference import assess_maps
from rsclass.accuracy.sample_file import (
    HECTARES,
    KEY,
    PIXELS,
    STRATUM,
    decode_keys,
    encode_keys,
    stated_strata,
    stratum_letters,
)
from rsclass.base.log import recorded_warnings
from rsclass.base.wording import flag, listed
from rsclass.errors import InputError
from rsclass.grid.placement import to_pixels
from rsclass.io.csv import find_column
from rsclass.io.gdal import display_name
from rsclass.io.vectors import read_vectors
from rsclass.legend import class_key
from rsclass.maps.areas import MappedAreas
from rsclass.maps.read import NO_CLASS, MapFile


@dataclass(frozen=True, eq=False)
class EarlierSample:
    """The rows of a sample's file, with each point's stratum, and its pixel as a position in the flat map."""

    frame: gpd.GeoDataFrame
    strata: np.ndarray
    pixels: np.ndarray


def read_earlier(source: Any, map_file: MapFile, areas: MappedAreas) -> EarlierSample:
    """New points keep the design only if they come from the very strata of the old ones."""
    frame, name = read_vectors(source), display_name(source)
    if not find_column(frame.columns, KEY) and len(frame):
        frame = _with_keys(frame, name, map_file, areas)
    if not (column := find_column(frame.columns, KEY)) or frame.empty:
        raise InputError(f"{name} has no {KEY}. Points can be added only to what `rsclass sample` drew.")
    strata, _, sizes, pixels = map(np.array, zip(*decode_keys(frame[column], name), strict=True))
    rows, cols = np.divmod(pixels, map_file.grid.width)
    if (
        strata.max() >= len(areas.pixels)
        or (areas.pixels[strata] != sizes).any()
        or rows.max() >= map_file.grid.height
        or (map_file.tiling().values_at(map_file.read, rows, cols) != strata).any()
    ):
        raise _other_map(name, map_file)
    return EarlierSample(frame.rename(columns={column: KEY}), strata, pixels)


def _with_keys(frame: gpd.GeoDataFrame, name: str, map_file: MapFile, areas: MappedAreas) -> gpd.GeoDataFrame:
    """A sample of version 0.1.0 has its strata in plain fields, under letters that were shuffled."""
    stated = stated_strata(frame, name)
    if stated is None or PIXELS not in stated:
        return frame
    cols, rows = shapely.bounds(to_pixels(frame, map_file.grid, name)).T[:2]
    if not ((rows >= 0) & (rows < map_file.grid.height) & (cols >= 0) & (cols < map_file.grid.width)).all():
        raise _other_map(name, map_file)
    rows, cols = rows.astype(np.int64), cols.astype(np.int64)
    strata = map_file.tiling().values_at(map_file.read, rows, cols)
    if (strata == NO_CLASS).any() or (areas.pixels[strata] != stated[PIXELS]).any():
        raise _other_map(name, map_file)
    plain = [found for key in (STRATUM, HECTARES, PIXELS) if (found := find_column(frame.columns, key))]
    keys = encode_keys(strata, rows * map_file.grid.width + cols, areas)
    return frame.drop(columns=plain).assign(**{KEY: keys})


def _other_map(name: str, map_file: MapFile) -> InputError:
    return InputError(
        f"{name} was not drawn on {map_file.name}, or the map has changed since. Give the map as it "
        "was at the draw; the larger sample can then assess the new map too."
    )


def stated_points(entries: Sequence[str], map_file: MapFile) -> np.ndarray:
    """The points for each class, from texts such as 'forest=100'. A stratum's letter serves as well."""
    legend, points = map_file.legend, np.zeros(len(map_file.legend), np.int64)
    spellings = (map(stratum_letters, range(len(legend))), legend.codes, legend.names)
    positions = {class_key(name): k for names in spellings for k, name in enumerate(names)}
    for entry in entries:
        name, _, count = entry.rpartition("=")
        if class_key(name) not in positions or not count.strip().isdecimal() or int(count) > MAX_POINTS:
            raise InputError(
                f"{flag('add')} takes CLASS=POINTS, not '{entry}'. The classes are {listed(legend.names)}."
            )
        points[positions[class_key(name)]] += int(count)
    return points


def advised_points(source: Any, map_file: MapFile, threads: int | None) -> np.ndarray:
    """The points for each class that `assess` advises."""
    with recorded_warnings(quiet=True):
        result = assess_maps([map_file], source, AssessOptions(threads=threads))
    points, estimates = np.zeros(len(map_file.legend), np.int64), result.estimates
    if estimates and result.advice and (classes := estimates.strata.map_class) is not None:
        positions = [map_file.legend.codes.index(result.legend.codes[k]) for k in classes]
        points[positions] = result.advice.points
    if not points.any():
        raise InputError(
            f"`rsclass assess` advises no more points for {display_name(source)}. To add some all the "
            f"same, give a larger {flag('count')}, or {flag('add')}."
        )
    return points
