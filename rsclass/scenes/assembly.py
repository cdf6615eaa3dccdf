"""Putting a scene's bands together from its files and dates."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np

from rsclass.grid.align import Alignment, MaskedValues, Shape
from rsclass.grid.grid import Grid
from rsclass.grid.tiles import Tile
from rsclass.io.gdal import brief_handles
from rsclass.scenes import fill
from rsclass.scenes.bands import Band, File
from rsclass.scenes.dates import Date, fill_gaps
from rsclass.scenes.masks import Mask
from rsclass.scenes.picks import Pick
from rsclass.scenes.products.product import Product
from rsclass.scenes.reading import BandStack, MeanReader, Reader

OPEN_DATES, OPEN_BYTES = 8, 2**25  # files stay open for this many dates, or this much in a block of each


@dataclass(frozen=True, eq=False)
class Assembly:
    """Reads the bands ``picks`` of ``products``, on the scene's uncropped grid.

    Attributes
    ----------
    masks
        For each product, what is removed from it alone.
    averaged
        Whether a finer stack gives its mean, rather than the pixel under each centre.
    """

    products: tuple[Product, ...]
    picks: list[Pick]
    dates: tuple[Date, ...]
    alignments: Mapping[File, Alignment]
    masks: Sequence[Sequence[Mask]]
    keep_zeros: bool
    averaged: bool

    @cached_property
    def bands(self) -> list[Band]:
        return self._bands(self.picks)

    @cached_property
    def dtype(self) -> np.dtype:
        return np.result_type(np.float32, *{band.dtype for band in self.bands})

    def read(self, tile: Tile, shape: Shape, wanted: np.ndarray) -> MaskedValues:
        """The bands with their gaps filled, and which of the pixels that are ``wanted`` have them all."""
        layers, valid = self._read_part(self._layers, tile, shape, wanted)
        if not self.dates:
            return layers, valid
        series, clear = self.read_dates(tile, shape, valid)
        fill_gaps(series, clear, self.dates)
        pool = series.reshape(-1, *shape)
        pool = np.concatenate([pool, layers]) if len(layers) else pool
        in_order = self._places == list(range(len(pool)))
        return pool if in_order else pool[self._places], np.logical_or.reduce(clear)

    def read_dates(self, tile: Tile, shape: Shape, wanted: np.ndarray) -> MaskedValues:
        """The dates' bands as (date, band, row, col), and where each date is clear as (date, row, col)."""
        series = np.empty((len(self.dates), len(self._dated_names), *shape), self.dtype)
        clear = np.empty((len(self.dates), *shape), bool)
        with brief_handles(self._has_many_blocks):
            for number, part in enumerate(self._date_parts):
                series[number], clear[number] = self._read_part(part, tile, shape, wanted)
        return series, clear

    @cached_property
    def _has_many_blocks(self) -> bool:
        """Whether the dates' files would take too much memory if they stayed open."""
        size = sum(prod(band.file.block_shape) * np.dtype(band.dtype).itemsize for band in self.bands)
        return len(self.dates) > OPEN_DATES and size > OPEN_BYTES

    def _read_part(
        self, part: tuple[BandStack, list[Mask]], tile: Tile, shape: Shape, wanted: np.ndarray
    ) -> MaskedValues:
        stack, masks = part
        for mask in masks:
            if wanted.any():
                wanted = wanted & ~mask.covers(tile, shape)
        if not (stack.bands and wanted.any()):
            return np.zeros((len(stack.bands), *shape), self.dtype), wanted
        values, found = stack.read(tile, shape)
        return values, wanted & found

    @cached_property
    def _positions(self) -> dict[int, dict[str, int]]:
        """For each date's product, where its bands are."""
        return {
            each.product: {band.name: i for i, band in enumerate(self.products[each.product].bands)}
            for each in self.dates
        }

    def _is_dated(self, pick: Pick) -> bool:
        name = self._bands([pick])[0].name
        return pick.product in self._positions and all(name in known for known in self._positions.values())

    @cached_property
    def _dated_names(self) -> dict[str, Pick]:
        """The bands that any date uses, by their own names. Every date reads them, to fill the others."""
        return {self._bands([pick])[0].name: pick for pick in self.picks if self._is_dated(pick)}

    @cached_property
    def _date_parts(self) -> list[tuple[BandStack, list[Mask]]]:
        return [
            self._part(
                [replace(pick, product=number, position=at[name]) for name, pick in self._dated_names.items()]
            )
            for number, at in self._positions.items()
        ]

    @cached_property
    def _layers(self) -> tuple[BandStack, list[Mask]]:
        """The bands that no other date can fill."""
        return self._part([pick for pick in self.picks if not self._is_dated(pick)])

    @cached_property
    def _places(self) -> list[int]:
        """Where each pick lies among the bands of all dates, followed by the layers."""
        dated = [(number, name) for number in self._positions for name in self._dated_names]
        places = {key: place for place, key in enumerate(dated)}
        keys = [(pick.product, band.name) for pick, band in zip(self.picks, self.bands, strict=True)]
        return [places.setdefault(key, len(places)) for key in keys]

    def _bands(self, picks: Sequence[Pick]) -> list[Band]:
        return [self.products[pick.product].bands[pick.position] for pick in picks]

    def _part(self, picks: list[Pick]) -> tuple[BandStack, list[Mask]]:
        """Bands that are valid together, and their masks."""
        bands = self._bands(picks)
        finder = self._fill_finder(bands, self._fill_groups(picks), self.products[0].grid)
        masks = [mask for number in sorted({pick.product for pick in picks}) for mask in self.masks[number]]
        return BandStack(bands, self.dtype, self._readers(picks), finder), masks

    def _readers(self, picks: list[Pick]) -> list[tuple[Reader, list[int]]]:
        """Each read call, and the positions among ``picks`` that it fills."""
        calls, every = defaultdict(list), self._bands(picks)
        for position, band in enumerate(every):
            calls[band.file, band.dtype].append(position)
        readers = []
        for (file, _), positions in calls.items():
            bands, alignment = tuple(every[i] for i in positions), self.alignments[file]
            reader = Reader(bands, alignment)
            if self.averaged and alignment.is_finer and not file.holds_classes:
                groups = fill.optical_groups([picks[i].name for i in positions], bands[0])
                groups = [group for group in groups if len(group) > 1]  # in a lone layer, 0 is a value
                reader = MeanReader(bands, alignment, self._fill_finder(bands, groups, file.grid))
            readers.append((reader, positions))
        return readers

    def _fill_groups(self, picks: list[Pick]) -> list[list[int]]:
        """The sets of bands that all hold the same fill value where they have no data."""
        groups, bands = [], self._bands(picks)
        for number, product in enumerate(self.products):
            used = [i for i, pick in enumerate(picks) if pick.product == number]
            # A coarse band reaches a little past the edge of the fine ones.
            fine = [i for i in used if self.alignments[bands[i].file].shift is not None]
            # In a lone layer, such as heights or an index, 0 is a value.
            is_layer = number > 0 and number not in self._positions
            lone = len(product.bands) == 1 and (is_layer or self.products[0].bands[0].nodata)
            if used and not lone:
                used = fine if len(fine) > 1 else used
                names = [picks[i].name for i in used]
                groups += [[used[i] for i in group] for group in fill.optical_groups(names, bands[used[0]])]
        return groups

    def _fill_finder(
        self, bands: Sequence[Band], groups: list[list[int]], grid: Grid
    ) -> fill.FillFinder | None:
        return None if self.keep_zeros else fill.FillFinder(bands, groups, fill.WhiteFill.on(grid))
