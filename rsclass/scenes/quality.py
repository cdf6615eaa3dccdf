"""The quality bands that flag cloud, shadow and fill. docs/clouds.md has the table in words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np

from rsclass.grid.align import Alignment, Shape
from rsclass.grid.grid import Grid
from rsclass.grid.tiles import Tile
from rsclass.scenes.bands import Band
from rsclass.scenes.reading import Reader

CLOUD, FILL = 1, 2  # the flags of a decoded pixel. Shadow counts as cloud.
# What else an export of a whole product holds: more flags, the inputs of its corrections, and a preview.
_UNUSED = r"QA_\w+|\w+_QA|QA\d\d|MSK_\w+|sr_aerosol|AOT|WVP|TCI_[RGB]|ST_(ATRAN|CDIST|EMIS|EMSD|[DTU]RAD)"

Test = tuple[int, int]  # a stored number passes if ``number & first == second``


def _bits(*positions: int) -> tuple[Test, ...]:
    return tuple((1 << position, 1 << position) for position in positions)


def _high(*positions: int) -> tuple[Test, ...]:
    """Confidences of two bits, which start at ``positions``."""
    return tuple((3 << position, 3 << position) for position in positions)


def _codes(*codes: int) -> tuple[Test, ...]:
    return tuple((0xFFFF, code) for code in codes)


@dataclass(frozen=True)
class Rule:
    """The numbers that mean cloud, and those that mean fill, in the raster's band number ``band``."""

    cloud: tuple[Test, ...] = ()
    fill: tuple[Test, ...] = ()
    band: int = 1


@dataclass(frozen=True)
class Kind:
    """One maker's quality raster. ``pattern`` finds it in the name of a file or band."""

    name: str
    pattern: str
    rules: tuple[Rule, ...]


QA_PIXEL = Kind("QA_PIXEL", "QA_PIXEL", (Rule(_bits(1, 2, 3, 4), _bits(0)),))
KINDS = (
    QA_PIXEL,
    Kind("pixel_qa", "pixel_qa", (Rule(_bits(3, 5) + _high(8), _bits(0)),)),
    Kind("BQA", r"L[CO]8\d{13}[A-Z]{3}\d\d_BQA", (Rule(_high(12, 14), _bits(0)),)),  # before Collection 1
    Kind("BQA", "BQA", (Rule(_bits(4) + _high(7, 11), _bits(0)),)),
    Kind("SCL", "SCL", (Rule(_codes(3, 8, 9, 10), _codes(0, 1)),)),
    Kind("QA60", "QA60", (Rule(_bits(10, 11)),)),
    Kind("MSK_CLASSI", "MSK_CLASSI_B00", (Rule(_codes(1), band=1), Rule(_codes(1), band=2))),
    # HLS sets bit 1, 2 or 3, and never bit 0. The Fmask program writes 2 and 4, and 3 for snow.
    Kind("Fmask", "C?Fmask4?", (Rule(((0b11, 0b10), *_bits(2, 3)), _codes(255)),)),
    Kind("udm2", "udm2", (*(Rule(_codes(1), band=band) for band in (3, 5, 6)), Rule(fill=_bits(0), band=8))),
)


def kind_in_file_name(name: str, band_count: int) -> Kind | None:
    """The kind that a file's name mentions, if the file has the bands of that kind."""
    found = (kind for kind in KINDS if re.search(rf"(?i)(?<![a-z\d])({kind.pattern})(?![a-z\d])", name))
    return next((kind for kind in found if kind.rules[-1].band <= band_count), None)


def kind_of_band(name: str) -> Kind | None:
    """The kind of a band among others. Earth Engine puts the image's id before the name of a band."""
    found = (kind for kind in KINDS if re.fullmatch(rf"(?i)(.*_)?({kind.pattern})(_\d\dm)?", name))
    return next((kind for kind in found if len(kind.rules) == 1), None)


@lru_cache(4096)  # it is asked of each band many times in each scene
def holds_flags(name: str) -> bool:
    """Whether a band of this name holds flags or the like, and so no measurement of the ground."""
    return bool(kind_in_file_name(name, 1) or re.fullmatch(rf"(?i)(.*_)?({_UNUSED})", name))


def looks_like_qa_pixel(numbers: np.ndarray) -> bool:
    """Beside its fill, QA_PIXEL always states a cloud confidence, and bit 6 is the opposite of cloud."""
    if numbers.dtype.kind not in "iu" or numbers.itemsize == 1:
        return False
    data = numbers[numbers > 1].astype(np.int64)
    return bool(len(data) and np.all((data & 0x300 > 0) & ((data & 0b1010 > 0) != (data & 64 > 0))))


@cache
def _table(rule: Rule) -> np.ndarray:
    """The flags of each 16-bit number."""
    numbers, flags = np.arange(2**16), np.zeros(2**16, np.uint8)
    for flag, tests in ((CLOUD, rule.cloud), (FILL, rule.fill)):
        for mask, value in tests:
            flags[numbers & mask == value] = flag
    return flags


@dataclass(frozen=True)
class QualityBand:
    """A quality raster on a scene's grid. It covers the pixels that it flags."""

    kind: Kind
    reader: Reader

    @classmethod
    def on(cls, grid: Grid, kind: Kind, bands: Sequence[Band]) -> "QualityBand":
        # A nodata tag is no guide: an export gives all its bands the same one, and 0 often means clear.
        used = tuple(replace(bands[rule.band - 1], nodata=(), mask=None) for rule in kind.rules)
        file = used[0].file
        return cls(kind, Reader(used, Alignment.between(grid, file.grid, file.raster.name)))

    @property
    def files(self) -> tuple[str, ...]:
        return self.reader.bands[0].file.paths

    def flags(self, tile: Tile, shape: Shape) -> np.ndarray:
        """``CLOUD``, ``FILL``, both or 0 for each pixel."""
        known, flags = np.ones(shape, bool), np.zeros(shape, np.uint8)
        for rule, layer in zip(self.kind.rules, self.reader.read(tile, shape, known), strict=True):
            with np.errstate(invalid="ignore"):
                numbers = layer.astype(np.uint16, copy=False)
            if layer.dtype.kind == "f":  # a band that was scaled or averaged flags nothing
                known &= numbers == layer
            flags |= _table(rule).take(numbers)
        return flags * known

    def covers(self, tile: Tile, shape: Shape) -> np.ndarray:
        return self.flags(tile, shape) != 0

    def close(self) -> None:
        self.reader.bands[0].file.raster.close()
