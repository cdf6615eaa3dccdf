"""Areas and lengths on the ground, whatever the grid's units and projection."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from affine import Affine

from rsclass.grid.grid import Grid, apply_transform
from rsclass.grid.tiles import Tile

M2_PER_HA = 10_000


# A projection that is this near to true all over the map, as UTM is, counts at face value: a 30 m pixel is
# then 0.09 ha, as it is in every other program.
FACE_VALUE_TOLERANCE = 0.005


_NODES = 129  # pixels measured along each side of a distorted grid; those between are interpolated


@dataclass(frozen=True)
class ScaleBar:
    """A round ground length, and the share of the map's width that it takes at the map's centre."""

    metres: float
    share: float

    @property
    def label(self) -> str:
        return f"{self.metres / 1000:g} km" if self.metres >= 1000 else f"{self.metres:g} m"


def pixel_areas(grid: Grid, tile: Tile) -> np.ndarray | None:
    """Ground m2 of the pixels of ``tile``, broadcastable to its shape; None without a CRS.

    The shape is (1, 1) where all are equal, and (rows, 1) where only the row matters.
    """
    if not is_located(grid):
        return None
    areas = _lattice(grid.shape, grid.transform, grid.crs.to_wkt())  # type: ignore[union-attr]
    for axis, (start, stop) in enumerate(tile.ranges):
        if (nodes := areas.shape[axis]) > 1:
            place = np.arange(start, stop) * (nodes - 1) / (grid.shape[axis] - 1)
            areas = interpolate(areas, place, axis)
    return areas


def interpolate(nodes: np.ndarray, places: np.ndarray, axis: int) -> np.ndarray:
    """The rows (``axis`` 0) or columns of ``nodes`` at fractional ``places``, linearly."""
    before = np.minimum(places.astype(int), nodes.shape[axis] - 2)
    weights = np.expand_dims(places - before, 1 - axis)
    return nodes.take(before, axis) + np.diff(nodes, axis=axis).take(before, axis) * weights


def pixel_size(grid: Grid) -> tuple[float, float] | None:
    """Ground height and width in metres of the central pixel; None without a CRS."""
    if not is_located(grid):
        return None
    rows, cols = np.array([grid.height / 2]), np.array([grid.width / 2])
    down, across = _Ground(grid.transform, grid.crs.to_wkt()).sides(rows, cols)  # type: ignore[union-attr]
    size = float(np.linalg.norm(down)), float(np.linalg.norm(across))
    return size if all(0 < side < math.inf for side in size) else None


def scale_bar(grid: Grid, longest: float = 0.3) -> ScaleBar | None:
    """A bar of 1, 2 or 5 times a power of ten, at most ``longest`` of the width; None without a CRS."""
    if (size := pixel_size(grid)) is None:
        return None
    width = size[1] * grid.width
    power = 10.0 ** math.floor(math.log10(width * longest))
    metres = power * max(step for step in (1, 2, 5) if step == 1 or step * power <= width * longest)
    return ScaleBar(metres, metres / width)


def is_located(grid: Grid) -> bool:
    """Whether a CRS and a geotransform place ``grid`` on the ground."""
    return bool(grid.crs) and not grid.transform.is_identity


class _Ground:
    """Places a grid's pixels in space, on the ellipsoid of its CRS."""

    def __init__(self, transform: Affine, wkt: str) -> None:
        import pyproj  # slow to import, and writing a map does not need it

        crs = pyproj.CRS.from_wkt(wkt)
        self.transform, self.geodetic = transform, crs.geodetic_crs
        self.unit = crs.axis_info[0].unit_conversion_factor
        self.face_value = math.nan if crs.is_geographic else abs(transform.determinant) * self.unit**2
        if self.geodetic is not None:
            self.to_angles = pyproj.Transformer.from_crs(crs, self.geodetic, always_xy=True).transform

    def points(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        x, y = apply_transform(self.transform, cols, rows)
        if self.geodetic is None:  # a site's own flat coordinates
            return np.stack([x, y, np.zeros_like(x)], axis=-1) * self.unit
        lon, lat = np.multiply(self.to_angles(x, y), self.geodetic.axis_info[0].unit_conversion_factor)
        earth: Any = self.geodetic.get_geod()
        radius = earth.a / np.sqrt(1 - earth.es * np.sin(lat) ** 2)
        ring = radius * np.cos(lat)
        return np.stack([ring * np.cos(lon), ring * np.sin(lon), radius * (1 - earth.es) * np.sin(lat)], -1)

    def sides(self, rows: np.ndarray, cols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The vectors down and across the pixels centred at these places; NaN off the Earth."""
        with np.errstate(invalid="ignore"):
            down = self.points(rows + 0.5, cols) - self.points(rows - 0.5, cols)
            return down, self.points(rows, cols + 0.5) - self.points(rows, cols - 0.5)

    def areas(self, shape: tuple[int, int], nodes: int) -> np.ndarray:
        places = (np.linspace(0.5, side - 0.5, min(nodes, side)) for side in shape)
        sides = self.sides(*np.meshgrid(*places, indexing="ij"))
        return np.nan_to_num(np.linalg.norm(np.cross(*sides), axis=-1))


@lru_cache(maxsize=16)
def _lattice(shape: tuple[int, int], transform: Affine, wkt: str) -> np.ndarray:
    """The areas of evenly spaced pixels, with a single row or column where they do not vary that way."""
    ground = _Ground(transform, wkt)
    sampled = ground.areas(shape, 9)
    on_earth = sampled[sampled > 0]
    if np.allclose(on_earth, ground.face_value, rtol=FACE_VALUE_TOLERANCE, atol=0):
        return np.full((1, 1), np.nan_to_num(ground.face_value))
    areas = ground.areas(shape, _NODES)
    return areas[:, :1] if np.allclose(areas, areas[:, :1], rtol=1e-6, atol=0) else areas
