"""The bands of one raster, and what marks their missing pixels."""

import os
import re
from dataclasses import dataclass

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.io import DatasetReader

from rsclass.base.log import log
from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.grid.grid import Grid, check_pixel_count
from rsclass.grid.tiles import probe_tiles
from rsclass.io.gdal import Raster, display_name, open_raster

MAX_BANDS = 2000
EMPTY, THERMAL, UNSHARED = "empty everywhere", "thermal", "not on every date"
OPAQUE = tuple(2**bits - 1 for bits in range(8, 17))  # the alpha of a pixel that has data


@dataclass(frozen=True, eq=False)
class File:
    """A raster, and what all its bands share. ``alpha`` is the index of a true alpha band."""

    raster: Raster
    grid: Grid
    block_shape: tuple[int, int]
    paths: tuple[str, ...]
    driver: str
    bits: int | None
    alpha: int | None
    holds_classes: bool  # going by a palette, or by the tag that ERDAS and ArcGIS write


@dataclass(frozen=True)
class Band:
    """One band of a file. Its value is ``stored * scale + offset``.

    Attributes
    ----------
    name, code
        What it is called (at first, its description), and the sensor's own code for it, such as B4.
    nodata
        The stored values that mark a missing pixel.
    mask
        The index of the band whose stored mask applies.
    add_offset
        Sentinel-2's offset, where a tag of GDAL's states it.
    left_out
        Why the band is used only when asked for: ``EMPTY``, ``THERMAL`` or ``UNSHARED``.
    """

    file: File
    index: int
    dtype: str
    name: str
    nodata: tuple[float, ...]
    mask: int | None
    scale: float
    offset: float
    add_offset: float | None = None
    code: str = ""
    left_out: str = ""

    @property
    def is_thermal(self) -> bool:
        return self.name.startswith("thermal")


def check_band_count(count: int, name: str) -> None:
    """Refuse a scene with too many bands."""
    if count > MAX_BANDS:
        raise InputError(
            f"{name} has {count:,} bands; the limit is {MAX_BANDS:,}. Pick some with gdal_translate -b."
        )


def read_bands(raster: Raster, alpha: str = "auto", band_file: bool = False) -> list[Band]:
    """Describe the bands of ``raster``. A true alpha band is not one of them.

    ``band_file`` says that the raster is one of several that make up a scene.
    """
    with raster.borrowed() as dataset:
        _check(dataset, raster.name)
        nbits = dataset.tags(1, ns="IMAGE_STRUCTURE").get("NBITS", "")
        paths = () if raster.remote else tuple(display_name(path) for path in dataset.files)
        file = File(
            raster,
            Grid.of(dataset),
            _block_shape(dataset, raster),
            paths or (raster.name,),
            dataset.driver,
            int(nbits) if nbits.isdecimal() and "int" in dataset.dtypes[0] else None,
            2
            if band_file and _is_band_and_alpha(dataset, alpha)
            else _alpha_index(dataset, raster.name, alpha),
            dataset.colorinterp[0] == ColorInterp.palette or dataset.tags(1).get("LAYER_TYPE") == "thematic",
        )
        columns = zip(
            dataset.indexes,
            dataset.dtypes,
            dataset.descriptions,
            dataset.nodatavals,
            dataset.mask_flag_enums,
            dataset.scales,
            dataset.offsets,
            [_add_offset(dataset.tags(index)) for index in dataset.indexes],
            strict=True,
        )
    return [
        Band(
            file, index, dtype, text or "", () if nodata is None else (nodata,), _mask(index, flags), *linear
        )
        for index, dtype, text, nodata, flags, *linear in columns
        if index != file.alpha
    ]


def _add_offset(tags: dict[str, str]) -> float | None:
    text = tags.get("BOA_ADD_OFFSET") or tags.get("RADIO_ADD_OFFSET") or ""
    return float(text) if re.fullmatch(r"-?\d{1,4}(\.\d*)?", text) else None


def _check(dataset: DatasetReader, name: str) -> None:
    check_band_count(dataset.count, name)
    if dataset.count == 0:
        inner = f", such as {display_name(dataset.subdatasets[0])}" if dataset.subdatasets else ""
        raise InputError(f"{name} has no bands of its own. Name a raster inside it{inner}.")
    check_pixel_count(dataset.shape, name)
    if any("complex" in dtype for dtype in dataset.dtypes):
        raise InputError(f"{name} holds complex numbers. Convert it to amplitude first.")
    if dataset.transform.is_degenerate or not np.isfinite(dataset.transform[:6]).all():
        raise InputError(f"{name} has a pixel size of zero or none. Mend its georeferencing.")


def _block_shape(dataset: DatasetReader, raster: Raster) -> tuple[int, int]:
    """A VRT claims square blocks, but costs what its sources' blocks cost."""
    sources = dataset.files[1:] if dataset.driver == "VRT" and not raster.remote else []
    if sources and os.path.isfile(sources[0]):
        with open_raster(sources[0]) as inner:
            if inner.count and inner.shape == dataset.shape:
                return inner.block_shapes[0]
    return dataset.block_shapes[0]


def _mask(index: int, flags: list[MaskFlags]) -> int | None:
    """Only a stored mask needs reading: nodata is cheaper to compare, and alpha is not taken on trust."""
    if MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags:
        return 1
    return None if flags else index


def _is_band_and_alpha(dataset: DatasetReader, choice: str) -> bool:
    """Warping gives each band file an alpha band, whose tag a later copy may lose."""
    if dataset.count != 2 or choice == "band":
        return False
    if choice == "mask" or dataset.colorinterp[1] == ColorInterp.alpha:
        return True
    second = sample_patches(dataset, 2)
    return bool(np.isin(second, (0, *OPAQUE)).mean() > 0.95)


def _alpha_index(dataset: DatasetReader, name: str, choice: str) -> int | None:
    """GDAL tags the fourth of four 8-bit bands as alpha unasked, so the values have to decide."""
    last = dataset.count
    if choice == "band" or last == 1 or dataset.colorinterp[-1] != ColorInterp.alpha:
        return None
    description = (dataset.descriptions[-1] or "").lower()
    if choice == "mask" or description in ("alpha", "mask"):
        return last
    if description and not description.startswith("band"):
        return None
    first, alpha = sample_patches(dataset, 1), sample_patches(dataset, last)
    clear, opaque = alpha == 0, np.isin(alpha, OPAQUE if alpha.itemsize > 1 else 255)
    if opaque.any() and (clear | opaque).all():
        return last
    # A soft edge has values in between, but it surrounds an opaque area and is blank outside.
    if opaque.sum() > 0.95 * (~clear).sum() or (
        opaque.sum() > 0.4 * (~clear).sum() and clear.any() and np.ptp(first[clear]) == 0
    ):
        log.warning(
            f"Band %d of %s is taken as transparency. If it is data, use {flag('alpha', 'band')}.", last, name
        )
        return last
    log.warning(
        "Band %d of %s is tagged as alpha but looks like data, so it stays a band. If it is transparency, "
        f"use {flag('alpha', 'mask')}.",
        last,
        name,
    )
    return None


def sample_patches(dataset: DatasetReader, index: int, side: int = 64) -> np.ndarray:
    """Nine patches of a band, from corner to corner."""
    size = min(side, dataset.height), min(side, dataset.width)
    patches = probe_tiles(dataset.shape, size, np.array([0, 0.5, 1]))
    return np.stack([dataset.read(index, window=patch.ranges) for patch in patches])
