"""Tidy a classified tile: a majority filter, then a minimum mapping unit.

Both look a bounded distance and know nothing of where the tile lies, so tiles join without seams.
"""

from math import isqrt

import numpy as np

from rsclass.base.jit import compiled

NODATA = 255
_UNSEEN, _LARGE, _SMALL, _QUEUED = range(4)


def finish(index: np.ndarray, majority: int | None, min_pixels: int | None) -> np.ndarray:
    """Filter a uint8 tile of positions in the legend. 255 is nodata, which neither votes nor changes.

    Parameters
    ----------
    majority : odd int or None
        Each pixel takes the commonest class in a window this wide. A tie goes to its own class if that is
        among the commonest, and otherwise to the first of them in the legend.
    min_pixels : int or None
        Patches (pixels of one class that share edges) smaller than this are taken over by the larger patches
        around them, from the rim inward. Specks go first, so that a noisy area grows patches of its own. A
        small patch remains only if no patch of full size lies within ``6 * sqrt(min_pixels)`` steps over
        mapped pixels: on an island in nodata, or in a pattern as regular as a chessboard.
    """
    if majority and majority > 1:
        index = _majority(index, majority)
    if min_pixels and min_pixels > 1:
        index = _sieve(index, min_pixels)
    return index


def margin(majority: int | None, min_pixels: int | None) -> int:
    """The pixels needed around a tile for it to be finished exactly as in the whole raster."""
    return (majority or 1) // 2 + sum(least - 1 + reach for least, reach in _stages(min_pixels or 1))


def _majority(index: np.ndarray, size: int) -> np.ndarray:
    height, width = index.shape
    padded = np.pad(index, size // 2, constant_values=NODATA)
    score_type = np.min_scalar_type(2 * size * size + 1)
    best, winner = np.zeros(index.shape, score_type), index.copy()
    mapped = index != NODATA
    for position in range(int((index * mapped).max(initial=0)) + 1):
        member = padded == position
        if not member.any():
            continue
        votes = member.view(np.uint8).astype(score_type, copy=False)
        columns = votes[:height].copy()
        for shift in range(1, size):
            columns += votes[shift : shift + height]
        score = columns[:, :width].copy()
        for shift in range(1, size):
            score += columns[:, shift : shift + width]
        score += score + (index == position)  # half a vote for its own class settles a tie
        winner += (np.uint8(position) - winner) * ((score > best) & mapped)  # np.where is slow on noise
        np.maximum(best, score, out=best)
    return winner


def _stages(min_pixels: int) -> list[tuple[int, int]]:
    """For each stage, the smallest patch that stands and the steps by which it may grow."""
    stages = [(min_pixels, isqrt(36 * min_pixels) + 8)] if min_pixels > 1 else []
    while (min_pixels := -(-min_pixels // 4)) > 1:
        stages.insert(0, (min_pixels, isqrt(4 * min_pixels) + 4))
    return stages


def _sieve(index: np.ndarray, min_pixels: int) -> np.ndarray:
    padded = np.pad(
        np.ascontiguousarray(index), 1, constant_values=NODATA
    )  # so that no step leaves the array
    classes, width = padded.ravel(), padded.shape[1]
    state = np.zeros_like(classes)
    queue = np.empty(classes.size, np.int64)
    # A patch of full size never changes, so the stages visit only the rest.
    doubtful = np.flatnonzero(classes != NODATA)
    doubtful = queue[: _find_small(classes, state, width, doubtful, min_pixels, queue)].copy()
    for least, reach in _stages(min_pixels):
        state[doubtful] = _UNSEEN
        count = _find_small(classes, state, width, doubtful, least, queue)
        _take_over(classes, state, width, queue[:count].copy(), reach, queue)
    return np.ascontiguousarray(padded[1:-1, 1:-1])


@compiled
def _find_small(
    classes: np.ndarray, state: np.ndarray, width: int, pixels: np.ndarray, least: int, queue: np.ndarray
) -> int:
    """Mark the patches of ``pixels`` large or small. List and count the small ones' pixels in ``queue``."""
    count = 0
    for start in pixels:
        if state[start] != _UNSEEN:
            continue
        own = classes[start]
        if classes[start - width] == own and state[start - width] == _LARGE:
            state[start] = _LARGE
            continue
        queue[count], state[start] = start, _SMALL
        head, tail, large = count, count + 1, False
        while head < tail and not large:
            for step in (-1, -width, 1, width):
                pixel = queue[head] + step
                if classes[pixel] == own:
                    if state[pixel] == _UNSEEN:
                        queue[tail], state[pixel] = pixel, _SMALL
                        tail += 1
                    elif state[pixel] == _LARGE:
                        large = True
            head += 1
            large |= tail - count >= least
        if large:
            for place in range(count, tail):
                state[queue[place]] = _LARGE
        else:
            count = tail
    return count


@compiled
def _take_over(
    classes: np.ndarray, state: np.ndarray, width: int, small: np.ndarray, reach: int, queue: np.ndarray
) -> None:
    """Grow the large patches over ``small``, all by one pixel at a time, ``reach`` times."""
    head = tail = 0
    for pixel in small:
        for step in (-1, -width, 1, width):
            if state[pixel + step] == _LARGE:
                queue[tail], state[pixel] = pixel, _QUEUED
                tail += 1
                break
    for _ in range(reach):
        end = tail
        for place in range(head, end):
            classes[queue[place]] = _successor(classes, state, width, queue[place])
        for place in range(head, end):
            state[queue[place]] = _LARGE
            for step in (-1, -width, 1, width):
                pixel = queue[place] + step
                if state[pixel] == _SMALL:
                    queue[tail], state[pixel] = pixel, _QUEUED
                    tail += 1
        head = end


@compiled
def _successor(classes: np.ndarray, state: np.ndarray, width: int, pixel: int) -> int:
    """Of the large patches at a pixel's edges: its own class, else the one most around it, else the first."""
    winner, most = NODATA, 0
    for edge in (-1, -width, 1, width):
        rival = classes[pixel + edge]
        if state[pixel + edge] == _LARGE and rival != winner:
            if rival == classes[pixel]:
                return rival
            votes = 0
            for row in (pixel - width, pixel, pixel + width):
                for other in range(row - 1, row + 2):
                    votes += (state[other] == _LARGE) & (classes[other] == rival)
            if votes > most or (votes == most and rival < winner):
                winner, most = rival, votes
    return winner
