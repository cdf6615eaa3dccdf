"""Raw rasters, whose missing end GDAL would read as zeros."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from rasterio.io import DatasetReader

from rsclass.errors import InputError

RAW_DRIVERS = {"ENVI", "EHdr", "ERS", "GenBin", "ISCE", "LAN", "MFF", "PAux", "ROI_PAC", "RRASTER", "RST"}
_SIDECARS = {".hdr", ".xml", ".aux", ".ovr", ".msk", ".prj", ".rrd", ".sta", ".stx", ".clr", ".ers", ".grd"}
_SIDECARS |= {".rdc", ".ref", ".smp", ".rsc"}
_NEVER_RAW = {".tif", ".tiff", ".jp2"}


def check_complete(dataset: DatasetReader, name: str, open_source: Callable[[str], DatasetReader]) -> None:
    """Refuse a local raw file that is shorter than its header says. ``open_source`` checks those of a VRT."""
    if dataset.driver != "VRT" and dataset.driver not in RAW_DRIVERS:
        return
    files = [Path(path) for path in dataset.files if os.path.isfile(path)]
    files = [path for path in files if path.suffix.lower() not in _SIDECARS | _NEVER_RAW]
    if dataset.driver == "VRT":
        for path in files:
            has_header = path.with_suffix(".hdr").exists() or Path(f"{path}.hdr").exists()
            if has_header and path.suffix.lower() != ".vrt":
                open_source(str(path)).close()
        return
    header = {key.lower(): value for key, value in dataset.tags(ns="ENVI").items()}
    packed = header.get("file_compression", "0") != "0" or "NBITS" in dataset.tags(1, ns="IMAGE_STRUCTURE")
    if packed or not files or any("complex" in dtype for dtype in dataset.dtypes):
        return
    offset = header.get("header_offset", "")
    needed = int(offset) if offset.isdecimal() else 0
    needed += dataset.height * dataset.width * sum(np.dtype(dtype).itemsize for dtype in dataset.dtypes)
    held = sum(path.stat().st_size for path in files)
    if held < needed:
        dataset.close()
        raise InputError(
            f"{name} is cut short: it has {held:,} of the {needed:,} bytes in its header. Fetch it again."
        )
