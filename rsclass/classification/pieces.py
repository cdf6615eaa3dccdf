"""Rectangles of labelled pixels, from which a tile and its margin are put together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rsclass.grid.tiles import Tile


@dataclass(frozen=True, eq=False)
class Piece:
    """Pixels with their own labels, before any vote or finishing.

    Attributes
    ----------
    planes
        By name, with rows and columns last: the "index" in the legend, the labeller's layers and the vote's
        "guide".
    places, features
        The row and column, and the features, of the pixels that are probed.
    """

    tile: Tile
    planes: dict[str, np.ndarray]
    places: np.ndarray
    features: np.ndarray

    @classmethod
    def joined(cls, pieces: Sequence["Piece"], tile: Tile) -> "Piece":
        """A copy of ``tile`` from ``pieces``, which cover it once."""
        planes = {
            name: np.empty((*plane.shape[:-2], *tile.shape), plane.dtype)
            for name, plane in pieces[0].planes.items()
        }
        for piece in pieces:
            if shared := piece.tile.overlap(tile):
                for name, plane in planes.items():
                    plane[..., *shared.within(tile)] = piece.planes[name][..., *shared.within(piece.tile)]
        places = np.vstack([piece.places for piece in pieces])
        kept = np.flatnonzero(tile.holds(*places.T))
        kept = kept[np.lexsort(places[kept].T[::-1])]  # row by row, however the pieces lie
        return cls(tile, planes, places[kept], np.vstack([piece.features for piece in pieces])[kept])
