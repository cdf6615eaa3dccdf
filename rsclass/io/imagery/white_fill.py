"""Pixels that are white in every band: a border of fill, or a saturated roof."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rsclass.io.grid import Grid
from rsclass.io.imagery.bands import Band
from rsclass.io.patches import find_runs
from rsclass.tiling import Tile

EARTH_RADIUS = 6_371_000
ROOF_M2 = 20_000  # a white patch of this area is too large for a roof
ROOF_PIXELS = (400, 2**18)  # the least and the most that this area is taken to be
EDGE_PIXELS = 64  # a white patch that follows the raster's edge this far is a border
CORNER_PIXELS = 8  # and this far, if it covers a corner
LONGEST = 2048  # a patch that is longer is fill, which bounds what has to be read around a tile


def white_values(band: Band, band_count: int) -> list[int]:
    """The values that are either fill or saturation. A white border outlasts a change to a wider type."""
    dtype = np.dtype(band.dtype)
    values = {int(np.iinfo(dtype).max)} if dtype.kind in "iu" else set()
    if band.file.bits:
        values.add(2**band.file.bits - 1)
    if band_count > 2 and dtype.itemsize > 1:
        values |= {255, 65535} if dtype.itemsize > 2 else {255}
    return sorted(values - set(band.nodata))


@dataclass(frozen=True)
class WhiteFill:
    """Tells white fill from a white roof, on a raster of ``shape``: fill is large, or follows the edge."""

    shape: tuple[int, int]
    least_pixels: float

    @classmethod
    def on(cls, grid: Grid) -> "WhiteFill":
        pixels = ROOF_PIXELS[1]
        if grid.crs and (grid.crs.is_projected or grid.crs.is_geographic):
            metres = grid.crs.units_factor[1] * (EARTH_RADIUS if grid.crs.is_geographic else 1)
            pixels = np.clip(ROOF_M2 / abs(grid.transform.determinant * metres**2), *ROOF_PIXELS)
        return cls(grid.shape, min(float(pixels), max(grid.height * grid.width / 10, 100)))

    def find(self, white: np.ndarray, tile: Tile, read_white: Callable[[Tile], np.ndarray]) -> np.ndarray:
        """Which of a tile's ``white`` pixels are fill.

        A patch is judged whole, so one that leaves the tile is followed until the answer is certain.
        """
        window, margin = tile, 8
        while True:
            fill, undecided = self._judge(white, window, tile)
            if not undecided:
                return fill[tile.within(window)]
            window, margin = tile.grown(margin, self.shape), min(4 * margin, LONGEST)
            white = read_white(window)

    def find_in_picture(self, white: np.ndarray, tile: Tile) -> np.ndarray:
        """Like `find`, roughly, for ``tile`` decimated to the shape of ``white``."""
        picture = WhiteFill(white.shape, self.least_pixels * white.size / (tile.height * tile.width))
        whole = Tile(0, 0, *white.shape)
        return picture._judge(white, whole, whole)[0]

    def _judge(self, white: np.ndarray, window: Tile, tile: Tile) -> tuple[np.ndarray, bool]:
        """The fill that ``window`` proves, and whether more of it might prove some in ``tile``."""
        runs, (height, width) = find_runs(white), self.shape
        row, start, stop = runs.row + window.row, runs.start + window.col, runs.stop + window.col
        on_end_row = (row == 0) | (row == height - 1)
        end_columns = (start == 0).astype(int) + (stop == width)
        along_edge = runs.patch_totals(np.where(on_end_row, stop - start, end_columns))
        in_corner = runs.patch_totals(on_end_row * end_columns) > 0
        fill = runs.patch_totals(stop - start) >= self.least_pixels
        fill |= along_edge >= np.clip(min(self.shape) // 4, CORNER_PIXELS, EDGE_PIXELS)
        fill |= in_corner & (along_edge >= CORNER_PIXELS)
        if max(window.shape) > LONGEST:
            fill |= np.maximum(_span(runs.patch, row, row + 1), _span(runs.patch, start, stop)) > LONGEST

        (top, bottom), (left, right) = window.ranges
        cut = ((row == top) & (top > 0)) | ((row == bottom - 1) & (bottom < height))
        cut |= ((start == left) & (left > 0)) | ((stop == right) & (right < width))
        (top, bottom), (left, right) = tile.ranges
        in_tile = (row >= top) & (row < bottom) & (stop > left) & (start < right)
        return runs.mask(fill, window.shape), bool((in_tile & ~fill & (runs.patch_totals(cut) > 0)).any())


def _span(patch: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """For each run, the distance from the least ``start`` of its patch to the greatest ``stop``."""
    least, greatest = start.copy(), stop.copy()
    np.minimum.at(least, patch, start)
    np.maximum.at(greatest, patch, stop)
    return (greatest - least)[patch]
