"""The map of a view: which pixels it has, and their classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from affine import Affine
from rasterio.crs import CRS

from rsclass.classification.labeller import LabellerFactory
from rsclass.classification.options import MapOptions
from rsclass.classification.pixels import vote_reach
from rsclass.classification.scene import classify_window
from rsclass.errors import InputError
from rsclass.grid.align import EDGE
from rsclass.grid.grid import Grid, apply_transform
from rsclass.grid.tiles import Tile
from rsclass.jobs.workbench.status import NO_CLASSES, Status
from rsclass.legend import Legend
from rsclass.maps.read import NO_CLASS, look_up
from rsclass.maps.write import code_table
from rsclass.scenes.views import ViewReader, coarse_grid

MOST_PIXELS = 2**21  # a little more than a screen of 1920 x 1080
MOST_VALUES = 2**26  # pixels times bands


@dataclass(frozen=True, eq=False, repr=False)
class View:
    """The map of the part of a view that lies on the scene.

    Attributes
    ----------
    codes
        Class codes as (row, col), with ``nodata`` where there is no class. Empty for a view off the scene.
    step
        How many of the scene's pixels lie along a side of one here. At 1, this is that part of the map.
    message
        Why there is no class anywhere, if there is no model yet or the view is off the scene.
    """

    codes: np.ndarray
    transform: Affine
    crs: CRS | None
    legend: Legend
    nodata: int
    step: int
    message: str | None = None

    def __repr__(self) -> str:
        height, width = self.codes.shape
        return (
            self.message
            or f"<View: {width} x {height} pixels at step {self.step}, {len(self.legend)} classes>"
        )


def preview(
    reader: ViewReader,
    status: Status,
    options: MapOptions,
    bounds: Sequence[float] | None,
    max_pixels: int | None,
) -> View:
    """See `Workbench.preview`."""
    scene = reader.scene
    if max_pixels is None:
        max_pixels = min(MOST_PIXELS, MOST_VALUES // len(scene.info.bands))
    if not max_pixels >= 1:
        raise InputError(f"max_pixels must be at least 1, not {max_pixels}.")
    if (window := _window(scene.grid, bounds)) is None:
        message = f"The view is off the scene, which covers {scene.grid.describe()}."
        return View(
            np.zeros((0, 0), np.uint8), scene.grid.transform, scene.grid.crs, NO_CLASSES, 0, 1, message
        )
    step = 1
    while math.prod(_coarser(window, step).shape) > max_pixels:
        step *= 2  # as overviews do
    grid, window = coarse_grid(scene.grid, step), _coarser(window, step)
    place = grid.cropped(window).transform, grid.crs
    if (model := status.model) is None:
        return View(np.zeros(window.shape, np.uint8), *place, NO_CLASSES, 0, step, status.message)
    labellers = LabellerFactory(model, _options_at(options, vote_reach(model, options), step))
    outer = window.grown(labellers.margin + model.feature_set.margin, grid.shape)
    inner = Tile(window.row - outer.row, window.col - outer.col, *window.shape)
    table = code_table(labellers.legend)
    codes = look_up(table, classify_window(reader.read(outer, step), labellers, inner))
    return View(codes, *place, labellers.legend, int(table[NO_CLASS]), step)


def _window(grid: Grid, bounds: Sequence[float] | None) -> Tile | None:
    """The pixels of ``grid`` that ``bounds`` reach."""
    if bounds is None:
        return Tile(0, 0, *grid.shape)
    try:
        left, bottom, right, top = np.asarray_chkfinite(bounds, float).reshape(4)
    except (TypeError, ValueError):
        raise InputError(
            f"The bounds must be four finite numbers (left, bottom, right, top), not {bounds!r}."
        ) from None
    cols, rows = apply_transform(~grid.transform, *np.meshgrid([left, right], [bottom, top]))
    row, col = math.floor(rows.min() + EDGE), math.floor(cols.min() + EDGE)
    height, width = math.ceil(rows.max() - EDGE) - row, math.ceil(cols.max() - EDGE) - col
    return Tile(row, col, max(height, 1), max(width, 1)).overlap(Tile(0, 0, *grid.shape))


def _coarser(window: Tile, step: int) -> Tile:
    """The pixels of the grid of ``step`` that ``window`` reaches."""
    (top, bottom), (left, right) = ((start // step, -(-stop // step)) for start, stop in window.ranges)
    return Tile(top, left, bottom - top, right - left)


def _options_at(options: MapOptions, reach: int, step: int) -> MapOptions:
    """Without layers, and with the filters shrunk to cover the same ground."""
    return options.only(
        MapOptions,
        confidence=False,
        novelty=False,
        smooth=reach // step,
        majority=options.majority and options.majority // step | 1,
        mmu=options.mmu and max(options.mmu // step**2, 1),
    )
