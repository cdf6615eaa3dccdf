"""The outlines that samples remember: label features, or boxes around a raster's patches."""

from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from rsclass.io.grid import Grid
from rsclass.io.groups import Located, bounding_boxes
from rsclass.io.labelling.rasterising import PlacedFeatures
from rsclass.io.pixels import Placed
from rsclass.io.placement import to_grid
from rsclass.io.reprojection import transformed


def sample_outlines(
    placements: Sequence[Placed], samples: Located, patch: np.ndarray
) -> tuple[gpd.GeoDataFrame, np.ndarray]:
    """The outlines in the first scene's CRS, and each sample's row in them."""
    grid = placements[0].grid
    frames: list[gpd.GeoDataFrame] = []
    rows = np.empty(len(patch), np.int64)
    for placed in {id(placed.labels): placed for placed in placements}.values():
        labels = placed.labels
        own = np.array([other.labels is labels for other in placements])[samples.scene]
        if isinstance(placed, PlacedFeatures):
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
        }
        frames.append(gpd.GeoDataFrame(columns, geometry=shapes, crs=grid.crs or None))
    outlines = pd.concat(frames, ignore_index=True)
    several = len(frames) > 1 or placements[0].labels.row_files is not None
    return outlines if several else outlines.drop(columns="file"), rows


def _boxes(patch: np.ndarray, ground: np.ndarray, grid: Grid) -> np.ndarray:
    low, high = bounding_boxes(patch, ground)
    return transformed(shapely.box(low[:, 1], low[:, 0], high[:, 1] + 1, high[:, 0] + 1), grid.transform)
