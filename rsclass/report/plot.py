"""A map on matplotlib's axes, for notebooks."""

from pathlib import Path

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D

from rsclass.grid.grid import apply_transform
from rsclass.io.gdal import gdal_settings
from rsclass.maps.legend_tags import color_table
from rsclass.maps.read import open_map
from rsclass.report.pictures import LONGEST

LEGEND_ROWS = 24


def plot_map(path: Path, ax: Axes | None = None) -> Axes:
    """Draw a map and its legend in the map's own coordinates, so that features can be drawn over it."""
    with gdal_settings(), open_map(path) as file:
        grid, legend, index = file.grid, file.legend, file.picture(LONGEST)
    ax = ax or pyplot.subplots(figsize=(9, 6.5), layout="compressed")[1]
    placement = Affine2D(np.array(grid.transform).reshape(3, 3)) + ax.transData
    extent = (0, grid.width, grid.height, 0)
    ax.imshow(color_table(legend)[index], extent=extent, transform=placement, interpolation="nearest")
    x, y = apply_transform(grid.transform, *np.meshgrid([0, grid.width], [0, grid.height]))
    ax.set(
        xlim=(x.min(), x.max()), ylim=(grid.height, 0) if grid.transform.is_identity else (y.min(), y.max())
    )
    if grid.crs and grid.crs.is_geographic:
        ax.set_aspect(1 / np.cos(np.radians(y.mean())))
    ax.ticklabel_format(style="plain", useOffset=False)
    swatches = [Patch(facecolor=color, edgecolor="#222222", linewidth=0.4) for color in legend.colors]
    key = ax.legend(
        swatches,
        [" "] * len(legend),  # the names follow, since matplotlib drops a label that starts with "_"
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        ncols=-(-len(legend) // LEGEND_ROWS),
    )
    for text, name in zip(key.get_texts(), legend.names, strict=True):
        text.set(text=name, parse_math=False, usetex=False)
    return ax
