"""Labelled pixels, and what is known of the scene that they came from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from rsclass.legend import Legend

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

    from rsclass.io.scene import Scene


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


@dataclass(frozen=True)
class ClassCount:
    """How many label features a class has, and how many valid pixels they cover before any cap."""

    features: int
    pixels: int


@dataclass(frozen=True, eq=False)
class Samples:
    """Labelled pixels. Each array has one row a sample.

    Attributes
    ----------
    X, y
        Band values (float64) and class codes.
    weight
        How many labelled pixels the sample stands for: 1, unless there were more than ``max_samples``.
    polygon
        The row in ``outlines`` of the feature that labelled the pixel.
    group
        The unit that is held out whole: a polygon, or several that touch or cover the same ground.
    scene, row, col
        The index into ``scenes``, and the pixel in that scene.
    ground
        Row and column on the first scene's grid (float64), which makes scenes comparable.
    legend
        The classes that have samples.
    outlines
        The label features: columns ``id`` (as the file numbers them), ``class`` and ``geometry``.
    counts
        By class name, also for classes that were left without a pixel.
    notes
        What was dropped and why, a sentence each.
    label_fields
        The name of each label file that has a class field, and that field.
    """

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    polygon: np.ndarray
    group: np.ndarray
    scene: np.ndarray
    row: np.ndarray
    col: np.ndarray
    ground: np.ndarray
    legend: Legend
    scenes: tuple[Scene, ...]
    outlines: GeoDataFrame
    counts: dict[str, ClassCount]
    notes: tuple[str, ...] = ()
    label_fields: tuple[tuple[str, str], ...] = ()

    def __len__(self) -> int:
        return len(self.y)

    @property
    def class_index(self) -> np.ndarray:
        """Each sample's position in the legend."""
        return np.searchsorted(self.legend.codes, self.y)
