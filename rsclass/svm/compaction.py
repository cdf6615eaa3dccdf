"""Choosing and building the cells of ``cells`` for the pixels at hand, where they pay."""

import math
from dataclasses import dataclass

import numpy as np

from rsclass.parallel import thread_map
from rsclass.svm.cells import BATCH, Cells, Queues, Terms, project
from rsclass.svm.lanes import aligned, lane_count
from rsclass.svm.machine import Machine
from rsclass.svm.pixels import Frame

DEPTHS = range(5, 10)
DEGREES = range(1, 9)
MAX_TERMS = 1000
MAX_SERIES = 2**23  # numbers in all the series together: 32 MB


def direct_cost(machine: Machine) -> float:
    """A pixel by every vector. Costs are counted in multiplications of one lane."""
    return machine.vectors.size + 7 * len(machine.vectors) + 3 * len(machine.weights)


def _cell_cost(machine: Machine, terms: int) -> float:
    return 800 + 60 * machine.vectors.shape[1] + (terms + 30) * (len(machine.pairs) + 1.5)


def may_pay(machine: Machine, pixels: int) -> bool:
    """Whether even the shortest series could repay the planning."""
    shortest = machine.vectors.shape[1] + 1
    saving = pixels * (direct_cost(machine) - 2 * _cell_cost(machine, 3 * shortest))
    planning = 1e9 + 8 * len(machine.vectors) * direct_cost(machine)
    return saving > planning and shortest <= 64 and len(machine.pairs) <= 500


@dataclass(frozen=True, eq=False)
class Tree:
    """Splits of feature space, with nodes numbered as in ``Cells``, and the mean of the sample at each."""

    splits: np.ndarray
    limits: np.ndarray
    centres: np.ndarray

    @classmethod
    def grow(cls, sample: np.ndarray, depth: int) -> "Tree":
        """Split each cell at its mean, across its widest band. An empty cell keeps its parent's centre."""
        tree = cls(
            np.zeros(2 << depth, np.intp), np.zeros(2 << depth), np.zeros((2 << depth, sample.shape[1]))
        )
        nodes, bands = np.ones(len(sample), np.intp), np.ascontiguousarray(sample.T)
        for level in range(depth + 1):
            here = np.arange(1 << level, 2 << level)
            counts = np.bincount(nodes, minlength=2 << level)[here, None]
            sums, squares = (
                np.column_stack([np.bincount(nodes, band, 2 << level)[here] for band in power])
                for power in (bands, bands**2)
            )
            tree.centres[here] = np.where(counts > 0, sums / counts.clip(1), tree.centres[here // 2])
            tree.splits[here] = (squares - sums * tree.centres[here]).argmax(axis=1)
            tree.limits[here] = tree.centres[here, tree.splits[here]]
            nodes = tree.descend(nodes, sample)
        return tree

    def descend(self, nodes: np.ndarray, points: np.ndarray) -> np.ndarray:
        return 2 * nodes + (points[np.arange(len(points)), self.splits[nodes]] > self.limits[nodes])


def plan(
    machine: Machine, tree: Tree, probes: np.ndarray, leeway: np.ndarray, pixels: int
) -> tuple[int, int] | None:
    """The depth and degree that decide ``pixels`` pixels soonest, or None if the plain way does.

    ``leeway`` is the root of the Poisson tail up to which each of the ``probes`` would still be settled.
    """
    bands, direct = probes.shape[1], direct_cost(machine)
    best, choice = 0.8 * pixels * direct, None
    nodes = np.ones(len(probes), np.intp)
    for depth in range(1, DEPTHS[-1] + 1):
        nodes = tree.descend(nodes, probes)
        squared = np.square(probes - tree.centres[nodes]).sum(axis=1)
        term = np.exp(-squared)
        tail = 1 - term
        for degree in DEGREES:
            term = term * squared / degree
            tail = tail - term
            terms = math.comb(bands + degree, degree)
            if depth not in DEPTHS or terms > MAX_TERMS or terms * len(machine.pairs) << depth > MAX_SERIES:
                break
            unsettled = (1.1 * tail >= leeway**2).mean()
            building = 18 * len(machine.weights) * terms << depth
            cost = building + pixels * (
                _cell_cost(machine, terms) * (1 + 2**depth / 4096) + 2 * unsettled * direct
            )
            if cost < best:
                best, choice = cost, (depth, degree)
    return choice


def build(
    machine: Machine,
    frame: Frame,
    vectors: np.ndarray,
    norms: np.ndarray,
    tree: Tree,
    depth: int,
    degree: int,
    threads: int | None,
) -> Cells:
    """The series of the cells at ``depth``. ``frame`` leads from pixels to the ``vectors`` and the tree."""
    count, bands, lanes = 1 << depth, vectors.shape[1], lane_count(np.float64)
    terms, centres, weighted = (
        Terms.up_to(degree, bands),
        tree.centres[count : 2 * count],
        vectors[machine.rows],
    )

    def series_of(start: int) -> np.ndarray:
        series = aligned((len(machine.pairs), len(terms.factors), lanes), np.float64)
        series.fill(0)
        block, monomials = aligned((bands, lanes), np.float64), aligned((terms.stored + 1, lanes), np.float64)
        project(
            centres[start : start + lanes].T.copy(),
            weighted,
            machine.columns,
            machine.weights,
            terms,
            block,
            monomials,
            series,
        )
        return (series.transpose(2, 0, 1) * terms.factors).astype(np.float32, order="C")

    series = np.concatenate(list(thread_map(series_of, range(0, count, lanes), threads)))
    splits = tree.splits[:count]
    limits = frame.origin[splits] + tree.limits[:count] / frame.scale[splits]
    # By Cauchy and Schwarz the terms' sizes add up to at most the norm, and each is rounded this often.
    roundings = len(terms.factors) + (degree + 2) * (bands + 6) + 10
    floors = norms * roundings * 2.0**-24
    return Cells(
        splits.astype(np.uint32),
        limits,
        frame.origin + centres / frame.scale,
        frame.scale,
        terms,
        series,
        1.01 * norms,
        floors,
    )


def queues_for(cells: Cells) -> Queues:
    (count, bands), lanes = cells.centres.shape, lane_count(np.float32)
    blocks = aligned((count, bands, lanes), np.float32)
    blocks.fill(0)
    monomials, totals = (
        aligned((rows, lanes), np.float32) for rows in (cells.terms.stored + 1, len(cells.norms))
    )
    return Queues(
        blocks,
        np.empty((count, lanes), np.intp),
        np.zeros(count, np.intp),
        np.empty(BATCH, np.uint32),
        monomials,
        totals,
    )
