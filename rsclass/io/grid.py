"""Where a raster's pixels lie."""

from dataclasses import dataclass
from typing import Any

from affine import Affine
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.io import DatasetReader
from rasterio.rpc import RPC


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

    def profile(self) -> dict[str, Any]:
        """The arguments of ``rasterio.open`` that put a new raster on this grid."""
        size = {"height": self.height, "width": self.width, "rpcs": self.rpcs}
        if self.gcps and self.transform.is_identity:
            return {**size, "gcps": list(self.gcps), "crs": self.gcps_crs or CRS()}
        return {**size, "crs": self.crs, "transform": None if self.transform.is_identity else self.transform}
