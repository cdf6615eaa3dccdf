"""Bands that are used only when asked for: Landsat's thermal ones, and those that hold no data."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from rsclass.base.log import log
from rsclass.base.wording import flag, listing
from rsclass.errors import InputError
from rsclass.grid.tiles import Tile, Tiling
from rsclass.io.voids import VOIDS
from rsclass.scenes.bands import EMPTY, THERMAL, Band
from rsclass.scenes.products.product import Product


def mark_left_out(product: Product) -> Product:
    """Give such bands their reason, unless no other band would remain."""
    if product.version_1:
        return product
    files = defaultdict(list)
    for band in product.bands:
        may_be_empty = band.nodata or not band.dtype.startswith("u")
        if may_be_empty and not band.file.raster.remote:  # to search a URL may mean to fetch it whole
            files[band.file].append(band)
    delivered = product.sensor and product.header.path  # every band of a whole product has data
    searched = () if delivered or len(product.bands) == 1 else files.values()
    empty = {band for bands in searched for band in _empty(bands)}
    reasons = [
        EMPTY if band in empty else THERMAL if _is_thermal(band, product) else "" for band in product.bands
    ]
    if all(reasons) or not any(reasons):
        return product
    bands = (replace(band, left_out=reason) for band, reason in zip(product.bands, reasons, strict=True))
    return replace(product, bands=tuple(bands))


def report_left_out(product: Product) -> None:
    """Name the bands that are left out."""
    if thermal := [band.name for band in product.bands if band.left_out == THERMAL]:
        log.info(f"Left out of %s unless {flag('bands')} names it: %s.", product.name, listing(thermal))
    if empty := [band.name for band in product.bands if band.left_out == EMPTY]:
        log.warning("Left out of %s, being empty everywhere: %s.", product.name, listing(empty, 40))


def refuse_empty(used: Iterable[Band]) -> None:
    """An empty band that is asked for would leave no pixel to map."""
    if empty := [band for band in used if band.left_out == EMPTY]:
        raise InputError(
            f"{empty[0].file.raster.name} has no data at all in {listing(band.name for band in empty)}. "
            f"Train on the other bands, which {flag('bands')} picks."
        )


def _is_thermal(band: Band, product: Product) -> bool:
    return band.is_thermal if product.sensor else band.name in ("ST_B6", "ST_B10")


def _empty(bands: list[Band]) -> list[Band]:
    """Those bands of one file that have no value. Most scenes are settled by a few pixels at the centre."""
    file = bands[0].file
    height, width = file.grid.shape
    windows = Tiling.of_blocks(file.grid.shape, file.block_shape, max(2**22 // len(bands), 2**12))
    with file.raster.borrowed() as dataset:
        for window in chain([Tile(height // 2, width // 2, 1, 1)], windows):
            bands = [b for b in bands if not _has_value(b, dataset.read(b.index, window=window.ranges))]
            if not bands:
                break
    return bands


def _has_value(band: Band, stored: np.ndarray) -> bool:
    with np.errstate(over="ignore"):  # nodata may be beyond the type's limit
        missing = np.array([*band.nodata, *VOIDS], stored.dtype if stored.dtype.kind == "f" else float)
    return bool((np.isfinite(stored) & ~np.isin(stored, missing)).any())
