"""The pixels of a grid that labels cover, tile by tile."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rsclass.io.grid import Grid
from rsclass.io.labelling.label_rasters import PlacedRaster
from rsclass.io.labelling.rasterising import CONTESTED, UNLABELLED, PlacedFeatures
from rsclass.io.labels import Labels
from rsclass.progress import track
from rsclass.tiling import Tile, Tiling

Placed = PlacedFeatures | PlacedRaster


@dataclass(frozen=True, eq=False)
class LabelledPixels:
    """The labelled pixels of one tile, each once, row by row.

    Attributes
    ----------
    rows, cols
        On the whole grid.
    classes
        Positions in the labels' legend.
    parts
        The single polygon, line or point that gave the label: ``Placed.features[parts]`` are rows of
        ``Labels.frame``, and ``groups.part_groups(placed)[parts]`` held-out units. For a raster, a part is
        one class in one cell of a coarse lattice.
    contested
        How many more pixels were left out because two classes claim them.
    shared
        The parts that claim pixels which were left out or went to another part.
    """

    tile: Tile
    rows: np.ndarray
    cols: np.ndarray
    classes: np.ndarray
    parts: np.ndarray
    contested: int
    shared: np.ndarray


def place(labels: Labels, grid: Grid, all_touched: bool = False, buffer: float = 0) -> Placed:
    """Lay ``labels`` on ``grid``, or refuse them if they cannot belong there."""
    if labels.raster is not None:
        return PlacedRaster(labels, labels.raster, grid, buffer)
    return PlacedFeatures(labels, grid, all_touched, buffer)


def labelled_pixels(
    placed: Placed, tiling: Tiling, together: Sequence[Placed] = ()
) -> Iterator[LabelledPixels]:
    """Visit only the tiles that hold labels, in order. The pixels do not depend on ``tiling``.

    ``together`` are all the labels on this grid, ``placed`` among them. A pixel that several give the same
    class goes to the first, and one that they give different classes to none.
    """
    indices = placed.tiles(tiling)
    for index in track(indices, "Reading labels", len(indices)):
        tile = tiling[int(index)]
        owners, shared = placed.burn(tile)
        if len(together) > 1:
            shared = np.union1d(shared, _yield_pixels(owners, placed, together, tile))
        where = np.flatnonzero(owners >= 0)
        if len(where) or len(shared):
            rows, cols = np.divmod(where, tile.width)
            parts = owners.ravel()[where]
            contested = int(np.count_nonzero(owners == CONTESTED))
            yield LabelledPixels(
                tile, rows + tile.row, cols + tile.col, placed.classes[parts], parts, contested, shared
            )


def _yield_pixels(owners: np.ndarray, placed: Placed, together: Sequence[Placed], tile: Tile) -> np.ndarray:
    """Take from ``owners`` the pixels that other labels get or contest. Returns the parts that lost some."""
    where = np.nonzero(owners >= 0)
    parts = owners[where]
    taken, contested = np.zeros((2, len(parts)), bool)
    for number, other in enumerate(together):
        if other is not placed:
            theirs = other.burn(tile)[0][where]
            claimed = theirs != UNLABELLED
            differs = other.classes[theirs.clip(0)] != placed.classes[parts]
            contested |= (theirs == CONTESTED) | (claimed & differs)
            if number < together.index(placed):
                taken |= claimed
    # The first labels that claim a contested pixel count it.
    owners[where] = np.select([taken, contested], [UNLABELLED, CONTESTED], parts)
    return parts[taken | contested]
