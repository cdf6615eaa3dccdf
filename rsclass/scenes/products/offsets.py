"""The 1,000 that Sentinel-2's numbers have carried since 2022, and that some providers take off again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rsclass.base.log import log
from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.scenes.band_codes import Layout
from rsclass.scenes.band_names import band_code
from rsclass.scenes.bands import Band, sample_patches
from rsclass.scenes.products.product import Product
from rsclass.scenes.products.sensors import SENTINEL2

DARK, DARK_SHARE = 800, 0.02  # with the offset, a number under 800 would be a reflectance under -0.02
_DARKEST = ("B10", "B4", "B12", "B2")  # the bands that are likeliest to hold such numbers


def without_offset(product: Product, given: int | None) -> Product:
    """Take off the offset that the header or GDAL's tags state, or else the one that the user has given."""
    offsets = _stated(product)
    if offsets is None:
        if not _shows_no_offset(product):
            if given is None:
                return replace(product, offset_free=False)
            offsets = [given] * len(product.bands)
        elif given:
            log.warning("%s has numbers too low to carry an offset, so none is taken off.", product.name)
    if offsets and holds_stored_numbers(product):
        pairs = zip(product.bands, offsets, strict=True)
        bands = tuple(
            replace(band, offset=value) if _is_spectral(band, product) else band for band, value in pairs
        )
        product = replace(product, bands=bands)
    return replace(product, offset_free=True)


def check_offsets(products: Sequence[Product], trained: Sequence[bool | None], training_scene: str) -> None:
    """Refuse where one side is known to be free of the offset, and the other may carry it."""
    for product, expected in zip(products, trained, strict=False):
        free = product.offset_free
        if free is None and expected and product.sensor is None:
            free = _shows_no_offset(product)
        if None not in (free, expected) and free != expected:
            doubt, step = (product.name, "Give") if expected else (training_scene, "Train again with")
            raise InputError(
                f"Sentinel-2 products since 2022 add 1,000 to every number, and nothing says whether {doubt} "
                f"does, so {product.name} cannot be matched to the training scene. {step} the whole product "
                f"with its MTD_MSIL*.xml, or {flag('sentinel2_offset', -1000)} if the numbers carry the "
                f"offset, or {flag('sentinel2_offset', 0)} if not, as in Earth Engine's harmonized data."
            )


def holds_stored_numbers(product: Product) -> bool:
    """Whether the values are still the delivered numbers, rather than reflectance from 0 to 1."""
    if any(band.scale != 1 for band in product.bands):
        return False
    return "int" in product.bands[0].dtype or bool((_sample(product.bands[0]) > 10).any())


def is_sentinel2(product: Product) -> bool:
    """Going by its sensor, by GDAL's tags, or by the codes of its bands."""
    if product.sensor:
        return product.sensor is SENTINEL2
    layout = Layout(tuple(band.name for band in product.bands))
    tagged = any(band.add_offset is not None for band in product.bands)
    return tagged or (len(layout.codes) > 2 and layout.sensors == [SENTINEL2])


def _is_spectral(band: Band, product: Product) -> bool:
    """Where bands have codes, one without is another layer, such as heights or an index."""
    return bool(band.code or band_code(band.name)) or not any(
        band_code(other.name) for other in product.bands
    )


def _stated(product: Product) -> list[float] | None:
    if any(band.offset for band in product.bands):
        return []  # as the bands' own offset, which is applied anyway
    if any(band.add_offset is not None for band in product.bands):
        return [band.add_offset or 0 for band in product.bands]
    header = product.header
    if any(key.startswith("ADD_OFFSET") for key in header.fields):
        ids = [list(SENTINEL2.bands).index(band.code) for band in product.bands]
        return [header.number(f"ADD_OFFSET{number}", -1e4, 1e4) for number in ids]
    # A header lists the offsets right after this field. A copy of it in tags may have lost them.
    whole = header.path.lower().endswith(".xml") and "QUANTIFICATION_VALUE" in header.fields
    return [] if whole or header.fields.get("PROCESSING_BASELINE", "04") < "04" else None


def _shows_no_offset(product: Product) -> bool:
    """Low numbers prove that there is no offset. High ones prove nothing, since ground can be bright."""
    if any(band.scale != 1 for band in product.bands):
        return True
    by_code = {band.code or band_code(band.name): band for band in product.bands}
    likeliest = [by_code[code] for code in _DARKEST if code in by_code][:2] or product.bands[:4]
    return any((values < DARK).sum() >= DARK_SHARE * values.size for values in map(_sample, likeliest))


def _sample(band: Band) -> np.ndarray:
    with band.file.raster.borrowed() as dataset:
        values = sample_patches(dataset, band.index)
    return values[(values > 0) & ~np.isin(values, band.nodata)]
