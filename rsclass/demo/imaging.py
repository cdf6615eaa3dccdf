"""From the ground to digital numbers: light, shade, haze, optics and noise."""

import numpy as np

from rsclass.demo.covers import BANDS, COVERS, HAZE
from rsclass.demo.landscape import FINE, Landscape, noise
from rsclass.demo.sensors import SimulatedSensor

SUN_AZIMUTH = 135.0  # from the south-east, which the diagonal steps below assume
LARGE = (60 * FINE) ** 2  # points; no field is larger


def reflectance(
    landscape: Landscape, sensor: SimulatedSensor, season: int, rng: np.random.Generator
) -> np.ndarray:
    """What the sensor's optics see, as (band, row, col), in season 0 (autumn) or 1 (late winter)."""
    shape, count = landscape.parcels.shape, len(landscape.covers)

    def of_parcels(name: str) -> np.ndarray:
        return np.array([getattr(cover, name) for cover in COVERS.values()], np.float32)[landscape.covers]

    def spread(values: np.ndarray) -> np.ndarray:
        return values.astype(np.float32).take(landscape.parcels)

    # A wood or a river is one huge parcel: it varies from place to place, and not as a whole.
    variety, own = of_parcels("variety"), np.bincount(landscape.parcels.ravel(), minlength=count) < LARGE
    blend = spread(of_parcels("blend")[:, season] + variety * rng.normal(size=count) * own)
    blend = (blend + spread(variety * np.where(own, 0.45, 1)) * noise(shape, 40 * FINE, rng, 5)).clip(0, 1)
    grain = spread(of_parcels("grain")) * noise(shape, 1.7 * FINE, rng) * min(8 / sensor.pixel, 1)
    light = spread(1 + of_parcels("tint") * rng.normal(size=count).clip(-2, 2) * own) + grain
    light *= (1 + 0.04 * noise(shape, 60 * FINE, rng, 4)) * _hillshade(landscape.elevation, sensor)
    light *= _shadows(spread(of_parcels("height")), sensor)

    first, second, hues = of_parcels("first"), of_parcels("second"), rng.normal(1, 0.02, (count, len(BANDS)))
    bands = []
    for band, footprint in zip(map(BANDS.index, sensor.bands), sensor.footprint, strict=True):
        start, end = (spread(spectra[:, band] * hues[:, band]) for spectra in (first, second))
        bands.append(_detected((start + blend * (end - start)) * light, footprint) + HAZE[band])
    return np.stack(bands)


def digital_numbers(values: np.ndarray, sensor: SimulatedSensor, rng: np.random.Generator) -> np.ndarray:
    """Reflectance as the sensor records it. No pixel is 0, which products keep for fill."""
    sun_distance = 1 - 0.0167 * np.cos(2 * np.pi * (sensor.day.timetuple().tm_yday - 4) / 365.25)
    white = np.array(sensor.irradiance) * np.sin(np.radians(sensor.sun_elevation)) / (np.pi * sun_distance**2)
    top = 2**sensor.bits - 1
    numbers = values * (white / 10 / sensor.saturation * top)[:, None, None]
    numbers += rng.normal(0, sensor.noise, values.shape)
    return np.rint(numbers).clip(1, top).astype(np.min_scalar_type(top))


def _hillshade(elevation: np.ndarray, sensor: SimulatedSensor) -> np.ndarray:
    away = sum(np.gradient(elevation)) / 2**0.5  # the ground's rise towards the sun
    direct = 1 - away / float(np.tan(np.radians(sensor.sun_elevation)))
    return 0.35 + 0.65 * np.clip(direct, 0, 1.4)


def _shadows(heights: np.ndarray, sensor: SimulatedSensor) -> np.ndarray:
    """The light that reaches each point past the houses and trees to its south-east."""
    drop = sensor.pixel / FINE * 2**0.5 * np.tan(np.radians(sensor.sun_elevation))  # of a ray, in one step
    light = np.ones_like(heights)
    for step in range(1, int(heights.max() / drop) + 1):
        light[:-step, :-step][heights[step:, step:] - step * drop > heights[:-step, :-step]] = 0.4
    return light


def _detected(points: np.ndarray, footprint: int) -> np.ndarray:
    """Blur a little, average over each detector's view, and resample to pixels."""
    height, width = points.shape[0] // FINE, points.shape[1] // FINE
    view = FINE * footprint
    points = np.pad(_smoothed(points), [(0, -length % view) for length in points.shape], "edge")
    seen = sum(points[row::view, col::view] for row in range(view) for col in range(view)) / view**2
    pixels = np.repeat(seen, footprint, axis=0).repeat(footprint, axis=1)[:height, :width]
    return _smoothed(pixels) if footprint > 1 else pixels


def _smoothed(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, 1, "edge")
    rows = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    return (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16
