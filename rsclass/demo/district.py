"""A simulated district: LISS-III product folders for two scenes in two seasons, and zones to sum over."""

from pathlib import Path

import numpy as np
import shapely

from rsclass.demo.files import NOTICE, UTM_ZONE, map_coordinates, simulated_grid, write_bands
from rsclass.demo.imaging import SUN_AZIMUTH, digital_numbers, reflectance
from rsclass.demo.landscape import Landscape, Shape
from rsclass.demo.sensors import PASSES, RESOURCESAT, SimulatedSensor
from rsclass.grid.grid import Grid

PRODUCTS = {(scene, season): f"simulated_{scene}_{season}" for scene, season in PASSES}
BAND_FILES = ("BAND2.tif", "BAND3.tif", "BAND4.tif", "BAND5.tif")
HEADER = "BAND_META.txt"
_MONTHS = "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"  # strftime would follow the locale
_ZONES = {"West": (0.2, 0.55), "North": (0.5, 0.25), "South": (0.55, 0.8), "East": (0.82, 0.45)}


def district_shape(size: int) -> Shape:
    """The landscape under two scenes, ``size`` pixels square, whose grids overlap by a third."""
    return size, 2 * size - size // 3


def write_products(folder: Path, landscape: Landscape, size: int, rng: np.random.Generator) -> np.ndarray:
    """Write the four product folders; give the landscape's pixels that one scene shows in both seasons."""
    shape = district_shape(size)
    starts = {"west": 0, "east": shape[1] - size}
    display_name = {scene: np.zeros(shape, np.uint8) for scene in starts}
    for number, season in enumerate(("autumn", "winter")):
        ground = reflectance(landscape, RESOURCESAT, number, rng)
        for scene, start in starts.items():
            sensor, columns = PASSES[scene, season], slice(start, start + size)
            swath = _swath(size, drift=0.015 * number)
            display_name[scene][:, columns] += swath
            numbers = digital_numbers(ground[:, :, columns], sensor, rng) * swath
            grid = simulated_grid((size, size), sensor.pixel, start)
            product = folder / PRODUCTS[scene, season]
            product.mkdir()
            for name, band in zip(BAND_FILES, numbers, strict=True):
                write_bands(product / name, grid, band[None])
            lines = _header(sensor, grid, path=97 + bool(start)).items()
            (product / HEADER).write_text("".join(f"{key}= {value}\n" for key, value in lines), "utf-8")
    return (display_name["west"] == 2) | (display_name["east"] == 2)


def zones(shape: Shape, rng: np.random.Generator) -> list[tuple[str, shapely.Polygon]]:
    """Named parts of a district that lies within the scenes, in pixel coordinates."""
    turns = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    ring = np.column_stack([np.cos(turns), np.sin(turns)])
    ring *= rng.uniform(0.93, 1, (len(ring), 1)) / np.linalg.norm(ring, 3, axis=1, keepdims=True)
    border = shapely.Polygon((0.5 + ring * (0.42, 0.41)) * shape[::-1])
    seats = shapely.MultiPoint(np.array(list(_ZONES.values())) * shape[::-1])
    cells = shapely.voronoi_polygons(seats, extend_to=border).geoms
    return [
        (name, next(cell for cell in cells if cell.contains(seat)) & border)
        for name, seat in zip(_ZONES, seats.geoms, strict=True)
    ]


def _swath(size: int, drift: float) -> np.ndarray:
    """The imaged pixels: the orbit is inclined, so they form a tilted rectangle within the grid."""
    down, across = np.meshgrid(*[np.linspace(-0.5, 0.5, size)] * 2, indexing="ij")
    return (np.abs(across + 0.1 * down + drift) < 0.44) & (np.abs(down - 0.1 * across) < 0.455)


def _header(sensor: SimulatedSensor, grid: Grid, path: int) -> dict[str, object]:
    """The keys of an NRSC header that say what was imaged, where, when and with what gain."""
    month = _MONTHS[3 * sensor.day.month - 3 :][:3]
    day = f"{sensor.day.day:02}-{month}-{sensor.day.year}"
    fields: dict[str, object] = {
        "ProductID": f"SIMULATED{path}{sensor.day:%y%m%d}", "SatID": "IRS-R2A", "Sensor": "L3",
        "SubScene": "-NA-", "GenAgency": NOTICE, "Path": f"{path:03}", "Row": "050", "DateOfPass": day,
        "NoOfBands": 4, "BandNumbers": 2345, "BytesPerPixel": 2, "BitsPerPixel": sensor.bits,
        "ProdType": "GEOREF", "InputResolutionAlong": " 23.50", "InputResolutionAcross": " 23.50",
        "OutputResolutionAlong": f"{sensor.pixel:6.2f}", "OutputResolutionAcross": f"{sensor.pixel:6.2f}",
        "Season": month, "ImageFormat": "GEOTIFF", "ProcessingLevel": "STD", "NoScans": grid.height,
        "NoPixels": grid.width, "MapProjection": "UTM", "Ellipsoid": "WGS_84", "Datum": "WGS84",
        "ZoneNo": UTM_ZONE, "FalseEasting": "500000.000000", "FalseNorthing": "  0.000000",
        "SceneCenterTime": f"{day} 05:30:00.000000", "SunAzimuthAtCenter": f"{SUN_AZIMUTH:10.6f}",
        "SunElevationAtCenter": f"{sensor.sun_elevation:10.6f}",
    }  # fmt: skip
    places = {
        "ProdUL": (0, 0),
        "ProdUR": (1, 0),
        "ProdLR": (1, 1),
        "ProdLL": (0, 1),
        "SceneCenter": (0.5, 0.5),
    }
    for place, (across, down) in places.items():
        for key, value in map_coordinates(grid, across * grid.width, down * grid.height).items():
            if place != "SceneCenter" or key in ("Lat", "Lon"):
                fields[place + key] = f"{value:10.6f}"
    for band, highest in enumerate(sensor.saturation, 2):
        fields |= {f"B{band}_Lmin": f"{0:8.4f}", f"B{band}_Lmax": f"{highest:8.4f}"}
    return fields
