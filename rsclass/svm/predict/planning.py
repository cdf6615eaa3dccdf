"""Choosing the cells for the pixels to be classified, if that saves time.

Costs are counted in multiplications of one lane.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rsclass.base.threads import one_blas_thread
from rsclass.svm.kernel import rough_median
from rsclass.svm.machine import Machine
from rsclass.svm.predict.cells import LEAST_DEPTH
from rsclass.svm.predict.series import FOUR

DEPTHS = range(LEAST_DEPTH, 10)
AXES = 8
MAX_DEGREE = 8
MAX_TERMS = 2400
MAX_SERIES = 2**23  # numbers in all the series together: 32 MB
DIRECTION_GAIN = 1.7  # by which a pixel's direction usually narrows its bound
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


def direction_pays(machine: Machine, pixels: int, fallback: float) -> bool:
    """Whether a bound by direction repays its moments. It spares a few pixels in a hundred."""
    moments = 8 * (machine.vectors.shape[1] + 6) * np.square(np.bincount(machine.columns)).sum()
    return bool(0.02 * pixels * fallback > moments + 5e8)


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
        single = partial(np.ascontiguousarray, dtype=np.float32)
        return cls(single(axes), splits, single(limits), single(centres), nodes)


class Plan(NamedTuple):
    """For each cell of one level of a tree: the degree of its series, and whether each pair has one."""

    degrees: np.ndarray
    listed: np.ndarray


def _pair_choices(
    machine: Machine, cells: np.ndarray, labels: np.ndarray, count: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The pairs that each cell might list, and how many points like the sample's would then lack theirs.

    They are all pairs, or those of the classes that the sample has there. As Good and Turing found, unseen
    classes have about as many points as those that were seen once.
    """
    seen = np.bincount(cells * machine.classes + labels, minlength=count * machine.classes).reshape(count, -1)
    few = (seen[:, machine.pairs].sum(axis=2) > 0) | (seen.sum(axis=1, keepdims=True) <= 2)
    lacking = 0.1 + 0.5 * (seen == 1).sum(axis=1)
    return [(few, lacking), (np.ones_like(few), np.zeros(count))]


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
        cells, each = nodes - count, np.arange(count)
        pair_choices = _pair_choices(machine, cells, labels, count)
        # The centres were fitted to this very sample, so other pixels lie somewhat farther out.
        offsets, members = sample - tree.centres[nodes], np.bincount(cells, minlength=count)
        squared = np.einsum("ij,ij->i", offsets, offsets) * (1 + 4 / members[cells])
        term, costs, degrees, lists = np.exp(-squared), [], [], []
        tail = 1 - term
        for degree in range(1, MAX_DEGREE + 1):
            if (terms := math.comb(bands + degree, degree)) > MAX_TERMS:
                break
            term = term * squared / degree
            tail = (tail - term).clip(1e-30)
            unsettled = np.bincount(cells, 1 / (1 + (allowed_tail**2 / tail) ** 1.5), count)
            for listed, lacking in pair_choices:
                pairs = listed.sum(axis=1)
                if terms * (pairs + -pairs % FOUR).sum() <= MAX_SERIES:
                    # Each cell's last queue is half empty, once in a chunk.
                    cost = (members + 1) * series_cost(terms, pairs) + 1.3 * (unsettled + lacking) * fallback
                    costs.append(cost * pixels / len(sample) + building_cost(machine, terms))
                    degrees.append(degree)
                    lists.append(listed)
        if not costs:
            break
        picks = np.argmin(costs, axis=0)
        picks[members <= 2] = picks.max()
        # The queues of many cells outgrow the cache.
        total = np.min(costs, axis=0).sum() + pixels * (sorting_cost(machine) + count * bands / 7)
        if total < best:
            best, choice = total, Plan(np.array(degrees)[picks], np.array(lists)[picks, each])
        elif choice:  # more cells only cost more from here on
            break
    return choice
