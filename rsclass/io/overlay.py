"""Lay a picture of a scene over a map."""

import numpy as np
from affine import Affine
from rasterio.warp import reproject

from rsclass.errors import InputError
from rsclass.io.grid import Grid


def laid_over(
    colors: np.ndarray, source: Grid, target: Grid, shape: tuple[int, ...], name: str
) -> np.ndarray:
    """``colors`` (uint8 bands that span ``source``) as they lie on ``target``; white beyond them."""
    if (source.shape, source.transform, source.crs) == (target.shape, target.transform, target.crs):
        return colors
    placed = np.full((len(colors), *shape), 255, np.uint8)
    if source.crs and target.crs:
        reproject(
            colors,
            placed,
            src_transform=_thinned(source, colors.shape[1:]),
            src_crs=source.crs,
            dst_transform=_thinned(target, shape),
            dst_crs=target.crs,
            init_dest_nodata=False,
        )
    if placed.min() == 255:
        raise InputError(f"The scene {name} cannot be placed on the map. Give the scene that was classified.")
    return placed


def _thinned(grid: Grid, shape: tuple[int, ...]) -> Affine:
    return grid.transform @ Affine.scale(grid.width / shape[1], grid.height / shape[0])
