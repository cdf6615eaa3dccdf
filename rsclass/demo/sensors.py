"""The simulated sensors, the ground that each looks at, and the classes that are mapped there."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from rsclass.demo.covers import COVERS
from rsclass.legend import LandClass, Legend
from rsclass.scenes.products.sensors import ESUN, IKONOS_CALCOEF, IKONOS_WIDTH


@dataclass(frozen=True)
class SimulatedSensor:
    """An instrument, as it was set for one pass. Values per band are in the order of ``bands``."""

    name: str
    bands: tuple[str, ...]
    pixel: float  # metres
    bits: int
    saturation: tuple[
        float, ...
    ]  # the radiance of the highest number, in mW/cm2/sr/um as LISS-III headers give it
    irradiance: tuple[float, ...]  # of the sun above the atmosphere, in W/m2/um
    footprint: tuple[int, ...]  # the side of a detector's view, in pixels
    noise: float  # digital numbers
    day: date = date(2002, 10, 12)
    sun_elevation: float = 48.0


@dataclass(frozen=True)
class Region:
    """The sizes of things on the ground, in pixels, and the classes of its map."""

    classes: Mapping[str, tuple[str, str]]  # for each class, its colour and the covers that it holds
    crops: Mapping[str, float]  # the share of the fields that each cover takes
    field: float
    road: float
    river: float
    town: float  # radius
    block: float
    house: float
    relief: float  # the height of the hills
    rocky: bool

    @property
    def legend(self) -> Legend:
        entries = enumerate(self.classes.items(), 1)
        return Legend(tuple(LandClass(code, name, color) for code, (name, (color, _)) in entries))

    @property
    def class_of_cover(self) -> np.ndarray:
        """The position in the legend of each cover."""
        groups = enumerate(covers.split() for _, covers in self.classes.values())
        positions = {cover: position for position, covers in groups for cover in covers}
        return np.array([positions[cover] for cover in COVERS], np.uint8)


IKONOS = SimulatedSensor(
    "IKONOS", ("blue", "green", "red", "nir"), pixel=4.0, bits=11, noise=4.0, footprint=(1, 1, 1, 1),
    saturation=tuple(2047e3 / (IKONOS_CALCOEF[11][band][1] * width) for band, width in IKONOS_WIDTH.items()),
    irradiance=tuple(ESUN["IKONOS"].values()),
)  # fmt: skip


# The irradiances are those of Resourcesat-2's LISS-III, with much the same bands. SWIR sees 70.5 m at a time.
IRS_1D = SimulatedSensor(
    "IRS-1D LISS-III", ("green", "red", "nir", "swir"), pixel=23.5, bits=7, noise=1.0, footprint=(1, 1, 1, 3),
    saturation=(14.80, 15.66, 16.45, 2.44), irradiance=tuple(ESUN["IRS-R2 L3"].values()),
)  # fmt: skip


RESOURCESAT = replace(IRS_1D, name="LISS-III", pixel=24.0, bits=10, noise=1.5, saturation=(52, 47, 31.5, 7.5))


# The classes of these two are those of Sharif and Chaudhuri (2019), Tables 2 and 1.
TOWN = Region(
    {
        "water": ("#2b6cc4", "water"),
        "building": ("#d6403a", "roof"),
        "road": ("#4a4a4a", "asphalt"),
        "concrete": ("#c8c8cc", "paving"),
        "bare land": ("#d2ae78", "fallow wheat sand rock"),
        "dark vegetation": ("#14532d", "trees"),
        "vegetation": ("#8fce62", "grass rice sugarcane"),
    },
    crops={"fallow": 0.33, "rice": 0.30, "sugarcane": 0.12, "grass": 0.20, "trees": 0.05},
    field=36, road=3.5, river=16, town=120, block=46, house=13, relief=8, rocky=False,
)  # fmt: skip


VALLEY = Region(
    {
        "concrete": ("#d6403a", "roof asphalt paving"),
        "water": ("#2b6cc4", "water"),
        "sand": ("#f5e9b8", "sand"),
        "forest": ("#1f7a3a", "trees"),
        "soil": ("#c9a06a", "fallow wheat grass rice sugarcane"),
        "rock": ("#857d78", "rock"),
    },
    crops={"fallow": 0.68, "grass": 0.20, "sugarcane": 0.06, "trees": 0.06},
    field=17, road=1.2, river=9, town=58, block=15, house=4, relief=26, rocky=True,
)  # fmt: skip


DISTRICT = replace(
    VALLEY,
    classes={
        "built-up": ("#d6403a", "roof asphalt paving"),
        "water": ("#2b6cc4", "water"),
        "sand and rock": ("#cfc6b8", "sand rock"),
        "forest": ("#1f7a3a", "trees"),
        "fallow": ("#b5885a", "fallow grass"),
        "rice": ("#6fd0b0", "rice"),
        "wheat": ("#e8c547", "wheat"),
        "sugarcane": ("#8fce62", "sugarcane"),
    },
    crops={"fallow": 0.2, "rice": 0.28, "wheat": 0.28, "sugarcane": 0.2, "trees": 0.04},
)


SETTINGS = {"ikonos": (IKONOS, TOWN), "irs-1d": (IRS_1D, VALLEY)}


# The district's passes, by scene and season. Each has its own sun and gains, as real ones do.
PASSES = {
    ("west", "autumn"): replace(RESOURCESAT, day=date(2019, 10, 3), sun_elevation=52.4),
    ("east", "autumn"): replace(
        RESOURCESAT, day=date(2019, 11, 1), sun_elevation=43.1, saturation=(39, 36, 26, 5.5)
    ),
    ("west", "winter"): replace(RESOURCESAT, day=date(2020, 1, 31), sun_elevation=37.6),
    ("east", "winter"): replace(
        RESOURCESAT, day=date(2020, 2, 29), sun_elevation=46.2, saturation=(44, 40, 28, 6.4)
    ),
}
