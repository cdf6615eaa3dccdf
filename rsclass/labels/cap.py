"""The cap on samples: an even draw from a stream of pixels, in bounded memory.

Every pixel has a random key that depends only on its place and the seed. Classes share the cap equally,
and one that needs less leaves the rest to the others. Within a class the units (polygons) take turns, each
giving its lowest remaining key. Adding pixels can only move a pixel back in that order. So one that is
past the cap can be dropped at once, and the order in which pixels are read does not matter.
"""

from dataclasses import dataclass, fields

import numpy as np

_KEY_BITS = 40  # leaves room for the unit, so that one sort orders both
MOST_SAMPLES = 200_000
MOST_VALUES = 20_000_000  # samples times bands; training holds several copies of them in float64


def default_cap(bands: int) -> int:
    return min(MOST_SAMPLES, MOST_VALUES // bands)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Labelled pixels, one row each. ``unit`` numbers the parts of all scenes' labels in one run."""

    scene: np.ndarray
    row: np.ndarray
    col: np.ndarray
    unit: np.ndarray
    key: np.ndarray
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.key)

    def __getitem__(self, chosen: np.ndarray) -> "Candidates":
        return Candidates(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @classmethod
    def joined(cls, pieces: list["Candidates"]) -> "Candidates":
        return cls(
            *(np.concatenate([getattr(piece, field.name) for piece in pieces]) for field in fields(cls))
        )


def random_keys(place: np.ndarray, scene: int, seed: int) -> np.ndarray:
    """A hash of each pixel's index in its scene: the SplitMix64 generator's output at that position."""
    start = np.random.SeedSequence([seed, scene]).generate_state(1, np.uint64)
    mixed = place.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + start
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return (mixed >> np.uint64(64 - _KEY_BITS)).astype(np.int64)


class Draw:
    """Keeps at most ``cap`` of the pixels added. ``classes`` gives the class of each unit."""

    def __init__(self, classes: np.ndarray, cap: int, bands: int) -> None:
        self._classes, self._cap = classes, cap
        none = np.empty(0, np.int64)
        self._held = [Candidates(none, none, none, none, none, np.empty((0, bands), np.float32))]
        self._size, self._room = 0, 2 * cap
        # Bounds past which no pixel can be drawn any more: on a class's turns, and on a unit's keys.
        self._last_turn = np.full(classes.max(initial=0) + 1, np.iinfo(np.int64).max)
        self._last_key = np.full(len(classes), 2**_KEY_BITS)

    def contenders(self, unit: np.ndarray, key: np.ndarray) -> np.ndarray:
        """The indices of the pixels that are worth adding. Any thread may ask: bounds only tighten."""
        chosen = np.flatnonzero(key <= self._last_key[unit])
        if len(chosen) > self._last_turn.min():
            unit = unit[chosen]
            chosen = chosen[_turns(unit, key[chosen]) <= self._last_turn[self._classes[unit]]]
        return chosen

    def add(self, pixels: Candidates) -> None:
        self._held.append(pixels)
        self._size += len(pixels)
        if self._size > self._room:
            self._forget()

    def drawn(self) -> Candidates:
        """The draw, by scene, row and column."""
        pixels = Candidates.joined(self._held)
        if len(pixels) > self._cap:
            pixels = pixels[self._within_cap(pixels, _turns(pixels.unit, pixels.key))]
        return pixels[np.lexsort((pixels.col, pixels.row, pixels.scene))]

    def _forget(self) -> None:
        pixels = Candidates.joined(self._held)
        self._held.clear()
        turns, classes = _turns(pixels.unit, pixels.key), self._classes[pixels.unit]
        late = ~self._within_cap(pixels, turns)
        np.minimum.at(self._last_turn, classes[late], turns[late])
        last = turns == self._last_turn[classes]
        self._last_key[pixels.unit[last]] = pixels.key[last]
        self._held.append(pixels[turns <= self._last_turn[classes]])
        self._size = len(self._held[0])
        self._room = self._size + max(self._cap, self._size)

    def _within_cap(self, pixels: Candidates, turns: np.ndarray) -> np.ndarray:
        classes = self._classes[pixels.unit]
        sizes = np.bincount(classes)
        within = np.ones(len(pixels), bool)
        for position, share in enumerate(_shares(sizes, self._cap)):
            if share < sizes[position]:
                members = np.flatnonzero(classes == position)
                queue = turns[members] << _KEY_BITS | pixels.key[members]
                within[members[np.argpartition(queue.view(np.uint64), share)[share:]]] = False
        return within


def sample_weights(unit: np.ndarray, sizes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """How many pixels each sample of ``unit`` stands for, given the ``sizes`` and ``classes`` of all units.

    A unit's samples share its pixels. Those of units that gave no sample are shared by their whole class.
    """
    drawn, own = np.bincount(unit, minlength=len(sizes)), classes[unit]
    missed = np.bincount(classes, sizes * (drawn == 0))
    return sizes[unit] / drawn[unit] + missed[own] / np.bincount(own)[own]


def _turns(unit: np.ndarray, key: np.ndarray) -> np.ndarray:
    """How many pixels of the same unit have a lower key."""
    order = np.argsort((unit.astype(np.int64) << _KEY_BITS | key).view(np.uint64))
    steps = np.arange(len(order))
    starts = np.diff(unit[order], prepend=-1) != 0
    turns = np.empty_like(steps)
    turns[order] = steps - np.maximum.accumulate(steps * starts)
    return turns


def _shares(sizes: np.ndarray, cap: int) -> np.ndarray:
    """Equal shares of ``cap``, none larger than its size. A remainder goes to the first classes."""
    low, high = 0, int(sizes.max())
    while low < high:
        level = (low + high + 1) // 2
        low, high = (level, high) if np.minimum(sizes, level).sum() <= cap else (low, level - 1)
    shares = np.minimum(sizes, low)
    shares[np.flatnonzero(sizes > low)[: cap - shares.sum()]] += 1
    return shares
