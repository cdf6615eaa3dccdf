"""An array in memory, or a lazy one, that can be read like a rasterio dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags

CACHE_BYTES = 2**30  # the most that is kept of computed chunks, of which one row is wanted
SIDE = 512  # of a chunk, in an array that has none

Ranges = tuple[tuple[int, int], tuple[int, int]]


@dataclass(frozen=True, eq=False)
class Layer:
    """One band. ``values`` is an array or an ``xarray.Variable`` of (row, col)."""

    values: Any
    name: str | None = None
    nodata: float | None = None
    scale: float = 1.0
    offset: float = 0.0


class ArrayDataset:
    """The part of ``rasterio.DatasetReader`` that a scene uses. Only the chunks under a window are computed.

    ``among`` is how many datasets share the memory for chunks.
    """

    driver, closed, subdatasets, gcps, rpcs = "MEM", False, (), ((), None), None

    def __init__(
        self,
        name: str,
        layers: Sequence[Layer],
        transform: Affine,
        crs: CRS | None,
        files: Sequence[str] = (),
        among: int = 1,
    ) -> None:
        self.name, self.transform, self.crs, self.files = name, transform, crs, list(files)
        self._layers, self.count = layers, len(layers)
        self.shape = self.height, self.width = layers[0].values.shape
        self.indexes = tuple(range(1, self.count + 1))
        self.dtypes = tuple(each.values.dtype.name.replace("bool", "uint8") for each in layers)
        self.descriptions = tuple(each.name for each in layers)
        self.nodatavals = tuple(each.nodata for each in layers)
        self.scales = tuple(each.scale for each in layers)
        self.offsets = tuple(each.offset for each in layers)
        self.colorinterp = (ColorInterp.undefined,) * self.count
        self.mask_flag_enums = [[] if np.ma.isMA(each.values) else [MaskFlags.all_valid] for each in layers]
        chunks = getattr(layers[0].values, "chunks", None) or [[SIDE] * -(-n // SIDE) for n in self.shape]
        self._edges = [np.cumsum([0, *sizes]) for sizes in chunks]
        rows, cols = map(max, chunks)
        self.block_shapes = [(min(rows, self.height), min(cols, self.width))] * self.count
        size = rows * cols * sum(each.values.dtype.itemsize for each in layers)
        # The bands and the quality band are read apart, so each chunk may be kept twice.
        kept = max(min(2 * len(chunks[1]) + 2, CACHE_BYTES // among // size), 2)
        self._chunk = lru_cache(kept)(self._compute)

    def tags(self, bidx: int = 0, ns: str | None = None) -> dict[str, str]:
        return {}

    def read(
        self, indexes: int | Sequence[int], window: Ranges | None = None, out_shape: Any = None
    ) -> np.ndarray:
        """Bands from 1. With ``out_shape``, each pixel takes the one under its centre."""
        if isinstance(indexes, int):
            return self.read([indexes], window, out_shape)[0]
        places = self._places(window, out_shape)
        values = np.empty((len(indexes), *map(len, places)), self.dtypes[indexes[0] - 1])
        for (i, rows, own_rows), (j, cols, own_cols) in product(*map(_by_chunk, places, self._edges)):
            for out, chunk in zip(values, self._chunk(tuple(indexes), i, j), strict=True):
                out[rows, cols] = chunk[own_rows][:, own_cols]
        return values

    def read_masks(self, index: int, window: Ranges | None = None, out_shape: Any = None) -> np.ndarray:
        """Nonzero where a masked array has data."""
        return ~np.ma.getmaskarray(self._layers[index - 1].values[np.ix_(*self._places(window, out_shape))])

    def close(self) -> None:
        self._chunk.cache_clear()

    def _places(self, window: Ranges | None, shape: Any) -> list[np.ndarray]:
        ranges = window or ((0, self.height), (0, self.width))
        counts = shape or [stop - start for start, stop in ranges]
        return [
            start + (2 * np.arange(count) + 1) * (stop - start) // (2 * count)
            for (start, stop), count in zip(ranges, counts, strict=True)
        ]

    def _compute(self, indexes: tuple[int, ...], i: int, j: int) -> list[np.ndarray]:
        rows, cols = slice(*self._edges[0][i : i + 2]), slice(*self._edges[1][j : j + 2])
        parts = [self._layers[index - 1].values[rows, cols] for index in indexes]
        if getattr(parts[0], "chunks", None):
            import dask

            parts = dask.compute(*parts)  # together, since bands may share their work
        return [np.asarray(part) for part in parts]


def _by_chunk(places: np.ndarray, edges: np.ndarray) -> list[tuple[int, slice, slice | np.ndarray]]:
    """Each chunk that holds some of the ascending ``places``, which of them, and where they lie in it."""
    found, cuts = [], np.searchsorted(places, edges)
    for chunk in np.flatnonzero(np.diff(cuts)).tolist():
        held = slice(cuts[chunk], cuts[chunk + 1])
        own = places[held] - edges[chunk]
        found.append((chunk, held, slice(own[0], own[-1] + 1) if (np.diff(own) == 1).all() else own))
    return found
