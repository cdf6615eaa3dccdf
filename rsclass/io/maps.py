"""Write maps and continuous layers; the reading side is also imported from here."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from rsclass.io.cog import CogWriter, cog_writer
from rsclass.io.grid import Grid
from rsclass.io.map_file import NO_CLASS, MapFile, looked_up, open_map
from rsclass.io.map_legend import LEGEND_TAG, band_element, legend_tag, rgb
from rsclass.io.outputs import PathLike, staged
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
    stored, described = partial(looked_up, table), band_element(legend)
    with (
        staged(path, overwrite, inputs) as temporary,
        cog_writer(temporary, grid, table[NO_CLASS], stored, "nearest", threads, described) as writer,
    ):
        _describe(writer, "land cover", {**(tags or {}), LEGEND_TAG: legend_tag(legend)})
        if table.itemsize <= 2:
            writer.dataset.write_colormap(1, {entry.code: (*rgb(entry.color), 255) for entry in legend})
        yield writer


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
    with (
        staged(path, overwrite, inputs) as temporary,
        cog_writer(temporary, grid, np.float32("nan"), np.asarray, "average", threads) as writer,
    ):
        _describe(writer, name, tags or {})
        yield writer


def code_table(legend: Legend) -> np.ndarray:
    """The code of each of 256 positions, in the smallest type that holds them; the rest are nodata."""
    codes = legend.codes
    types = (np.iinfo(name) for name in ("uint8", "uint16", "int32", "int64"))
    limits = next(limits for limits in types if limits.min <= min(codes) and max(codes) <= limits.max)
    nodata = next(value for value in (0, min(limits.max, 2**31 - 1), *range(256)) if value not in codes)
    table = np.full(256, nodata, limits.dtype)
    table[: len(codes)] = codes
    return table


def _describe(writer: CogWriter, name: str, tags: Mapping[str, Any]) -> None:
    writer.dataset.update_tags(**{key: value for key, value in tags.items() if value is not None})
    writer.dataset.set_band_description(1, name)
