"""Simulate a scene, and write it with all that a job needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rsclass.config.demo import SimulateOptions
from rsclass.demo import district
from rsclass.demo.imaging import digital_numbers, reflectance
from rsclass.demo.landscape import make_landscape
from rsclass.demo.polygons import training_polygons
from rsclass.demo.sensors import DISTRICT, RESOURCESAT, SETTINGS
from rsclass.io.gdal import gdal_settings
from rsclass.io.maps import NO_CLASS, map_writer
from rsclass.io.outputs import PathLike, staged_folder
from rsclass.io.simulated import NOTICE, simulated_grid, write_bands, write_polygons
from rsclass.io.tables import write_legend
from rsclass.tiling import Tile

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


def simulate(folder: PathLike, **options: Any) -> Simulation:
    """Write a simulated scene with its training polygons, legend and true map.

    The landscape has fields, roads, a town, a river, a lake and wooded hills. Pixels at edges are mixed,
    and the classes overlap. Every file's name starts with ``simulated_``.

    Parameters
    ----------
    folder
        Where to write. Other files there are left alone.
    **options
        ``sensor``: "ikonos" (4 m, 11 bits, seven classes) or "irs-1d" (23.5 m, 7 bits, six classes).
        ``district``: instead, write LISS-III product folders (Resourcesat-2A: 24 m, 10 bits) of two
        overlapping scenes in two seasons, each with its own sun and gains, and a file of zones. Wheat can
        be told from fallow only in the second season. Also ``size``, ``seed`` and ``overwrite``.

    Returns
    -------
    Simulation
        The paths. The same options give the same pixels and polygons.
    """
    settings = SimulateOptions.parse(options)
    inside = _planned(Path(), settings)
    names = [str(path) for path in inside.paths if path.suffix]
    for product in inside.products.values():
        names += [f"{product}/{name}" for name in (*district.BAND_FILES, district.HEADER)]
    with gdal_settings(), staged_folder(folder, names, settings.overwrite) as private:
        _write(_planned(private, settings), settings)
    return _planned(Path(folder), settings)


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
    write_polygons(files.labels, grid, FIELD, polygons)
    write_legend(files.legend, region.legend)
    with map_writer(
        files.truth, grid, region.legend, tags=tags | {"method": f"The true map. {NOTICE}"}
    ) as out:
        out.write(Tile(0, 0, *grid.shape), truth)
