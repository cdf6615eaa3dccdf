"""A product's own quality bands, and how much of it they remove."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.grid.grid import Grid
from rsclass.grid.tiles import Tile, Tiling
from rsclass.io.gdal import Raster
from rsclass.scenes.bands import read_bands
from rsclass.scenes.masks import Mask, Region
from rsclass.scenes.products.product import Product
from rsclass.scenes.quality import CLOUD, FILL, QualityBand, kind_in_file_name, kind_of_band
from rsclass.scenes.reading import Reader


def has_quality(product: Product) -> bool:
    return product.quality is not None or any(kind_of_band(band.name) for band in product.bands)


def open_quality(product: Product, grid: Grid) -> tuple[QualityBand, ...]:
    """The quality raster that came with ``product``, or else those among its bands."""
    if product.quality is None:
        found = [(kind, band) for band in product.bands if (kind := kind_of_band(band.name))]
        # Alone in its file, the band was asked for as a layer.
        return tuple(QualityBand.on(grid, kind, [band]) for kind, band in found if len(product.bands) > 1)
    try:
        bands = read_bands(Raster(product.quality), alpha="band")
        file = bands[0].file
        if not file.grid.crs:  # the user may have stated the scene's
            file = replace(file, grid=replace(file.grid, crs=product.grid.crs))
        described = kind_of_band(bands[0].name.partition(",")[0])  # GDAL has "SCL, Scene Classification"
        if (kind := described or kind_in_file_name(Path(file.raster.name).name, len(bands))) is None:
            raise InputError(f"{file.raster.name} does not have the bands of a known quality raster.")
        return (QualityBand.on(grid, kind, [replace(band, file=file) for band in bands]),)
    except InputError as error:
        raise InputError(f"{error} To map without it, use {flag('keep_clouds', True)}.") from None


def describe_clouds(
    products: Sequence[Product],
    masks: Sequence[Iterable[Mask]],
    filled: bool,
    crop: Tile,
    aoi: Region | None,
    threads: int | None,
) -> str | None:
    """A sentence on the quality bands among each product's ``masks``. Dates are ``filled``."""
    shares = []
    for product, own in zip(products, masks, strict=True):
        if quality := [mask for mask in own if isinstance(mask, QualityBand)]:
            share = _cloud_share(product, quality, crop, aoi, threads)
            kinds = ", ".join(dict.fromkeys(band.kind.name for band in quality))
            shares.append(f"{share:.1%} of {product.name} ({kinds})")
    fate = "are filled from the nearest clear dates" if filled else "are left out"
    return f"Cloud and shadow cover {', '.join(shares)}. Those pixels {fate}." if shares else None


def _cloud_share(
    product: Product, quality: Sequence[QualityBand], crop: Tile, aoi: Region | None, threads: int | None
) -> float:
    """The share of cloud and shadow among the pixels in ``crop`` and ``aoi`` that are not fill."""
    reader, first = quality[0].reader, product.bands[0]
    # In an export, the ground that was clipped away is 0 or nodata in all bands, whatever 0 means as a flag.
    beside = Reader((first,), reader.alignment) if first.file is reader.bands[0].file else None

    def count(part: Tile) -> tuple[int, int]:
        tile = Tile(part.row + crop.row, part.col + crop.col, *part.shape)
        ground = aoi.covers(tile, tile.shape) if aoi else np.ones(tile.shape, bool)
        if beside:
            ground &= beside.read(tile, tile.shape, ground)[0] != 0
        flags = np.bitwise_or.reduce([band.flags(tile, tile.shape) for band in quality])
        ground &= flags < FILL
        return int(np.count_nonzero(ground & (flags == CLOUD))), int(np.count_nonzero(ground))

    tiling = Tiling.of_blocks(crop.shape, reader.bands[0].file.block_shape, 2**20)
    cloud, ground = np.sum([counts for _, counts in tiling.map(count, "Measuring cloud", threads)], axis=0)
    return cloud / max(ground, 1)
