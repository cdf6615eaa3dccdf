"""A simulated landscape: farmland and a town in a river valley, below wooded hills."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from rsclass.demo.covers import NUMBERS
from rsclass.demo.sensors import Region

Shape = tuple[int, int]


def noise(shape: Shape, size: float, rng: np.random.Generator, octaves: int = 1) -> np.ndarray:
    """A smooth float32 field with a spread near 1 and features ``size`` wide; each octave adds finer ones."""
    field = np.zeros((1, 1), np.float32)
    for octave in range(octaves):
        knots = (int(shape[0] * 2**octave / size) + 2, int(shape[1] * 2**octave / size) + 2)
        field = _resized(field, knots) + 0.55**octave * rng.standard_normal(knots, np.float32)
    return _resized(field, shape)


def _resized(field: np.ndarray, shape: Shape) -> np.ndarray:
    return np.asarray(Image.fromarray(field).resize(shape[::-1], Image.Resampling.BICUBIC))


def subdivided(quads: np.ndarray, size: float, rng: np.random.Generator, skew: float = 0.04) -> np.ndarray:
    """Cut quadrilaterals, (count, 4, 2) corners in order, unevenly until they are about ``size`` long."""
    done = [quads[:0]]
    while len(quads):
        sides = np.linalg.norm(quads - np.roll(quads, 1, axis=1), axis=2)
        lengths = (sides[:, :2] + sides[:, 2:]) / 2 * rng.uniform(0.75, 1.25, (len(quads), 2))
        small = lengths.max(axis=1) < size * rng.uniform(1, 1.7, len(quads))
        done.append(quads[small])
        turned = np.where((lengths[:, 0] > lengths[:, 1])[:, None, None], np.roll(quads, 1, axis=1), quads)
        a, b, c, d = turned[~small].transpose(1, 0, 2)
        near, far = rng.uniform(0.35, 0.65, (len(a), 1)) + rng.uniform(-skew, skew, (2, len(a), 1))
        start, end = a + near * (b - a), d + far * (c - d)
        quads = np.concatenate([np.stack([a, start, end, d], 1), np.stack([start, b, c, end], 1)])
    return np.concatenate(done)


def shrunk(quads: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Each quadrilateral, scaled about its centre."""
    centres = quads.mean(axis=1, keepdims=True)
    return centres + (quads - centres) * factors[:, None, None]


def sides(quads: np.ndarray) -> np.ndarray:
    """The (count * 4, 2, 2) segments around the quadrilaterals."""
    return np.stack([quads, np.roll(quads, 1, axis=1)], axis=2).reshape(-1, 2, 2)


FINE = 2  # points along a pixel's side; a pixel that holds several covers is mixed


@dataclass(frozen=True)
class Landscape:
    """The ground, at ``FINE`` times the scene's resolution."""

    parcels: np.ndarray  # at each point, the number of its field, building, road or wood
    covers: np.ndarray  # the cover of each parcel
    elevation: np.ndarray  # in widths of a point

    def true_classes(self, region: Region) -> np.ndarray:
        """For each pixel, the position in the legend of the class that covers most of it."""
        classes = region.class_of_cover[self.covers][self.parcels]
        points = np.stack([classes[row::FINE, col::FINE] for row in range(FINE) for col in range(FINE)])
        votes = np.stack([(points == point).sum(axis=0, dtype=np.uint8) for point in points])
        return np.take_along_axis(points, votes.argmax(axis=0)[None], axis=0)[0]


class _Canvas:
    """Numbers parcels as they are painted. Shapes and widths are given in pixels."""

    def __init__(self, shape: Shape, rng: np.random.Generator) -> None:
        self.shape, self.rng = (shape[0] * FINE, shape[1] * FINE), rng
        self.covers = [NUMBERS["fallow"]]
        self.image = Image.new("I", self.shape[::-1])
        self.pen = ImageDraw.Draw(self.image)
        # Everything is drawn straight, and then bent a little.
        down, across = (noise(self.shape, 110 * FINE, rng, 2) * 2.2 * FINE for _ in range(2))
        rows = (np.arange(self.shape[0])[:, None] + down).astype(np.intp).clip(0, self.shape[0] - 1)
        cols = (np.arange(self.shape[1]) + across).astype(np.intp).clip(0, self.shape[1] - 1)
        self.bend = rows * self.shape[1] + cols

    def parcel(self, cover: str) -> int:
        self.covers.append(NUMBERS[cover])
        return len(self.covers) - 1

    def fill(self, quads: np.ndarray, shares: Mapping[str, float]) -> None:
        covers = self.rng.choice(list(shares), len(quads), p=list(shares.values()))
        for corners, cover in zip((quads * FINE).reshape(-1, 8).tolist(), covers, strict=True):
            self.pen.polygon(corners, self.parcel(cover))

    def lines(self, segments: np.ndarray, cover: str, width: float) -> None:
        parcel = self.parcel(cover)
        for ends in (segments * FINE).reshape(-1, 4).tolist():
            self.pen.line(ends, parcel, max(round(width * FINE), 1))

    def lift(self) -> np.ndarray:
        """What was painted since the last call, and 0 elsewhere."""
        layer = np.asarray(self.image).take(self.bend)
        self.image.paste(0, (0, 0, *self.image.size))
        return layer

    def noise(self, size: float, octaves: int = 1) -> np.ndarray:
        return noise(self.shape, size * FINE, self.rng, octaves)


def make_landscape(region: Region, shape: Shape, rng: np.random.Generator) -> Landscape:
    """Lay out the ground under a scene of ``shape`` pixels."""
    canvas = _Canvas(shape, rng)
    corners = (
        np.exp(1j * (rng.uniform(0.2, 0.5) + np.pi / 2 * (np.arange(4) + 0.5))) * np.hypot(*shape) * 0.75
    )
    land = np.column_stack([corners.real + shape[1] / 2, corners.imag + shape[0] / 2])
    tracts = subdivided(land[None], 270, rng, skew=0.07)  # the main roads run between these
    estates = subdivided(tracts, 3.2 * region.field, rng, skew=0.12)

    parcels = _farmland(canvas, region, estates)
    elevation, hills = _hills(canvas, region, parcels)
    town = _town(canvas, region, tracts, estates, shape)
    np.copyto(parcels, town, where=(town > 0) & ~hills)
    shore = _waters(canvas, region, parcels)
    canvas.lines(sides(tracts), "asphalt", region.road * 1.2)
    roads = canvas.lift()
    np.copyto(parcels, roads, where=(roads > 0) & (shore > 1))
    return Landscape(parcels, np.array(canvas.covers), elevation * (shore - 1).clip(0, 1))


def _farmland(canvas: _Canvas, region: Region, estates: np.ndarray) -> np.ndarray:
    fields = subdivided(estates, region.field, canvas.rng)
    canvas.fill(fields, region.crops)
    if region.road > 2:  # coarser pixels show neither banks nor hedges
        canvas.lines(sides(fields), "grass", 0.5)
        canvas.lines(sides(estates), "sand", 1)
        canvas.lines(canvas.rng.permutation(sides(fields))[: len(fields) // 3], "trees", 2.5)
    parcels = canvas.lift()
    parcels[canvas.noise(3) + 0.6 * canvas.noise(25) > 2.7] = canvas.parcel("trees")
    return parcels


def _hills(canvas: _Canvas, region: Region, parcels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Paint the hills of the north-east; give the elevation, and where they are."""
    down, across = (np.linspace(0, 1, length, dtype=np.float32) for length in canvas.shape)
    rise = 1.7 * across - 3.2 * down[:, None] - (0.0 if region.rocky else 0.5) + 0.22 * canvas.noise(110, 6)
    ridges = 1 - np.abs(canvas.noise(75, 5))
    height = rise.clip(0, 1) * (1 + 0.4 * ridges)
    hills = rise > 0
    parcels[hills] = canvas.parcel("trees")
    clearings = canvas.noise(26, 4)
    parcels[hills & (clearings < -1.7)] = canvas.parcel("grass")
    if region.rocky:
        parcels[height + 0.13 * clearings > 1.1] = canvas.parcel("rock")
    return height * region.relief * FINE, hills


def _town(
    canvas: _Canvas, region: Region, tracts: np.ndarray, estates: np.ndarray, shape: Shape
) -> np.ndarray:
    """A town that thins out towards its edge, and hamlets at the other crossroads."""
    rng = canvas.rng
    centre = np.array([0.36 * shape[1], 0.40 * shape[0]])
    blocks = subdivided(estates, region.block, rng, skew=0.02)
    outward = np.linalg.norm(blocks.mean(axis=1) - centre, axis=1) / region.town
    outward += rng.normal(0, 0.13, len(blocks))
    canvas.fill(blocks[outward < 0.6], {"paving": 0.85, "grass": 0.15})
    canvas.fill(blocks[(outward >= 0.6) & (outward < 1)], {"paving": 0.3, "grass": 0.45, "fallow": 0.25})
    blocks = blocks[outward < 1]
    large = rng.random(len(blocks)) < 0.2
    lots = np.concatenate(
        [
            subdivided(shrunk(group, np.full(len(group), 0.88)), size, rng, skew=0)
            for group, size in ((blocks[large], 2 * region.house), (blocks[~large], region.house))
        ]
    )
    for crossroads in np.unique(tracts.reshape(-1, 2), axis=0):
        if np.linalg.norm(crossroads - centre) > 1.3 * region.town:
            plots = subdivided(_near(estates, crossroads, 4 * region.field), region.house, rng, skew=0)
            lots = np.concatenate([lots, _near(plots, crossroads, rng.uniform(0.15, 0.3) * region.town)])
    lots = lots[rng.random(len(lots)) < 0.85]
    canvas.fill(shrunk(lots, rng.uniform(0.5, 0.8, len(lots))), {"roof": 0.88, "trees": 0.12})
    canvas.lines(sides(blocks), "asphalt", region.road * 0.75)
    return canvas.lift()


def _near(quads: np.ndarray, point: np.ndarray, distance: float) -> np.ndarray:
    return quads[np.linalg.norm(quads.mean(axis=1) - point, axis=1) < distance]


def _waters(canvas: _Canvas, region: Region, parcels: np.ndarray) -> np.ndarray:
    """Paint a river and a lake; give each point's distance from the lake's centre, 1 at its shore."""
    rng, (height, width) = canvas.rng, canvas.shape
    rows, cols = np.arange(height, dtype=np.float32)[:, None], np.arange(width, dtype=np.float32)
    phases = rng.uniform(0, 2 * np.pi, 2).tolist()
    turns = 26 * np.sin(cols / FINE / 41 + phases[0]) + 10 * np.sin(cols / FINE / 23 + phases[1])
    course = height * (0.86 - 0.14 * cols / width) + FINE * turns
    ragged = canvas.noise(36, 5)
    aside = (rows - course) / np.hypot(1, np.gradient(course)) / (region.river * FINE)
    parcels[np.abs(aside) < 1.3 + 0.9 * ragged] = canvas.parcel("trees")
    bars = canvas.noise(45, 4)
    parcels[np.abs(aside + 0.45 * bars) < (1.4 if region.rocky else 0.65)] = canvas.parcel("sand")
    parcels[np.abs(aside + 0.08 * ragged) < 0.5] = canvas.parcel("water")

    shore = (
        np.hypot((rows - 0.45 * height) / 24, (cols - 0.82 * width) / 38) / FINE + 0.2 * ragged - 0.16 * bars
    )
    parcels[shore < 1.3 + 0.2 * bars] = canvas.parcel("grass")
    parcels[shore < 1] = canvas.parcel("water")
    return shore
