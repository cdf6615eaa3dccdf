"""Draw a stratified random sample of points from a map, to be labelled as its reference."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rsclass.accuracy import design
from rsclass.accuracy.summary import aligned
from rsclass.accuracy.wording import amount
from rsclass.config.assessment import SampleOptions
from rsclass.errors import InputError
from rsclass.io.areas import M2_PER_HA, MappedAreas, mapped_areas, pixel_areas
from rsclass.io.gdal import gdal_settings
from rsclass.io.map_file import NO_CLASS, MapFile, open_map
from rsclass.io.outputs import PathLike, check_output, staged
from rsclass.io.sample_points import REFERENCE, check_format, write_sample
from rsclass.legend import Legend
from rsclass.parallel import thread_map
from rsclass.phrases import MAPPED_AREA, counted
from rsclass.progress import track

log = logging.getLogger(__name__)

STANDARD_ERROR = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class Drawn:
    """A sample written to ``path``: ``points`` and ``areas`` have one entry a class of ``legend``."""

    path: Path
    legend: Legend
    points: np.ndarray
    areas: MappedAreas

    def __str__(self) -> str:
        unit = "pixels" if self.areas.hectares is None else "ha"
        rows = zip(self.legend.names, map(amount, self.points), map(amount, _sizes(self.areas)), strict=True)
        return "\n".join(
            [
                f"{counted(self.points.sum(), 'point')} in {self.path}",
                *aligned([("class", "points", f"{MAPPED_AREA} ({unit})"), *rows]),
                f"Without looking at the map, put each point's true class in the field '{REFERENCE}', in the "
                "file's order.\nThen give the file to `rsclass assess` as --reference.",
            ]
        )

    __repr__ = __str__


def sample(map: Any, output: PathLike, **options: Any) -> Drawn:
    """Draw random points in each class of a map, and write them in random order.

    Once their ``reference`` field is filled in, `rsclass.assess` turns them into map accuracy and areas.

    Parameters
    ----------
    map
        A single-band class raster: a path, URL or open dataset.
    output
        A .gpkg, .shp, .geojson or .csv file.
    **options
        ``count`` or ``standard_error`` (with ``expected_accuracy``), ``min_per_class``, ``seed``,
        ``threads`` and ``overwrite``.
    """
    settings = SampleOptions.parse(options)
    with gdal_settings(), open_map(map) as map_file:
        check_output(output, settings.overwrite, map_file.files)
        check_format(output, map_file.grid)
        areas = mapped_areas(map_file, settings.threads)
        if not areas.pixels.any():
            raise InputError(f"{map_file.name} has only nodata, so there is nothing to sample.")
        rng = np.random.default_rng(settings.seed)
        drawn = _draw(map_file, _allocation(areas, settings), areas, settings)
        rows, cols, classes = drawn[:, rng.permutation(drawn.shape[1])]
        with staged(output, settings.overwrite, map_file.files) as temporary:
            write_sample(temporary, map_file.grid, (rows, cols), classes, areas)
    return Drawn(Path(output), map_file.legend, np.bincount(classes, minlength=len(map_file.legend)), areas)


def _sizes(areas: MappedAreas) -> np.ndarray:
    return areas.pixels if areas.hectares is None else areas.hectares


def _allocation(areas: MappedAreas, settings: SampleOptions) -> np.ndarray:
    """The points of each class."""
    present, points = _sizes(areas) > 0, np.zeros_like(areas.pixels)
    sizes, pixels = _sizes(areas)[present], areas.pixels[present]
    count, floor = settings.count, settings.min_per_class
    if count is None:
        # The floors come on top, since points taken from the large classes would miss the target.
        needed = design.points_for(settings.standard_error or STANDARD_ERROR, settings.expected_accuracy)
        points[present] = np.minimum(np.maximum(np.ceil(needed * sizes / sizes.sum()), floor), pixels)
        return points
    if count < (needed := np.minimum(floor, pixels).sum()):
        if "min_per_class" in settings.model_fields_set or count < 2 * len(sizes):
            raise InputError(
                f"{count} points are too few for {floor} in each of {len(sizes)} classes. "
                f"Raise --count to {needed}, or lower --min-per-class."
            )
        floor = count // len(sizes)
        log.warning(
            "%d points leave only %d for a class; %d would give each its usual share.", count, floor, needed
        )
    points[present] = design.allocate(count, sizes, pixels, floor)
    return points


def _draw(map_file: MapFile, points: np.ndarray, areas: MappedAreas, settings: SampleOptions) -> np.ndarray:
    """Rows, columns and classes of the sample, in one pass that keeps only a few candidates a tile."""
    tiling, limits = map_file.tiling(), np.zeros(NO_CLASS + 1)
    wanted = np.flatnonzero(points)
    limits[wanted] = design.key_limits(points[wanted], _sizes(areas)[wanted])

    def candidates(number: int) -> np.ndarray:
        tile, rng = tiling[number], np.random.default_rng([settings.seed, number + 1])
        index, ground = map_file.read(tile), pixel_areas(map_file.grid, tile)
        positions, keys = design.candidates(index, 1 if ground is None else ground / M2_PER_HA, limits, rng)
        rows, cols = np.divmod(positions, tile.width)
        return np.stack([rows + tile.row, cols + tile.col, index.ravel()[positions], keys])

    tiles = thread_map(candidates, range(len(tiling)), settings.threads)
    found = np.hstack(list(track(tiles, "Drawing points", len(tiling))))
    places = found[:3].astype(np.int64)
    return places[:, design.smallest(places[2], found[3], points)]
