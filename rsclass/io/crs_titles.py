"""A coordinate system as a reader would call it."""

from typing import Any

import pyproj


def crs_title(crs: Any) -> str:
    """Its name and code or, where the file gives it neither, its projection and ellipsoid."""
    known = pyproj.CRS.from_user_input(crs)
    known = known.source_crs if known.is_bound and known.source_crs else known
    if known.name.lower() not in ("unknown", "unnamed"):
        code = known.to_json_dict().get("id")
        return f"{known.name} ({code['authority']}:{code['code']})" if code else known.name
    operation = known.coordinate_operation
    projection = operation.method_name if operation else known.type_name
    projection = f"UTM zone {known.utm_zone}" if known.utm_zone else projection
    return f"{projection}, {known.ellipsoid.name} ellipsoid" if known.ellipsoid else projection
