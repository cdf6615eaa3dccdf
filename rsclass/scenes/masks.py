"""Areas of interest and masks, from rasters or polygons."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rsclass.base.log import log
from rsclass.base.wording import flag, listing
from rsclass.errors import InputError
from rsclass.grid.align import Alignment, Shape
from rsclass.grid.grid import Grid
from rsclass.grid.ground import M2_PER_HA, is_located, pixel_areas
from rsclass.grid.tiles import Tile, Tiling, box_around
from rsclass.io.gdal import Raster, display_name, is_dataset
from rsclass.scenes.bands import Band, read_bands, sample_patches
from rsclass.scenes.dates import Date, day_in_name, day_of
from rsclass.scenes.options import SceneOptions
from rsclass.scenes.products.discovery import RASTERS
from rsclass.scenes.products.product import Product
from rsclass.scenes.quality import QA_PIXEL, QualityBand, kind_in_file_name, kind_of_band, looks_like_qa_pixel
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
Mask = Region | QualityBand


def open_aoi(source: Any, grid: Grid, scene_name: str) -> tuple[Region, Tile]:
    """An area of interest, and the part of ``grid`` to crop to."""
    bands = _raster_bands(source)
    region = _raster_region(bands, grid) if bands else _polygons(source, grid, measure=True)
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


def open_masks(
    options: SceneOptions, products: Sequence[Product], dates: Sequence[Date], crop: Tile
) -> tuple[tuple[Mask, ...], tuple[tuple[Mask, ...], ...]]:
    """The masks of the whole scene, and those of each product alone."""
    grid, shared = products[0].grid, list[Mask]()
    own: list[list[Mask]] = [[] for _ in products]
    numbers = [each.product for each in dates] or [0]
    by_day = {day: number for number in numbers if (day := day_of(products[number]))}

    def named_date(source: Any) -> int | None:
        day = day_in_name(Path(display_name(source)).name)
        return by_day.get(day) if day else None

    for source in options.mask:
        mask, number = open_mask(source, grid, crop), named_date(source)
        # A quality band tells of its own day alone.
        (own[number] if number is not None and isinstance(mask, QualityBand) else shared).append(mask)
    named = [number for source in options.date_mask if (number := named_date(source)) is not None]
    if len(named) < len(options.date_mask) != len(numbers):
        raise InputError(
            f"It is unclear which of the scene's dates ({listing(products[n].name for n in numbers)}) each "
            f"{flag('date_mask')} belongs to. Put the day in its name, or give one for each date in order, "
            "with the word none for a date that needs no mask."
        )
    in_order = len(named) < len(options.date_mask)
    for source, number in zip(options.date_mask, numbers if in_order else named, strict=False):
        # A config turns the word into a path.
        if source is not None and Path(display_name(source)).name != "none":
            own[number].append(open_mask(source, grid, crop))
    return tuple(shared), tuple(map(tuple, own))


def open_mask(source: Any, grid: Grid, crop: Tile) -> Mask:
    """A mask. One that removes nothing from ``crop`` is named, since a clear sky and a mistake look alike."""
    bands = _raster_bands(source)
    if bands and (quality := _as_quality(bands, grid)):
        if quality.reader.alignment.footprint() is None:
            log.warning("The mask %s removes nothing: it lies off the scene.", display_name(source))
        return quality
    region = _raster_region(bands, grid) if bands else _polygons(source, grid, measure=False)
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


def _raster_bands(source: Any) -> list[Band]:
    """The bands of a raster, or none for polygons."""
    # Asking the vector reader costs an import of geopandas, which a raster mask should not.
    if not is_dataset(source) and Path(display_name(source)).suffix.lower() not in RASTERS:
        from rsclass.io.vectors import is_raster

        if not is_raster(source):
            return []
    return read_bands(Raster(source))


def _as_quality(bands: list[Band], grid: Grid) -> QualityBand | None:
    """The raster as a quality band, if it is one. A plain mask may be named after the band that made it."""
    file = bands[0].file
    kind = kind_in_file_name(Path(file.raster.name).name, len(bands))
    if kind and len(kind.rules) > 1:
        return QualityBand.on(grid, kind, bands)
    described = [band for band in bands if kind_of_band(band.name)]
    if len(bands) > 1 and not described:
        return None
    band = (described or bands)[0]
    kind = kind_of_band(band.name) or kind
    if not kind and band.dtype.endswith("int8"):
        return None
    with file.raster.borrowed() as dataset:
        numbers = sample_patches(dataset, band.index)
        if kind:  # the patches may all lie in fill
            shape = tuple(min(side, _SURVEY_SIDE) for side in dataset.shape)
            numbers = np.append(numbers, dataset.read(band.index, out_shape=shape))
    kind = kind or (QA_PIXEL if looks_like_qa_pixel(numbers) else None)
    codes = numbers[np.isfinite(numbers) & ~np.isin(numbers, (0, 1, 255, *band.nodata))]
    return QualityBand.on(grid, kind, [band]) if kind and (len(codes) or len(bands) > 1) else None


def _raster_region(bands: list[Band], grid: Grid) -> RasterRegion:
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
