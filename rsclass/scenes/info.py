"""What a model remembers of a scene."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from rsclass.scenes.dates import Date


@dataclass(frozen=True)
class SceneInfo:
    """What a model remembers of a scene. It holds no path, and None stands for unknown."""

    name: str
    bands: tuple[str, ...]
    named: bool = False  # whether the band names say what the bands are, rather than count them
    sensor: str | None = None
    date: str | None = None
    bits: int | None = None
    units: str | None = None
    platforms: tuple[str, ...] = ()  # of the scene and each stack, as their headers name them
    esun: tuple[float, ...] = ()  # the irradiances that the user gave to calibrate them
    nodata: float | None = None  # this and the next two are the options that it was read with
    keep_zeros: bool = False
    alpha: Literal["auto", "band", "mask"] = "auto"
    renamed: tuple[tuple[str, str], ...] = ()  # each band's own name, and the one from --band-names
    # Of the scene and each stack: the codes or names of all its bands, and its sensor or an empty text.
    layouts: tuple[tuple[tuple[str, ...], str], ...] = ()
    averaged: bool = False  # whether a finer stack gives its mean, rather than the pixel under each centre
    keep_clouds: bool | None = None  # None for format 1, whose models map cloud like any other pixel
    dates: tuple[Date, ...] = ()
    stacked_bands: tuple[str, ...] = ()  # with dates: ``bands`` named by place, such as red and red_stack1
    # Of the scene and each stack, if it is Sentinel-2: whether its values are known to carry no offset.
    offset_free: tuple[bool | None, ...] = ()
    version_1: bool = False  # whether products are to be read by the rules of that model format
