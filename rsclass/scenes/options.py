"""Options for reading a scene."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from rsclass.options import Options, Source, Sources, option


def _items(value: Any) -> list[Any]:
    """The entries of "a,b", of a repeated flag or of a list."""
    entries = value if hasattr(value, "__iter__") and not isinstance(value, str) else [value]
    parts = [part for entry in entries for part in (entry.split(",") if isinstance(entry, str) else [entry])]
    return [part.strip() if isinstance(part, str) else part for part in parts if part != ""]


def _bands(value: Any) -> list[Any]:
    bands: list[Any] = []
    for item in _items(value):
        if span := re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", str(item)):
            first, last = int(span[1]), int(span[2] or span[1])
            if not 1 <= first <= last:
                raise ValueError("bands are numbered from 1, and a range goes upward")
            bands += range(first, last + 1)
        else:
            bands.append(str(item))
    return bands


Bands = Annotated[tuple[int | str, ...], BeforeValidator(_bands)]
Split = BeforeValidator(_items)
Name = Annotated[str, Field(min_length=1)]


class SceneOptions(Options):
    heading = "Reading the scene"

    bands: Bands = option(
        (), "Bands to use, by name or number from 1, such as red,nir or 2-4,7.", cli={"metavar": "LIST"}
    )
    band_names: Annotated[tuple[Name, ...], Split] = option(
        (), "What the scene's bands are, in order, such as blue,green,red,nir.", cli={"metavar": "LIST"}
    )
    nodata: float | None = option(
        None, "A value that marks missing pixels, besides any that the files declare.", allow_inf_nan=True
    )
    keep_zeros: bool = option(False, "Take untagged fill, such as 0, white or -9999, as data.")
    alpha: Literal["auto", "band", "mask"] = option(
        "auto", "Whether a band tagged as alpha is data or transparency."
    )
    scene_crs: str | None = option(None, "The CRS of a scene that states none, such as EPSG:32643.")
    aoi: Source = option(None, "Keep, and crop to, these polygons or this raster's non-zero pixels.")
    mask: Sources = option((), "Remove these polygons or this raster's non-zero pixels. Repeatable.")
    date_mask: Sources = option(
        (),
        "A mask for the date in its name. Or give one for each date in order, or the word none.",
    )
    keep_clouds: bool = option(
        False,
        "Keep the cloud and shadow that the product's quality band flags.",
        cli={"flags": ["--keep-clouds/--no-keep-clouds"]},
    )
    stack: Sources = option((), "Add this file's or folder's bands, such as another date's. Repeatable.")
    sentinel2_offset: int | None = option(
        None, "For Sentinel-2 files that state none: -1000 if they carry the offset, or 0.", ge=-10000, le=0
    )
    calibrate: bool = option(False, "Turn digital numbers into reflectance, by the product's header.")
    esun: Annotated[tuple[Annotated[float, Field(ge=10, le=3000)], ...], Split] = option(
        (), "To calibrate: each reflective band's solar irradiance, in W/m2/um.", cli={"metavar": "LIST"}
    )
    sun_elevation: Annotated[tuple[Annotated[float, Field(ge=0.1, le=90)], ...], Split] = option(
        (), "To calibrate: degrees, for the scene and each stacked product.", cli={"metavar": "LIST"}
    )
    # Set where a model is applied: it picks the bands, and one of format 1 reads products by its own rules.
    _for_model: bool = False
    _version_1: bool = False
