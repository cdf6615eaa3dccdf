"""The vote's arithmetic, compiled. docs/training.md gives the rule.

A block of pixels and its margin are copied into flat planes, so that a tap is a fixed offset. A tap that
leaves a row lands in the margin of the next, which spoils only results that are not used. Every pixel goes
through the same operations in the same order, wherever it lies, so the result depends on no tiling.
"""

from typing import Any, NamedTuple

import numpy as np

from rsclass.base.jit import BYTES, compiled, inlined
from rsclass.svm.simd import filled, greater_of, if_greater, load, store

NODATA = 255
AXES = 3  # of the guide, whose unit is the usual step between neighbours
WIDTH = 16.0  # a tap this far off in the guide, divided by its spacing, has a quarter of the full weight
LINE_CONTRASTS = (3.0, 6.0)  # by which a line stands out from the pixels 1, or 2, to either side
LINE_MARGIN = 3  # pixels that it takes to see a line
ROWS, COLUMNS = 144, 288  # of a block, at most; the planes of a few classes then stay in a core's cache
LANES, LINE = BYTES // 4, 16  # values that are computed at once, and that a cache line holds

# The first plane is read by no tap, since a round may start a little before its first pixel.
WINNER, SHARE, OWN, RIDGE, VALID, GUIDE = range(6)
FIRST_CLASS = GUIDE + AXES  # each class then has two planes, which the rounds read and write in turn


class Planes(NamedTuple):
    """Planes of ``size`` values one after another, with ``step`` values a row, around a block."""

    values: np.ndarray
    size: int
    step: int
    margin: int


@compiled
def count_votes(
    index: np.ndarray,
    guide: np.ndarray,
    spacings: np.ndarray,
    margin: int,
    winners: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Fill ``winners``, a copy of ``index``, and ``shares``, which are ones, or empty if not wanted."""
    height, width = index.shape
    columns = _even_part(width, COLUMNS)
    rows, step = _even_part(height, ROWS), _rounded_up(columns + 2 * margin)
    size = _rounded_up((rows + 2 * margin) * step + 2 * LANES)
    values, seen = np.zeros(0, np.float32), np.empty(NODATA + 1, np.intp)
    for top in range(0, height, rows):
        for left in range(0, width, columns):
            block = index[top : top + rows, left : left + columns]
            if _has_no_class(block):
                continue
            around = index[
                max(top - margin, 0) : top + rows + margin, max(left - margin, 0) : left + columns + margin
            ]
            classes = seen[: _list_classes(around, seen)]
            if len(classes) < 2:
                continue
            needed = (FIRST_CLASS + 2 * len(classes)) * size
            if len(values) < needed:
                values = np.zeros(needed + LINE, np.float32)
                values = values[-np.int64(values.ctypes.data) // 4 % LINE :]
            planes = Planes(values, size, step, margin)
            _copy_block(index, guide, top - margin, left - margin, len(block) + 2 * margin, planes)
            _vote_in_block(planes, classes, spacings, len(block))
            for row in range(len(block)):
                at, count = (row + margin) * step + margin, block.shape[1]
                found, out = values[WINNER * size + at :], winners[top + row, left:]
                for col in range(count):
                    out[col] = np.int32(found[col])
                if len(shares):
                    found, share = values[SHARE * size + at :], shares[top + row, left:]
                    for col in range(count):
                        share[col] = found[col]


@inlined
def _even_part(length: int, most: int) -> int:
    parts = -(-length // most)
    return -(-length // parts)


@inlined
def _rounded_up(count: int) -> int:
    """To an odd number of cache lines, so that rows and planes do not compete for the same ones."""
    return (-(-count // LINE) | 1) * LINE


@inlined
def _has_no_class(block: np.ndarray) -> bool:
    for row in range(len(block)):
        for col in range(block.shape[1]):
            if block[row, col] != NODATA:
                return False
    return True


@inlined
def _list_classes(block: np.ndarray, seen: np.ndarray) -> int:
    """Put the block's classes at the start of ``seen``, and give their number."""
    for label in range(len(seen)):
        seen[label] = 0
    for row in range(len(block)):
        for col in range(block.shape[1]):
            seen[block[row, col]] = 1
    count = 0
    for label in range(NODATA):
        if seen[label]:
            seen[count] = label
            count += 1
    return count


@inlined
def _copy_block(index: np.ndarray, guide: np.ndarray, top: int, left: int, rows: int, planes: Planes) -> None:
    """Copy the labels and the guide. Beyond the edge of ``index`` is nodata."""
    values, size, step, _ = planes
    own = values[OWN * size :]
    for at in range(rows * step):
        own[at] = NODATA
    start, stop = max(left, 0), min(left + step, index.shape[1])
    for row in range(max(top, 0), min(top + rows, len(index))):
        at = (row - top) * step + start - left
        labels, out = index[row, start:], own[at:]
        for col in range(stop - start):
            out[col] = labels[col]
        for axis in range(AXES):
            levels, out = guide[axis, row, start:], values[(GUIDE + axis) * size + at :]
            for col in range(stop - start):
                out[col] = levels[col]


@inlined
def _vote_in_block(planes: Planes, classes: np.ndarray, spacings: np.ndarray, rows: int) -> None:
    values, size, step, margin = planes
    for at in range(0, (rows + 2 * margin) * step, LANES):
        own = load(values, OWN * size + at)
        store(values, VALID * size + at, if_greater(NODATA, own, 1, 0))
        for c in range(len(classes)):
            off = own - classes[c]
            store(values, (FIRST_CLASS + 2 * c) * size + at, if_greater(off * off, 0, 0, 1))
    first, end = margin * step + margin, (margin + rows) * step - margin
    for at in range((first - step - 1) // LINE * LINE, end + step + 1, LANES):
        store(values, RIDGE * size + at, _is_ridge(planes, at))
    remaining = 0
    for spacing in spacings:
        remaining += spacing
    for turn in range(len(spacings)):
        remaining -= spacings[turn]
        for at in range((first - remaining * (step + 1)) // LINE * LINE, end + remaining * (step + 1), LANES):
            _average(planes, at, spacings[turn], len(classes), turn % 2)
            if 0 < turn < len(spacings) - 1:
                _sharpen(planes, at, len(classes), 1 - turn % 2)
    for at in range(first // LINE * LINE, end, LANES):
        _choose(planes, at, classes, len(spacings) % 2)


@inlined
def _agreement(planes: Planes, at: int, one: int, other: int) -> Any:
    """The dot product of a pixel's differences from two taps in the guide."""
    values, size = planes.values, planes.size
    total = filled(values, 0)
    for axis in range(AXES):
        here = (GUIDE + axis) * size + at
        centre = load(values, here)
        total += (centre - load(values, here + one)) * (centre - load(values, here + other))
    return total


@inlined
def _weight(planes: Planes, at: int, tap: int, narrowness: float) -> Any:
    # The floor keeps products of weights from becoming denormal numbers, which are slow.
    root = greater_of(1 / (1 + _agreement(planes, at, tap, tap) * narrowness), 0.01)
    return root * root * load(planes.values, VALID * planes.size + at + tap)


@inlined
def _average(planes: Planes, at: int, spacing: int, classes: int, side: int) -> None:
    """One round: each class's share becomes its weighted mean over 3 x 3 taps."""
    values, size, step, _ = planes
    narrowness, down = np.float32((spacing / WIDTH) ** 2), spacing * step
    taps = (-down - spacing, -down, spacing - down, -spacing, spacing, down - spacing, down, down + spacing)
    weights = (
        _weight(planes, at, taps[0], narrowness),
        _weight(planes, at, taps[1], narrowness),
        _weight(planes, at, taps[2], narrowness),
        _weight(planes, at, taps[3], narrowness),
        _weight(planes, at, taps[4], narrowness),
        _weight(planes, at, taps[5], narrowness),
        _weight(planes, at, taps[6], narrowness),
        _weight(planes, at, taps[7], narrowness),
    )
    total = filled(values, 1)
    for tap in range(8):
        total += weights[tap]
    scale = 1 / total
    for c in range(classes):
        here = (FIRST_CLASS + 2 * c + side) * size + at
        share = load(values, here)
        for tap in range(8):
            share += weights[tap] * load(values, here + taps[tap])
        store(values, here + (1 - 2 * side) * size, share * scale)


@inlined
def _sharpen(planes: Planes, at: int, classes: int, side: int) -> None:
    """Square the shares, so that a small patch which is sure of its class holds out against far taps."""
    values, size = planes.values, planes.size
    total = filled(values, 1e-12)
    for c in range(classes):
        here = (FIRST_CLASS + 2 * c + side) * size + at
        share = load(values, here)
        share = if_greater(share, 1e-4, share * share, 0)
        store(values, here, share)
        total += share
    scale = 1 / total
    for c in range(classes):
        here = (FIRST_CLASS + 2 * c + side) * size + at
        store(values, here, load(values, here) * scale)


@inlined
def _is_ridge(planes: Planes, at: int) -> Any:
    """1 where a pixel differs in the same way from two opposite taps, and at nodata, which ends no line."""
    values, size, step, _ = planes
    valid = VALID * size + at
    ridge = 1 - load(values, valid)
    for spacing in range(1, 3):
        for direction in (1, step - 1, step, step + 1):
            tap = spacing * direction
            strength = (
                _agreement(planes, at, tap, -tap) * load(values, valid + tap) * load(values, valid - tap)
            )
            ridge = if_greater(strength, LINE_CONTRASTS[spacing - 1] ** 2, 1, ridge)
    return ridge


@inlined
def _goes_on(values: np.ndarray, at: int, along: int, across: int) -> Any:
    """Positive where both the three pixels ahead and the three behind include a ridge."""
    ahead = load(values, at + along - across) + load(values, at + along) + load(values, at + along + across)
    behind = load(values, at - along - across) + load(values, at - along) + load(values, at - along + across)
    return ahead * behind


@inlined
def _choose(planes: Planes, at: int, classes: np.ndarray, side: int) -> None:
    """The greatest share wins. A pixel keeps its own class in a tie, and on a line."""
    values, size, step, _ = planes
    winner = own = load(values, OWN * size + at)
    best = own_share = total = filled(values, 0)
    for c in range(len(classes)):
        share, off = load(values, (FIRST_CLASS + 2 * c + side) * size + at), own - classes[c]
        own_share = if_greater(off * off, 0, own_share, share)
        winner = if_greater(share, best, classes[c], winner)
        best = greater_of(share, best)
        total += share
    ridge = RIDGE * size + at
    on_line = load(values, ridge) * (_goes_on(values, ridge, 1, step) + _goes_on(values, ridge, step, 1))
    best = if_greater(on_line, 0, own_share, best) * load(values, VALID * size + at)
    store(values, WINNER * size + at, if_greater(best, own_share, winner, own))
    store(values, SHARE * size + at, best / total)
