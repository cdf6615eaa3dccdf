"""A map in memory, in the form in which its scene was given."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rsclass.base.wording import flag
from rsclass.classification.options import MapOptions
from rsclass.classification.scene import Classified
from rsclass.errors import InputError
from rsclass.io.gdal import open_raster
from rsclass.io.xarrays import is_xarray, like
from rsclass.scenes.arrays import is_array


def check_returnable(scene: Sequence[Any], options: MapOptions) -> None:
    """Refuse a job whose results can only be files."""
    if not scene or not is_array(scene[0]):
        raise InputError("'output' is required: Where to write.")
    if (options.confidence or options.novelty) and not is_xarray(scene[0]):
        raise InputError(f"A NumPy scene gives back only its map. For further layers, give {flag('output')}.")


def map_as_array(written: Classified, scene: Sequence[Any]) -> Any:
    """A DataArray, or with layers a Dataset; for NumPy, the masked codes and their transform."""
    with open_raster(written.path) as dataset:
        codes, transform, crs = dataset.read(1, masked=True), dataset.transform, dataset.crs
        nodata = codes.dtype.type(dataset.nodata)
    if not is_xarray(scene[0]):
        return codes, transform
    legend = {"class_codes": list(written.legend.codes), "class_names": list(written.legend.names)}
    layers: dict[str, tuple[np.ndarray, dict]] = {
        "land_cover": (codes.data, {"_FillValue": nodata, **legend})
    }
    for name, path in written.layers.items():
        with open_raster(path) as dataset:
            layers[name] = dataset.read(1), {}
    return like(scene[0], layers, transform, crs)
