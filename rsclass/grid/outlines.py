"""The outlines of a raster's patches, traced a strip at a time. A patch is equal pixels that share edges.

They are the rings that GDAL's polygonize gives, which holds every patch in memory until it has them all.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rsclass.base.grouping import components
from rsclass.grid.tiles import Tile, Tiling
from rsclass.progress import track

STRIP_PIXELS = 2**17
BATCH_CORNERS = 2**17
OUTSIDE = -1

_PATCH = np.dtype([("number", np.int64), ("area", float), ("value", np.uint8)])
_RING = np.dtype([("patch", _PATCH), ("size", np.int64), ("hole", bool)])
# A corner's two edges are sides of one of the four pixels around it, which is to the east or west, and to the
# south or north. That pixel is the patch's own, unless the corner is concave.
_CORNER = np.dtype(
    [("patch", _PATCH), ("xy", np.int32, 2), ("east", bool), ("south", bool), ("concave", bool)]
)

Read = Callable[[Tile], tuple[np.ndarray, np.ndarray]]  # a strip's uint8 values, and the areas of its pixels


@dataclass(frozen=True, eq=False)
class Rings:
    """``about`` has each ring's patch, its size, and whether it is a hole. ``xy`` has columns and rows.

    Each ring ends where it starts. Where y points down, a shell runs anticlockwise and a hole clockwise.
    """

    about: np.ndarray
    xy: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Rings"]) -> "Rings":
        return cls(
            np.concatenate([each.about for each in parts]), np.concatenate([each.xy for each in parts])
        )

    @property
    def patches(self) -> np.ndarray:
        return self.about["patch"]["number"]

    @property
    def bounds(self) -> np.ndarray:
        """Where each ring starts in ``xy``, and where the last one stops."""
        return np.append(0, self.about["size"].cumsum())

    def take(self, chosen: np.ndarray) -> "Rings":
        about = self.about.take(chosen)
        shifts = self.bounds[1:][chosen] - about["size"].cumsum()
        places = np.repeat(shifts, about["size"])
        return Rings(about, self.xy.take(places + np.arange(len(places)), axis=0))


def trace_rings(read: Read, shape: tuple[int, int], missing: int) -> Iterator[Rings]:
    """Batches of the rings of all patches whose value is not ``missing``. No hole follows its shell."""
    strips = Tiling(shape, (max(STRIP_PIXELS // shape[1], 1), shape[1]))
    numbers, joined = _join_strips(read, strips)
    above, corners, enough = np.full((1, shape[1]), OUTSIDE), [], BATCH_CORNERS
    patches_above = np.empty(0, _PATCH)
    for strip in track(strips, "Tracing patches", len(strips)):
        labels, patches = _label(read, strip)
        at = numbers.searchsorted(patches["number"]).clip(max=len(numbers) - 1)
        crossing = numbers[at] == patches["number"]
        patches[crossing] = joined[at[crossing]]
        patches["number"][patches["value"] == missing] = OUTSIDE
        last = strip.row + strip.height == shape[0]
        labels = np.vstack([above, labels + len(patches_above)])
        patches = np.concatenate([patches_above, patches])
        corners.append(_corners(np.pad(labels, ((0, int(last)), (1, 1)), constant_values=-1), patches, strip))
        above, patches_above = np.arange(shape[1])[None], patches[labels[-1]]
        if last or sum(map(len, corners)) >= enough:
            rings, still_open = _close_rings(np.concatenate(corners), shape)
            # Open rings are sorted again each time, so there must be as many new corners.
            corners, enough = [still_open], BATCH_CORNERS + 2 * len(still_open)
            yield rings


def _label(read: Read, strip: Tile) -> tuple[np.ndarray, np.ndarray]:
    """The patches of a strip on its own, and for each pixel the position of its patch among them."""
    values, areas = read(strip)
    begins = np.ones(strip.shape, bool)
    begins[:, 1:] = values[:, 1:] != values[:, :-1]
    starts = np.flatnonzero(begins)
    lengths = np.diff(starts, append=values.size)
    runs = np.repeat(np.arange(len(starts)), lengths)
    upper = np.flatnonzero((values[1:] == values[:-1]) & (begins[1:] | begins[:-1]))
    roots = components(len(starts), runs[np.stack([upper, upper + strip.width])])
    is_root = roots == np.arange(len(roots))
    first, of_run = starts[is_root], (is_root.cumsum() - 1)[roots]
    patches = np.empty(len(first), _PATCH)
    patches["number"], patches["value"] = strip.row * strip.width + first, values.ravel()[first]
    if areas.size == 1:
        patches["area"] = np.bincount(of_run, lengths) * areas.flat[0]
    else:
        patches["area"] = np.bincount(
            of_run, np.add.reduceat(np.broadcast_to(areas, strip.shape).ravel(), starts)
        )
    return np.repeat(of_run, lengths).reshape(strip.shape), patches


def _join_strips(read: Read, strips: Tiling) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the patches on the strips' edges, in order, and the whole patch that each is part of."""
    parts, links, above = [], [np.empty((2, 0), np.int64)], None
    for strip in track(strips, "Reading the map", len(strips)):
        labels, patches = _label(read, strip)
        parts.append(patches[np.unique(labels[[0, -1]])])
        if above is not None:
            below = patches[labels[0]]
            pairs = np.stack([above["number"], below["number"]])[:, above["value"] == below["value"]]
            links.append(pairs[:, np.diff(pairs, prepend=-1).any(axis=0)])
        above = patches[labels[-1]]
    joined = np.concatenate(parts)
    numbers = joined["number"].copy()
    roots = components(len(numbers), numbers.searchsorted(np.hstack(links)))
    joined["number"], joined["area"] = numbers[roots], np.bincount(roots, joined["area"])[roots]
    return numbers, joined


def _corners(labels: np.ndarray, patches: np.ndarray, strip: Tile) -> np.ndarray:
    """The corners between the rows of ``labels``, which are positions in ``patches``, or -1 for outside."""
    numbers, width = np.append(patches["number"], OUTSIDE)[labels], labels.shape[1]
    across, down = numbers[:, 1:] != numbers[:, :-1], numbers[1:] != numbers[:-1]
    y, x = np.nonzero((across[1:] | across[:-1]) & (down[:, 1:] | down[:, :-1]))
    places = y * width + x + np.array([[0], [1], [width], [width + 1]])
    around, found = numbers.take(places), []
    for pixel in range(4):
        own, beside, over, opposite = (around[pixel ^ flip] for flip in range(4))
        # Where a patch touches itself at a corner, its rings turn round the other pixels, to stay simple.
        convex = (own != beside) & (own != over) & (own != opposite) & (own != OUTSIDE)
        concave = (beside == over) & (beside != own) & (beside != OUTSIDE)
        for is_concave, mask in enumerate((convex, concave)):
            at = np.flatnonzero(mask)
            part = np.empty(len(at), _CORNER)
            part["patch"] = patches.take(labels.take(places[pixel ^ is_concave, at]))
            part["xy"] = np.column_stack([x[at], y[at] + strip.row])
            part["east"], part["south"], part["concave"] = pixel & 1, pixel >> 1, is_concave
            found.append(part)
    return np.concatenate(found)


def _close_rings(corners: np.ndarray, shape: tuple[int, int]) -> tuple[Rings, np.ndarray]:
    """The rings that these corners complete, and the corners that are left."""
    x, y = corners["xy"].T.astype(np.int64)
    east, south, concave = corners["east"], corners["south"], corners["concave"]
    beside = _partners(2 * y + (south ^ concave), 2 * x + east, shape[1])
    over = _partners(2 * x + (east ^ concave), 2 * y + south, shape[0])
    starts = np.flatnonzero(east & south)
    starts = starts[np.argsort(y[starts] * shape[1] + x[starts])]  # each ring starts at its top left
    order, bounds = map(
        np.array, _walk(np.where(east ^ south ^ concave, beside, over).tolist(), starts.tolist())
    )
    order = order.astype(np.intp)
    first, about = corners.take(order[bounds[:-1]]), np.empty(len(bounds) - 1, _RING)
    about["patch"], about["size"], about["hole"] = first["patch"], np.diff(bounds), first["concave"]
    return Rings(about, corners["xy"].take(order, axis=0)), np.delete(corners, order)


def _partners(line: np.ndarray, place: np.ndarray, length: int) -> np.ndarray:
    """The corner at the other end of each edge, or -1. An edge begins at an odd ``place`` on its line."""
    order, partners = np.argsort(line * (2 * length + 2) + place), np.full(len(line), -1)
    at = np.flatnonzero((place[order[:-1]] % 2 == 1) & (np.diff(line[order]) == 0))
    partners[order[at]], partners[order[at + 1]] = order[at + 1], order[at]
    return partners


def _walk(following: list[int], starts: list[int]) -> tuple[list[int], list[int]]:
    """The corners of each ring that closes, one after another, and the bounds between the rings."""
    order, bounds = [], [0]
    for start in starts:
        if following[at := start] < 0:
            continue
        while (step := following[at]) >= 0:
            order.append(at)
            following[at], at = -1, step
        if at == start:
            order.append(start)
            bounds.append(len(order))
        else:
            del order[bounds[-1] :]
    return order, bounds
