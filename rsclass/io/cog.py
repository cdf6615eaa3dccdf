"""Write a Cloud Optimized GeoTIFF tile by tile.

GDAL makes one only by copying a finished raster, so the tiles first go into a plain, uncompressed file.
"""

import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, indent, parse

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import DatasetWriter

from rsclass.errors import InputError
from rsclass.io.gdal import GDAL_ERRORS, Raster, gdal_settings
from rsclass.io.grid import Grid
from rsclass.io.workspaces import unwritable
from rsclass.parallel import thread_count, thread_map
from rsclass.tiling import Tile, Tiling

_COPY_CACHE = 2**23  # bytes; each block is read once, and a full cache would come on top of the tiles' memory
_COG = {"driver": "COG", "compress": "deflate", "level": 1, "bigtiff": "if_safer"}


class CogWriter:
    """Takes the tiles of one band. Set its palette and tags on ``dataset``."""

    def __init__(self, dataset: DatasetWriter, stored: Callable[[np.ndarray], np.ndarray]) -> None:
        self.dataset, self._stored = dataset, stored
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
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return rasterio.open(path, "w+", driver="GTiff", **grid.profile(), **layout, **pixels)


@contextmanager
def cog_writer(
    path: Path,
    grid: Grid,
    nodata: np.generic,
    stored: Callable[[np.ndarray], np.ndarray],
    overviews: str,
    threads: int | None,
    described: Element | None = None,
) -> Iterator[CogWriter]:
    """A writer whose tiles become the file ``path`` when the block ends. The caller stages it.

    ``stored`` turns a tile into pixels of the type of ``nodata``. ``overviews`` names GDAL's resampling, and
    ``described`` goes into the sidecar.
    """
    with gdal_settings(), tempfile.TemporaryDirectory(dir=path.parent) as folder:
        plain, finished = Path(folder, "plain.tif"), Path(folder, "cog.tif")
        try:
            with plain_raster(plain, grid, nodata) as dataset:
                yield (writer := CogWriter(dataset, stored))
            if writer.pixels != grid.height * grid.width:
                raise ValueError("Every pixel of a raster must be written exactly once")
            with (
                rasterio.Env(GDAL_CACHEMAX=_COPY_CACHE),
                warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
            ):
                rasterio.shutil.copy(
                    plain, finished, resampling=overviews, num_threads=thread_count(threads), **_COG
                )
                whole = _holds(finished, grid, writer.checksum, threads)
        except GDAL_ERRORS:
            whole = False
        if not whole:
            raise unwritable(path, "GDAL could not finish it")
        os.replace(finished, path)
        _write_sidecar(Path(f"{finished}.aux.xml"), described, Path(f"{path}.aux.xml"))


def _checksum(pixels: np.ndarray) -> int:
    """It adds up over tiles, however they are cut."""
    return int(pixels.view(f"u{min(pixels.itemsize, 4)}").sum(dtype=np.uint64))


def _holds(path: Path, grid: Grid, checksum: int, threads: int | None) -> bool:
    """Read the file back, since GDAL only logs a write that fails while it closes a file."""

    def of_tile(tile: Tile) -> int:
        with raster.borrowed() as dataset:
            return _checksum(dataset.read(1, window=tile.ranges))

    try:
        with closing(Raster(path)) as raster:
            return sum(thread_map(of_tile, Tiling(grid.shape, (512, 2048)), threads)) == checksum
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
