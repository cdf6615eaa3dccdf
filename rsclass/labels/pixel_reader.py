"""Finding and reading a tile's labelled pixels: afresh, or only where the labels have changed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from rsclass.base.memory import RoundMemory
from rsclass.grid.tiles import Tile, box_around
from rsclass.labels.on_grid import FeaturesOnGrid, LabelledPixels, LabelsOnGrid, tile_pixels
from rsclass.scenes.scene import Scene

# Values as (band, pixel), each labelled pixel's index into them, and whether each labelled pixel is valid.
PixelValues = tuple[np.ndarray, np.ndarray, np.ndarray]


class PixelReader:
    """Burns every label, and reads every pixel."""

    def pixels(self, placed: LabelsOnGrid, tile: Tile, together: Sequence[LabelsOnGrid]) -> LabelledPixels:
        return tile_pixels(placed, tile, together)

    def values(self, scene: Scene, pixels: LabelledPixels) -> PixelValues:
        return _read_pixels(scene, pixels.rows, pixels.cols)


class ChangeReader(PixelReader):
    """Gives the same as `PixelReader`, but takes from ``memory`` whatever an earlier round has found.

    The scenes and the options must be the same in every round.
    """

    def __init__(self, memory: RoundMemory) -> None:
        self._memory = memory

    def pixels(self, placed: LabelsOnGrid, tile: Tile, together: Sequence[LabelsOnGrid]) -> LabelledPixels:
        """Only a tile whose shapes have changed is burnt again. Label rasters are always read."""
        if len(together) > 1 or not isinstance(placed, FeaturesOnGrid):
            return tile_pixels(placed, tile, together)
        near = placed.near(tile)
        # An edit elsewhere renumbers the parts and classes, so the key has only which parts share a class.
        new_class = np.diff(placed.classes[near]) != 0
        shapes = b"".join(shapely.to_wkb(placed.shapes[near]))
        key = tile, new_class.tobytes(), shapes
        if (kept := self._memory.get(key)) is None:
            pixels = tile_pixels(placed, tile, together)
            self._memory.put(key, (pixels, near), 4 * pixels.rows.nbytes + len(shapes))
            return pixels
        pixels, earlier = kept
        renumbered = np.empty(earlier.max(initial=0) + 1, pixels.parts.dtype)
        renumbered[earlier] = near
        parts = renumbered[pixels.parts]
        return replace(pixels, parts=parts, classes=placed.classes[parts], shared=renumbered[pixels.shared])

    def values(self, scene: Scene, pixels: LabelledPixels) -> PixelValues:
        """Only the pixels that the last round did not label are read."""
        places, key = pixels.rows * scene.grid.width + pixels.cols, ("values", scene, pixels.tile)
        values = np.empty((len(scene.info.bands), len(places)), scene.dtype)
        valid, new = np.empty(len(places), bool), np.ones(len(places), bool)
        if kept := self._memory.get(key):
            old_places, old_values, old_valid = kept
            where = np.searchsorted(old_places, places).clip(max=len(old_places) - 1)
            values, valid, new = old_values.take(where, axis=1), old_valid[where], old_places[where] != places
        if new.any():
            found, where, valid[new] = _read_pixels(scene, pixels.rows[new], pixels.cols[new])
            values[:, new] = found[:, where]
        self._memory.put(key, (places, values, valid), places.nbytes + values.nbytes + valid.nbytes)
        return values, np.arange(len(places)), valid


def _read_pixels(scene: Scene, rows: np.ndarray, cols: np.ndarray) -> PixelValues:
    box = box_around(rows, cols)
    values, valid = scene.read(box)
    where = (rows - box.row) * box.width + (cols - box.col)
    return values.reshape(len(values), -1), where, valid.ravel()[where]
