"""A scene: bands on one grid, read tile by tile."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rsclass.base.log import log
from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.grid.align import Alignment, Shape
from rsclass.grid.grid import Grid, parse_crs
from rsclass.grid.tiles import Tile
from rsclass.io.gdal import gdal_settings
from rsclass.scenes import fill
from rsclass.scenes.band_matching import Pick, every_band, layouts, match_bands, pick_bands
from rsclass.scenes.band_names import counts_only
from rsclass.scenes.bands import Band, File, check_band_count
from rsclass.scenes.fill import WhiteFill
from rsclass.scenes.info import SceneInfo
from rsclass.scenes.masks import Region, open_aoi, open_mask
from rsclass.scenes.options import SceneOptions
from rsclass.scenes.products import calibration
from rsclass.scenes.products.product import Product, open_product
from rsclass.scenes.reading import BandStack, MeanReader, Reader


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """Bands on one grid, made by `open_scene`. Any thread may read it, and it can be pickled.

    Attributes
    ----------
    grid
        The grid of the finest band, cropped to the area of interest.
    """

    grid: Grid
    _origin: tuple[int, int]  # of the crop
    _products: tuple[Product, ...]  # the scene's own, then the stacks
    _picks: list[Pick]
    _alignments: dict[File, Alignment]
    _aoi: Region | None
    _masks: tuple[Region, ...]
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
        sensor = own.sensor.name if own.sensor else None
        esun = self._options.esun if own.units in calibration.REFLECTANCE else ()
        platforms = tuple(product.header.platform for product in self._products)
        nodata = self._options.nodata
        return SceneInfo(
            own.name,
            names,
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
            renamed=tuple(zip(self._own_names, given, strict=False)),
            averaged=self._averaged,
            layouts=layouts(self._products, given),
        )

    @cached_property
    def dtype(self) -> np.dtype:
        """The type of the values that are read: float32 unless that would lose digits."""
        return np.result_type(np.float32, *{band.dtype for band in self._bands})

    @property
    def block_shape(self) -> tuple[int, int]:
        """The blocks that most bands are stored in. Strips are as wide as the scene."""
        shapes = [
            (rows, self.grid.width if cols >= band.file.grid.width else cols)
            for band in self._bands
            for rows, cols in [band.file.block_shape]
        ]
        return Counter(shapes).most_common(1)[0][0]

    @property
    def nodata(self) -> tuple[tuple[float, ...], ...]:
        """For each band, the stored values that mark a missing pixel."""
        return tuple(tuple(dict.fromkeys(band.nodata)) for band in self._bands)

    @property
    def remote(self) -> bool:
        """Whether any band is read over a network."""
        return any(band.file.raster.remote for band in self._bands)

    @property
    def files(self) -> tuple[str, ...]:
        """Every file of the scene, headers, stacks and masks included. URLs are without credentials."""
        paths = [path for file in self._alignments for path in file.paths]
        paths += [product.header.path for product in self._products if product.header.path]
        paths += [path for region in (self._aoi, *self._masks) if region for path in region.files]
        return tuple(dict.fromkeys(paths))

    def read(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Read a tile of the grid.

        Returns
        -------
        values : ndarray of shape (band, row, col)
            Arbitrary where not valid.
        valid : ndarray of shape (row, col)
            Where every band has data, inside the area of interest and outside the masks.
        """
        return self._read(tile, tile.shape)

    def picture(self, longest: int) -> tuple[np.ndarray, np.ndarray]:
        """Like `read`, for the whole scene decimated to at most ``longest`` pixels a side."""
        zoom = min(longest / max(self.grid.shape), 1)
        height, width = (max(round(size * zoom), 1) for size in self.grid.shape)
        return self._read(Tile(0, 0, *self.grid.shape), (height, width))

    def matched(self, info: SceneInfo) -> "Scene":
        """This scene with the bands that ``info`` lists, in its order, and calibrated if it was.

        Raises
        ------
        InputError
            For a wrong count or set of bands, or a known mismatch of sensor, bit depth or units.
        """
        self._refuse_other("sensor", self.info.sensor, info.sensor)
        scene = self._calibrated(info) if info.units in calibration.REFLECTANCE else self
        self._refuse_other("units", scene.info.units, info.units)
        self._refuse_other("bit depth", scene.info.bits, info.bits)
        if scene.info.units in calibration.REFLECTANCE and info.bits:
            self._refuse_other("units", scene.info.units, f"{info.bits}-bit numbers")
        scene = scene._renamed(info)
        picks = match_bands(scene._picks, scene.info, info, bool(self._options.bands))
        return replace(scene, _picks=picks, _averaged=info.averaged)

    def close(self) -> None:
        """Drop the file handles. They reopen on the next read."""
        for file in self._alignments:
            file.raster.close()
        for region in (self._aoi, *self._masks):
            if region:
                region.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Scene {self.info.name}: {self.grid.width} x {self.grid.height}, {len(self._picks)} bands>"

    @cached_property
    def _own_names(self) -> list[str]:
        return [pick.name for pick in every_band(self._products, ())]

    def _renamed(self, info: SceneInfo) -> "Scene":
        """With the --band-names of training, if the bands are called as the training scene's were."""
        before, after = [name for name, _ in info.renamed], tuple(name for _, name in info.renamed)
        same = before in (self._own_names, self._own_names[: len(self._products[0].bands)])
        if not same or self._options.band_names or self._options.bands:
            return self
        options = self._options.model_copy(update={"band_names": after})
        return replace(self, _picks=every_band(self._products, after), _options=options)

    def _calibrated(self, info: SceneInfo) -> "Scene":
        """For a model of reflectance. Fractions in a file of no known product may be that already."""
        own = self._products[0]
        whole_numbers = all("int" in band.dtype and band.scale == 1 for band in own.bands)
        if self._options.calibrate or not (whole_numbers or own.header.path):
            return self
        options = self._options
        if not options.esun and self.info.platforms == info.platforms:  # each instrument has its own
            options = options.model_copy(update={"esun": info.esun})
        try:
            return replace(self, _products=calibration.calibrated(self._products, options), _options=options)
        except InputError as error:
            raise InputError(f"The training scene was calibrated to reflectance. {error}") from None

    def _refuse_other(self, what: str, own: object, expected: object) -> None:
        if own is not None and expected is not None and own != expected:
            remedy = "Train on a scene like this one"
            if what != "sensor":
                remedy += f", or use {flag('calibrate', True)} both to train and to classify"
            raise InputError(
                f"{self.info.name} differs from the training scene in {what}: {own}, not {expected}. "
                f"{remedy}."
            )

    @cached_property
    def _bands(self) -> list[Band]:
        return [self._products[pick.product].bands[pick.position] for pick in self._picks]

    def _readers(self) -> list[tuple[Reader, list[int]]]:
        """Each read call, and the positions among the scene's bands that it fills."""
        calls = defaultdict(list)
        for position, band in enumerate(self._bands):
            calls[band.file, band.dtype].append(position)
        readers = []
        for (file, _), positions in calls.items():
            bands, alignment = tuple(self._bands[i] for i in positions), self._alignments[file]
            reader = Reader(bands, alignment)
            if self._averaged and alignment.is_finer and not file.holds_classes:
                groups = fill.optical_groups([self._picks[i].name for i in positions])
                groups = [group for group in groups if len(group) > 1]  # in a lone layer, 0 is a value
                reader = MeanReader(bands, alignment, self._fill_finder(bands, groups, file.grid))
            readers.append((reader, positions))
        return readers

    def _fill_groups(self) -> list[list[int]]:
        """The sets of bands that all hold the same fill value where they have no data."""
        groups = []
        for number, product in enumerate(self._products):
            used = [i for i, pick in enumerate(self._picks) if pick.product == number]
            # A coarse band reaches a little past the edge of the fine ones.
            fine = [i for i in used if self._alignments[self._bands[i].file].shift is not None]
            # In a lone layer, such as heights or an index, 0 is a value.
            lone = len(product.bands) == 1 and (number > 0 or product.bands[0].nodata)
            if used and not lone:
                used = fine if len(fine) > 1 else used
                names = [self._picks[i].name for i in used]
                groups += [[used[i] for i in group] for group in fill.optical_groups(names)]
        return groups

    def _fill_finder(
        self, bands: Sequence[Band], groups: list[list[int]], grid: Grid
    ) -> fill.FillFinder | None:
        return None if self._options.keep_zeros else fill.FillFinder(bands, groups, WhiteFill.on(grid))

    @cached_property
    def _stack(self) -> BandStack:
        finder = self._fill_finder(self._bands, self._fill_groups(), self._products[0].grid)
        return BandStack(self._bands, self.dtype, self._readers(), finder)

    def _read(self, tile: Tile, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        tile = Tile(tile.row + self._origin[0], tile.col + self._origin[1], *tile.shape)
        valid = self._aoi.covers(tile, shape) if self._aoi else np.ones(shape, bool)
        for mask in self._masks:
            valid &= ~mask.covers(tile, shape)
        if not valid.any():
            return np.zeros((len(self._bands), *shape), self.dtype), valid
        values, found = self._stack.read(tile, shape)
        return values, valid & found


def open_scene(source: Any, options: SceneOptions | None = None) -> Scene:
    """Open a scene without reading its pixels.

    Parameters
    ----------
    source
        A path, URL, product folder, open rasterio dataset, or a sequence of band files.
    options
        The bands, masks, stacks and calibration to apply.
    """
    options = options or SceneOptions.model_construct()
    with gdal_settings():
        products = _open_products(source, options)
        own, grid = products[0], products[0].grid
        picks = pick_bands(every_band(products, options.band_names), options.bands, own.name)
        check_band_count(len(picks), own.name)
        alignments = _align(products, grid)
        aoi, crop = None, Tile(0, 0, *grid.shape)
        if options.aoi is not None:
            aoi, crop = open_aoi(options.aoi, grid, own.name)
        masks = tuple(open_mask(mask, grid, crop) for mask in options.mask)
    # The scene may be sent to other processes, so it keeps no more of the job's options than it needs.
    kept = options.only(SceneOptions, aoi=None, mask=(), stack=())
    scene = Scene(grid.cropped(crop), (crop.row, crop.col), products, picks, alignments, aoi, masks, kept)
    log.debug("Opened %r: %s", scene, ", ".join(scene.info.bands))
    return scene


def remembered_options(options: SceneOptions, info: SceneInfo) -> SceneOptions:
    """``options``, and where they say nothing, those that the training scene was read with."""
    remembered = {"nodata": info.nodata, "keep_zeros": info.keep_zeros, "alpha": info.alpha}
    return options.model_copy(
        update={k: v for k, v in remembered.items() if k not in options.model_fields_set}
    )


def _open_products(source: Any, options: SceneOptions) -> tuple[Product, ...]:
    crs = parse_crs(options.scene_crs) if options.scene_crs else None
    own, *stacks = (open_product(item, options.alpha, crs) for item in (source, *options.stack))
    if crs and own.grid.crs != crs:
        raise InputError(
            f"{own.name} already has a CRS: it covers {own.grid.describe()}. Omit {flag('scene_crs')}."
        )
    if crs and own.grid.transform.is_identity:
        raise InputError(
            f"{own.name} has no position or pixel size, so a CRS cannot place it. Georeference it."
        )
    if options.nodata is not None:
        bands = tuple(replace(band, nodata=(*band.nodata, options.nodata)) for band in own.bands)
        own = replace(own, bands=bands)
    if not options.keep_zeros:
        stacks = [
            replace(stack, bands=(fill.with_voids(stack.bands[0]),)) if len(stack.bands) == 1 else stack
            for stack in stacks
        ]
    products = tuple(calibration.as_delivered(product) for product in (own, *stacks))
    return calibration.calibrated(products, options) if options.calibrate else products


def _align(products: Sequence[Product], grid: Grid) -> dict[File, Alignment]:
    alignments = {}
    for number, product in enumerate(products):
        for file in dict.fromkeys(band.file for band in product.bands):
            alignments[file] = Alignment.between(grid, file.grid, file.raster.name)
            shared = alignments[file].footprint()
            share = shared.height * shared.width / (grid.height * grid.width) if shared else 0
            if share == 0 or (number == 0 and share < 0.5):
                remedy = "Check its place and its CRS" if number else "Give the band files of one scene"
                raise InputError(
                    f"{file.raster.name} does not overlap {'most of ' if share else ''}the scene: it covers "
                    f"{file.grid.describe()}, and the scene {grid.describe()}. {remedy}."
                )
            if share < 0.95 and file is product.bands[0].file:
                log.warning(
                    "%s covers about %.0f%% of the scene. The rest is nodata.", product.name, 100 * share
                )
    return alignments
