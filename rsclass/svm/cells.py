"""Pixels decided by a short series in place of the support vectors.

Feature space is cut into cells. With d the offset from a cell's centre, in units of 1/sqrt(2 gamma), the
functions exp(-|d|²/2) d^m / sqrt(m!) are an orthonormal basis of the kernel's space. A pair's function f,
cut off after degree p, is therefore wrong by at most ||f|| sqrt(P[N > p]), where N is Poisson with mean |d|².
docs/exactness.md derives this.
"""

import math
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from rsclass.svm.compiled import compiled, inlined
from rsclass.svm.kernel import GROUP
from rsclass.svm.lanes import add_into, filled, greater_of, half_to_the, if_greater, load, square_root, store
from rsclass.svm.pixels import Pixels
from rsclass.svm.vote import Ballot, Duels, Outcome, vote

LOG2_E = 1 / math.log(2)
FAR = 1000  # past this |d|², the envelope is taken as 0, so that no power of d can outgrow it
BATCH = 128  # pixels that descend the tree together, so that their steps overlap


class Terms(NamedTuple):
    """The monomials up to ``degree``, lowest first. Each but the constant is ``parents[m]`` times a band.

    Only the first ``stored`` are parents. The list is padded to the constant and whole groups; ``factors`` is
    1/m!, and 0 for the padding.
    """

    parents: np.ndarray
    bands: np.ndarray
    factors: np.ndarray
    stored: int
    degree: int

    @classmethod
    def up_to(cls, degree: int, bands: int) -> "Terms":
        monomials = [m for k in range(degree + 1) for m in combinations_with_replacement(range(bands), k)]
        number = {monomial: i for i, monomial in enumerate(monomials)}
        padding = [0] * (-(len(monomials) - 1) % GROUP)
        parents = [number[monomial[:-1]] for monomial in monomials]
        factors = [1.0]
        for parent, monomial in zip(parents[1:], monomials[1:], strict=True):
            factors.append(factors[parent] / monomial.count(monomial[-1]))
        last = [0] + [monomial[-1] for monomial in monomials[1:]]
        return cls(
            np.array(parents + padding),
            np.array(last + padding),
            np.array(factors + padding),
            max(parents) + 1,
            degree,
        )


class Cells(NamedTuple):
    """A complete binary tree of cells, and each one's series.

    Node n, from 1, sends a pixel to node 2n + 1 if its band ``splits[n]`` exceeds ``limits[n]``, else to 2n.
    Limits and centres are in the pixels' own units. ``series`` is (cell, pair, term). A pair's error is at
    most ``norms`` times the root of the Poisson tail, plus ``floors``.
    """

    splits: np.ndarray
    limits: np.ndarray
    centres: np.ndarray
    scale: np.ndarray
    terms: Terms
    series: np.ndarray
    norms: np.ndarray
    floors: np.ndarray


class Queues(NamedTuple):
    """A block of waiting pixels for each cell, their numbers and count, and room to evaluate one block."""

    blocks: np.ndarray
    pixels: np.ndarray
    counts: np.ndarray
    nodes: np.ndarray
    monomials: np.ndarray
    totals: np.ndarray


@inlined
def _constant_term(block: np.ndarray, monomials: np.ndarray) -> Any:
    """Start the monomials of a block of offsets. Returns exp(-|d|²/2) and |d|²."""
    squared = filled(block, 0)
    for band in range(len(block)):
        offset = load(block, band * block.shape[1])
        squared += offset * offset
    envelope = if_greater(squared, FAR, 0, half_to_the(squared * (LOG2_E / 2)))
    store(monomials, 0, envelope)
    return envelope, squared


@inlined
def _term(m: int, terms: Terms, block: np.ndarray, monomials: np.ndarray) -> Any:
    lanes = block.shape[1]
    value = load(monomials, terms.parents[m] * lanes) * load(block, terms.bands[m] * lanes)
    store(monomials, min(m, terms.stored) * lanes, value)
    return value


@compiled
def project(
    centres: np.ndarray,
    vectors: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    terms: Terms,
    block: np.ndarray,
    monomials: np.ndarray,
    series: np.ndarray,
) -> None:
    """Add each weighted vector's monomials about a block of ``centres`` to ``series``: (pair, term, lane)."""
    _, count, lanes = series.shape
    for i in range(len(vectors)):
        for band in range(len(block)):
            store(block, band * lanes, vectors[i, band] - load(centres, band * lanes))
        at, weight = columns[i] * count * lanes, weights[i]
        add_into(series, at, _constant_term(block, monomials)[0] * weight)
        for m in range(1, count):
            add_into(series, at + m * lanes, _term(m, terms, block, monomials) * weight)


@inlined
def _evaluate(cells: Cells, cell: int, queues: Queues, ballot: Ballot) -> None:
    """Fill the ballot for the pixels that wait at a cell."""
    terms, series, block = cells.terms, cells.series[cell], queues.blocks[cell]
    monomials, totals, lanes = queues.monomials, queues.totals, block.shape[1]
    envelope, squared = _constant_term(block, monomials)
    for p in range(len(series)):
        store(totals, p * lanes, envelope * series[p, 0])
    for m in range(1, series.shape[1], GROUP):
        t0, t1 = _term(m, terms, block, monomials), _term(m + 1, terms, block, monomials)
        t2, t3 = _term(m + 2, terms, block, monomials), _term(m + 3, terms, block, monomials)
        for p in range(len(series)):
            c = series[p]
            store(
                totals,
                p * lanes,
                load(totals, p * lanes) + t0 * c[m] + t1 * c[m + 1] + t2 * c[m + 2] + t3 * c[m + 3],
            )

    # The Poisson tail is at most its first term times a geometric series, where that converges.
    tail = envelope * envelope
    for k in range(1, terms.degree + 2):
        tail *= squared * (1 / k)
    room = 1 - squared * (1 / (terms.degree + 2))
    spread = if_greater(room, 0.01, square_root(tail / greater_of(room, 0.01)), np.inf)
    ballot.sums.fill(0)
    ballot.errors.fill(0)
    for p in range(len(series)):
        add_into(ballot.sums, p * lanes, if_greater(room, 0.01, load(totals, p * lanes), 0))
        add_into(ballot.errors, p * lanes, spread * cells.norms[p] + cells.floors[p])


@compiled
def settle_cells(
    pixels: Pixels,
    todo: np.ndarray,
    duels: Duels,
    ballot: Ballot,
    outcome: Outcome,
    cells: Cells,
    queues: Queues,
) -> int:
    """As the functions in ``direct``. Each pixel joins its cell's queue, and a full queue is decided."""
    count, bands, lanes = queues.blocks.shape
    flat, nodes, left = pixels.flat, queues.nodes, 0
    for start in range(0, len(todo), BATCH):
        batch = todo[start : start + BATCH]
        nodes.fill(1)
        while nodes[0] < count:
            for i in range(len(batch)):
                node = nodes[i]
                value = flat[np.uint64(batch[i] * pixels.pixel_step + cells.splits[node] * pixels.band_step)]
                nodes[i] = 2 * node + (value > cells.limits[node])
        for i in range(len(batch)):
            cell, pixel = np.uint64(nodes[i] - count), batch[i]
            lane = np.uint64(queues.counts[cell])
            for band in range(bands):
                value = flat[np.uint64(pixel * pixels.pixel_step + band * pixels.band_step)]
                queues.blocks[cell, band, lane] = (value - cells.centres[cell, band]) * cells.scale[band]
            queues.pixels[cell, lane] = pixel
            queues.counts[cell] += 1
            if queues.counts[cell] == lanes:
                left = _empty_queue(cells, np.int64(cell), queues, duels, ballot, outcome, todo, left)
    for full in range(count):
        if queues.counts[full]:
            left = _empty_queue(cells, full, queues, duels, ballot, outcome, todo, left)
    return left


@inlined
def _empty_queue(
    cells: Cells,
    cell: int,
    queues: Queues,
    duels: Duels,
    ballot: Ballot,
    outcome: Outcome,
    todo: np.ndarray,
    left: int,
) -> int:
    _evaluate(cells, cell, queues, ballot)
    left = vote(duels, ballot, queues.pixels[cell][: queues.counts[cell]], outcome, todo, left)
    queues.counts[cell] = 0
    return left
