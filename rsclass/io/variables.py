"""NetCDF files and Zarr stores, which hold a raster for each variable."""

import os
import re
from pathlib import Path
from typing import Any

from rsclass.errors import InputError
from rsclass.io.gdal import open_raster

_COORDINATES = re.compile(r"(?i)x|y|lat(itude)?|lon(gitude)?|time|band|crs|spatial_ref|.*_(bnds|bounds)")


def is_container(source: Any) -> bool:
    """Whether ``source`` is a NetCDF file or a Zarr store on this machine."""
    if not isinstance(source, str | os.PathLike):
        return False
    marks = (os.path.join(source, name) for name in (".zgroup", ".zarray", "zarr.json"))
    named = Path(source).suffix.lower() in (".nc", ".nc4") and os.path.isfile(source)
    return named or any(map(os.path.isfile, marks))


def raster_variables(path: str | os.PathLike) -> dict[str, str]:
    """GDAL's name for each variable that is an image. Empty if GDAL opens the file as one raster."""
    with open_raster(os.path.abspath(path), str(path)) as container:
        listed = {} if container.count else container.tags(ns="SUBDATASETS")
    sources = [source for key, source in listed.items() if key.endswith("_NAME")]
    names = [re.split("[:/]", source)[-1] for source in sources]
    variables = {}
    for name, source in zip(names, sources, strict=True):
        if _COORDINATES.fullmatch(name):
            continue
        if names.count(name) > 1:
            raise InputError(f"{path} has {name} in several groups. List the bands to use, such as {source}.")
        with open_raster(source, str(path)) as variable:
            # GDAL trusts x and y only if their attributes say what they are, and xarray writes none.
            if variable.driver == "netCDF" and variable.transform.is_identity:
                source = f"vrt://{source}?oo=IGNORE_XY_AXIS_NAME_CHECKS=YES"
            if min(variable.shape) > 1:
                variables[name] = source
    return variables


def one_band(source: str, index: int) -> str:
    """GDAL's name for one band of a raster."""
    return f"{source}&bands={index}" if source.startswith("vrt://") else f"vrt://{source}?bands={index}"
