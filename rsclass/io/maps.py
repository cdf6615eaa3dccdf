"""Write maps and continuous layers; the reading side is also imported from here."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import MemoryFile

from rsclass.io.cog import CogWriter, Pixels, cog_writer
from rsclass.io.grid import Grid
from rsclass.io.map_file import NO_CLASS, MapFile, looked_up, open_map
from rsclass.io.map_legend import LEGEND_TAG, band_element, legend_tag, rgb
from rsclass.io.outputs import PathLike, staged
from rsclass.io.tiff import Tags, read_tags
from rsclass.legend import Legend

__all__ = ["NO_CLASS", "MapFile", "layer_writer", "map_writer", "open_map"]


@contextmanager
def map_writer(
    path: PathLike,
    grid: Grid,
    legend: Legend,
    overwrite: bool = False,
    inputs: Iterable = (),
    tags: Mapping[str, Any] | None = None,
    threads: int | None = None,
) -> Iterator[CogWriter]:
    """Write a map: a COG with palette, class names and nodata, which appears only if the block succeeds.

    Call ``write(tile, index)`` for tiles that cover the grid once, with uint8 positions in ``legend`` or
    ``NO_CLASS``. ``tags`` become the file's metadata, except those that are None.
    """
    table = code_table(legend)
    pixels = Pixels(np.uint8(NO_CLASS), partial(looked_up, table), _commonest)
    palette = {entry.code: (*rgb(entry.color), 255) for entry in legend} if table.itemsize <= 2 else None
    metadata = {**(tags or {}), LEGEND_TAG: legend_tag(legend)}
    header, sidecar = _template(grid, table[NO_CLASS], "land cover", metadata, palette)
    sidecar.append(band_element(legend))
    with staged(path, overwrite, inputs) as temporary:
        with cog_writer(temporary, grid.shape, header, pixels, threads) as writer:
            yield writer
        _write_sidecar(temporary, sidecar)


@contextmanager
def layer_writer(
    path: PathLike,
    grid: Grid,
    name: str,
    overwrite: bool = False,
    inputs: Iterable = (),
    tags: Mapping[str, Any] | None = None,
    threads: int | None = None,
) -> Iterator[CogWriter]:
    """``map_writer`` for a float32 band called ``name``, in which NaN is nodata."""
    pixels = Pixels(np.float32("nan"), np.asarray, _mean)
    header, sidecar = _template(grid, pixels.missing, name, tags or {}, None)
    with staged(path, overwrite, inputs) as temporary:
        with cog_writer(temporary, grid.shape, header, pixels, threads) as writer:
            yield writer
        _write_sidecar(temporary, sidecar)


def code_table(legend: Legend) -> np.ndarray:
    """The code of each of 256 positions, in the smallest type that holds them; the rest are nodata."""
    codes = legend.codes
    types = (np.iinfo(name) for name in ("uint8", "uint16", "int32", "int64"))
    limits = next(limits for limits in types if limits.min <= min(codes) and max(codes) <= limits.max)
    nodata = next(value for value in (0, min(limits.max, 2**31 - 1), *range(256)) if value not in codes)
    table = np.full(256, nodata, limits.dtype)
    table[: len(codes)] = codes
    return table


def _commonest(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    """The mode of four pixels. Arithmetic picks it, since ``np.where`` is slow on a noisy mask."""
    other = a + (c - a) * ((c == d) & (a != b))
    return other + (b - other) * (((b == c) | (b == d)) & (a != c) & (a != d))


def _mean(*corners: np.ndarray) -> np.ndarray:
    stack = np.stack(corners)
    with np.errstate(invalid="ignore"):
        return np.nansum(stack, axis=0) / (stack == stack).sum(axis=0, dtype=np.float32)


def _template(
    grid: Grid, nodata: np.generic, name: str, tags: Mapping[str, Any], palette: dict | None
) -> tuple[Tags, Element]:
    """Have GDAL encode all but the pixels, in a file of one pixel: its TIFF tags, and a sidecar's start."""
    profile = grid.profile() | {"height": 1, "width": 1, "count": 1, "dtype": nodata.dtype.name}
    layout = {
        "tiled": True,
        "compress": "deflate",
        "endianness": "little",
        "bigtiff": "no",
        "sparse_ok": True,
    }
    sidecar = Element("PAMDataset")
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning), MemoryFile() as memory:
        photometric = "palette" if palette else "minisblack"
        with memory.open(
            driver="GTiff", nodata=nodata.item(), photometric=photometric, **profile, **layout
        ) as out:
            out.update_tags(**{key: value for key, value in tags.items() if value is not None})
            out.set_band_description(1, name)
            if palette:
                out.write_colormap(1, palette)
        with memory.open() as written:
            if grid.crs and len(written.files) > 1:  # a CRS that GeoTIFF's keys cannot express
                SubElement(sidecar, "SRS").text = grid.crs.to_wkt(version="WKT2_2019")
        return read_tags(bytes(memory.getbuffer())), sidecar


def _write_sidecar(path: Path, sidecar: Element) -> None:
    if len(sidecar):
        indent(sidecar)
        with open(f"{path}.aux.xml", "wb") as file:
            ElementTree(sidecar).write(file, encoding="utf-8")
