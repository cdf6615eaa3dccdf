"""Pixels decided by the series of their cell of feature space, in place of the support vectors."""

from typing import Any, NamedTuple

import numpy as np

from rsclass.base.jit import compiled, inlined
from rsclass.svm.blocks import PixelArray, Scaler, empty_block, fill_block
from rsclass.svm.kernel import dot
from rsclass.svm.predict.series import Terms, envelope_of, evaluate, fill_table, table_for, tail_bound
from rsclass.svm.predict.vote import PairTable, Prediction, VoteBuffers, vote
from rsclass.svm.simd import (
    EIGHT,
    aligned_empty,
    copy_eight,
    filled,
    if_greater,
    lane_count,
    lesser_of,
    load,
    square_root,
    store,
    transpose,
)

LEAST_DEPTH = 5


class Cells(NamedTuple):
    """A complete binary tree of cells, and each one's series, in float32 and scaled by ``scaler``.

    Node n, from 1, sends a pixel to node 2n + 1 if it lies beyond ``limits[n]`` along ``axes[splits[n]]``,
    and else to 2n. A cell has series for the first ``counts`` of its ``pairs``, in falling ``degrees``. They
    go in couples of one degree, whose rows in ``series`` begin at ``starts``.

    ``left_out`` has the norm of the terms that each series lacks. Its error is at most that times the root of
    the Poisson tail, plus the pair's entry in ``floors``. For a pixel in the direction e, only a share of the
    tail counts: (e·a)² + (e·b)² + ``gentle``, if that is below 1, where a and b are the columns of ``steep``.
    """

    scaler: Scaler
    axes: np.ndarray
    splits: np.ndarray
    limits: np.ndarray
    centres: np.ndarray
    degrees: np.ndarray
    terms: Terms
    pairs: np.ndarray
    counts: np.ndarray
    starts: np.ndarray
    series: np.ndarray
    left_out: np.ndarray
    steep: np.ndarray
    gentle: np.ndarray
    floors: np.ndarray


class Queues(NamedTuple):
    """For each cell its waiting pixels, their numbers and their count; and room to work.

    Pixels wait as ``rows``, padded to a multiple of eight bands, since in a block each band of a pixel would
    lie on another cache line. The last of the ``rows`` are those of the pixels that arrive.
    """

    rows: np.ndarray
    pixels: np.ndarray
    counts: np.ndarray
    block: np.ndarray
    keys: np.ndarray
    nodes: np.ndarray
    table: np.ndarray
    totals: np.ndarray

    @classmethod
    def of(cls, cells: Cells) -> "Queues":
        (count, bands), lanes = cells.centres.shape, lane_count(np.float32)
        width = -(-bands // EIGHT) * EIGHT
        return cls(
            aligned_empty((count + 1, lanes, width), np.float32),
            np.empty((count, lanes), np.intp),
            np.zeros(count, np.uint32),
            empty_block(width, np.float32),
            empty_block(len(cells.axes) + 1, np.float32),
            np.empty(lanes, np.uint32),
            table_for(cells.terms, np.float32),
            aligned_empty((4, lanes), np.float32),
        )


@compiled
def settle_cells(
    pixels: PixelArray,
    todo: np.ndarray,
    pair_table: PairTable,
    buffers: VoteBuffers,
    prediction: Prediction,
    cells: Cells,
    queues: Queues,
) -> int:
    """As the functions in ``direct``. Each pixel joins its cell's queue, and a full queue is decided."""
    left = at = 0
    while at < len(todo) + len(queues.counts):
        cell, at = _next_queue(pixels, todo, at, cells, queues)
        if queues.counts[cell]:
            left = _decide_queue(cells, cell, queues, pair_table, buffers, prediction, todo, left)
    return left


@inlined
def _next_queue(
    pixels: PixelArray, todo: np.ndarray, at: int, cells: Cells, queues: Queues
) -> tuple[Any, int]:
    """Queue the pixels from ``at`` on until a queue is full. Gives its cell, and where to go on.

    Past the last pixel, it gives each cell in turn.
    """
    (count, bands), (_, lanes, width) = cells.centres.shape, queues.rows.shape
    rows, block = queues.rows, queues.block[:bands]
    while at < len(todo):
        start = at - at % lanes
        batch = todo[start : start + lanes]
        if at == start:
            fill_block(block, pixels, batch, cells.scaler)
            _find_nodes(cells, block, queues.keys, queues.nodes)
            _transpose_all(queues.block, rows[count])
        for i in range(at - start, len(batch)):
            cell = np.uint64(queues.nodes[np.uint64(i)] - count)
            lane = queues.counts[cell]
            place = (np.int64(cell) * lanes + lane) * width
            for band in range(0, width, EIGHT):
                copy_eight(rows, (count * lanes + i) * width + band, rows, place + band)
            queues.pixels[cell, lane], queues.counts[cell] = batch[np.uint64(i)], lane + 1
            if lane + 1 == lanes:
                return np.int64(cell), start + i + 1
        at = start + len(batch)
    return at - len(todo), at + 1


@inlined
def _find_nodes(cells: Cells, block: np.ndarray, keys: np.ndarray, nodes: np.ndarray) -> None:
    lanes = len(nodes)
    for axis in range(len(cells.axes)):
        store(keys, axis * lanes, dot(block, cells.axes[axis]))
    reached = filled(keys, 1)
    for level in range(LEAST_DEPTH):  # with so few nodes, it is quicker to try every pixel on each
        beyond = filled(keys, 0)
        for n in range(1 << level, 2 << level):
            side = if_greater(load(keys, cells.splits[n] * lanes), cells.limits[n], 1, 0)
            beyond = if_greater(n, reached, beyond, side)
        reached += reached + beyond
    store(keys, len(cells.axes) * lanes, reached)
    for i in range(lanes):
        nodes[i] = np.int32(keys[len(cells.axes), i])
    while nodes[0] < len(cells.centres):  # a level at a time, so that the pixels' steps overlap
        for i in range(lanes):
            node = np.uint64(nodes[i])
            nodes[i] = node + node + np.uint64(keys[cells.splits[node], i] > cells.limits[node])


@inlined
def _transpose_all(source: np.ndarray, target: np.ndarray) -> None:
    for row in range(0, len(source), EIGHT):
        for col in range(0, len(target), EIGHT):
            transpose(source, target, row, col)


@inlined
def _decide_queue(
    cells: Cells,
    cell: int,
    queues: Queues,
    pair_table: PairTable,
    buffers: VoteBuffers,
    prediction: Prediction,
    todo: np.ndarray,
    left: int,
) -> int:
    block, lanes = queues.block[: cells.centres.shape[1]], queues.block.shape[1]
    _transpose_all(queues.rows[cell], queues.block)
    for band in range(len(block)):
        store(block, band * lanes, load(block, band * lanes) - cells.centres[cell, band])
    listed, degrees, starts = cells.pairs[cell][: cells.counts[cell]], cells.degrees[cell], cells.starts[cell]
    envelope, squared = envelope_of(block)
    place, degree, spread = 0, 0, squared
    while place < len(listed):
        if degrees[place] != degree:
            degree = degrees[place]
            fill_table(cells.terms, degree, block, queues.table)
            spread = tail_bound(envelope, squared, degree)
        last = place + 2 if place + 2 < len(listed) and degrees[place + 2] == degree else place
        evaluate(
            cells.series,
            starts[place // 2],
            starts[last // 2],
            cells.terms,
            degree,
            queues.table,
            queues.totals,
        )
        for i in range(place, min(last + 2, len(listed))):
            value = envelope * load(queues.totals, (i - place) * lanes)
            error = spread * _counted_length(cells, cell, i, block, squared) * cells.left_out[cell, i]
            store(buffers.sums, listed[i] * lanes, if_greater(np.inf, spread, value, 0))
            error = if_greater(np.inf, spread, error + cells.floors[listed[i]], np.inf)
            store(buffers.errors, listed[i] * lanes, error)
        place = last + 2
    waiting = queues.pixels[cell][: queues.counts[cell]]
    queues.counts[cell] = 0
    return vote(pair_table, listed, buffers, waiting, prediction, todo, left)


@inlined
def _counted_length(cells: Cells, cell: int, place: int, offsets: np.ndarray, squared: Any) -> Any:
    """The length of the offsets, as far as their direction lets it count in the error of one series."""
    first = second = filled(offsets, 0)
    steep = cells.steep[cell, place]
    for band in range(len(steep)):
        offset = load(offsets, band * offsets.shape[1])
        first, second = first + offset * steep[band, 0], second + offset * steep[band, 1]
    return square_root(
        lesser_of(squared, first * first + second * second + squared * cells.gentle[cell, place])
    )
