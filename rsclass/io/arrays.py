"""An array in memory, or a lazy one, that can be read like a rasterio dataset."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags

from rsclass.base.threads import thread_count
from rsclass.io.decoding.scratch import shared_scratch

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

    Margins need a chunk again a whole row of tiles later, so computed chunks wait in the scratch file.
    """

    driver, closed, subdatasets, gcps, rpcs = "MEM", False, (), ((), None), None

    def __init__(
        self,
        name: str,
        layers: Sequence[Layer],
        transform: Affine,
        crs: CRS | None,
        files: Sequence[str] = (),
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
        self._lazy = any(getattr(each.values, "chunks", None) for each in layers)
        chunks = getattr(layers[0].values, "chunks", None) or [[SIDE] * -(-n // SIDE) for n in self.shape]
        self._edges = [np.cumsum([0, *sizes]) for sizes in chunks]
        self.block_shapes = [tuple(min(max(sizes), SIDE) for sizes in chunks)] * self.count
        self._scratch = shared_scratch() if self._lazy else None
        self._kept: dict[tuple[int, int, int], int] = {}  # the place there of each band's chunk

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
            first, last = own_rows[[0, -1]].tolist()
            for out, part in zip(values, self._rows(indexes, i, j, first, last + 1), strict=True):
                out[rows, cols] = part[_as_slice(own_rows - first)][:, _as_slice(own_cols)]
        return values

    def read_masks(self, index: int, window: Ranges | None = None, out_shape: Any = None) -> np.ndarray:
        """Nonzero where a masked array has data."""
        return ~np.ma.getmaskarray(self._layers[index - 1].values[np.ix_(*self._places(window, out_shape))])

    def close(self) -> None:
        self._kept.clear()

    def _places(self, window: Ranges | None, shape: Any) -> list[np.ndarray]:
        ranges = window or ((0, self.height), (0, self.width))
        counts = shape or [stop - start for start, stop in ranges]
        return [
            start + (2 * np.arange(count) + 1) * (stop - start) // (2 * count)
            for (start, stop), count in zip(ranges, counts, strict=True)
        ]

    def _rows(self, indexes: Sequence[int], i: int, j: int, start: int, stop: int) -> list[np.ndarray]:
        """Some rows of one chunk, for each band."""
        rows, cols = slice(*self._edges[0][i : i + 2]), slice(*self._edges[1][j : j + 2])
        if self._scratch is None:
            return self._compute(indexes, slice(rows.start + start, rows.start + stop), cols)
        shape = stop - start, cols.stop - cols.start
        found = [np.empty(shape, self.dtypes[index - 1]) for index in indexes]
        places = [self._kept.get((index, i, j)) for index in indexes]
        if all(
            place is not None and self._scratch.read_into(part, place + start * part[0].nbytes)
            for part, place in zip(found, places, strict=True)
        ):
            return found
        chunks = self._compute(indexes, rows, cols)
        for index, chunk in zip(indexes, chunks, strict=True):
            self._kept[index, i, j] = self._scratch.append(chunk)
        return [chunk[start:stop] for chunk in chunks]

    def _compute(self, indexes: Sequence[int], rows: slice, cols: slice) -> list[np.ndarray]:
        parts = [self._layers[index - 1].values[rows, cols] for index in indexes]
        if self._lazy:
            import dask

            # Dask would keep a pool for each of our threads, and malloc keeps freed memory for each thread.
            with ThreadPoolExecutor(thread_count(None)) as pool:
                parts = dask.compute(*parts, pool=pool)  # together, since bands may share their work
        return [np.asarray(part, self.dtypes[index - 1]) for index, part in zip(indexes, parts, strict=True)]


def _by_chunk(places: np.ndarray, edges: np.ndarray) -> list[tuple[int, slice, np.ndarray]]:
    """Each chunk that holds some of the ascending ``places``, which of them, and where they lie in it."""
    found, cuts = [], np.searchsorted(places, edges)
    for chunk in np.flatnonzero(np.diff(cuts)).tolist():
        held = slice(cuts[chunk], cuts[chunk + 1])
        found.append((chunk, held, places[held] - edges[chunk]))
    return found


def _as_slice(places: np.ndarray) -> slice | np.ndarray:
    """A slice is quicker, where the places leave no gaps."""
    return slice(places[0], places[-1] + 1) if (np.diff(places) == 1).all() else places
