"""Mapping a scene on threads, so that no pixel is read or labelled twice for the margins of tiles.

Each task labels one tile, and takes the last rows and columns of the tiles before it. With those it can
finish a tile that lies one margin further up and to the left.
"""

import threading
from collections import deque
from collections.abc import Generator, Iterator

from rsclass.base.threads import thread_map
from rsclass.classification.pieces import Piece
from rsclass.classification.tile import MappedTile, TileMapper
from rsclass.grid.tiles import Tile, Tiling

KEPT_PIXELS = 2**21  # in the rows that wait for the next row of tiles, at most


class _Labelling:
    """A tile that is labelled once, by the first thread that needs it."""

    def __init__(self, mapper: TileMapper, tile: Tile) -> None:
        self.tile, self._mapper, self._lock = tile, mapper, threading.Lock()
        self._pieces: list[Piece] = []
        self._edges: list[Piece] = []

    def edges(self) -> list[Piece]:
        """Its last rows, and its last columns."""
        with self._lock:
            if not self._edges:
                self._pieces = self._mapper.label(self.tile)
                (top, bottom), (left, right) = self.tile.ranges
                rows, cols = (min(2 * self._mapper.margin, side) for side in self.tile.shape)
                edges = (
                    Tile(bottom - rows, left, rows, right - left),
                    Tile(top, right - cols, bottom - top, cols),
                )
                self._edges = [Piece.joined(self._pieces, edge) for edge in edges]
            return self._edges

    def take(self) -> list[Piece]:
        """All its pixels, which it then forgets."""
        self.edges()
        pieces, self._pieces = self._pieces, []
        return pieces


_Task = tuple[_Labelling, list[_Labelling], list[_Labelling]]  # a tile, those above it, and that on its left


def map_tiles(mapper: TileMapper, tiling: Tiling, threads: int | None) -> Generator[MappedTile, None, None]:
    """As many mapped tiles as ``tiling`` has, which cover the scene once."""
    margin, shape = mapper.margin, tiling.shape
    too_small = any(
        side < min(2 * margin, whole) for side, whole in zip(tiling.tile_shape, shape, strict=True)
    )
    if not margin or too_small or 2 * margin * shape[1] > KEPT_PIXELS:
        return thread_map(mapper, tiling, threads)

    def tasks() -> Iterator[_Task]:
        earlier: deque[_Labelling] = deque(maxlen=tiling.across + 1)
        for tile in tiling:
            above = [earlier[-tiling.across - i] for i in range(2 if tile.col else 1)] if tile.row else []
            yield (own := _Labelling(mapper, tile)), above, [earlier[-1]] if tile.col else []
            earlier.append(own)

    def finish(task: _Task) -> MappedTile:
        own, above, beside = task
        pieces = own.take() + [each.edges()[0] for each in above] + [each.edges()[1] for each in beside]
        return mapper.finish(_moved_back(own.tile, margin, shape), pieces)

    return thread_map(finish, tasks(), threads if len(tiling) > 1 else 1)


def _moved_back(tile: Tile, margin: int, shape: tuple[int, int]) -> Tile:
    """Edges of the tile that are the scene's too stay where they are."""
    (top, bottom), (left, right) = (
        [end if end in (0, size) else end - margin for end in ends]
        for ends, size in zip(tile.ranges, shape, strict=True)
    )
    return Tile(top, left, bottom - top, right - left)
