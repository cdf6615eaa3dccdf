"""Scenes for live work: one that remembers what was read, and a part of one that is held in memory."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from affine import Affine

from rsclass.base.memory import RoundMemory
from rsclass.base.threads import thread_map
from rsclass.grid.align import MaskedValues
from rsclass.grid.grid import Grid
from rsclass.grid.tiles import Tile, Tiling
from rsclass.progress import track
from rsclass.scenes.probes import tiling_for
from rsclass.scenes.scene import Scene

# The small windows around samples shift with every edit. So each is cut from a patch on a fixed lattice.
WINDOW_SIDE, LATTICE, PATCH_BYTES = 48, 32, 2**26
COARSE_BYTES = 2**27  # of coarse pixels that are kept
COARSE_TILE = 2**14  # pixels. Without overviews each costs step x step, and cancelling waits for the tile


def _pixel_bytes(scene: Scene) -> int:
    return len(scene.info.bands) * scene.dtype.itemsize + 1


def _fields(scene: Scene, **changes: Any) -> dict[str, Any]:
    return {each.name: getattr(scene, each.name) for each in fields(Scene)} | changes


@dataclass(frozen=True, eq=False, repr=False)
class RememberingScene(Scene):
    """Reads a tile only if the last round did not. It leaves the files open for the scene that it is `of`."""

    memory: RoundMemory = field(kw_only=True)

    @classmethod
    def of(cls, scene: Scene, memory: RoundMemory) -> "RememberingScene":
        return cls(**_fields(scene), memory=memory)

    def read(self, tile: Tile) -> MaskedValues:
        if max(tile.shape) <= WINDOW_SIDE:
            side = LATTICE + WINDOW_SIDE
            patch = Tile(tile.row // LATTICE * LATTICE, tile.col // LATTICE * LATTICE, side, side)
            values, valid = self._read_patch(patch.grown(0, self.grid.shape))
            return values[:, *tile.within(patch)].copy(), valid[tile.within(patch)].copy()
        if (kept := self.memory.get((self, tile))) is None:
            kept = super().read(tile)
            self.memory.put((self, tile), kept, kept[0].nbytes + kept[1].nbytes)
        return kept[0].copy(), kept[1].copy()

    def close(self) -> None:
        """The files are not this scene's own."""

    @cached_property
    def _read_patch(self) -> Callable[[Tile], MaskedValues]:
        count = PATCH_BYTES // ((LATTICE + WINDOW_SIDE) ** 2 * _pixel_bytes(self))
        return lru_cache(count)(super().read)


@dataclass(frozen=True, eq=False, repr=False)
class HeldScene(Scene):
    """A scene whose pixels are in memory."""

    values: np.ndarray = field(kw_only=True)
    valid: np.ndarray = field(kw_only=True)

    @property
    def block_shape(self) -> tuple[int, int]:
        return 1, 1

    def read(self, tile: Tile) -> MaskedValues:
        where = tile.within(Tile(0, 0, *self.grid.shape))
        return self.values[:, *where].copy(), self.valid[where].copy()


def coarse_grid(grid: Grid, step: int) -> Grid:
    """A grid of one pixel for each ``step`` x ``step`` of ``grid``."""
    return Grid(
        -(-grid.height // step), -(-grid.width // step), grid.transform @ Affine.scale(step), grid.crs
    )


class ViewReader:
    """Reads windows of a scene's coarse grids. It keeps the last window, and the latest coarse pixels."""

    def __init__(self, scene: Scene, threads: int | None) -> None:
        self.scene, self._threads = scene, threads
        self._coarse_tile = lru_cache(COARSE_BYTES // (COARSE_TILE * _pixel_bytes(scene)))(self._read_coarse)
        self.read: Callable[[Tile, int], HeldScene] = lru_cache(1)(self._read)

    def _read(self, window: Tile, step: int) -> HeldScene:
        scene, grid = self.scene, coarse_grid(self.scene.grid, step)
        values = np.empty((len(scene.info.bands), *window.shape), scene.dtype)
        valid = np.empty(window.shape, bool)
        tiling = tiling_for(scene, len(values)) if step == 1 else self._coarse_tiling(grid)

        def fill(tile: Tile) -> None:
            part = tile.overlap(window)
            assert part is not None
            source = part if step == 1 else tile
            read, found = scene.read(part) if step == 1 else self._coarse_tile(tile, step)
            values[:, *part.within(window)] = read[:, *part.within(source)]
            valid[part.within(window)] = found[part.within(source)]

        tiles = [tiling[int(index)] for index in tiling.reaching(window)]
        list(track(thread_map(fill, tiles, self._threads), "Reading the view", len(tiles)))
        return HeldScene(**_fields(scene, grid=grid.cropped(window)), values=values, valid=valid)

    def _coarse_tiling(self, grid: Grid) -> Tiling:
        """Flat tiles for a file in strips, so that a strip is decoded only a few times."""
        width = 1024 if self.scene.block_shape[1] == self.scene.grid.width else 128
        return Tiling(grid.shape, (COARSE_TILE // width, width))

    def _read_coarse(self, tile: Tile, step: int) -> MaskedValues:
        fine = Tile(tile.row * step, tile.col * step, tile.height * step, tile.width * step)
        return self.scene.read_decimated(fine.grown(0, self.scene.grid.shape), tile.shape)
