"""Read a class raster, ours or anyone's, as positions in its legend."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from rasterio.enums import MaskFlags
from rasterio.io import DatasetReader

from rsclass.base.log import log
from rsclass.base.wording import listing
from rsclass.errors import InputError
from rsclass.grid.grid import Grid, check_pixel_count
from rsclass.grid.tiles import Tile, Tiling
from rsclass.io.gdal import Raster, display_name
from rsclass.io.voids import VOIDS, type_limits
from rsclass.legend import MAX_CLASSES, Legend
from rsclass.maps.legend_tags import (
    LEGEND_TAG,
    SYNONYMS_TAG,
    described_legend,
    tagged_legend,
    tagged_synonyms,
)

NO_CLASS = 255
TILE_PIXELS = 2**20
_PERHAPS_FILL = (-99, -1, 255, 999, 9999)
_LARGEST = 1e37  # some programs write the float32 limit for nodata


def look_up(table: np.ndarray, index: np.ndarray) -> np.ndarray:
    """``table[index]`` for a uint8 ``index`` and a table of 256, without widening the index if it can."""
    if table.itemsize > 1:
        return table.take(index)
    return np.frombuffer(bytearray(index.tobytes()).translate(table.tobytes()), table.dtype).reshape(
        index.shape
    )


def thinned(read: Callable[[Tile, Any], np.ndarray], tiling: Tiling, longest: int) -> np.ndarray:
    """A map at most ``longest`` pixels a side. ``read`` gives the positions of a tile at an index into it."""
    scale = min(longest / max(tiling.shape), 1)
    height, width = (max(round(side * scale), 1) for side in tiling.shape)
    rows, cols = Tile(0, 0, *tiling.shape).spread((height, width))
    picture = np.empty((len(rows), len(cols)), np.uint8)
    for tile in tiling:
        down, across = slice(*rows.searchsorted(tile.ranges[0])), slice(*cols.searchsorted(tile.ranges[1]))
        picture[down, across] = read(tile, np.ix_(rows[down] - tile.row, cols[across] - tile.col))
    return picture


class MapFile:
    """A single-band class raster. Any thread may read it; ``close`` only drops its handles.

    Attributes
    ----------
    grid, legend, block_shape, nodata
    stored : Legend
        The name and colour of each code in the file. It differs from ``legend`` once `rename` merges classes.
    synonyms : tuple of LandClass
        Other names and codes by which a reference may mean the class that is their ``map_class``.
    shows_change : bool
        Whether the classes are transitions between two dates.
    tags : dict
        The file's metadata, such as ``sensor``, ``date`` and ``method``.
    name : str
        The source as messages may show it.
    files : tuple of str
        The files that it is read from.
    """

    def __init__(self, source: Any, threads: int | None = None) -> None:
        self.name, self._threads = display_name(source), threads
        self._raster = Raster(source)
        self._fill: list[int] = []
        self._picture: dict[tuple, np.ndarray] = {}
        with self._raster.borrowed() as dataset:
            if dataset.count != 1:
                raise InputError(
                    f"{self.name} has {dataset.count} bands. Give a map: one band of class codes."
                )
            check_pixel_count(dataset.shape, self.name)
            self.grid = Grid.of(dataset)
            self.block_shape: tuple[int, int] = dataset.block_shapes[0]
            self.nodata: float | None = dataset.nodata
            self.files: tuple[str, ...] = tuple(dataset.files)
            self.tags: dict[str, str] = {k: v for k, v in dataset.tags().items() if k != LEGEND_TAG}
            # An edit in place ends the COG layout; an edited map may hold codes that its tag does not.
            untouched = dataset.tags(ns="IMAGE_STRUCTURE").get("LAYOUT") == "COG"
            legend = tagged_legend(dataset) if untouched else None
        if legend is None:
            codes = self._codes()
            with self._raster.borrowed() as dataset:
                legend = self._without_fill(described_legend(dataset, codes), dataset)
        self._check_count(len(legend))
        self.legend = self.stored = legend
        self._merged = list(range(len(legend)))
        self.synonyms, self.shows_change = tagged_synonyms(self.tags), SYNONYMS_TAG in self.tags

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._raster.close()

    def tiling(self, pixels: int = TILE_PIXELS) -> Tiling:
        """Tiles that suit the file's blocks."""
        return Tiling.of_blocks(self.grid.shape, self.block_shape, pixels)

    def read(self, tile: Tile) -> np.ndarray:
        """The uint8 position in the legend of each pixel, or ``NO_CLASS``."""
        values, missing = self._values(window=tile.ranges)
        index = self._positions(values, missing)
        if np.count_nonzero(index == NO_CLASS) != np.count_nonzero(missing):
            stray = values[(index == NO_CLASS) & ~missing][0]
            raise InputError(
                f"{self.name} holds the code {stray}, which its legend lacks. "
                "Save it as a plain GeoTIFF, and its legend will be completed."
            )
        return index

    def picture(self, longest: int) -> np.ndarray:
        """The whole map as ``read`` gives it, thinned to at most ``longest`` pixels a side.

        Overviews are not used: an edit by hand leaves them showing the old map, even in a copy made later.
        """

        def read(tile: Tile, shown: Any) -> np.ndarray:
            values, missing = self._values(window=tile.ranges)
            return self._positions(values[shown], missing[shown])

        # Both pages of a run show it, and a large map takes seconds to read.
        if (key := (longest, self.stored, self.legend)) not in self._picture:
            self._picture = {key: thinned(read, self.tiling(), longest)}
        return self._picture[key]

    def rename(self, stored: Legend) -> None:
        """Describe the file's codes anew. Classes that share a name or a ``map_class`` are read as one."""
        self.legend, self._merged = stored.merged()
        targets = {old.name: self.legend.names[k] for old, k in zip(self.stored, self._merged, strict=True)}
        self.synonyms = (
            *(replace(c, map_class=self.legend.names[k]) for c, k in zip(stored, self._merged, strict=True)),
            *(replace(c, map_class=targets[c.name]) for c in self.stored),
            *(replace(c, map_class=targets.get(c.map_class or "")) for c in self.synonyms),
        )
        shown = (self.legend.classes[k] for k in self._merged)
        self.stored = Legend(
            tuple(replace(c, code=code) for c, code in zip(shown, stored.codes, strict=True))
        )

    def _values(self, **where: Any) -> tuple[np.ndarray, np.ndarray]:
        with self._raster.borrowed() as dataset:
            values = dataset.read(1, **where)
            missing = _missing(dataset, values, where)
        for code in self._fill:
            missing |= values == code
        return values, missing

    def _without_fill(self, legend: Legend, dataset: DatasetReader) -> Legend:
        """Other programs leave values such as -999 outside the image. A code that has a name is a class."""
        tagged = tagged_legend(dataset) or Legend(())
        unnamed = {c.code for c in legend if c.name == str(c.code)} - set(tagged.codes)
        limits = [limit for limit in type_limits(np.dtype(dataset.dtypes[0])) if limit not in (127, 255)]
        self._fill = sorted(unnamed & {-999, 32767, 65535, *VOIDS, *limits})
        if self._fill:
            log.warning("In %s, %s is taken as nodata, not as a class.", self.name, listing(self._fill))
        for code in sorted(unnamed.intersection(_PERHAPS_FILL)) if dataset.nodata is None else ():
            log.warning(
                "In %s, %d is taken as a class. If it is fill, declare it with gdal_edit -a_nodata %d.",
                *(self.name, code, code),
            )
        return Legend(tuple(entry for entry in legend if entry.code not in self._fill))

    def _positions(self, values: np.ndarray, missing: np.ndarray) -> np.ndarray:
        codes, positions = np.array(self.stored.codes, np.int64), np.array(self._merged, np.uint8)
        if values.dtype in (np.uint8, np.uint16):
            table = np.full(256**values.itemsize, NO_CLASS, np.uint8)
            held = (codes >= 0) & (codes < len(table))
            table[codes[held]] = positions[held]
            index = look_up(table, values) if values.itemsize == 1 else table.take(values)
        else:
            index = np.full(values.shape, NO_CLASS, np.uint8)
            for position, code in zip(self._merged, codes, strict=True):
                index -= (values == code) * np.uint8(NO_CLASS - position)
        index |= missing * np.uint8(NO_CLASS)
        return index

    def _codes(self) -> list[int]:
        """The codes that occur. A raster that is no map is refused at the first tile that shows it."""

        def distinct(tile: Tile) -> np.ndarray:
            values, missing = self._values(window=tile.ranges)
            values = values[~missing] if missing.any() else values.ravel()
            small = values.dtype in (np.uint8, np.uint16)
            return np.flatnonzero(np.bincount(values)) if small else np.unique(values)

        codes: set[int] = set()
        for _, found in self.tiling().map(distinct, "Finding classes", self._threads):
            if found.dtype.kind not in "iu" and (found.dtype.kind != "f" or (found % 1).any()):
                raise InputError(f"{self.name} holds fractions. Give a map: one band of whole class codes.")
            self._check_count(len(found))
            codes.update(map(int, found))
            self._check_count(len(codes))
        return sorted(codes)

    def _check_count(self, classes: int) -> None:
        if classes > MAX_CLASSES:
            raise InputError(f"{self.name} holds over {MAX_CLASSES} different values. Give a map of classes.")


def _missing(dataset: DatasetReader, values: np.ndarray, where: dict[str, Any]) -> np.ndarray:
    missing = ~(np.abs(values) < _LARGEST) if values.dtype.kind == "f" else np.zeros(values.shape, bool)
    nodata, flags = dataset.nodata, dataset.mask_flag_enums[0]
    if nodata is not None:
        missing |= values == (int(nodata) if values.dtype.kind in "iu" and nodata.is_integer() else nodata)
    # GDAL's own mask also catches a float nodata that was stored with too few digits.
    if MaskFlags.per_dataset in flags or (values.dtype.kind == "f" and MaskFlags.nodata in flags):
        missing |= dataset.read_masks(1, **where) == 0
    return missing


def open_map(source: Any, threads: int | None = None) -> MapFile:
    """Open a path, URL or rasterio dataset as a map. A ``MapFile`` is returned as it is."""
    return source if isinstance(source, MapFile) else MapFile(source, threads)
