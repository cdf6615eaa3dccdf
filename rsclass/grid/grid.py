"""Where a raster's pixels lie."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from affine import Affine
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.errors import CRSError
from rasterio.io import DatasetReader
from rasterio.rpc import RPC

from rsclass.errors import InputError
from rsclass.grid.tiles import Tile

MAX_PIXELS = 10**12


def apply_transform(transform: Affine, x: Any, y: Any) -> tuple[Any, Any]:
    """``transform`` on coordinates, or on arrays of them."""
    a, b, c, d, e, f = transform[:6]
    return a * x + b * y + c, d * x + e * y + f


def check_pixel_count(shape: tuple[int, int], name: str) -> None:
    height, width = shape
    if height * width > MAX_PIXELS:
        raise InputError(f"{name} has {width:,} x {height:,} pixels; the limit is 10^12. Split it.")


def parse_crs(text: str) -> CRS:
    """The CRS that a user has typed."""
    try:
        return CRS.from_user_input(text)
    except (CRSError, ValueError):
        raise InputError(f"'{text}' is not a known CRS. Give a code such as EPSG:32643.") from None


@dataclass(frozen=True)
class Grid:
    """A raster's size and georeferencing. Without any, the transform is the identity."""

    height: int
    width: int
    transform: Affine
    crs: CRS | None = None
    gcps: tuple[GroundControlPoint, ...] = ()
    gcps_crs: CRS | None = None
    rpcs: RPC | None = None

    @classmethod
    def of(cls, dataset: DatasetReader) -> "Grid":
        gcps, gcps_crs = dataset.gcps
        return cls(
            dataset.height, dataset.width, dataset.transform, dataset.crs, tuple(gcps), gcps_crs, dataset.rpcs
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def centre(self) -> tuple[float, float]:
        """The x and y of the middle."""
        return apply_transform(self.transform, self.width / 2, self.height / 2)

    def holds(self, row: np.ndarray, col: np.ndarray) -> np.ndarray:
        """Which of these fractional rows and columns lie on the grid."""
        return ((row >= 0) & (row < self.height)) & ((col >= 0) & (col < self.width))

    def resized(self, shape: tuple[int, ...]) -> "Grid":
        """The same ground in ``shape`` pixels."""
        scale = Affine.scale(self.width / shape[1], self.height / shape[0])
        return Grid(shape[0], shape[1], self.transform @ scale, self.crs)

    def covering(self, left: float, top: float, right: float, bottom: float) -> Tile | None:
        """The pixels whose centres lie within these fractional columns and rows, or None."""
        row, col = max(math.ceil(top - 0.5), 0), max(math.ceil(left - 0.5), 0)
        height = min(math.floor(bottom + 0.5), self.height) - row
        width = min(math.floor(right + 0.5), self.width) - col
        return Tile(row, col, height, width) if min(height, width) > 0 else None

    def cropped(self, tile: Tile) -> "Grid":
        """The grid of ``tile``, with whatever georeferencing this one has."""
        gcps = tuple(GroundControlPoint(p.row - tile.row, p.col - tile.col, p.x, p.y, p.z) for p in self.gcps)
        rpcs, transform = self.rpcs, self.transform
        if rpcs:
            moved = {"line_off": rpcs.line_off - tile.row, "samp_off": rpcs.samp_off - tile.col}
            rpcs = RPC(**rpcs.to_dict() | moved)
        if not (transform.is_identity and (gcps or rpcs)):
            x, y = apply_transform(transform, tile.col, tile.row)
            transform = Affine(transform.a, transform.b, x, transform.d, transform.e, y)
        return replace(self, height=tile.height, width=tile.width, transform=transform, gcps=gcps, rpcs=rpcs)

    def describe(self) -> str:
        """The extent and CRS, for messages."""
        x, y = apply_transform(self.transform, *np.meshgrid([0, self.width], [0, self.height]))
        crs = self.crs.to_string()[:60] if self.crs else "no CRS"
        return f"x {x.min():.8g} to {x.max():.8g}, y {y.min():.8g} to {y.max():.8g} in {crs}"

    def profile(self) -> dict[str, Any]:
        """The arguments of ``rasterio.open`` that put a new raster on this grid."""
        size = {"height": self.height, "width": self.width, "rpcs": self.rpcs}
        if self.gcps and self.transform.is_identity:
            return {**size, "gcps": list(self.gcps), "crs": self.gcps_crs or CRS()}
        return {**size, "crs": self.crs, "transform": None if self.transform.is_identity else self.transform}


def crs_title(crs: Any) -> str:
    """Its name and code or, where the file gives it neither, its projection and ellipsoid."""
    import pyproj  # slow to import, and classifying does not need it

    known = pyproj.CRS.from_user_input(crs)
    known = known.source_crs if known.is_bound and known.source_crs else known
    if known.name.lower() not in ("unknown", "unnamed"):
        code = known.to_json_dict().get("id")
        return f"{known.name} ({code['authority']}:{code['code']})" if code else known.name
    operation = known.coordinate_operation
    projection = operation.method_name if operation else known.type_name
    projection = f"UTM zone {known.utm_zone}" if known.utm_zone else projection
    return f"{projection}, {known.ellipsoid.name} ellipsoid" if known.ellipsoid else projection
