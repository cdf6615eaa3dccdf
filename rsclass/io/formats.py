"""Formats that are not read, and what to export in their place."""

import os
import re
from contextlib import suppress
from typing import Any

_FEATURES = "a GeoPackage or shapefile"
# Each has a pattern for the file's name, one for its first bytes, and what to say.
_UNREAD = (
    (r"\.scpx?", rb"", f"a training input of the QGIS plugin SCP. There, export its ROIs as {_FEATURES}"),
    (
        r"\.xml",
        rb"(?s).*<RegionsOfInterest",
        "an ENVI ROI file. In ENVI's ROI tool, export it to a shapefile",
    ),
    (r"\.roi", rb"", "an ENVI Classic ROI file. In ENVI's ROI tool, export it to a shapefile"),
    (r"\.evf", rb"", "an ENVI vector file. In ENVI, export it to a shapefile"),
    (
        r"\.dim",
        rb"(?s).*<Dimap_Document",
        "a DIMAP product of SNAP. List the .img files in its .data folder, or export a GeoTIFF from "
        "SNAP. Export its vector data as a shapefile",
    ),
    (r"\.(csv|txt)", rb"(?s)(#.*)?org\.esa\.snap\.", "vector data of SNAP. There, export it as a shapefile"),
    (r"\.(aoi|sig)", rb"", f"an area or signature file of ERDAS. Export the polygons as {_FEATURES}"),
    (
        r"\.(qg[sz]|qlr|aprx|mxd|lyrx?)",
        rb"",
        "a project or layer file, which only refers to data. Name the data",
    ),
    (r"\.(7z|rar|bz2|xz)", rb"", "an archive other than zip or tar. Unpack it"),
    (r"", rb"\x0e\x03\x13\x01", "an HDF4 file, which this GDAL cannot read. Convert it to GeoTIFF"),
    (r"\.(ecw|sid)", rb"", "an ECW or MrSID image, which this GDAL cannot read. Convert it to GeoTIFF"),
)


def unread_format(source: Any) -> str | None:
    """The rest of a sentence about a file that failed to open, if its format is the reason."""
    with suppress(OSError), open(source, "rb") as file:
        start = file.read(4096)
        for name, content, advice in _UNREAD:
            if re.search(f"(?i){name}$", os.fsdecode(source)) and re.match(content, start):
                return f"is {advice}."
    return None
