"""A scene: bands on one grid, read tile by tile."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress
from typing import Any, Self

import numpy as np

from rsclass.base.log import log
from rsclass.grid.align import Alignment, Shape
from rsclass.grid.grid import Grid
from rsclass.grid.tiles import Tile
from rsclass.io.gdal import brief_handles, gdal_settings
from rsclass.scenes.arrays import with_datasets
from rsclass.scenes.as_trained import as_trained
from rsclass.scenes.assembly import OPEN_DATES, Assembly
from rsclass.scenes.band_matching import match_bands
from rsclass.scenes.band_names import counts_only
from rsclass.scenes.bands import File, check_band_count
from rsclass.scenes.clouds import describe_clouds, open_quality
from rsclass.scenes.composites import with_tagged_facts
from rsclass.scenes.dates import Date, counterparts, dates_among, find_dates
from rsclass.scenes.info import SceneInfo
from rsclass.scenes.masks import Mask, Region, open_aoi, open_masks
from rsclass.scenes.options import SceneOptions
from rsclass.scenes.picks import (
    Pick,
    choose_bands,
    dated_names,
    every_band,
    layouts,
    names_of,
    renumbered,
    split_suffix,
    with_spare_names,
)
from rsclass.scenes.products import calibration
from rsclass.scenes.products.left_out import refuse_empty
from rsclass.scenes.products.product import Product
from rsclass.scenes.quality import QualityBand
from rsclass.scenes.stacks import align_products, open_products, with_nodata


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """Bands on one grid, made by `open_scene`. Any thread may read it, and it can be pickled.

    Attributes
    ----------
    grid
        The grid of the finest band, cropped to the area of interest.
    dates
        The scene and the stacks that have its bands, or none if there is no such stack.
    """

    grid: Grid
    dates: tuple[Date, ...]
    _origin: tuple[int, int]  # of the crop
    _products: tuple[Product, ...]  # the scene's own, then the stacks
    _picks: list[Pick]
    _alignments: dict[File, Alignment]
    _aoi: Region | None
    _masks: tuple[Mask, ...]
    _date_masks: tuple[tuple[Mask, ...], ...]  # this and the next: of each product
    _quality: tuple[tuple[QualityBand, ...], ...]
    _options: SceneOptions
    _averaged: bool = True

    @cached_property
    def info(self) -> SceneInfo:
        """What a model remembers of this scene."""
        own = self._products[0]
        names = tuple(pick.name for pick in self._picks)
        given = self._options.band_names
        named = not all(map(counts_only, given)) if given else own.named
        day = own.header.day.isoformat() if own.header.day else None
        day = ", ".join(sorted(each.label for each in self.dates if each.day)) or day
        sensor = own.sensor.name if own.sensor else None
        esun = self._options.esun if own.units in calibration.REFLECTANCE else ()
        platforms = tuple(product.header.platform for product in self._products)
        nodata = self._options.nodata
        return SceneInfo(
            own.name,
            dated_names(self._picks, self.dates) if len(given) <= len(own.bands) else names,
            named,
            sensor,
            day,
            own.bits,
            own.units,
            platforms,
            esun,
            nodata=nodata if nodata is not None and math.isfinite(nodata) else None,
            keep_zeros=self._options.keep_zeros,
            alpha=self._options.alpha,
            renamed=tuple(zip(names_of(every_band(self._products, ())), given, strict=False)),
            averaged=self._averaged,
            offset_free=tuple(product.offset_free for product in self._products),
            layouts=layouts(self._products, given),
            keep_clouds=self._options.keep_clouds,
            dates=self.dates,
            stacked_bands=names if self.dates else (),
        )

    @property
    def dtype(self) -> np.dtype:
        """The type of the values that are read: float32 unless that would lose digits."""
        return self._assembly.dtype

    @property
    def block_shape(self) -> tuple[int, int]:
        """The blocks that most bands are stored in. Strips are as wide as the scene."""
        shapes = [
            (rows, self.grid.width if cols >= band.file.grid.width else cols)
            for band in self._assembly.bands
            for rows, cols in [band.file.block_shape]
        ]
        return Counter(shapes).most_common(1)[0][0]

    @property
    def nodata(self) -> tuple[tuple[float, ...], ...]:
        """For each band, the stored values that mark a missing pixel."""
        return tuple(tuple(dict.fromkeys(band.nodata)) for band in self._assembly.bands)

    @property
    def product_names(self) -> list[str]:
        """Of the scene, then of the stacks."""
        return [product.name for product in self._products]

    @property
    def band_products(self) -> list[int]:
        """For each band, 0 if it is the scene's own, or else the number of its stack."""
        return [pick.product for pick in self._picks]

    @property
    def remote(self) -> bool:
        """Whether any band is read over a network."""
        return any(band.file.raster.remote for band in self._assembly.bands)

    @property
    def files(self) -> tuple[str, ...]:
        """Every file of the scene, headers, stacks and masks included. URLs are without credentials."""
        paths = [path for file in self._alignments for path in file.paths]
        paths += [product.header.path for product in self._products if product.header.path]
        paths += [path for region in self._regions for path in region.files]
        return tuple(dict.fromkeys(paths))

    def read(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Read a tile of the grid.

        Returns
        -------
        values : ndarray of shape (band, row, col)
            Arbitrary where not valid.
        valid : ndarray of shape (row, col)
            Where every band has data, inside the area of interest and outside the masks and clouds.
            Of several dates, one is enough.
        """
        return self._assembly.read(*self._wanted(tile, tile.shape))

    def read_dates(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Like `read`, with a first axis for the dates, and with no gap filled."""
        return self._assembly.read_dates(*self._wanted(tile, tile.shape))

    def describe_clouds(self, threads: int | None = None, filled: bool = True) -> str | None:
        """How much the quality bands remove, or None if none is in use. It reads them whole."""
        masks = [chain(*own) for own in zip(self._quality, self._date_masks, strict=True)]
        masks[0] = chain(masks[0], self._masks)
        crop = Tile(*self._origin, *self.grid.shape)
        return describe_clouds(self._products, masks, filled and bool(self.dates), crop, self._aoi, threads)

    def picture(self, longest: int) -> tuple[np.ndarray, np.ndarray]:
        """Like `read`, for the whole scene decimated to at most ``longest`` pixels a side."""
        zoom = min(longest / max(self.grid.shape), 1)
        height, width = (max(round(size * zoom), 1) for size in self.grid.shape)
        return self.read_decimated(Tile(0, 0, *self.grid.shape), (height, width))

    def read_decimated(self, tile: Tile, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        """Like `read`, in ``shape`` pixels. They come from overviews, where the files have them."""
        return self._assembly.read(*self._wanted(tile, shape))

    def with_bands(self, kept: np.ndarray) -> "Scene":
        """This scene with only the bands for which ``kept`` is true."""
        return replace(self, _picks=list(compress(self._picks, kept)))

    def matched(self, info: SceneInfo) -> "Scene":
        """This scene with the bands that ``info`` lists, in its order, and calibrated if it was.

        Raises
        ------
        InputError
            For a wrong count or set of bands, or a known mismatch of sensor, bit depth or units.
        """
        products, options = as_trained(self._products, self._options, info)
        # Stacks are dates if they were in training, so a model of format 1 has none.
        dates = dates_among(products, [each.product for each in info.dates])
        expected = replace(info, bands=info.stacked_bands or info.bands)
        picks = choose_bands(products, dates, options, expected.bands)
        scene = replace(self, dates=dates, _products=products, _picks=picks, _options=options)
        places, used = counterparts(dates, info.dates), {split_suffix(name)[1] for name in expected.bands}
        # A date that the model left out only fills the others' gaps.
        picks = renumbered(picks, places)
        picks = [pick for pick in picks if pick.product not in places or split_suffix(pick.name)[1] in used]
        picks = match_bands(picks, scene.info, expected, bool(options.bands))
        refuse_empty(scene._products[pick.product].bands[pick.position] for pick in picks)
        return replace(scene, _picks=picks, _averaged=info.averaged)

    def close(self) -> None:
        """Drop the file handles. They reopen on the next read."""
        for file in self._alignments:
            file.raster.close()
        for region in self._regions:
            region.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Scene {self.info.name}: {self.grid.width} x {self.grid.height}, {len(self._picks)} bands>"

    @cached_property
    def _assembly(self) -> Assembly:
        masks = [(*quality, *own) for quality, own in zip(self._quality, self._date_masks, strict=True)]
        keep_zeros = self._options.keep_zeros
        return Assembly(
            self._products, self._picks, self.dates, self._alignments, masks, keep_zeros, self._averaged
        )

    @property
    def _regions(self) -> list[Mask]:
        return [*filter(None, [self._aoi]), *self._masks, *chain(*self._quality, *self._date_masks)]

    def _wanted(self, tile: Tile, shape: Shape) -> tuple[Tile, Shape, np.ndarray]:
        """The tile on the uncropped grid, ``shape``, and the pixels that the area and the masks leave."""
        tile = Tile(tile.row + self._origin[0], tile.col + self._origin[1], *tile.shape)
        wanted = self._aoi.covers(tile, shape) if self._aoi else np.ones(shape, bool)
        for mask in self._masks:
            wanted &= ~mask.covers(tile, shape)
        return tile, shape, wanted


def open_scene(source: Any, options: SceneOptions | None = None, all_dates: bool = False) -> Scene:
    """Open a scene without reading its pixels.

    Parameters
    ----------
    source
        A path, URL, product folder, open rasterio dataset, array, or a sequence of band files.
    options
        The bands, masks, stacks and calibration to apply.
    all_dates
        Whether to refuse a stack that is not a date.
    """
    source, options = with_datasets(source, options or SceneOptions.model_construct())
    with gdal_settings(), brief_handles(len(options.stack) >= OPEN_DATES):
        products = tuple(map(with_tagged_facts, open_products(source, options)))
        own, grid, dates = products[0], products[0].grid, find_dates(products, all_dates)
        later = () if own.version_1 else [each.product for each in dates[1:]]
        products = tuple(with_nodata(p, options) if n in later else p for n, p in enumerate(products))
        options = with_spare_names(products, options)
        picks = choose_bands(products, dates, options)
        check_band_count(len(picks), own.name)
        refuse_empty(products[pick.product].bands[pick.position] for pick in picks)
        alignments = align_products(products, grid, dates)
        aoi, crop = None, Tile(0, 0, *grid.shape)
        if options.aoi is not None:
            aoi, crop = open_aoi(options.aoi, grid, own.name)
        masks, date_masks = open_masks(options, products, dates, crop)
        quality = tuple(() if options.keep_clouds else open_quality(product, grid) for product in products)
    scene = Scene(
        grid=grid.cropped(crop),
        dates=dates,
        _origin=(crop.row, crop.col),
        _products=products,
        _picks=picks,
        _alignments=alignments,
        _aoi=aoi,
        _masks=masks,
        _date_masks=date_masks,
        _quality=quality,
        # The scene may be sent to other processes, so it keeps no more of the job's options than it needs.
        _options=options.only(SceneOptions, aoi=None, mask=(), date_mask=(), stack=()),
    )
    log.debug("Opened %r: %s", scene, ", ".join(scene.info.bands))
    return scene


def remembered_options(options: SceneOptions, info: SceneInfo) -> SceneOptions:
    """``options``, and where they say nothing, those that the training scene was read with."""
    remembered = {"nodata": info.nodata, "keep_zeros": info.keep_zeros, "alpha": info.alpha}
    remembered["keep_clouds"] = info.keep_clouds is not False
    completed = options.model_copy(
        update={k: v for k, v in remembered.items() if k not in options.model_fields_set}
    )
    completed._for_model, completed._version_1 = True, info.version_1
    return completed
