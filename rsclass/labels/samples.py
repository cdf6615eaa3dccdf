"""Labelled pixels, and the outlines of the features that labelled them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from geopandas import GeoDataFrame

from rsclass.base.tables import Swatch, html_table
from rsclass.base.wording import counted
from rsclass.grid.grid import Grid
from rsclass.grid.placement import to_grid
from rsclass.grid.shapes import transform_shapes
from rsclass.labels.groups import SamplePositions, bounding_boxes
from rsclass.labels.on_grid import FeaturesOnGrid, LabelsOnGrid
from rsclass.labels.sites import suggested_rows
from rsclass.legend import ClassCount, Legend
from rsclass.scenes.scene import Scene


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
        The label features: columns ``id`` (as the file numbers them), ``class`` and ``geometry``; and
        ``suggested``, if any came from `rsclass.suggest`.
    counts
        By class name, also for classes that were left without a pixel.
    notes
        What was dropped and why, a sentence each.
    label_fields
        The name of each label file that has a class field, and that field.
    scene_pixels
        For each scene that has samples, by its number: the bands of some pixels from all over it.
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
    scene_pixels: dict[int, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    def _repr_html_(self) -> str:
        counts = np.bincount(self.class_index, minlength=len(self.legend)).tolist()
        rows = [
            (
                Swatch(c.name, c.color),
                str(c.code),
                self.counts[c.name].features,
                self.counts[c.name].pixels,
                count,
            )
            for c, count in zip(self.legend, counts, strict=True)
        ]
        title = f"{counted(len(self), 'sample')} of {counted(self.X.shape[1], 'band')}"
        return html_table(title, [("class", "code", "polygons", "pixels", "samples"), *rows], self.notes)

    @property
    def class_index(self) -> np.ndarray:
        """Each sample's position in the legend."""
        return np.searchsorted(self.legend.codes, self.y)

    @property
    def suggested(self) -> np.ndarray:
        """Which samples lie in sites that `rsclass.suggest` chose."""
        marks = self.outlines.get("suggested")
        return np.zeros(len(self), bool) if marks is None else marks.to_numpy()[self.polygon]


def sample_outlines(
    placements: Sequence[LabelsOnGrid], samples: SamplePositions, patch: np.ndarray
) -> tuple[gpd.GeoDataFrame, np.ndarray]:
    """The outlines in the first scene's CRS, and each sample's row in them."""
    grid = placements[0].grid
    frames: list[gpd.GeoDataFrame] = []
    rows = np.empty(len(patch), np.int64)
    for placed in {id(placed.labels): placed for placed in placements}.values():
        labels = placed.labels
        own = np.array([other.labels is labels for other in placements])[samples.scene]
        if isinstance(placed, FeaturesOnGrid):
            ids, classes = placed.frame.index[labels.usable], labels.classes[labels.usable]
            shapes = to_grid(placed.frame[labels.usable], grid, labels.name).geometry.to_numpy()
            index = (np.cumsum(labels.usable) - 1)[placed.features[samples.part[own]]]
        else:
            _, first, index = np.unique(patch[own], return_index=True, return_inverse=True)
            ids, classes = np.arange(1, len(first) + 1), samples.position[own][first]
            shapes = _boxes(index, samples.ground[own], grid)
        rows[own] = index + sum(map(len, frames))
        columns = {
            "id": list(ids),
            "class": np.array(labels.legend.names, object)[classes],
            "file": labels.name if labels.row_files is None else labels.row_files[labels.usable],
            "suggested": False if labels.frame is None else suggested_rows(labels.frame)[labels.usable],
        }
        frames.append(gpd.GeoDataFrame(columns, geometry=shapes, crs=grid.crs or None))
    outlines = pd.concat(frames, ignore_index=True)
    if not outlines["suggested"].any():
        del outlines["suggested"]
    several = len(frames) > 1 or placements[0].labels.row_files is not None
    return outlines if several else outlines.drop(columns="file"), rows


def _boxes(patch: np.ndarray, ground: np.ndarray, grid: Grid) -> np.ndarray:
    low, high = bounding_boxes(patch, ground)
    return transform_shapes(shapely.box(low[:, 1], low[:, 0], high[:, 1] + 1, high[:, 0] + 1), grid.transform)
