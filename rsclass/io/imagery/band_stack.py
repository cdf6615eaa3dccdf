"""Reading all the bands of a scene, from whichever files hold them."""

from dataclasses import dataclass

import numpy as np

from rsclass.io.alignment import Shape
from rsclass.io.imagery.bands import Band
from rsclass.io.imagery.fill import FillFinder
from rsclass.io.imagery.reading import Reader
from rsclass.tiling import Tile


@dataclass(frozen=True)
class BandStack:
    """A scene's bands, on its uncropped grid.

    Attributes
    ----------
    readers
        Each read call, and the positions among ``bands`` that it fills.
    fill
        None to take untagged fill as data.
    """

    bands: list[Band]
    dtype: np.dtype
    readers: list[tuple[Reader, list[int]]]
    fill: FillFinder | None

    def read(self, tile: Tile, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        """The values of ``tile``, decimated to ``shape``, and where all bands have data."""
        layers, valid = self._read_stored(tile, shape)
        if self.fill:
            self.fill.clear(tile, layers, valid, lambda window: self._read_stored(window, window.shape))
        values = np.asarray(layers, self.dtype)
        with np.errstate(over="ignore", invalid="ignore"):  # nodata may be at the type's limit
            for band, layer in zip(self.bands, values, strict=True):
                if band.scale != 1:
                    layer *= band.scale
                if band.offset != 0:
                    layer += band.offset
        return values, valid

    def _read_stored(self, tile: Tile, shape: Shape) -> tuple[list[np.ndarray] | np.ndarray, np.ndarray]:
        valid = np.ones(shape, bool)
        if len(self.readers) == 1:
            return self.readers[0][0].read(tile, shape, valid), valid
        layers: dict[int, np.ndarray] = {}
        for reader, positions in self.readers:
            layers |= zip(positions, reader.read(tile, shape, valid), strict=True)
        return [layers[i] for i in range(len(layers))], valid
