"""Arrays from Python as scenes, stacks and masks: xarray's, and NumPy's with their transform."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from affine import Affine
from rasterio.crs import CRS

from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.grid.grid import parse_crs
from rsclass.io.arrays import ArrayDataset, Layer
from rsclass.io.xarrays import datasets_of, is_xarray
from rsclass.scenes.bands import MAX_BANDS
from rsclass.scenes.options import SceneOptions


def with_datasets(source: Any, options: SceneOptions) -> tuple[Any, SceneOptions]:
    """A scene and its options, with datasets in place of arrays. Times after the first become stacks."""
    items = source if isinstance(source, list | tuple) else [source]
    changes: dict[str, Any] = {
        name: as_datasets(getattr(options, name)) for name in ("mask", "date_mask", "stack")
    }
    if any(map(is_array, items)):
        times = _by_source(items)
        if len(set(map(len, times))) > 1:
            raise InputError("The arrays of the scene differ in their times. Merge them into one Dataset.")
        source, *later = map(list, zip(*times, strict=True))
        changes["stack"] = (*later, *changes["stack"])
    if options.aoi is not None:
        changes["aoi"] = as_datasets([options.aoi])[0]
    return source, options.model_copy(update=changes)


def is_array(source: Any) -> bool:
    return isinstance(source, np.ndarray) or is_xarray(source)


def as_datasets(sources: Sequence[Any]) -> tuple[Any, ...]:
    """``sources``, with a dataset for each time of each array."""
    return tuple(each for times in _by_source(sources) for each in times)


def _by_source(sources: Sequence[Any]) -> list[list[Any]]:
    """An option lists its values, so a NumPy array's transform and CRS may follow it as further ones."""
    found, rest = [], list(sources)
    while rest:
        item = rest.pop(0)
        if isinstance(item, list | tuple) and len(item) and isinstance(item[0], np.ndarray):
            found += _by_source(item)
        elif isinstance(item, np.ndarray):
            if not rest or not isinstance(rest[0], Affine):
                raise InputError(
                    "A NumPy array needs its place: give (array, transform) or (array, transform, crs)."
                )
            transform, crs = rest.pop(0), rest.pop(0) if rest and _is_crs(rest[0]) else None
            found.append([_of_numpy(item, transform, parse_crs(crs) if crs else None)])
        else:
            found.append(datasets_of(item) if is_xarray(item) else [item])
    return found


def _is_crs(item: Any) -> bool:
    as_text = isinstance(item, str) and (item.upper().startswith(("EPSG:", "ESRI:", "+PROJ")) or '["' in item)
    return as_text or item is None or isinstance(item, int) or hasattr(item, "to_wkt")


def _of_numpy(array: np.ndarray, transform: Affine, crs: CRS | None) -> ArrayDataset:
    bands = array[None] if array.ndim == 2 else array
    if bands.ndim != 3 or not bands.size or bands.dtype.kind not in "biuf" or len(bands) > MAX_BANDS:
        raise InputError(
            f"The array holds {array.dtype} in the shape {array.shape}. A scene holds real numbers as (band, "
            f"row, col). Further dates go in {flag('stack')}."
        )
    if bands.shape[2] <= 16 < min(bands.shape[:2]):
        raise InputError(
            f"The array of {array.shape} seems to have its bands last. Give numpy.moveaxis(array, -1, 0)."
        )
    return ArrayDataset("the array", [Layer(band) for band in bands], transform, crs)
