"""Pixels decided by the series of their cell of feature space, in place of the support vectors."""

from typing import NamedTuple

import numpy as np

from rsclass.base.jit import compiled
from rsclass.svm.blocks import PixelArray, Scaler, fill_block
from rsclass.svm.predict.series import TRIO, Terms, evaluate, tables_for
from rsclass.svm.predict.vote import PairTable, Prediction, VoteBuffers, vote
from rsclass.svm.simd import aligned_empty, if_greater, lane_count, load, store


class Cells(NamedTuple):
    """A complete binary tree of cells, and each one's series, in float32 and scaled by ``scaler``.

    Node n, from 1, sends a pixel to node 2n + 1 if its band ``splits[n]`` exceeds ``limits[n]``, else to 2n.
    A cell's ``series`` is summed up to its entry in ``degrees``. A pair's error is at
    most ``norms`` times the root of the Poisson tail, plus ``floors``.
    """

    scaler: Scaler
    splits: np.ndarray
    limits: np.ndarray
    centres: np.ndarray
    degrees: np.ndarray
    terms: Terms
    series: np.ndarray
    norms: np.ndarray
    floors: np.ndarray


class Queues(NamedTuple):
    """For each cell a block of waiting pixels, their numbers and their count; and room to work."""

    blocks: np.ndarray
    pixels: np.ndarray
    counts: np.ndarray
    arriving: np.ndarray
    nodes: np.ndarray
    tables: np.ndarray
    totals: np.ndarray

    @classmethod
    def of(cls, cells: Cells) -> "Queues":
        (count, bands), lanes = cells.centres.shape, lane_count(np.float32)
        blocks = aligned_empty((count + 1, bands, lanes), np.float32)
        blocks.fill(0)
        work = (
            tables_for(cells.terms, np.float32),
            aligned_empty((TRIO * cells.series.shape[1], lanes), np.float32),
        )
        waiting, counts = np.empty((count, lanes), np.intp), np.zeros(count, np.uint32)
        return cls(blocks[:count], waiting, counts, blocks[count], np.empty(lanes, np.uint32), *work)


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
    count, bands, lanes = queues.blocks.shape
    arriving, nodes, left = queues.arriving, queues.nodes, 0
    for start in range(0, len(todo), lanes):
        batch = todo[start : start + lanes]
        fill_block(arriving, pixels, batch, cells.scaler)
        nodes.fill(1)
        while nodes[0] < count:  # a level at a time, so that the pixels' steps overlap
            for i in range(len(batch)):
                node = np.uint64(nodes[i])
                nodes[i] = node + node + np.uint64(arriving[cells.splits[node], i] > cells.limits[node])
        for i in range(len(batch)):
            cell = np.uint64(nodes[i] - count)
            lane = queues.counts[cell]
            for band in range(bands):
                queues.blocks[cell, band, lane] = arriving[band, i]
            queues.pixels[cell, lane], queues.counts[cell] = batch[i], lane + 1
            if lane + 1 == lanes:
                left = _decide_queue(
                    cells, np.int64(cell), queues, pair_table, buffers, prediction, todo, left
                )
    for last in range(count):
        if queues.counts[last]:
            left = _decide_queue(cells, last, queues, pair_table, buffers, prediction, todo, left)
    return left


@compiled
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
    block, lanes = queues.blocks[cell], queues.blocks.shape[2]
    for band in range(len(block)):
        store(block, band * lanes, load(block, band * lanes) - cells.centres[cell, band])
    spread = evaluate(
        cells.series[cell], cells.terms, cells.degrees[cell], block, queues.tables, queues.totals
    )
    for p in range(len(cells.norms)):
        store(buffers.sums, p * lanes, if_greater(np.inf, spread, load(queues.totals, p * lanes), 0))
        store(buffers.errors, p * lanes, spread * cells.norms[p] + cells.floors[p])
    left = vote(pair_table, buffers, queues.pixels[cell][: queues.counts[cell]], prediction, todo, left)
    queues.counts[cell] = 0
    return left
