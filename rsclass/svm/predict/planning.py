"""Choosing and building the cells for the pixels to be classified, if that saves time.

Costs are counted in multiplications of one lane.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rsclass.base.threads import one_blas_thread, thread_map
from rsclass.svm.blocks import Scaler, empty_block
from rsclass.svm.kernel import rough_median
from rsclass.svm.machine import Machine
from rsclass.svm.predict.cells import Cells
from rsclass.svm.predict.series import FOUR, Terms, factors, project, table_for
from rsclass.svm.simd import lane_count

DEPTHS = range(5, 10)
AXES = 8
MAX_DEGREE = 8
MAX_TERMS = 2400
MAX_SERIES = 2**23  # numbers in all the series together: 32 MB
REACH = 100  # no centre lies farther from the origin in any band, which bounds the rounding of pixels near it


def direct_cost(machine: Machine) -> float:
    """The cost of one pixel when every support vector is evaluated."""
    return machine.vectors.size + 7 * len(machine.vectors) + 3 * len(machine.weights)


def sorting_cost(machine: Machine) -> float:
    return 900 + 30 * machine.vectors.shape[1]


def series_cost(terms: int, pairs: np.ndarray) -> np.ndarray:
    """The cost of one pixel's series for so many pairs, and of their vote."""
    return 1.2 * terms * (pairs + (-pairs % FOUR - 1).clip(0)) + 60 * pairs


def building_cost(machine: Machine, terms: int) -> float:
    """The cost of one cell's series."""
    return len(machine.weights) * (6 * terms + 12 * machine.vectors.shape[1])


def may_save_time(machine: Machine, pixels: int, fallback: float) -> bool:
    """Whether a short series could save more time than planning it takes, if a pixel costs ``fallback``."""
    bands, least = machine.vectors.shape[1], np.array(machine.classes - 1)
    saving = pixels * (fallback - 2 * sorting_cost(machine) - series_cost(6 * bands, least))
    planning = 1e9 + (20_000 + 6 * len(machine.vectors)) * direct_cost(machine)
    return bool(saving > planning) and math.comb(bands + 2, 2) <= MAX_TERMS and len(machine.pairs) <= 500


def _principal_axes(sample: np.ndarray) -> np.ndarray:
    """Roughly the first few, as rows, by subspace iteration. Outliers are reined in first."""
    offsets = sample - rough_median(sample)
    lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
    offsets /= np.maximum(lengths, 3 * np.median(lengths) + 1e-30)
    offsets -= offsets.mean(axis=0)
    basis = np.random.default_rng(0).normal(size=(sample.shape[1], 2 * AXES))
    for _ in range(2):
        basis = np.linalg.qr(offsets.T @ (offsets @ basis))[0]
    reduced = offsets @ basis
    return (basis @ np.linalg.eigh(reduced.T @ reduced)[1]).T[::-1][:AXES]


@dataclass(frozen=True, eq=False)
class Tree:
    """Splits of feature space, with nodes numbered as in ``Cells``, and the mean of the sample at each.

    ``leaves`` is the last node of each point of the sample.
    """

    axes: np.ndarray
    splits: np.ndarray
    limits: np.ndarray
    centres: np.ndarray
    leaves: np.ndarray

    @classmethod
    def grow(cls, sample: np.ndarray, depth: int) -> "Tree":
        """Split each cell at its mean, across its widest axis. An empty cell keeps its parent's centre."""
        with one_blas_thread:
            axes = _principal_axes(sample)
            keys = axes @ sample.T
        count, each = 2 << depth, np.arange(len(sample))
        splits, limits, nodes = np.zeros(count, np.uint32), np.zeros(count), np.ones(len(sample), np.intp)
        powers = np.vstack([np.ones(len(sample)), keys, keys**2])
        for level in range(depth):
            here = np.arange(1 << level, 2 << level)
            totals = np.column_stack([np.bincount(nodes, power, 2 << level)[here] for power in powers])
            counts, sums, squares = np.hsplit(totals, [1, 1 + len(axes)])
            means = sums / counts.clip(1)
            splits[here] = (squares - sums * means).argmax(axis=1)
            limits[here] = means[here - here[0], splits[here]]
            nodes = 2 * nodes + (keys[splits[nodes], each] > limits[nodes])

        totals = np.column_stack([np.bincount(nodes, band, count) for band in (powers[0], *sample.T)])
        for level in reversed(range(depth)):
            here = np.arange(1 << level, 2 << level)
            totals[here] = totals[2 * here] + totals[2 * here + 1]
        centres = totals[:, 1:] / totals[:, :1].clip(1)
        for node in np.flatnonzero(totals[:, 0] == 0):
            centres[node] = centres[node // 2]
        axes, limits, centres = (each.astype(np.float32, "C") for each in (axes, limits, centres))
        return cls(axes, splits, limits, centres, nodes)


class Plan(NamedTuple):
    """For each cell of one level of a tree: the degree of its series, and whether each pair has one."""

    degrees: np.ndarray
    listed: np.ndarray


def _pairs_needed(machine: Machine, cells: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """For each cell, the pairs of the classes that the sample has in it; all, where it has few points."""
    present = np.zeros((count, machine.classes), bool)
    present[cells, labels] = True
    present[np.bincount(cells, minlength=count) <= 2] = True
    return present[:, machine.pairs[:, 0]] | present[:, machine.pairs[:, 1]] | (len(machine.pairs) < FOUR)


def plan(
    machine: Machine,
    tree: Tree,
    sample: np.ndarray,
    labels: np.ndarray,
    allowed_tail: np.ndarray,
    pixels: int,
    fallback: float,
) -> Plan | None:
    """The cells that decide ``pixels`` pixels soonest; None if none pay.

    ``allowed_tail`` is the root of the Poisson tail up to which each point of the sample would be settled,
    and ``fallback`` is the cost of one that is not.
    """
    bands, best, choice = sample.shape[1], 0.8 * pixels * fallback, None
    for depth in DEPTHS:
        count, nodes = 1 << depth, tree.leaves >> (DEPTHS[-1] - depth)
        listed = _pairs_needed(machine, nodes - count, labels, count)
        # The centres were fitted to this very sample, so other pixels lie somewhat farther out.
        offsets, members = sample - tree.centres[nodes], np.bincount(nodes - count, minlength=count)
        squared = np.einsum("ij,ij->i", offsets, offsets) * (1 + 4 / members[nodes - count])
        term, pairs, costs = np.exp(-squared), listed.sum(axis=1), []
        tail, sorting = 1 - term, sorting_cost(machine) * (1 + count / 2048)
        for degree in range(1, MAX_DEGREE + 1):
            terms = math.comb(bands + degree, degree)
            if terms > MAX_TERMS or terms * (pairs + -pairs % FOUR).sum() > MAX_SERIES:
                break
            term = term * squared / degree
            tail = (tail - term).clip(1e-30)
            unsettled = np.bincount(nodes - count, 1 / (1 + (allowed_tail**2 / tail) ** 1.5), count)
            # Each cell's last queue is half empty, once in a chunk.
            per_sample = (members + 1) * series_cost(terms, pairs) + 1.3 * unsettled * fallback
            costs.append(per_sample * pixels / len(sample) + building_cost(machine, terms))
            if (cost := np.min(costs, axis=0).sum() + pixels * sorting) < best:
                degrees = np.argmin(costs, axis=0) + 1
                degrees[members <= 2] = degrees.max()
                best, choice = cost, Plan(degrees, listed)
    return choice


def build(
    machine: Machine,
    scaler: Scaler,
    vectors: np.ndarray,
    norms: np.ndarray,
    errors: np.ndarray,
    tree: Tree,
    chosen: Plan,
    threads: int | None,
) -> Cells:
    """The series of a level of cells. ``scaler`` leads from pixels to the ``vectors`` and the tree.

    For each pair, ``norms`` is at least its function's, and ``errors`` bounds a sum of its terms in float64.
    """
    degrees, listed = chosen
    count, bands, lanes = len(degrees), vectors.shape[1], lane_count(np.float64)
    terms, centres = Terms.up_to(int(degrees.max()), bands), tree.centres[count : 2 * count]
    sizes = np.array([math.comb(bands + degree, degree) for degree in degrees.tolist()])
    counts, places = listed.sum(axis=1), listed.cumsum(axis=1) - 1
    starts = np.append(0, (sizes * -(-counts // FOUR)).cumsum())
    series, rest = np.zeros((starts[-1], FOUR), np.float32), np.zeros(listed.shape, np.float32)

    def fill(pair: int) -> None:
        own = machine.columns == pair
        weighted = vectors[machine.rows[own]], machine.weights[own]
        work = empty_block(bands, np.float64), table_for(terms, np.float64)
        for degree in np.unique(degrees[listed[:, pair]]).tolist():
            scales, alike = factors(degree, bands), np.flatnonzero(listed[:, pair] & (degrees == degree))
            for cells in np.split(alike, range(lanes, len(alike), lanes)):
                sums, place = empty_block(len(scales), np.float64), places[cells, pair]
                around = centres[np.resize(cells, lanes)].T.astype(np.float64, "C")
                project(around, *weighted, terms, degree, *work, sums)
                sums = sums[:, : len(cells)]
                rows = starts[cells] + place // FOUR * len(scales) + np.arange(len(scales))[:, None]
                series[rows, place % FOUR] = coefficients = sums * scales[:, None]
                kept = (np.sqrt((sums * coefficients).sum(axis=0)) * (1 - 1e-6) - errors[pair]).clip(0)
                rest[cells, place] = 1.01 * np.sqrt(norms[pair] ** 2 - kept**2)

    list(thread_map(fill, range(len(machine.pairs)), threads))
    # By Cauchy and Schwarz the terms' sizes add up to at most the norm, and each is rounded this often.
    roundings = sizes.max() + (degrees.max() + 2) * (bands + 6) + 20 + REACH * math.sqrt(bands)
    floors, pairs = norms * roundings * 2.0**-24 + errors, np.argsort(~listed, axis=1, kind="stable")
    where = scaler, tree.axes, tree.splits, tree.limits, centres
    return Cells(*where, degrees, terms, np.ascontiguousarray(pairs), counts, starts, series, rest, floors)
