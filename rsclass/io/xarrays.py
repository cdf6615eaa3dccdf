"""From xarray's objects to datasets, and back. xarray is imported only where the caller has used it."""

import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from affine import Affine
from rasterio.crs import CRS

from rsclass.errors import InputError
from rsclass.io.arrays import ArrayDataset, Layer

_AXES = (("y", "x"), ("latitude", "longitude"), ("lat", "lon"))


def is_xarray(source: Any) -> bool:
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(source, xarray.DataArray | xarray.Dataset)


def datasets_of(source: Any) -> list[ArrayDataset]:
    """A DataArray or Dataset as one dataset for each of its times. Nothing is computed."""
    name, axes = f"the {type(source).__name__}", _axes(source)
    transform, crs = _transform(source, axes), _crs(source)
    times = [dim for dim in source.dims if dim == "time" or source[dim].dtype.kind == "M"]
    steps = [source.isel({times[0]: i}) for i in range(source.sizes[times[0]])] if times else [source]
    datasets = []
    for step in steps:
        layers = [layer for array in _arrays(step, axes) for layer in _layers(array, axes)]
        if not layers or 0 in layers[0].values.shape:
            break
        days = [each.values for each in step.coords.values() if each.dtype.kind == "M" and not each.ndim]
        day = f" of {np.datetime_as_string(days[0], 'D')}" if days else ""
        files = {each.encoding.get("source") for each in (source, *_arrays(source, axes))} - {None}
        datasets.append(ArrayDataset(name + day, layers, transform, crs, sorted(files)))
    if not datasets:
        raise InputError(f"The {type(source).__name__} holds no pixels. Check how it was selected.")
    return datasets


def like(
    source: Any, layers: Mapping[str, tuple[np.ndarray, dict]], transform: Affine, crs: CRS | None
) -> Any:
    """``layers`` with their attributes, on the part of ``source`` that ``transform`` places them on.

    One layer gives a DataArray, and several a Dataset.
    """
    import xarray

    axes, shape = _axes(source), next(iter(layers.values()))[0].shape
    moved = ~_transform(source, axes) @ transform
    starts = round(moved.f), round(moved.c)
    part = source.isel({axis: slice(at, at + n) for axis, at, n in zip(axes, starts, shape, strict=True)})
    coords = {name: each.variable for name, each in part.coords.items() if {*each.dims} & {*axes}}
    coords = {name: each for name, each in coords.items() if {*each.dims} <= {*axes}}
    place = {"GeoTransform": " ".join(map(str, transform.to_gdal()))}
    coords["spatial_ref"] = ((), 0, place | ({"crs_wkt": crs.wkt, "spatial_ref": crs.wkt} if crs else {}))
    variables = {
        name: xarray.Variable(axes, values, attrs, {"grid_mapping": "spatial_ref"})
        for name, (values, attrs) in layers.items()
    }
    result = xarray.Dataset(variables, coords)
    return result if len(layers) > 1 else result[next(iter(layers))]


def _axes(source: Any) -> tuple[str, str]:
    for axes in _AXES:
        if set(axes) <= set(source.dims):
            return axes
    raise InputError(
        f"The {type(source).__name__} has the dimensions {', '.join(map(str, source.dims))}. Rename its rows "
        "and columns to y and x."
    )


def _arrays(source: Any, axes: tuple[str, str]) -> list[Any]:
    """The variables that are images."""
    arrays = source.data_vars.values() if hasattr(source, "data_vars") else [source]
    return [array for array in arrays if set(axes) <= set(array.dims)]


def _layers(array: Any, axes: tuple[str, str]) -> list[Layer]:
    others = [dim for dim in array.dims if dim not in axes]
    if array.dtype.kind not in "biuf" or sum(array.sizes[dim] > 1 for dim in others) > 1:
        raise InputError(
            f"{array.name or 'The DataArray'} holds {array.dtype} over {', '.join(map(str, array.dims))}. A "
            "scene holds real numbers over y, x, and at most bands and time. Select from it."
        )
    along = max(others, key=array.sizes.get, default=None)
    array = array.squeeze([dim for dim in others if dim != along]).transpose(..., *axes)
    attrs, bands = array.attrs, list(array) if along else [array]
    nodata = attrs.get("_FillValue", attrs.get("nodata"))
    layers = []
    for position, band in enumerate(bands):
        label = band.coords[along or "band"].item() if (along or "band") in band.coords else position + 1
        # rioxarray lists what it knows of all the file's bands, also after some have been selected.
        index = label - 1 if isinstance(label, int) and label > 0 else position
        described = _of_band(attrs.get("long_name"), index) or (_own_name(array) if len(bands) == 1 else None)
        name = label if isinstance(label, str) else described
        scale = _of_band(attrs.get("scales"), index) or attrs.get("scale_factor", 1)
        offset = _of_band(attrs.get("offsets"), index, attrs.get("add_offset", 0))
        missing = None if nodata is None else float(nodata)
        layers.append(Layer(band.variable, name and str(name), missing, float(scale), float(offset)))
    return layers


def _own_name(array: Any) -> Any:
    """The variable's name, unless that is one that rioxarray makes up."""
    made_up = array.name is None or re.fullmatch(r"band_(data|\d+)", str(array.name))
    return array.attrs.get("long_name") if made_up else array.name


def _of_band(values: Any, index: int, default: Any = None) -> Any:
    return values[index] if np.ndim(values) and index < len(values) else default


def _grid_mapping(source: Any) -> Mapping[str, Any]:
    """The attributes in which CF, rioxarray and odc-geo keep the georeferencing."""
    variables = source.variables if hasattr(source, "data_vars") else source.coords
    found = (each.attrs for each in variables.values() if each.attrs.keys() & {"crs_wkt", "GeoTransform"})
    return next(found, {})


def _crs(source: Any) -> CRS | None:
    mapping = _grid_mapping(source)
    stated = mapping.get("crs_wkt") or mapping.get("spatial_ref") or source.attrs.get("crs")
    return CRS.from_user_input(str(stated)) if stated else None


def _transform(source: Any, axes: tuple[str, str]) -> Affine:
    """The coordinates outrank a stored transform, which is stale once the array has been sliced."""
    text = _grid_mapping(source).get("GeoTransform")
    stored = Affine.from_gdal(*map(float, text.split())) if text else Affine.identity()
    if stored.b or stored.d or not set(axes) <= set(source.coords):
        return stored
    (top, down), (left, across) = _spacing(source[axes[0]], stored.e), _spacing(source[axes[1]], stored.a)
    return Affine(across, 0, left, 0, down, top)


def _spacing(coordinate: Any, stored: float) -> tuple[float, float]:
    """The outer edge of the first pixel, and the step."""
    centres = np.asarray(coordinate, float)
    if not len(centres):
        return 0, stored
    step = (centres[-1] - centres[0]) / (len(centres) - 1) if len(centres) > 1 else stored
    step = stored if np.isclose(step, stored, rtol=1e-9, atol=0) else step
    if not np.abs(centres - centres[0] - step * np.arange(len(centres))).max() <= abs(step) / 4:
        raise InputError(
            f"The coordinate {coordinate.name} is unevenly spaced. Resample it to a regular grid."
        )
    return float(centres[0] - step / 2), float(step)
