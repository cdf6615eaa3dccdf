"""Draw a stratified random sample of points from a map, to be labelled as its reference."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rsclass.accuracy import design
from rsclass.accuracy.enlarging import EarlierSample, advised_points, read_earlier, stated_points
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
    added: int = 0  # how many of the points were added to an earlier sample

    def __str__(self) -> str:
        new = f", of which the last {self.added:,} are new" if self.added else ""
        rows = zip(self.legend.names, map(amount, self.points), map(amount, self.areas.sizes), strict=True)
        return "\n".join(
            [
                f"{counted(self.points.sum(), 'point')} in {self.path}{new}",
                *format_table([("class", "points", f"{MAPPED_AREA} ({self.areas.unit})"), *rows]),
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
        check_output(output, job.overwrite, [map_file.files, job.add_to])
        check_format(output, map_file.grid)
        areas = mapped_areas(map_file, job.threads)
        if not areas.pixels.any():
            raise InputError(f"{map_file.name} has only nodata, so there is nothing to sample.")
        rng = np.random.default_rng(job.seed)
        earlier = None if job.add_to is None else read_earlier(job.add_to, map_file, areas)
        points = _additions(earlier, map_file, areas, job) if earlier else _allocation(areas, job)
        drawn = _draw(map_file, points, areas, job, earlier)
        rows, cols, classes = drawn[:, rng.permutation(drawn.shape[1])]
        with staged(output, job.overwrite, map_file.files) as temporary:
            frame = earlier and earlier.frame
            write_sample(temporary, map_file.grid, (rows, cols), classes, map_file.legend, areas, frame)
    totals = np.bincount(np.append(classes, earlier.strata) if earlier else classes, minlength=len(points))
    return DrawnSample(Path(output), map_file.legend, totals, areas, len(classes) if earlier else 0)


def _additions(earlier: EarlierSample, map_file: MapFile, areas: MappedAreas, job: SampleJob) -> np.ndarray:
    """The new points of each class. A count or a standard error is that of the whole sample."""
    had, present = np.bincount(earlier.strata, minlength=len(areas.pixels)), areas.pixels > 0
    if job.add:
        points = stated_points(job.add, map_file)
    elif job.count or job.standard_error:
        points = np.maximum(_allocation(areas, job) - had, 0)
        if job.count and had.sum() + points.sum() > job.count:  # some stratum has more than its share already
            count, sizes, pixels = max(job.count, had.sum()), areas.sizes[present], areas.pixels[present]
            points[present] = design.allocate(count, sizes, pixels, had[present]) - had[present]
    else:
        points = advised_points(job.add_to, map_file, job.threads)
    points = np.minimum(points, areas.pixels - had)
    if not points.any():
        raise InputError(
            f"The sample has {counted(had.sum(), 'point')} already, and there are none to add. "
            f"{flag('count')} is the size of the whole sample, old points included."
        )
    return points


def _allocation(areas: MappedAreas, settings: SampleOptions) -> np.ndarray:
    """The points of each class."""
    present, points = areas.sizes > 0, np.zeros_like(areas.pixels)
    sizes, pixels = areas.sizes[present], areas.pixels[present]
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


def _draw(
    map_file: MapFile,
    points: np.ndarray,
    areas: MappedAreas,
    settings: SampleOptions,
    earlier: EarlierSample | None,
) -> np.ndarray:
    """Rows, columns and classes of the sample, in one pass that keeps only a few candidates a tile.

    A random draw from the pixels that an ``earlier`` one left makes, with it, one larger random sample.
    """
    had = np.bincount(earlier.strata, minlength=len(points)) if earlier else 0
    tiling, limits = map_file.tiling(), np.zeros(NO_CLASS + 1)
    wanted = np.flatnonzero(points)
    limits[wanted] = design.key_limits((points + had)[wanted], areas.sizes[wanted])

    def candidates(tile: Tile) -> np.ndarray:
        rng = np.random.default_rng(
            [settings.seed, int(tiling.numbers(np.array(tile.row), np.array(tile.col))) + 1]
        )
        index, ground = map_file.read(tile), pixel_areas(map_file.grid, tile)
        positions, keys = design.candidates(index, 1 if ground is None else ground / M2_PER_HA, limits, rng)
        rows, cols = np.divmod(positions, tile.width)
        return np.stack([rows + tile.row, cols + tile.col, index.ravel()[positions], keys])

    found = np.hstack([part for _, part in tiling.map(candidates, "Drawing points", settings.threads)])
    if earlier:
        found = found[:, ~np.isin(found[0] * map_file.grid.width + found[1], earlier.pixels)]
    places = found[:3].astype(np.int64)
    return places[:, design.smallest(places[2], found[3], points)]
