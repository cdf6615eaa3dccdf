"""Areas of interest and masks, from rasters or polygons."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rsclass.base.log import log
from rsclass.errors import InputError
from rsclass.grid.align import Alignment, Shape
from rsclass.grid.grid import Grid
from rsclass.grid.ground import M2_PER_HA, is_located, pixel_areas
from rsclass.grid.tiles import Tile, Tiling, box_around
from rsclass.io.gdal import Raster, display_name, is_dataset
from rsclass.scenes.bands import read_bands
from rsclass.scenes.products.discovery import RASTERS
from rsclass.scenes.reading import Reader

if TYPE_CHECKING:
    from rsclass.grid.rasterise import Rasteriser


_SURVEY_SIDE = 1024  # pixels; a raster is decimated to this, to measure how much of it lies off the scene


@dataclass(frozen=True)
class RasterRegion:
    """The pixels where a raster is neither 0 nor nodata."""

    reader: Reader
    files: tuple[str, ...]

    def covers(self, tile: Tile, shape: Shape) -> np.ndarray:
        valid = np.ones(shape, bool)
        stored = self.reader.read(tile, shape, valid)
        return valid & (stored[0] != 0)

    def tiles(self, within: Tile) -> Iterator[Tile]:
        """The parts of ``within`` that the region may reach."""
        footprint = self.reader.alignment.footprint()
        if outer := footprint and footprint.overlap(within):
            for tile in Tiling.of_blocks(outer.shape, self.reader.bands[0].file.block_shape, 2**20):
                yield Tile(tile.row + outer.row, tile.col + outer.col, *tile.shape)

    def extent(self) -> Tile | None:
        """The smallest tile that holds the region."""
        shape = self.reader.alignment.target.shape
        rows, cols = np.zeros(shape[0], bool), np.zeros(shape[1], bool)
        for tile in self.tiles(Tile(0, 0, *shape)):
            covered = self.covers(tile, tile.shape)
            rows[slice(*tile.ranges[0])] |= covered.any(axis=1)
            cols[slice(*tile.ranges[1])] |= covered.any(axis=0)
        return box_around(np.flatnonzero(rows), np.flatnonzero(cols)) if rows.any() else None

    def hectares_outside(self) -> float:
        """About how much of the region lies off the scene; NaN without a CRS."""
        scene, own = self.reader.alignment.target, self.reader.alignment.source
        if not (is_located(scene) and is_located(own)):
            return np.nan
        survey = own.resized(tuple(min(side, _SURVEY_SIDE) for side in own.shape))
        rows, cols = Alignment.of(survey, scene).locate(np.arange(survey.height), np.arange(survey.width))
        outside, areas = ~scene.holds(rows, cols), pixel_areas(survey, Tile(0, 0, *survey.shape))
        if areas is None or not outside.any():
            return 0
        whole = RasterRegion(Reader(self.reader.bands, Alignment.of(own, own)), self.files)
        return (
            float(((whole.covers(Tile(0, 0, *own.shape), survey.shape) & outside) * areas).sum()) / M2_PER_HA
        )

    def close(self) -> None:
        self.reader.bands[0].file.raster.close()


@dataclass(frozen=True, eq=False)
class PolygonRegion:
    """The pixels whose centre lies in a polygon. ``outside`` is the hectares off the grid, if measured."""

    grid: Grid
    rasteriser: "Rasteriser"
    outside: float
    files: tuple[str, ...]

    def covers(self, tile: Tile, shape: Shape) -> np.ndarray:
        return self.rasteriser.covers(tile, shape)

    def tiles(self, within: Tile) -> Iterator[Tile]:
        """The parts of ``within`` that the region may reach."""
        tiling = Tiling(self.grid.shape, (512, 512))
        return filter(None, (tiling[int(index)].overlap(within) for index in self.rasteriser.tiles(tiling)))

    def extent(self) -> Tile | None:
        """The smallest tile that holds the region's bounds."""
        bounds = np.array([shape.bounds for shape in self.rasteriser.shapes])
        return (
            self.grid.covering(*bounds[:, :2].min(axis=0), *bounds[:, 2:].max(axis=0))
            if len(bounds)
            else None
        )

    def hectares_outside(self) -> float:
        return self.outside

    def close(self) -> None:
        """Polygons hold no handle."""


Region = RasterRegion | PolygonRegion


def open_aoi(source: Any, grid: Grid, scene_name: str) -> tuple[Region, Tile]:
    """An area of interest, and the part of ``grid`` to crop to."""
    region = _open_region(source, grid, measure=True)
    if (crop := region.extent()) is None:
        raise InputError(
            f"The area of interest {display_name(source)} does not overlap {scene_name}, which covers "
            f"{grid.describe()}. Check its place and its CRS."
        )
    if (outside := region.hectares_outside()) >= 0.05:
        log.warning(
            "About %s ha of the area of interest %s lie outside %s, and are in no map or table.",
            *(f"{outside:,.1f}", display_name(source), scene_name),
        )
    return region, crop


def open_mask(source: Any, grid: Grid, crop: Tile) -> Region:
    """A mask. One that removes nothing from ``crop`` is named, since a clear sky and a mistake look alike."""
    region = _open_region(source, grid, measure=False)
    if not any(region.covers(tile, tile.shape).any() for tile in region.tiles(crop)):
        reason = "it covers no pixel of the scene. If it should, check its place and its CRS"
        if isinstance(region, RasterRegion) and any(region.tiles(crop)):
            reason = "it is 0 or nodata all over the scene"
            if marks := [value for value in region.reader.bands[0].nodata if value]:
                reason += (
                    f". If {marks[0]:g} marks what to remove, drop its nodata tag with gdal_edit -unsetnodata"
                )
        log.warning("The mask %s removes nothing: %s.", display_name(source), reason)
    return region


def _open_region(source: Any, grid: Grid, measure: bool) -> Region:
    """Polygons or a raster, placed on ``grid``. A region that misses the grid covers nothing."""
    # Asking the vector reader costs an import of geopandas, which a raster mask should not.
    if not is_dataset(source) and Path(display_name(source)).suffix.lower() not in RASTERS:
        from rsclass.io.vectors import is_raster

        if not is_raster(source):
            return _polygons(source, grid, measure)
    bands = read_bands(Raster(source))
    file = bands[0].file
    if len(bands) > 1:
        raise InputError(
            f"{file.raster.name} has {len(bands)} bands, but a mask or area of interest has one. "
            "Pick it with gdal_translate -b."
        )
    return RasterRegion(Reader((bands[0],), Alignment.between(grid, file.grid, file.raster.name)), file.paths)


def _polygons(source: Any, grid: Grid, measure: bool) -> PolygonRegion:
    import shapely

    from rsclass.grid.outside import hectares_outside
    from rsclass.grid.placement import frame_crs, to_pixels
    from rsclass.grid.rasterise import Rasteriser
    from rsclass.io.vectors import read_vectors

    name = display_name(source)
    frame = read_vectors(source)
    frame = frame[~(frame.geometry.isna() | frame.geometry.is_empty)]
    parts, outside = np.empty(0, object), 0.0
    if len(frame):
        if (shapely.get_dimensions(frame.geometry.to_numpy()) < 2).all():
            raise InputError(f"{name} holds points or lines, which cover no area. Draw or buffer polygons.")
        outlines = to_pixels(frame, grid, name, must_overlap=False)
        parts = shapely.get_parts(shapely.intersection(outlines, shapely.box(0, 0, grid.width, grid.height)))
        parts = parts[shapely.area(parts) > 0]
        if measure and len(parts):
            outside = hectares_outside(
                frame.geometry.to_numpy(), frame_crs(frame), shapely.union_all(outlines), grid
            )
    files = (name,) if isinstance(source, str | os.PathLike) else ()
    return PolygonRegion(grid, Rasteriser(parts), outside, files)
