"""Building the cells that were planned: their series, and the bounds on what those leave out."""

import math
from collections.abc import Iterator

import numpy as np

from rsclass.base.threads import one_blas_thread, thread_map
from rsclass.svm.blocks import Scaler, empty_block
from rsclass.svm.machine import Machine
from rsclass.svm.predict.cells import Cells
from rsclass.svm.predict.planning import REACH, Tree
from rsclass.svm.predict.series import Terms, factors, project, raised_terms, table_for
from rsclass.svm.simd import lane_count

LANES = lane_count(np.float64)
HELD = 2**17  # terms that a task holds at once


def _tasks(degrees: np.ndarray, sizes: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """A degree, and the pairs and cells of some of its series."""
    for degree in np.unique(degrees[degrees > 0]).tolist():
        pairs, cells = np.nonzero(degree == degrees.T)
        step = min(HELD // sizes[degree], 256)
        for start in range(0, len(pairs), step):
            yield degree, pairs[start : start + step], cells[start : start + step]


def build(
    machine: Machine,
    scaler: Scaler,
    vectors: np.ndarray,
    norms: np.ndarray,
    errors: np.ndarray,
    moments: np.ndarray | None,
    tree: Tree,
    degrees: np.ndarray,
    threads: int | None,
) -> Cells:
    """The series of a level of cells, as planned. ``scaler`` leads from pixels to ``vectors`` and the tree.

    For each pair, ``norms`` is at least its function's, and ``errors`` bounds a sum of its terms in float64.
    With its ``moments``, the bound takes a pixel's direction into account.
    """
    count, bands, highest = len(degrees), vectors.shape[1], int(degrees.max())
    terms, centres = Terms.up_to(highest, bands), tree.centres[count : 2 * count]
    sizes = np.array([0, *(math.comb(bands + degree, degree) for degree in range(1, highest + 1))])
    order, counts = np.argsort(-degrees, axis=1, kind="stable"), np.count_nonzero(degrees, axis=1)
    listed, places = np.ascontiguousarray(order[:, : counts.max()]), order.argsort(axis=1)
    falling = np.take_along_axis(degrees, listed, 1)
    lengths = sizes[falling[:, ::2]]
    starts = lengths.cumsum().reshape(lengths.shape) - lengths
    series, left_out = np.zeros((lengths.sum(), 2), np.float32), np.zeros(listed.shape, np.float32)
    steep = np.zeros((*listed.shape, 0 if moments is None else bands, 2), np.float32)
    gentle, weight_sums = np.ones(listed.shape, np.float32), machine.weight_sums()
    farthest = np.linalg.norm(vectors, axis=1).max() + np.linalg.norm(centres, axis=1)
    blocks, spans = _blocks_by_pair(machine, vectors)

    def fill(task: tuple[int, np.ndarray, np.ndarray]) -> None:
        degree, pair, cell = task
        place, scales = places[cell, pair], factors(degree, bands)
        found, sums = np.empty((len(cell), len(scales))), empty_block(len(scales), np.float64)
        work = empty_block(bands, np.float64), table_for(terms, np.float64), sums
        project(blocks, spans[pair], centres[cell], terms, degree, *work, found)
        rows = starts[cell, place // 2][:, None] + np.arange(len(scales))
        series[rows, place[:, None] % 2] = coefficients = found * scales
        kept = np.sqrt(np.einsum("ij,ij->i", found, coefficients)) * (1 - 1e-6) - errors[pair]
        left_out[cell, place] = 1.01 * np.sqrt(norms[pair] ** 2 - kept.clip(0) ** 2)
        if moments is not None:
            # A stray vector can overflow, and the direction then counts for nothing.
            with np.errstate(all="ignore"):
                columns, others = _steepest(_slope_matrices(moments[pair], centres[cell], found, degree))
                # The rounding of the moments and of the kept terms, each relative to the sum of their sizes.
                others += 16 * weight_sums[pair] * errors[pair] * farthest[cell] ** 2
                unit = left_out[cell, place].astype(np.float64) * math.sqrt(degree + 1)
                steep[cell, place], gentle[cell, place] = columns / unit[:, None, None], others / unit**2

    with one_blas_thread:
        list(thread_map(fill, _tasks(degrees, sizes), threads))
    # By Cauchy and Schwarz the terms' sizes add up to at most the norm, and each is rounded this often.
    roundings = sizes[-1] + (highest + 2) * (bands + 6) + 20 + REACH * math.sqrt(bands)
    where = scaler, tree.axes, tree.splits, tree.limits, centres
    floors = norms * roundings * 2.0**-24 + errors
    return Cells(*where, falling, terms, listed, counts, starts, series, left_out, steep, gentle, floors)


def _blocks_by_pair(machine: Machine, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vectors of every pair and then their weights, as (block, band, lane); and each pair's span."""
    entries = machine.entries_by_pair()
    edges = np.cumsum([0, *(-(-len(own) // LANES) for own in entries)])
    places = np.concatenate(
        [first * LANES + np.arange(len(own)) for first, own in zip(edges, entries, strict=False)]
    )
    order, width = np.concatenate(entries), vectors.shape[1] + 1
    blocks = empty_block(edges[-1] * width, np.float64).reshape(-1, width, LANES)
    blocks[places // LANES, :, places % LANES] = np.column_stack(
        [vectors[machine.rows[order]], machine.weights[order]]
    )
    return blocks, np.column_stack([edges[:-1], edges[1:]])


def _slope_matrices(moments: np.ndarray, centres: np.ndarray, found: np.ndarray, degree: int) -> np.ndarray:
    """For each series, G of docs/exactness.md. ``found`` has its terms' sums, without their factors."""
    count, bands = centres.shape
    shifts = np.concatenate([-centres[:, :, None], np.broadcast_to(np.eye(bands), (count, bands, bands))], 2)
    raised, roots = raised_terms(degree, bands)
    kept = found[:, raised] * roots[:, None]
    return shifts @ moments @ shifts.swapaxes(1, 2) - kept.swapaxes(1, 2) @ kept


def _steepest(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each matrix G, two columns b and a number r with d'Gd <= the sum of (b·d)², plus r |d|².

    That holds for any b. Those of the power method make r small.
    """
    each, columns = np.arange(len(matrices)), []
    size = np.abs(matrices).max(axis=(1, 2)) + 1e-300
    rest = matrices / size[:, None, None]
    for _ in range(2):
        image = rest[each, np.einsum("nii->ni", rest).argmax(axis=1), :, None]
        for _ in range(3):
            direction = image / (np.linalg.norm(image, axis=1, keepdims=True) + 1e-100)
            image = rest @ direction
        columns.append(image / np.sqrt((direction * image).sum(axis=1, keepdims=True).clip(1e-9)))
        rest = rest - columns[-1] * columns[-1].swapaxes(1, 2)
    both, squared = np.concatenate(columns, axis=2), rest @ rest
    largest = np.linalg.norm(squared @ squared, axis=(1, 2)) ** 0.25  # no eigenvalue is larger
    rounding = 1e-4 * (1 + np.square(both).sum(axis=(1, 2)))  # of b·d in float32, with room to spare
    return both * np.sqrt(size)[:, None, None], (1.01 * largest + rounding) * size
