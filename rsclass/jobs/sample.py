"""Draw a stratified random sample of points from a map, to be labelled as its reference."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rsclass.accuracy import design
from rsclass.accuracy.options import SampleOptions
from rsclass.accuracy.sample_file import REFERENCE, check_format, write_sample
from rsclass.accuracy.text import amount, format_table
from rsclass.base.log import log
from rsclass.base.wording import MAPPED_AREA, counted, flag
from rsclass.errors import InputError
from rsclass.grid.ground import M2_PER_HA, pixel_areas
from rsclass.grid.tiles import Tile
from rsclass.io.gdal import gdal_settings
from rsclass.io.staging import check_output, staged
from rsclass.jobs.functions import job_function
from rsclass.jobs.options import SampleJob
from rsclass.legend import Legend
from rsclass.maps.areas import MappedAreas, mapped_areas
from rsclass.maps.read import NO_CLASS, MapFile, open_map

STANDARD_ERROR = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class DrawnSample:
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
                *format_table([("class", "points", f"{MAPPED_AREA} ({unit})"), *rows]),
                f"Without looking at the map, put each point's true class in the field '{REFERENCE}', in "
                f"the file's order.\nThen give the file to `rsclass assess` as {flag('reference')}.",
            ]
        )

    __repr__ = __str__


@job_function(SampleJob, "map", "output")
def sample(job: SampleJob) -> DrawnSample:
    """Draw random points in each class of a map, and write them to a .gpkg, .shp, .geojson or .csv file.

    Once their ``reference`` field is filled in, `rsclass.assess` turns them into map accuracy and areas.
    """
    output = job.output
    with gdal_settings(), open_map(job.map, job.threads) as map_file:
        check_output(output, job.overwrite, map_file.files)
        check_format(output, map_file.grid)
        areas = mapped_areas(map_file, job.threads)
        if not areas.pixels.any():
            raise InputError(f"{map_file.name} has only nodata, so there is nothing to sample.")
        rng = np.random.default_rng(job.seed)
        drawn = _draw(map_file, _allocation(areas, job), areas, job)
        rows, cols, classes = drawn[:, rng.permutation(drawn.shape[1])]
        with staged(output, job.overwrite, map_file.files) as temporary:
            write_sample(temporary, map_file.grid, (rows, cols), classes, areas)
    return DrawnSample(
        Path(output), map_file.legend, np.bincount(classes, minlength=len(map_file.legend)), areas
    )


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
                f"{count} points are too few for {floor} in each of {len(sizes)} classes. Raise "
                f"{flag('count')} to {needed}, or lower {flag('min_per_class')}."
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

    def candidates(tile: Tile) -> np.ndarray:
        rng = np.random.default_rng(
            [settings.seed, int(tiling.numbers(np.array(tile.row), np.array(tile.col))) + 1]
        )
        index, ground = map_file.read(tile), pixel_areas(map_file.grid, tile)
        positions, keys = design.candidates(index, 1 if ground is None else ground / M2_PER_HA, limits, rng)
        rows, cols = np.divmod(positions, tile.width)
        return np.stack([rows + tile.row, cols + tile.col, index.ravel()[positions], keys])

    found = np.hstack([part for _, part in tiling.map(candidates, "Drawing points", settings.threads)])
    places = found[:3].astype(np.int64)
    return places[:, design.smallest(places[2], found[3], points)]
