"""One acquisition, or one stacked layer: named bands and what is known of them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rasterio.crs import CRS

from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.grid.grid import Grid
from rsclass.io.gdal import Raster, display_name, open_raster
from rsclass.io.variables import one_band
from rsclass.scenes import band_names as names
from rsclass.scenes.bands import Band, check_band_count, read_bands
from rsclass.scenes.products.band_files import stem
from rsclass.scenes.products.discovery import Delivery, discover
from rsclass.scenes.products.headers import Header, read_header, sentinel2_fields
from rsclass.scenes.products.sensors import AWIFS, HLS_L30, HLS_S30, LISS3, LISS4, SENTINEL2, Sensor
from rsclass.scenes.quality import holds_flags


@dataclass(frozen=True)
class Product:
    """Bands that were delivered together. ``named`` says whether their names do more than tell them apart."""

    name: str
    bands: tuple[Band, ...]
    named: bool
    sensor: Sensor | None
    header: Header
    bits: int | None
    units: str | None = None
    quality: Any = None  # the source of the raster that flags cloud
    offset_free: bool | None = None  # for Sentinel-2: whether its values are known to carry no offset
    version_1: bool = False

    @property
    def grid(self) -> Grid:
        """The grid of the finest band, or of the first among equals."""
        first = self.bands[0].file.grid
        alike = [band.file.grid for band in self.bands if band.file.grid.crs == first.crs]
        finest = min(abs(grid.transform.determinant) for grid in alike)
        return next(grid for grid in alike if abs(grid.transform.determinant) < 1.01 * finest)


def open_delivery(source: Any, alpha: str, crs: CRS | None, version_1: bool = False) -> list[Product]:
    """Find and describe the bands of ``source``. It is one product, or one for each date of a time axis.

    ``crs`` is given to files that have none. ``version_1`` reads as a model of that format was trained.
    """
    delivery = discover(source, version_1)
    check_band_count(len(delivery.sources), delivery.name)
    rasters = [Raster(item) for item in delivery.sources]
    if rasters[0].name.startswith("<VRTDataset"):
        rasters[0].name = delivery.name
    files, band_files = [], len(rasters) > 1 and not delivery.variables
    for raster in rasters:
        files.append(_placed(read_bands(raster, alpha, band_files), crs))
        check_band_count(sum(map(len, files)), delivery.name)
        if len(rasters) > 50:
            raster.close()  # a process may have few files open, and few of these may be used
    if twice := [name for name, times in Counter(r.source for r in rasters).items() if times > 1]:
        raise InputError(f"{display_name(twice[0])} is listed twice. Give each band file once.")
    if delivery.variables:
        return [_product(*date, version_1) for date in _dates_of_variables(delivery, files)]
    _refuse_several_scenes(files)
    return [_product(delivery, files, version_1)]


def _product(delivery: Delivery, files: list[list[Band]], version_1: bool) -> Product:
    bands = [band for file in files for band in file]
    if not version_1 and bands[0].name.partition(", ")[2].startswith("central wavelength"):
        delivery, bands = _from_sentinel2_driver(delivery, bands)
    measured = [band for band in bands if version_1 or delivery.sensor or not holds_flags(band.name)] or bands
    delivery = _recognised(delivery, measured, version_1)
    if delivery.sensor:
        # Landsat's signed reflectance, before Collection 2, has -9999 as its fill.
        signed = not version_1 and "_sr_band" in bands[0].file.raster.name
        fill = (0.0,) if delivery.sensor.zero_is_fill and not signed else ()
        known = {
            band: replace(band, name=delivery.sensor.bands[code], code=code, nodata=band.nodata + fill)
            for band, code in zip(measured, delivery.codes, strict=True)
        }
        bands, named = [known.get(band, band) for band in bands], True
    else:
        found, named = _names(files)
        bands = [replace(band, name=name) for band, name in zip(bands, found, strict=True)]
    sensor, header, bits = delivery.sensor, delivery.header, _bits(delivery, bands)
    return Product(
        delivery.name,
        tuple(bands),
        named,
        sensor,
        header,
        bits,
        quality=delivery.quality,
        version_1=version_1,
    )


def harmonised(product: Product, trained_on: str | None) -> Product:
    """One of HLS's two products as the other. L30's near infrared is S30's narrow one."""
    if product.sensor is HLS_S30 and trained_on == HLS_L30.name:
        sensor, renamed = HLS_L30, {"nir": "nir_broad", "nir_narrow": "nir"}
    elif product.sensor is HLS_L30 and trained_on == HLS_S30.name:
        sensor, renamed = HLS_S30, {"nir": "nir_narrow"}
    else:
        return product
    bands = tuple(replace(band, name=renamed.get(band.name, band.name)) for band in product.bands)
    return replace(product, sensor=sensor, bands=bands)


def _placed(bands: list[Band], crs: CRS | None) -> list[Band]:
    file = bands[0].file
    # For Fast Format's orbit-based projection GDAL makes up a CRS that nothing can be transformed to.
    if file.grid.crs and (file.driver != "FAST" or file.grid.crs.is_projected):
        return bands
    file = replace(file, grid=replace(file.grid, crs=crs))
    return [replace(band, file=file) for band in bands]


def _refuse_several_scenes(files: list[list[Band]]) -> None:
    if len(files) > 1 and len(files[0]) > 2 and len(files[0]) == len(files[1]):
        raise InputError(
            f"{files[0][0].file.raster.name} and {files[1][0].file.raster.name} each have {len(files[0])} "
            f"bands, so they look like several scenes. Name one. A second date goes in {flag('stack')}, "
            f"another training scene in {flag('scene')}, and `rsclass batch` maps many."
        )


def _dates_of_variables(
    delivery: Delivery, files: list[list[Band]]
) -> Iterator[tuple[Delivery, list[list[Band]]]]:
    """A third axis that several variables share is time. That of a lone variable holds bands."""
    counts = [len(file) for file in files if len(file) > 1]
    dates = counts[0] if len(counts) > 1 and len(set(counts)) == 1 else 1
    for date in range(dates):
        bands = []
        for name, file in zip(delivery.variables, files, strict=True):
            own = [file[date]] if len(file) == dates else file
            bands += [replace(band, name=f"{name}_{band.index}" if len(own) > 1 else name) for band in own]
        quality = delivery.quality
        if quality and dates > 1:
            quality = one_band(quality, date + 1)
        yield replace(delivery, quality=quality), [bands]


def _from_sentinel2_driver(delivery: Delivery, bands: list[Band]) -> tuple[Delivery, list[Band]]:
    """GDAL describes bands as "B4, central wavelength 665 nm", adds other layers, and copies the header."""
    codes = [band.name.partition(",")[0] for band in bands]
    kept = {code: band for code, band in zip(codes, bands, strict=True) if code in SENTINEL2.bands}
    raster = bands[0].file.raster
    if not kept or len(set(codes)) < len(codes) or len(delivery.sources) > 1:
        return delivery, bands
    with raster.borrowed() as dataset:
        header = Header(raster.name, sentinel2_fields(dataset.tags()))
    quality = _scene_classification(raster) if header.fields.get("PROCESSING_LEVEL") == "Level-2A" else None
    name = (
        header.fields.get("PRODUCT_URI", delivery.name)
        if bands[0].file.driver == "SENTINEL2"
        else delivery.name
    )
    return Delivery(name, delivery.sources, SENTINEL2, tuple(kept), header, quality), list(kept.values())


def _scene_classification(raster: Raster) -> str | None:
    """The band SCL, which the subdataset of 10 m leaves to that of 20 m."""
    if raster.remote or not isinstance(raster.source, str):
        return None
    source = raster.source.replace(".xml:10m:", ".xml:20m:")
    with open_raster(source) as dataset:
        found = [i for i, text in enumerate(dataset.descriptions, 1) if (text or "").startswith("SCL,")]
    return one_band(source, found[0]) if found else None


def _recognised(delivery: Delivery, bands: list[Band], version_1: bool) -> Delivery:
    """Some sensors show only once the file is open, and a file may hold more than its name says."""
    if delivery.sensor and len(bands) == len(delivery.codes):
        return delivery
    if delivery.sensor and not delivery.codes and len(bands) in delivery.sensor.one_file:
        return replace(delivery, codes=tuple(delivery.sensor.one_file[len(bands)].split()))
    plain = replace(delivery, sensor=None, codes=(), header=Header())
    if bands[0].file.driver == "FAST":
        header = read_header(Path(bands[0].file.paths[0]), "fast")
        codes = tuple(f"B{digit}" for digit in header.fields.get("BANDS", ""))
        for sensor in (LISS3,) if version_1 else (LISS3, LISS4, AWIFS):
            if sensor.is_called(header.fields.get("SENSOR", "?")) and len({*codes} & {*sensor.bands}) == len(
                bands
            ):
                return replace(plain, sensor=sensor, codes=codes[: len(bands)], header=header)
    codes = tuple(names.code(band.name) for band in bands)
    if "B8A" in codes and len(set(codes) & set(SENTINEL2.bands)) == len(bands):
        return replace(plain, sensor=SENTINEL2, codes=codes)
    return plain


def _names(files: list[list[Band]]) -> tuple[list[str], bool]:
    descriptions = [band.name for file in files for band in file]
    if 1 < len(files) == len(descriptions):
        sources = [file[0].file.raster.name for file in files]
        stems = [stem(source) for source in sources]
        found = names.from_files(stems if len(set(stems)) > 1 else sources, descriptions)
        return found, all(name in names.SPECTRAL for name in found)
    if len(files) > 1 and not any(descriptions):
        parts = names.distinctive([stem(file[0].file.raster.name) for file in files])
        descriptions = [
            f"{part}.{band.index}" for part, file in zip(parts, files, strict=True) for band in file
        ]
        return names.from_descriptions(descriptions), False
    found = names.from_descriptions(descriptions)
    return found, any(not name.startswith("band") or not names.counts_only(name) for name in found)


def _bits(delivery: Delivery, bands: list[Band]) -> int | None:
    """The files outrank the header, since they may have been converted after delivery."""
    tagged = {band.file.bits for band in bands}
    stated = tagged.pop() if len(tagged) == 1 else None
    if all(band.dtype == "uint8" and band.scale == 1 for band in bands):
        return min(stated or delivery.header.bits or 8, 8)
    return (delivery.sensor and delivery.sensor.bits) or delivery.header.bits or stated
