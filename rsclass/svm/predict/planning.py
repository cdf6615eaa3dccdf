"""Choosing and building the cells for the pixels to be classified, if that saves time.

Costs are counted in multiplications of one lane.
"""

import math
from dataclasses import dataclass

import numpy as np

from rsclass.base.threads import thread_map
from rsclass.svm.blocks import Scaler, empty_block
from rsclass.svm.machine import Machine
from rsclass.svm.predict.cells import Cells
from rsclass.svm.predict.series import TRIO, Terms, factors, project, tables_for
from rsclass.svm.simd import aligned_empty, lane_count

DEPTHS = range(5, 10)
MAX_DEGREE = 8
MAX_TERMS = 2000
MAX_SERIES = 2**23  # numbers in all the series together: 32 MB
REACH = 100  # no centre lies farther from the origin in any band, which bounds the rounding of pixels near it


def direct_cost(machine: Machine) -> float:
    """The cost of one pixel when every support vector is evaluated."""
    return machine.vectors.size + 7 * len(machine.vectors) + 3 * len(machine.weights)


def _sorting_cost(machine: Machine) -> float:
    return 500 + 50 * machine.vectors.shape[1]


def _term_cost(machine: Machine) -> float:
    return 1.5 * TRIO * -(-len(machine.pairs) // TRIO)


def may_save_time(machine: Machine, pixels: int) -> bool:
    """Whether a short series could save more time than planning it takes."""
    bands, direct = machine.vectors.shape[1], direct_cost(machine)
    saving = pixels * (direct - 2 * _sorting_cost(machine) - 6 * bands * _term_cost(machine))
    return (
        saving > 1e9 + (20_000 + 6 * len(machine.vectors)) * direct
        and bands < 62
        and len(machine.pairs) <= 500
    )


@dataclass(frozen=True, eq=False)
class Tree:
    """Splits of feature space, with nodes numbered as in ``Cells``, and the mean of the sample at each.

    ``leaves`` is the last node of each point of the sample.
    """

    splits: np.ndarray
    limits: np.ndarray
    centres: np.ndarray
    leaves: np.ndarray

    @classmethod
    def grow(cls, sample: np.ndarray) -> "Tree":
        """Split each cell at its mean, across its widest band. An empty cell keeps its parent's centre."""
        count, each = 2 << DEPTHS[-1], np.arange(len(sample))
        splits, limits = np.zeros(count, np.uint32), np.zeros(count)
        centres = np.zeros((count, sample.shape[1]))
        nodes, bands = np.ones(len(sample), np.intp), np.ascontiguousarray(sample.T)
        powers = np.vstack([np.ones(len(sample)), bands, bands**2])
        for level in range(DEPTHS[-1] + 1):
            if level:
                nodes = 2 * nodes + (sample[each, splits[nodes]] > limits[nodes])
            here = np.arange(1 << level, 2 << level)
            totals = np.column_stack([np.bincount(nodes, power, 2 << level)[here] for power in powers])
            counts, sums, squares = np.hsplit(totals, [1, 1 + len(bands)])
            centres[here] = np.where(counts > 0, sums / counts.clip(1), centres[here // 2])
            splits[here] = (squares - sums * centres[here]).argmax(axis=1)
            limits[here] = centres[here, splits[here]]
        return cls(splits, limits.astype(np.float32), centres.astype(np.float32), nodes)


def plan(
    machine: Machine, tree: Tree, sample: np.ndarray, allowed_tail: np.ndarray, pixels: int
) -> np.ndarray | None:
    """A degree for each cell of the level that decides ``pixels`` pixels soonest; None if no level pays.

    ``allowed_tail`` is the root of the Poisson tail up to which each point of the sample would be settled.
    """
    bands, direct = sample.shape[1], direct_cost(machine)
    best, choice = 0.8 * pixels * direct, None
    for depth in DEPTHS:
        count, nodes = 1 << depth, tree.leaves >> (DEPTHS[-1] - depth)
        # The centres were fitted to this very sample, so other pixels lie somewhat farther out.
        offsets, members = sample - tree.centres[nodes], np.bincount(nodes - count, minlength=count)
        squared = np.einsum("ij,ij->i", offsets, offsets) * (1 + 4 / members[nodes - count])
        term, costs = np.exp(-squared), []
        tail = 1 - term
        for degree in range(1, MAX_DEGREE + 1):
            terms = math.comb(bands + degree, degree)
            if terms > MAX_TERMS or terms * len(machine.pairs) * count > MAX_SERIES:
                break
            term = term * squared / degree
            tail = (tail - term).clip(1e-30)
            unsettled = np.bincount(nodes - count, 1 / (1 + (allowed_tail**2 / tail) ** 1.5), count)
            # Each cell's last queue is half empty, once in a chunk.
            costs.append((members + 1) * terms * _term_cost(machine) + 1.5 * unsettled * direct)
            per_pixel = np.min(costs, axis=0).sum() / len(sample) + _sorting_cost(machine) * (
                1 + count / 2048
            )
            cost = 9 * len(machine.weights) * terms * count + pixels * per_pixel
            if cost < best:
                best, choice = cost, np.where(members > 2, np.argmin(costs, axis=0) + 1, degree)
    return choice


def build(
    machine: Machine,
    scaler: Scaler,
    vectors: np.ndarray,
    norms: np.ndarray,
    tree: Tree,
    degrees: np.ndarray,
    threads: int | None,
) -> Cells:
    """The series of a level of cells. ``scaler`` leads from pixels to the ``vectors`` and the tree."""
    count, bands, lanes = len(degrees), vectors.shape[1], lane_count(np.float64)
    terms, centres = Terms.up_to(degrees.max(), bands), tree.centres[count : 2 * count]
    weighted = vectors[machine.rows]
    trios, scales = -(-len(machine.pairs) // TRIO), factors(terms)
    series = np.zeros((count, trios, len(scales), TRIO), np.float32)

    def fill(cells: np.ndarray) -> None:
        sums = aligned_empty((TRIO * trios, len(scales), lanes), np.float64)
        sums.fill(0)
        around = centres[cells].T.astype(np.float64, "C")
        work = empty_block(bands, np.float64), tables_for(terms, np.float64)
        project(around, weighted, machine.columns, machine.weights, terms, degrees[cells].max(), *work, sums)
        series[cells] = (sums * scales[:, None]).reshape(trios, TRIO, -1, lanes).transpose(3, 0, 2, 1)

    list(thread_map(fill, np.argsort(-degrees, kind="stable").reshape(-1, lanes), threads))
    # By Cauchy and Schwarz the terms' sizes add up to at most the norm, and each is rounded this often.
    roundings = len(scales) + (degrees.max() + 2) * (bands + 6) + 20 + REACH * math.sqrt(bands)
    floors = norms * roundings * 2.0**-24
    return Cells(scaler, tree.splits, tree.limits, centres, degrees, terms, series, 1.01 * norms, floors)
