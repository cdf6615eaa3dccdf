"""Stacks that show the scene's own bands on other dates, and how a date's gaps are filled."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import numpy as np

from rsclass.base.jit import compiled
from rsclass.base.log import log
from rsclass.base.wording import flag, listing
from rsclass.errors import InputError
from rsclass.scenes.band_codes import Layout, codes_differ, sensor_in_name
from rsclass.scenes.bands import THERMAL, UNSHARED, Band, sample_patches
from rsclass.scenes.products.product import Product
from rsclass.scenes.quality import holds_flags

OTHER_UNITS = 100  # no season or cloud makes every band this many times as bright
_DAYS = {
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)": "%Y%m%d",
    r"(?:(?<!\d)|(?<=L[CETO]\d{7}))((?:19|20)\d\d)(\d{3})(?=T\d{6}|[A-Z]{3}\d\d)": "%Y%j",  # HLS, old Landsat
}


@dataclass(frozen=True)
class Date:
    """One of a scene's dates. ``product`` is 0 for the scene and counts the stacks.

    ``label`` ends the names of its bands: the day, or date1, date2... unless each date has a day of its own.
    """

    product: int
    label: str

    @property
    def day(self) -> date | None:
        return day_in_name(self.label)


def day_in_name(name: str) -> date | None:
    """The first day in a name, which in a product id is the day of acquisition."""
    for pattern, layout in _DAYS.items():
        for found in re.finditer(pattern, name):
            with suppress(ValueError):
                return datetime.strptime("".join(found.groups()), layout).date()
    return None


def day_of(product: Product) -> date | None:
    """Going by the header, or by the name of the product, of its first file or of that file's folder."""
    path = Path(product.bands[0].file.raster.name)
    days = map(day_in_name, (product.name, path.name, path.parent.name))
    return product.header.day or next(filter(None, days), None)


def measured_bands(product: Product) -> dict[str, Band]:
    """Those that all dates must have."""
    needed = (band for band in product.bands if band.left_out not in (THERMAL, UNSHARED))
    return {band.name: band for band in needed if not holds_flags(band.name)}


def dates_among(products: Sequence[Product], numbers: Iterable[int]) -> tuple[Date, ...]:
    """The scene and those of the stacks ``numbers`` that have its bands and units. None if it is alone."""
    kinds = [(measured_bands(product).keys(), product.units, product.bits) for product in products]
    found = [0, *(n for n in numbers if 0 < n < len(products) and kinds[n] == kinds[0])]
    days = [day_of(products[number]) for number in found]
    known = len(set(days) - {None}) == len(days)
    labels = [str(day) if known else f"date{count}" for count, day in enumerate(days, 1)]
    return tuple(map(Date, found, labels)) if len(found) > 1 else ()


def find_dates(products: Sequence[Product], all_dates: bool = False) -> tuple[Date, ...]:
    """The dates of a scene. If the user has said that they are ``all_dates``, any other stack is refused."""
    alike = [each.product for each in dates_among(products, range(len(products)))[1:]]
    stacks = [n for n in alike if _seems_a_date(products[0], products[n], all_dates)]
    for number in sorted({*range(1, len(products))} - {*stacks}) if all_dates else ():
        raise InputError(
            f"The dates differ in their bands or units: {_describe(products[0])}, but "
            f"{_describe(products[number])}. Give products of one kind, with values on one scale."
        )
    offset_free = {products[n].name: products[n].offset_free for n in (0, *stacks)}
    if {True, False} <= set(offset_free.values()):
        unknown = listing(name for name, free in offset_free.items() if free is False)
        doubt = (
            f"Nothing says whether {unknown} carries Sentinel-2's offset of 1,000, which the other dates "
            f"lack. State it with {flag('sentinel2_offset')}, or their values may not agree."
        )
        if all_dates:  # a median mixes the dates in every pixel
            raise InputError(doubt)
        log.warning("%s", doubt)
    return dates_among(products, stacks)


def _describe(product: Product) -> str:
    units = product.units or product.bands[0].dtype
    sensor = f" of {known}" if (known := _layout(product).sensor) else ""
    bits = f" in {product.bits} bits" if product.bits else ""
    return f"{product.name} has {listing(measured_bands(product), 15)}{sensor} as {units}{bits}"


def _layout(product: Product) -> Layout:
    sensor = product.sensor.name if product.sensor else sensor_in_name(product.name)
    return Layout(tuple(measured_bands(product)), sensor)


def _known_to_differ(own: Product, stack: Product) -> bool:
    """Whether like names hide other bands, as B4 does on Landsat 5 and 8, or values on another scale."""
    codes = sorted(_layout(own).codes)
    if codes_differ(_layout(own), codes, _layout(stack), codes):
        return True
    first, second = measured_bands(own), measured_bands(stack)
    sizes = ([np.abs(_value_range(bands[name])).max() for bands in (first, second)] for name in first)
    return not own.units and all(OTHER_UNITS * min(pair) < max(pair) < np.inf for pair in sizes)


def _seems_a_date(own: Product, stack: Product, stated: bool) -> bool:
    """A stack may have as many unnamed bands as the scene by chance.

    So it takes two of three signs: names or days, the same type of numbers, and the same range of values.
    """
    has_days = stated or (day_of(own) is not None and day_of(stack) not in (None, day_of(own)))
    first, second = measured_bands(own), measured_bands(stack)
    if (len(first) < 2 and not has_days) or _known_to_differ(own, stack):
        return False
    labelled = has_days or (own.named and stack.named)
    same_type = all(first[name].dtype == second[name].dtype for name in first)
    if labelled == same_type:
        return labelled
    ranges = ((_value_range(first[name]), _value_range(second[name])) for name in list(first)[:10])
    return all(a[0] <= b[1] and b[0] <= a[1] for a, b in ranges)


def _value_range(band: Band) -> tuple[float, float]:
    """Of a few patches, widened for seasons and cloud. Without data, any value fits."""
    with band.file.raster.borrowed() as dataset:
        stored = sample_patches(dataset, band.index)
    values = stored[np.isfinite(stored) & ~np.isin(stored, (0, *band.nodata))] * band.scale + band.offset
    if not len(values):
        return -np.inf, np.inf
    low, high = np.percentile(values, (1, 99))
    return min(low / 3, low * 3), max(high / 3, high * 3)


def counterparts(own: Sequence[Date], trained: Sequence[Date]) -> dict[int, int]:
    """For each date's product, the model's that it stands for.

    That is the one given in the same place, unless the order of the calendar suits the seasons better.
    """
    orders = [list(zip(own, trained, strict=False))]
    if len(own) == len(trained) and all(each.day for each in (*own, *trained)):
        first, second = (sorted(dates, key=lambda each: each.label) for dates in (own, trained))
        orders.append(list(zip(first, second, strict=True)))
    best = min(orders, key=lambda pairs: sum(_days_apart_in_year(a.day, b.day) for a, b in pairs))
    return {a.product: b.product for a, b in best}


def _days_apart_in_year(first: date | None, second: date | None) -> float:
    days = (first - second).days % 365.25 if first and second else 0
    return min(days, 365.25 - days)


def fill_gaps(values: np.ndarray, clear: np.ndarray, dates: Sequence[Date]) -> None:
    """Fill ``values``, which is (date, band, row, col), where a date is not ``clear``.

    A gap is interpolated in time between the nearest clear dates, or takes the one that it has on one side.
    """
    if clear.any() and not clear.all():
        times = np.array([day.toordinal() if (day := each.day) else each.product for each in dates], float)
        _interpolate(values, clear, times, np.argsort(times))


@compiled
def _interpolate(values: np.ndarray, clear: np.ndarray, times: np.ndarray, order: np.ndarray) -> None:
    count, bands, height, width = values.shape
    before, after, weight = np.empty(width, np.intp), np.empty(width, np.intp), np.empty(width, values.dtype)
    columns = np.empty(width, np.intp)
    for row in range(height):
        for rank in range(count):
            own, gaps = order[rank], 0
            for col in range(width):
                if clear[own, row, col]:
                    continue
                low, high = rank - 1, rank + 1
                while low >= 0 and not clear[order[low], row, col]:
                    low -= 1
                while high < count and not clear[order[high], row, col]:
                    high += 1
                if low < 0 and high == count:
                    continue
                first, last = order[low if low >= 0 else high], order[high if high < count else low]
                span = times[last] - times[first]
                columns[gaps], before[gaps], after[gaps] = col, first, last
                weight[gaps] = (times[own] - times[first]) / span if span else 0
                gaps += 1
            for band in range(bands):
                for gap in range(gaps):
                    col = columns[gap]
                    start, end = values[before[gap], band, row, col], values[after[gap], band, row, col]
                    values[own, band, row, col] = start + weight[gap] * (end - start)
