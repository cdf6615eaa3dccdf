"""``rsclass composite``: the median of the clear pixels of several dates."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import rasterio

from rsclass.base.jit import compiled
from rsclass.base.log import log
from rsclass.base.source_names import expand_pattern
from rsclass.base.threads import thread_count
from rsclass.errors import InputError
from rsclass.grid.tiles import Tile, Tiling
from rsclass.io.gdal import GDAL_ERRORS, Raster, gdal_settings
from rsclass.io.staging import check_output, staged
from rsclass.io.workspaces import unwritable
from rsclass.jobs.functions import job_function
from rsclass.jobs.options import CompositeJob
from rsclass.scenes.arrays import as_datasets
from rsclass.scenes.composites import TAGS
from rsclass.scenes.options import SceneOptions
from rsclass.scenes.scene import Scene, open_scene

BLOCK = 256
TILE_VALUES = 2**23  # pixels times bands times dates, unless the tile would be narrower than two blocks
MOST_VALUES = 3 * TILE_VALUES  # a larger tile is read in strips
_LAYOUT = {"driver": "GTiff", "tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK, "interleave": "band"}
_COMPRESSION = {"compress": "deflate", "zlevel": 1, "bigtiff": "if_safer"}


@dataclass(frozen=True)
class Composite:
    """A composite that has been written. It can stand wherever its path can, and ``str()`` describes it."""

    path: Path
    bands: tuple[str, ...]
    dates: int
    clear_share: float  # of its pixels, those that are clear on some date

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return (
            f"Wrote {self.path}: the median of {self.dates} dates in {len(self.bands)} bands. "
            f"{self.clear_share:.1%} of its pixels are clear on some date, and have a value."
        )


@job_function(CompositeJob, "dates", "output")
def composite(job: CompositeJob) -> Composite:
    """Write each band's median over the dates on which a pixel is clear, on the first date's grid."""
    check_output(job.output, job.overwrite, job.dates)
    sources = as_datasets([found for source in job.dates for found in expand_pattern(source)])
    options = job.only(SceneOptions, stack=sources[1:])
    with gdal_settings(), open_scene(sources[0], options, all_dates=True) as scene:
        if (dates := len(scene.dates)) < 2:  # one file may have a time axis
            raise InputError(
                "A composite takes two dates or more. Give each as a raster or a product folder."
            )
        pairs = zip(scene.info.stacked_bands, scene.band_products, strict=True)
        bands = tuple(name for name, product in pairs if product == 0)
        if len(scene.info.bands) != len(bands) * dates:
            raise InputError("A composite has the same bands from every date. Name only the first date's.")
        if clouds := scene.describe_clouds(job.threads, filled=False):
            log.info("%s", clouds)
        with staged(job.output, job.overwrite, scene.files) as temporary:
            clear = _write(temporary, scene, bands, job.threads)
    return Composite(Path(job.output), bands, dates, clear / (scene.grid.height * scene.grid.width))


def _write(path: Path, scene: Scene, bands: tuple[str, ...], threads: int | None) -> int:
    """Give the number of pixels that have a value."""
    info, grid = scene.info, scene.grid
    days = sorted(each.label for each in scene.dates if each.day)
    facts = {"sensor": info.sensor, "units": info.units, "bits": info.bits}
    facts["offset_free"] = None if None in info.offset_free else str(all(info.offset_free))
    facts["date"] = f"median of {days[0]} to {days[-1]}" if days else None
    pixels = {"count": len(bands), "dtype": scene.dtype, "nodata": np.nan}
    tiling = Tiling(grid.shape, (BLOCK, BLOCK * max(TILE_VALUES // len(info.bands) // BLOCK**2, 2)))
    written = 0
    try:
        settings = {**grid.profile(), **pixels, **_LAYOUT, **_COMPRESSION}
        with rasterio.open(path, "w", num_threads=thread_count(threads), **settings) as dataset:
            dataset.descriptions, dataset.units = bands, (info.units or "",) * len(bands)
            dataset.update_tags(**{TAGS[key]: value for key, value in facts.items() if value})
            for tile, values in tiling.map(partial(_median_of_tile, scene), "Compositing", threads):
                dataset.write(values, window=tile.ranges)
                written += int(np.count_nonzero(~np.isnan(values)))
        # GDAL only logs a write that fails while it closes a file.
        if sum(_values_in(path, tiling, threads)) == written:
            return written // len(bands)
    except GDAL_ERRORS:
        pass
    raise unwritable(path, "GDAL could not finish it")


def _values_in(path: Path, tiling: Tiling, threads: int | None) -> Iterator[int]:
    def count(tile: Tile) -> int:
        with raster.borrowed() as dataset:
            return int(np.count_nonzero(~np.isnan(dataset.read(window=tile.ranges))))

    with closing(Raster(path)) as raster:
        yield from (found for _, found in tiling.map(count, "Checking", threads))


def _median_of_tile(scene: Scene, tile: Tile) -> np.ndarray:
    rows = max(MOST_VALUES // len(scene.info.bands) // tile.width, 1)
    strips = Tiling(tile.shape, (rows, tile.width))
    return np.hstack([_median_of_strip(scene, Tile(tile.row + s.row, tile.col, *s.shape)) for s in strips])


def _median_of_strip(scene: Scene, strip: Tile) -> np.ndarray:
    values, clear = scene.read_dates(strip)
    medians = np.empty(values.shape[1:], values.dtype)
    _medians(values, clear, medians)
    return medians


@compiled
def _medians(values: np.ndarray, clear: np.ndarray, medians: np.ndarray) -> None:
    """A row's dates are sorted by swapping neighbours, which has no branches and so runs on vectors."""
    count, bands, height, width = values.shape
    ranked, found = np.empty((count, width), values.dtype), np.empty(width, np.intp)
    for row in range(height):
        found[:] = 0
        for date in range(count):
            for col in range(width):
                found[col] += clear[date, row, col]
        for band in range(bands):
            for date in range(count):
                for col in range(width):
                    ranked[date, col] = values[date, band, row, col] if clear[date, row, col] else np.inf
                for rank in range(date, 0, -1):
                    lower, upper = ranked[rank - 1], ranked[rank]
                    for col in range(width):
                        lower[col], upper[col] = min(lower[col], upper[col]), max(lower[col], upper[col])
            for col in range(width):
                n = found[col]
                medians[band, row, col] = (
                    (ranked[(n - 1) // 2, col] + ranked[n // 2, col]) / 2 if n else np.nan
                )
