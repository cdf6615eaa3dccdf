"""Building the cells that were planned: their series, and the bounds on what those leave out."""

import math
from collections.abc import Iterator

import numpy as np

from rsclass.base.threads import one_blas_thread, thread_map
from rsclass.svm.blocks import Scaler, empty_block
from rsclass.svm.machine import Machine
from rsclass.svm.predict.cells import Cells
from rsclass.svm.predict.planning import MAX_TERMS, REACH, Plan, Tree
from rsclass.svm.predict.series import FOUR, Terms, factors, project, raised_terms, table_for
from rsclass.svm.simd import lane_count


def _tasks(chosen: Plan, sizes: np.ndarray, lanes: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Blocks of cells of one degree, each with as many of their pairs as the cache has room for."""
    order = np.argsort(chosen.listed.sum(axis=1), kind="stable")
    for degree in np.unique(chosen.degrees):
        alike = order[chosen.degrees[order] == degree]
        for start in range(0, len(alike), lanes):
            cells = alike[start : start + lanes]
            pairs, most = np.flatnonzero(chosen.listed[cells].any(axis=0)), MAX_TERMS // sizes[cells[0]] + 1
            yield from ((cells, pairs[first : first + most]) for first in range(0, len(pairs), most))


def build(
    machine: Machine,
    scaler: Scaler,
    vectors: np.ndarray,
    norms: np.ndarray,
    errors: np.ndarray,
    moments: np.ndarray | None,
    tree: Tree,
    chosen: Plan,
    threads: int | None,
) -> Cells:
    """The series of a level of cells. ``scaler`` leads from pixels to the ``vectors`` and the tree.

    For each pair, ``norms`` is at least its function's, and ``errors`` bounds a sum of its terms in float64.
    With its ``moments``, the bound takes a pixel's direction into account.
    """
    degrees, listed = chosen
    count, bands, lanes = len(degrees), vectors.shape[1], lane_count(np.float64)
    terms, centres = Terms.up_to(int(degrees.max()), bands), tree.centres[count : 2 * count]
    sizes = np.array([math.comb(bands + degree, degree) for degree in degrees.tolist()])
    counts, places = listed.sum(axis=1), listed.cumsum(axis=1) - 1
    starts = np.append(0, (sizes * -(-counts // FOUR)).cumsum())
    series, rest = np.zeros((starts[-1], FOUR), np.float32), np.zeros(listed.shape, np.float32)
    steep = np.zeros((count, counts.max(), 0 if moments is None else bands, 2), np.float32)
    gentle, weight_sums = np.ones(listed.shape, np.float32), machine.weight_sums()
    farthest = np.linalg.norm(vectors, axis=1).max() + np.linalg.norm(centres, axis=1)

    by_pair = [(vectors[machine.rows[own]], machine.weights[own]) for own in machine.entries_by_pair()]

    def fill(task: tuple[np.ndarray, np.ndarray]) -> None:
        cells, pairs = task
        degree, around = int(degrees[cells[0]]), empty_block(bands, np.float64)
        around[:, : len(cells)], scales = centres[cells].T, factors(degree, bands)
        work = empty_block(bands, np.float64), table_for(terms, np.float64)
        sums = empty_block(len(pairs) * len(scales), np.float64).reshape(len(pairs), len(scales), lanes)
        for pair, its_sums in zip(pairs, sums, strict=True):
            project(around, *by_pair[pair], terms, degree, *work, its_sums)
        lane, which = np.nonzero(listed[cells][:, pairs])
        found, cell, pair = sums[which, :, lane], cells[lane], pairs[which]
        place = places[cell, pair]
        rows = (starts[cell] + place // FOUR * len(scales))[:, None] + np.arange(len(scales))
        series[rows, place[:, None] % FOUR] = coefficients = found * scales
        kept = np.sqrt(np.einsum("ij,ij->i", found, coefficients)) * (1 - 1e-6) - errors[pair]
        rest[cell, place] = 1.01 * np.sqrt(norms[pair] ** 2 - kept.clip(0) ** 2)
        if moments is not None:
            # A stray vector can overflow, and the direction then counts for nothing.
            with np.errstate(all="ignore"):
                columns, others = _steepest(_slope_matrices(moments[pair], centres[cell], found, degree))
                others += 16 * weight_sums[pair] * errors[pair] * farthest[cell] ** 2
                unit = rest[cell, place].astype(np.float64) * math.sqrt(degree + 1)
                steep[cell, place], gentle[cell, place] = columns / unit[:, None, None], others / unit**2

    with one_blas_thread:
        list(thread_map(fill, _tasks(chosen, sizes, lanes), threads))
    # By Cauchy and Schwarz the terms' sizes add up to at most the norm, and each is rounded this often.
    roundings = sizes.max() + (degrees.max() + 2) * (bands + 6) + 20 + REACH * math.sqrt(bands)
    floors, pairs = norms * roundings * 2.0**-24 + errors, np.argsort(~listed, axis=1, kind="stable")
    where = scaler, tree.axes, tree.splits, tree.limits, centres
    bounds = rest, steep, gentle, floors
    return Cells(*where, degrees, terms, np.ascontiguousarray(pairs), counts, starts, series, *bounds)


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
    rounding = 1e-4 * (1 + np.square(both).sum(axis=(1, 2)))
    return both * np.sqrt(size)[:, None, None], (1.01 * largest + rounding) * size
