"""Write a map or a layer as a Cloud Optimized GeoTIFF, tile by tile.

GDAL makes one only by copying a finished raster, so the tiles first go into a plain, uncompressed file.
"""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, indent, parse

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.io import DatasetWriter

from rsclass.base.threads import thread_count, thread_map
from rsclass.errors import InputError
from rsclass.grid.grid import Grid
from rsclass.grid.tiles import Tile, Tiling
from rsclass.io.gdal import GDAL_ERRORS, Raster, gdal_settings, small_cache
from rsclass.io.own_styles import style_path, with_checksum
from rsclass.io.staging import PathLike, staged
from rsclass.io.workspaces import unwritable
from rsclass.legend import Legend
from rsclass.maps.legend_tags import LEGEND_TAG, band_element, legend_tag, rgb
from rsclass.maps.qml import layer_style, map_style
from rsclass.maps.read import NO_CLASS, look_up

_UNFINISHED = "GDAL could not finish it"
_COG = {"driver": "COG", "level": 1, "bigtiff": "if_safer", "resampling": "nearest"}


class CogWriter:
    """Takes the tiles of one band. Set its palette and tags on ``dataset``.

    ``finish`` makes the COG, which keeps about one thread busy. Call it to finish several side by side.
    """

    def __init__(
        self, dataset: DatasetWriter, stored: Callable[[np.ndarray], np.ndarray], finish: Callable[[], None]
    ) -> None:
        self.dataset, self._stored, self.finish = dataset, stored, finish
        self.pixels = self.checksum = 0

    def write(self, tile: Tile, values: np.ndarray) -> None:
        """Every pixel is written once."""
        if values.shape != tile.shape:
            raise ValueError(f"{tile} cannot hold an array of shape {values.shape}")
        stored = np.ascontiguousarray(self._stored(values), self.dataset.dtypes[0])
        self.pixels, self.checksum = self.pixels + stored.size, self.checksum + _checksum(stored)
        self.dataset.write(stored[None], window=tile.ranges)


def plain_raster(path: Path, grid: Grid, nodata: np.generic) -> DatasetWriter:
    """A new band of the type of ``nodata``, to write and read: tiled, uncompressed, and sparse."""
    layout = {"tiled": True, "blockxsize": 512, "blockysize": 512, "sparse_ok": True}
    pixels = {"count": 1, "dtype": nodata.dtype.name, "nodata": nodata.item()}
    with gdal_settings():
        return rasterio.open(path, "w+", driver="GTiff", **grid.profile(), **layout, **pixels)


@contextmanager
def cog_writer(
    path: Path,
    grid: Grid,
    nodata: np.generic,
    stored: Callable[[np.ndarray], np.ndarray],
    compress: str,
    threads: int | None,
    described: Element | None = None,
) -> Iterator[CogWriter]:
    """A writer whose tiles become the file ``path`` when the block ends. The caller stages it.

    ``stored`` turns a tile into pixels of the type of ``nodata``. ``compress`` names GDAL's method, and
    ``described`` goes into the sidecar.
    """
    with gdal_settings(), tempfile.TemporaryDirectory(dir=path.parent) as folder:
        plain, finished = Path(folder, "plain.tif"), Path(folder, "cog.tif")

        @cache
        @_as_unwritable(path)
        def finish() -> None:
            dataset.close()
            if writer.pixels != grid.height * grid.width:
                raise ValueError("Every pixel of a raster must be written exactly once")
            # GDAL would compress its draft of the overviews, and far more slowly than the file itself.
            with small_cache, rasterio.Env(COG_TMP_COMPRESSION="NONE"):
                rasterio.shutil.copy(
                    plain, finished, compress=compress, num_threads=thread_count(threads), **_COG
                )
                if not _holds(finished, grid, writer.checksum, threads):
                    raise unwritable(path, _UNFINISHED)

        with _as_unwritable(path), closing(plain_raster(plain, grid, nodata)) as dataset:
            yield (writer := CogWriter(dataset, stored, finish))
            finish()
        os.replace(finished, path)
        _write_sidecar(Path(f"{finished}.aux.xml"), described, Path(f"{path}.aux.xml"))


@contextmanager
def _as_unwritable(path: Path) -> Iterator[None]:
    """Turn GDAL's errors into one that names ``path``, wherever its writer is finished."""
    try:
        yield
    except GDAL_ERRORS:
        raise unwritable(path, _UNFINISHED) from None


def _checksum(pixels: np.ndarray) -> int:
    """It adds up over tiles, however they are cut, modulo 2^32."""
    return int(pixels.view(f"u{min(pixels.itemsize, 4)}").sum(dtype=np.uint32))


def _holds(path: Path, grid: Grid, checksum: int, threads: int | None) -> bool:
    """Read the file back, since GDAL only logs a write that fails while it closes a file."""

    def of_tile(tile: Tile) -> int:
        with raster.borrowed() as dataset:
            return _checksum(dataset.read(1, window=tile.ranges))

    try:
        with closing(Raster(path)) as raster:
            found = sum(thread_map(of_tile, Tiling(grid.shape, (512, 2048)), threads))
        return (found - checksum) % 2**32 == 0
    except InputError:
        return False


def _write_sidecar(gdals: Path, described: Element | None, path: Path) -> None:
    """GDAL has begun one if GeoTIFF's keys cannot express the CRS."""
    sidecar = parse(gdals).getroot() if gdals.exists() else Element("PAMDataset")
    if described is not None:
        sidecar.append(described)
    if len(sidecar):
        indent(sidecar)
        with path.open("wb") as file:
            ElementTree(sidecar).write(file, encoding="utf-8")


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
    """Write a map: a COG with palette, class names, nodata and style. It appears only if the block succeeds.

    Call ``write(tile, index)`` for tiles that cover the grid once, with uint8 positions in ``legend`` or
    ``NO_CLASS``. ``tags`` become the file's metadata, except those that are None.
    """
    table = code_table(legend)
    stored, described = partial(look_up, table), band_element(legend)
    with (
        staged(path, overwrite, inputs) as temporary,
        cog_writer(temporary, grid, table[NO_CLASS], stored, "deflate", threads, described) as writer,
    ):
        _write_style(temporary, map_style(legend))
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
    """``map_writer`` for the float32 layer ``name``, confidence or novelty, in which NaN is nodata."""
    with (
        staged(path, overwrite, inputs) as temporary,
        cog_writer(temporary, grid, np.float32("nan"), np.asarray, "zstd", threads) as writer,
    ):
        _write_style(temporary, layer_style(name))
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


def _write_style(raster: Path, style: bytes) -> None:
    style_path(raster).write_bytes(with_checksum(style))


def _describe(writer: CogWriter, name: str, tags: Mapping[str, Any]) -> None:
    writer.dataset.update_tags(**{key: value for key, value in tags.items() if value is not None})
    writer.dataset.set_band_description(1, name)
