"""Bands that are used only when asked for: thermal ones, empty ones, and those that another date lacks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from rsclass.base.log import log
from rsclass.base.wording import flag, listing
from rsclass.errors import InputError
from rsclass.grid.tiles import Tile, Tiling
from rsclass.io.voids import VOIDS
from rsclass.scenes.bands import EMPTY, THERMAL, UNSHARED, Band
from rsclass.scenes.products.product import Product, harmonised
from rsclass.scenes.products.sensors import ETM, HLS_L30, HLS_S30, OLI, TM

_SERIES = ((TM, ETM, OLI), (HLS_L30, HLS_S30))  # sensors whose products can be dates of one scene
_SERIES_BANDS = 6  # the optical bands that all of them have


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


def with_shared_bands(products: Sequence[Product]) -> tuple[Product, ...]:
    """Where a scene and its stacks are of several sensors of one series, leave out what any of them lacks."""
    own = products[0].sensor
    series = next((sensors for sensors in _SERIES if own in sensors), ())
    if not own or products[0].version_1 or all(p.sensor is own or p.sensor not in series for p in products):
        return tuple(products)
    alike = {n: harmonised(p, own.name) for n, p in enumerate(products) if p.sensor in series}
    shared = set.intersection(*({band.name for band in product.bands} for product in alike.values()))
    if len(shared) < _SERIES_BANDS:
        return tuple(products)
    for number, product in alike.items():
        bands = (b if b.name in shared else replace(b, left_out=UNSHARED) for b in product.bands)
        alike[number] = replace(product, bands=tuple(bands))
    return tuple(alike.get(number, product) for number, product in enumerate(products))


def report_left_out(product: Product) -> None:
    """Name the bands that are left out."""
    if spare := [band.name for band in product.bands if band.left_out in (THERMAL, UNSHARED)]:
        log.info(f"Left out of %s unless {flag('bands')} names it: %s.", product.name, listing(spare))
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
            # Bands are read together, since a file may store them so. One read takes one type.
            stored: dict[int, np.ndarray] = {}
            for dtype in {band.dtype for band in bands}:
                indexes = [band.index for band in bands if band.dtype == dtype]
                stored |= zip(indexes, dataset.read(indexes, window=window.ranges), strict=True)
            bands = [band for band in bands if not _has_value(band, stored[band.index])]
            if not bands:
                break
    return bands


def _has_value(band: Band, stored: np.ndarray) -> bool:
    with np.errstate(over="ignore"):  # nodata may be beyond the type's limit
        missing = np.array([*band.nodata, *VOIDS], stored.dtype if stored.dtype.kind == "f" else float)
    return bool((np.isfinite(stored) & ~np.isin(stored, missing)).any())
