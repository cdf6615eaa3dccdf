"""Areas of interest and masks, from rasters or polygons."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine
from rasterio.features import rasterize

from rsclass.errors import InputError
from rsclass.io.gdal import Raster, is_dataset, shown
from rsclass.io.grid import Grid
from rsclass.io.imagery.alignment import Alignment
from rsclass.io.imagery.bands import read_bands
from rsclass.io.imagery.discovery import RASTERS
from rsclass.io.imagery.reading import Reader, Shape
from rsclass.tiling import Tile, Tiling


@dataclass(frozen=True)
class RasterRegion:
    """The pixels where a raster is neither 0 nor nodata."""

    reader: Reader
    files: tuple[str, ...]

    def covers(self, tile: Tile, shape: Shape) -> np.ndarray:
        valid = np.ones(shape, bool)
        stored = self.reader.read(tile, shape, valid)
        return valid & (stored[0] != 0)

    def extent(self) -> Tile | None:
        """The smallest tile that holds the region."""
        outer = self.reader.alignment.footprint()
        if outer is None:
            return None
        rows, cols = np.zeros(outer.height, bool), np.zeros(outer.width, bool)
        for tile in Tiling.of_blocks(outer.shape, self.reader.bands[0].file.block_shape, 2**20):
            covered = self.covers(Tile(tile.row + outer.row, tile.col + outer.col, *tile.shape), tile.shape)
            rows[slice(*tile.ranges[0])] |= covered.any(axis=1)
            cols[slice(*tile.ranges[1])] |= covered.any(axis=0)
        if not rows.any():
            return None
        (top, bottom), (left, right) = (np.flatnonzero(line)[[0, -1]].tolist() for line in (rows, cols))
        return Tile(outer.row + top, outer.col + left, bottom + 1 - top, right + 1 - left)

    def close(self) -> None:
        self.reader.bands[0].file.raster.close()


@dataclass(frozen=True, eq=False)
class PolygonRegion:
    """The pixels whose centre lies in a polygon. Coordinates are the scene's columns and rows."""

    grid: Grid
    shapes: list[dict[str, Any]]
    bounds: np.ndarray
    files: tuple[str, ...]

    def covers(self, tile: Tile, shape: Shape) -> np.ndarray:
        (top, bottom), (left, right) = tile.ranges
        near = ((self.bounds[:, :2] <= (right, bottom)) & (self.bounds[:, 2:] >= (left, top))).all(axis=1)
        if not near.any():
            return np.zeros(shape, bool)
        transform = Affine(tile.width / shape[1], 0, left, 0, tile.height / shape[0], top)
        shapes = [self.shapes[index] for index in np.flatnonzero(near)]
        return rasterize(shapes, shape, transform=transform, dtype="uint8").view(bool)

    def extent(self) -> Tile | None:
        """The smallest tile that holds the region's bounds."""
        if not self.shapes:
            return None
        return self.grid.covering(*self.bounds[:, :2].min(axis=0), *self.bounds[:, 2:].max(axis=0))

    def close(self) -> None:
        """Polygons hold no handle."""


Region = RasterRegion | PolygonRegion


def open_region(source: Any, grid: Grid) -> Region:
    """Polygons or a raster, placed on ``grid``. A region that misses the grid covers nothing."""
    # Asking the vector reader costs an import of geopandas, which a raster mask should not.
    if not is_dataset(source) and Path(shown(source)).suffix.lower() not in RASTERS:
        from rsclass.io.vectors import is_raster

        if not is_raster(source):
            return _polygons(source, grid)
    bands = read_bands(Raster(source))
    file = bands[0].file
    if len(bands) > 1:
        raise InputError(
            f"{file.raster.name} has {len(bands)} bands, but a mask or area of interest has one. "
            "Pick it with gdal_translate -b."
        )
    return RasterRegion(Reader((bands[0],), Alignment.between(grid, file.grid, file.raster.name)), file.paths)


def _polygons(source: Any, grid: Grid) -> PolygonRegion:
    import shapely

    from rsclass.io.placement import to_grid, transformed
    from rsclass.io.vectors import read_vectors

    name = shown(source)
    frame = read_vectors(source)
    frame = frame[~(frame.geometry.isna() | frame.geometry.is_empty)]
    parts = np.empty(0, object)
    if len(frame):
        if (shapely.get_dimensions(frame.geometry.to_numpy()) < 2).all():
            raise InputError(f"{name} holds points or lines, which cover no area. Draw or buffer polygons.")
        placed = to_grid(frame, grid, name, must_overlap=False)
        outlines = transformed(placed.geometry.to_numpy(), ~grid.transform)
        # Rounding puts an edge that was drawn through pixel centres exactly there, in every tile alike.
        outlines = shapely.transform(outlines, lambda xy: np.round(xy * 2**20) / 2**20)
        frame_box = shapely.box(-1, -1, grid.width + 1, grid.height + 1)
        near = outlines[shapely.intersects(shapely.envelope(outlines), frame_box)]
        mended = shapely.make_valid(near, method="structure")
        parts = shapely.get_parts(shapely.intersection(mended, frame_box))
        parts = parts[shapely.area(parts) > 0]
    files = (name,) if isinstance(source, str | os.PathLike) else ()
    return PolygonRegion(grid, [part.__geo_interface__ for part in parts], shapely.bounds(parts), files)
