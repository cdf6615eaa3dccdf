"""From stored numbers to reflectance."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from rsclass.base.log import log
from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.scenes.bands import Band
from rsclass.scenes.options import SceneOptions
from rsclass.scenes.products import sensors
from rsclass.scenes.products.offsets import holds_stored_numbers, is_sentinel2, without_offset
from rsclass.scenes.products.product import Product

DN, TOA, SURFACE = "digital numbers", "top-of-atmosphere reflectance", "surface reflectance"
REFLECTANCE = (TOA, SURFACE)
TEN_THOUSANDTHS = f"{SURFACE} x 10,000"
_SUN_KEYS = {"ikonos": "Sun Angle Elevation", "nrsc": "SunElevationAtCenter", "mtl": "SUN_ELEVATION"}

Linear = tuple[float, float]  # scale and offset


def as_delivered(product: Product, sentinel2_offset: int | None, is_scene: bool = False) -> Product:
    """State the product's units, and take off the offset that only newer Sentinel-2 products carry."""
    stored = all("int" in band.dtype and (band.scale, band.offset) == (1, 0) for band in product.bands)
    if product.sensor in (None, sensors.SENTINEL2):
        if product.version_1 and not (stored and product.header.path) and sentinel2_offset is None:
            return product
        if product.header.path and holds_stored_numbers(product):
            product = replace(product, units=f"scaled {SURFACE if _is_surface(product) else TOA}")
        concerned = is_sentinel2(product) or (is_scene and sentinel2_offset is not None)
        return without_offset(product, sentinel2_offset) if concerned else product
    if _in_ten_thousandths(product):
        scaled = math.isclose(product.bands[0].scale, 1e-4, rel_tol=1e-6)
        return replace(product, units=TEN_THOUSANDTHS if stored else SURFACE if scaled else None)
    return replace(product, units=f"scaled {SURFACE}" if _is_surface(product) else DN) if stored else product


def calibrated(products: Sequence[Product], options: SceneOptions) -> tuple[Product, ...]:
    """The scene and each stacked product as reflectance from 0 to 1. Other stacks, such as heights, stay."""
    due = [i for i, product in enumerate(products) if i == 0 or product.sensor]
    angles = options.sun_elevation or (None,) * len(due)
    if len(angles) != len(due):
        names = ", ".join(products[i].name for i in due)
        raise InputError(
            f"{flag('sun_elevation')} takes one angle for each of {names}, but has {len(angles)}."
        )
    # Irradiances given for one sensor must not replace the known ones of another.
    lacking = [i for i in due if _known_irradiance(products[i]) is None] or due
    result = list(products)
    for i, angle in zip(due, angles, strict=True):
        result[i] = _reflectance(products[i], options.esun if i in lacking else (), angle)
    for i, product in enumerate(products):
        if i not in due and len(product.bands) > 2:
            log.warning("%s has no sensor header, so it is stacked without calibration.", product.name)
    return tuple(result)


def _reflectance(product: Product, esun: Sequence[float], sun_elevation: float | None) -> Product:
    sensor, header = product.sensor, product.header
    if _in_ten_thousandths(product):
        steps = [0.01 if band.is_thermal else 1e-4 for band in product.bands]  # HLS stores 0.01 degrees C
        linear = [
            (step, 0.0) if product.units else (b.scale, b.offset)
            for b, step in zip(product.bands, steps, strict=True)
        ]
    elif sensor is None or not header.path:
        raise InputError(
            f"{product.name} cannot be calibrated: that takes the files of a known sensor's product, such as "
            "Landsat or Sentinel-2, under their own names and with the header beside them."
        )
    elif sensor is sensors.GEOEYE or (sensor is sensors.PLANETSCOPE and "toar" in product.name):
        raise InputError(
            f"rsclass cannot calibrate this {sensor.name} product. Omit {flag('calibrate', True)}."
        )
    elif sensor is sensors.PLANETSCOPE:
        keys = [f"reflectanceCoefficient{band.index}" for band in product.bands]
        linear = [(header.number(key, 1e-9, 1), 0.0) for key in keys]
    elif sensor is sensors.SENTINEL2:
        step = 1 / header.number("QUANTIFICATION_VALUE", 1, 1e6) if product.units else 1
        linear = [(band.scale * step, band.offset * step) for band in product.bands]
    elif _is_surface(product):
        linear = [
            _rescaling(product, band, "TEMPERATURE" if band.is_thermal else "REFLECTANCE")
            for band in product.bands
        ]
    else:
        linear = _top_of_atmosphere(product, sensor.dialect, esun, sun_elevation)
    bands = [replace(band, scale=a, offset=b) for band, (a, b) in zip(product.bands, linear, strict=True)]
    return replace(product, bands=tuple(bands), bits=None, units=SURFACE if _is_surface(product) else TOA)


def _in_ten_thousandths(product: Product) -> bool:
    """Surface reflectance whose scale is fixed: HLS, PlanetScope's, and Landsat's before Collection 2."""
    name = product.bands[0].file.raster.name
    if product.sensor in (sensors.TM, sensors.ETM, sensors.OLI) and not product.version_1:
        return bool(re.search(r"(?i)(_sr_band|_01_(T\d|RT)_SR_B)\d[^/]*$", name))
    hls = product.sensor in (sensors.HLS_L30, sensors.HLS_S30)
    return hls or (product.sensor is sensors.PLANETSCOPE and bool(re.search(r"_SR(_|$)", product.name)))


def _is_surface(product: Product) -> bool:
    level = product.header.fields.get("PROCESSING_LEVEL", "")
    by_name = any("_SR_B" in band.file.raster.name.upper()[-16:] for band in product.bands)
    by_header = level.startswith(("L2", "Level-2")) or product.header.path.endswith("L2A.xml")
    return by_name or by_header or _in_ten_thousandths(product)


def _top_of_atmosphere(
    product: Product, dialect: str, esun: Sequence[float], elevation: float | None
) -> list[Linear]:
    header = product.header
    if elevation is None:
        elevation = header.number(_SUN_KEYS[dialect], 0.1, 90, f"Give the angle with {flag('sun_elevation')}")
    sun = math.sin(math.radians(elevation))
    reflective = [band for band in product.bands if not band.is_thermal]
    if any(key.startswith("REFLECTANCE_MULT") for key in header.fields):
        # These factors already hold the irradiance and the distance of the sun.
        factors = dict.fromkeys(reflective, 1 / sun)
        linear = {band: _rescaling(product, band, "REFLECTANCE") for band in reflective}
    else:
        linear = {band: _RADIANCE[dialect](product, band) for band in reflective}
        irradiance = _irradiance(product, reflective, esun)
        light = math.pi * _sun_distance(product) ** 2 / sun
        factors = {band: light / value for band, value in zip(reflective, irradiance, strict=True)}
    return [
        (linear[band][0] * factors[band], linear[band][1] * factors[band])
        if band in linear
        else _landsat_radiance(product, band)
        for band in product.bands
    ]


def _known_irradiance(product: Product) -> dict[str, float] | None:
    return sensors.ESUN.get("IKONOS" if product.sensor is sensors.IKONOS else product.header.platform)


def _irradiance(product: Product, bands: list[Band], given: Sequence[float]) -> Sequence[float]:
    table = _known_irradiance(product)
    values = given or ([table[band.code] for band in bands] if table else [])
    if len(values) != len(bands):
        fault = f"{flag('esun')} has {len(given)} values" if given else "rsclass has no source for it"
        raise InputError(
            f"Calibrating {product.name} takes the solar irradiance of each band, and {fault}. Give "
            f"{flag('esun')} with {len(bands)} values in W/m2/um, for "
            f"{','.join(band.name for band in bands)}."
        )
    return values


def _day(product: Product) -> date:
    day = product.header.day
    if day is None:
        raise InputError(f"{product.header.path} has no readable date of acquisition. Restore the original.")
    return day


def _sun_distance(product: Product) -> float:
    """In astronomical units, to first order in the orbit's eccentricity; perihelion is about 4 January."""
    return 1 - 0.01672 * math.cos(2 * math.pi * (_day(product).timetuple().tm_yday - 4) / 365.256)


def _rescaling(product: Product, band: Band, quantity: str) -> Linear:
    label = f"ST_{band.code}" if quantity == "TEMPERATURE" else band.code[1:]
    return (
        product.header.number(f"{quantity}_MULT_BAND_{label}", 1e-9, 100),
        product.header.number(f"{quantity}_ADD_BAND_{label}", -1000, 1000),
    )


def _landsat_radiance(product: Product, band: Band) -> Linear:
    return _rescaling(product, band, "RADIANCE")


def _ikonos_radiance(product: Product, band: Band) -> Linear:
    bits = 8 if band.dtype == "uint8" else 11
    if product.header.bits not in (None, bits) and band is product.bands[0]:
        log.warning(
            "%s states %d bits, but the files are %s, so they are calibrated as %d-bit.",
            *(product.header.path, product.header.bits, band.dtype, bits),
        )
    coefficient = sensors.IKONOS_CALCOEF[bits][band.code][_day(product) >= sensors.IKONOS_RECALIBRATED]
    return 1e4 / (coefficient * sensors.IKONOS_WIDTH[band.code]), 0.0


def _irs_radiance(product: Product, band: Band) -> Linear:
    header = product.header
    if header.bits is None or header.bits != product.bits:
        raise InputError(
            f"{header.path} does not state the bit depth that the files have. Calibrate the original product."
        )
    low = header.number(f"{band.code}_Lmin", -100, 100)
    high = header.number(f"{band.code}_Lmax", low + 1e-3, 1000)
    return 10 * (high - low) / (2**header.bits - 1), 10 * low  # the header is in mW/cm2/sr/um


_RADIANCE = {"ikonos": _ikonos_radiance, "nrsc": _irs_radiance, "mtl": _landsat_radiance}  # in W/m2/sr/um
