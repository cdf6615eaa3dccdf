"""Lay a picture of a scene over a map."""

import numpy as np

from rsclass.errors import InputError
from rsclass.io.alignment import Alignment, Pixels, Shape
from rsclass.io.grid import Grid
from rsclass.tiling import Tile


def laid_over(
    colors: np.ndarray, source: Grid, target: Grid, shape: tuple[int, ...], name: str
) -> np.ndarray:
    """``colors`` (uint8 bands that span ``source``) as they lie on ``target``; white beyond them."""
    if (source.shape, source.transform, source.crs) == (target.shape, target.transform, target.crs):
        return colors

    def read(window: Tile, size: Shape) -> Pixels:
        return colors[:, slice(*window.ranges[0]), slice(*window.ranges[1])], np.ones(size, bool)

    if source.crs and target.crs:
        alignment = Alignment.of(target.resized(shape), source.resized(colors.shape[1:]), name)
        placed, inside = alignment.nearest(read, Tile(0, 0, *shape))
        if inside.any():
            return np.where(inside, placed, 255)
    raise InputError(f"The scene {name} cannot be placed on the map. Give the scene that was classified.")
