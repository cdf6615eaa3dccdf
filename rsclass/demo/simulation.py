"""Simulate a scene, and write it with all that a job needs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import shapely

from rsclass.demo import district
from rsclass.demo.files import NOTICE, simulated_grid, write_bands, write_polygons
from rsclass.demo.imaging import digital_numbers, reflectance
from rsclass.demo.landscape import make_landscape
from rsclass.demo.sensors import DISTRICT, RESOURCESAT, SETTINGS
from rsclass.grid.tiles import Tile
from rsclass.io.csv import write_legend
from rsclass.io.gdal import gdal_settings
from rsclass.io.staging import staged_folder
from rsclass.io.vector_style import VectorStyle
from rsclass.jobs.functions import job_function
from rsclass.jobs.options import SimulateJob, SimulateOptions
from rsclass.maps.read import NO_CLASS
from rsclass.maps.write import map_writer

FIELD = "class"
POLYGONS = 20  # of each class in a scene, where there is room


@dataclass(frozen=True)
class Simulation:
    """The paths that `simulate` wrote.

    Attributes
    ----------
    scene
        A multiband GeoTIFF or, for the district, the first of ``products``.
    labels
        Training polygons, with their class in the field ``class``.
    legend
        The classes' codes, names and colours.
    truth
        The true map: for each pixel, the class that covers most of it.
    products
        For the district, the product folders by scene ("west", "east") and season ("autumn", "winter").
    zones
        For the district, polygons with their name in the field ``name``.
    """

    scene: Path
    labels: Path
    legend: Path
    truth: Path
    products: Mapping[tuple[str, str], Path] = field(default_factory=dict)
    zones: Path | None = None

    @property
    def paths(self) -> list[Path]:
        scenes = list(self.products.values()) or [self.scene]
        return [*scenes, self.labels, self.legend, self.truth, *filter(None, [self.zones])]


@job_function(SimulateJob, "folder")
def simulate(job: SimulateJob) -> Simulation:
    """Write a simulated scene with its training polygons, legend and true map, and return their paths.

    The landscape has fields, roads, a town, a river, a lake and wooded hills. Pixels at edges are mixed,
    and the classes overlap. Every file's name starts with ``simulated_``. The same options give the same
    pixels and polygons.

    The sensor is "ikonos" (4 m, 11 bits, seven classes) or "irs-1d" (23.5 m, 7 bits, six classes). A
    ``district`` has LISS-III product folders (Resourcesat-2A: 24 m, 10 bits) of two overlapping scenes in two
    seasons, each with its own sun and gains, and a file of zones. Its wheat can be told from fallow only in
    the second season.
    """
    inside = _planned(Path(), job)
    names = [str(path) for path in inside.paths if path.suffix]
    for product in inside.products.values():
        names += [f"{product}/{name}" for name in (*district.BAND_FILES, district.HEADER)]
    with gdal_settings(), staged_folder(job.folder, names, job.overwrite) as private:
        _write(_planned(private, job), job)
    return _planned(Path(job.folder), job)


def _planned(folder: Path, settings: SimulateOptions) -> Simulation:
    stem = f"simulated_{'district' if settings.district else settings.sensor}"
    labels, legend, truth = (folder / f"{stem}_{end}" for end in ("training.gpkg", "legend.csv", "truth.tif"))
    if not settings.district:
        return Simulation(folder / f"{stem}.tif", labels, legend, truth)
    products = {key: folder / name for key, name in district.PRODUCTS.items()}
    return Simulation(
        products["west", "autumn"], labels, legend, truth, products, folder / f"{stem}_zones.gpkg"
    )


def _write(files: Simulation, settings: SimulateOptions) -> None:
    rng, size = np.random.default_rng(settings.seed), settings.size
    sensor, region = (RESOURCESAT, DISTRICT) if settings.district else SETTINGS[settings.sensor]
    grid = simulated_grid(district.district_shape(size) if settings.district else (size, size), sensor.pixel)
    landscape = make_landscape(region, grid.shape, rng)
    truth = seen = landscape.true_classes(region)
    tags = {"sensor": f"{sensor.name} (simulated)"}
    if files.zones:
        seen = np.where(district.write_products(files.zones.parent, landscape, size, rng), truth, NO_CLASS)
        write_polygons(files.zones, grid, "name", district.zones(grid.shape, rng))
    else:
        numbers = digital_numbers(reflectance(landscape, sensor, 0, rng), sensor, rng)
        write_bands(files.scene, grid, numbers, sensor.bands, tags)
    polygons = training_polygons(seen, region.legend.names, POLYGONS * grid.width // size, rng)
    write_polygons(files.labels, grid, FIELD, polygons, VectorStyle(FIELD, region.legend, editable=True))
    write_legend(files.legend, region.legend)
    with map_writer(
        files.truth, grid, region.legend, tags=tags | {"method": f"The true map. {NOTICE}"}
    ) as out:
        out.write(Tile(0, 0, *grid.shape), truth)


TRIES = 400  # places looked at, for each class
RAYS = 16
LONGEST_RAY = 7  # pixels


def training_polygons(
    truth: np.ndarray, names: Sequence[str], per_class: int, rng: np.random.Generator
) -> list[tuple[str, shapely.Polygon]]:
    """Class names and polygons, in (column, row) pixel coordinates, for positions in ``names``."""
    drawn = []
    for position, name in enumerate(names):
        inside, centres = truth == position, np.empty((0, 2))
        for centre, polygon in _outlines(inside, rng):
            apart = np.linalg.norm(centres - centre, axis=1).min(initial=np.inf) > 2 * LONGEST_RAY
            if apart and _is_pure(polygon, inside):
                drawn.append((name, polygon))
                centres = np.vstack([centres, centre])
            if len(centres) == per_class:
                break
    return drawn


def _outlines(inside: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, shapely.Polygon]]:
    """Around random pixels of a class, outlines whose corners stop short of the class's edge."""
    pixels = np.argwhere(inside)
    centres = rng.choice(pixels, min(TRIES, len(pixels)), replace=False)[:, ::-1] + 0.5
    angles = (np.arange(RAYS) + rng.uniform(-0.3, 0.3, (len(centres), RAYS))) * 2 * np.pi / RAYS
    rays = np.stack([np.cos(angles), np.sin(angles)], axis=2)
    steps = np.arange(0, LONGEST_RAY + 0.1, 0.25)
    points = centres[:, None, None] + rays[:, :, None] * steps[:, None] + LONGEST_RAY
    cols, rows = np.moveaxis(points.astype(int), 3, 0)
    met = np.pad(inside, LONGEST_RAY)[rows, cols]
    reach = steps[np.cumprod(met, axis=2).sum(axis=2) - 1] * rng.uniform(0.65, 0.95, angles.shape)
    # Roomy places come first; the narrow ones are for classes, such as roads, that have no others.
    for index in np.argsort(-reach.min(axis=1).clip(max=1), kind="stable"):
        outline = shapely.MultiPoint(centres[index] + rays[index] * reach[index, :, None]).convex_hull
        if outline.area >= 3:
            yield centres[index], outline.simplify(0.05 * outline.area**0.5)


def _is_pure(polygon: shapely.Polygon, inside: np.ndarray) -> bool:
    left, top, right, bottom = map(int, polygon.bounds)
    rows, cols = np.mgrid[top : bottom + 1, left : right + 1]
    held = shapely.contains_xy(polygon, cols + 0.5, rows + 0.5)
    return bool(held.sum() >= 3 and inside[rows[held], cols[held]].all())
