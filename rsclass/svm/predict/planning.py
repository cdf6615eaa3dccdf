"""Choosing the cells for the pixels to be classified, if that saves time.

Costs are counted in multiplications of one lane.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rsclass.base.threads import one_blas_thread
from rsclass.svm.kernel import rough_median
from rsclass.svm.machine import Machine
from rsclass.svm.predict.cells import LEAST_DEPTH

DEPTHS = LEAST_DEPTH, 7, 8  # the time changes little from one depth to the next
AXES = 8
MAX_DEGREE = 8
MAX_TERMS = 2400
FEW_TERMS = 50  # a lower degree that saves no more is not worth a table of its own
MAX_SERIES = 2**23  # numbers in all the series together: 32 MB
DIRECTION_GAIN = 1.7  # by which a pixel's direction usually narrows its bound
REACH = 100  # no centre lies farther from the origin in any band, which bounds the rounding of pixels near it


def direct_cost(machine: Machine) -> float:
    """The cost of one pixel when every support vector is evaluated."""
    return machine.vectors.size + 7 * len(machine.vectors) + 3 * len(machine.weights)


def sorting_cost(machine: Machine) -> float:
    return 900 + 30 * machine.vectors.shape[1]


def series_cost(terms: Any, bands: int = 0) -> Any:
    """The cost of one pixel's series for one pair, with its vote, and a bound by direction over ``bands``."""
    return 1.2 * terms + 2 * bands + 60


def building_cost(machine: Machine, terms: Any, weights: Any) -> Any:
    """The cost of making series from so many weights."""
    return weights * (6 * terms + 12 * machine.vectors.shape[1])


def may_save_time(machine: Machine, pixels: int, fallback: float) -> bool:
    """Whether a short series could save more time than planning it takes, if a pixel costs ``fallback``."""
    bands, least = machine.vectors.shape[1], machine.classes - 1
    saving = pixels * (fallback - 2 * sorting_cost(machine) - least * series_cost(4 * bands, bands))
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


class Sample(NamedTuple):
    """Some ``points``, and by (point, rival) the ``pairs`` of their winners.

    ``allowed`` is the root of the Poisson tail up to which each of those would be certain.
    """

    points: np.ndarray
    pairs: np.ndarray
    allowed: np.ndarray


def plan(machine: Machine, tree: Tree, sample: Sample, pixels: int, fallback: float) -> np.ndarray | None:
    """The cells that decide ``pixels`` pixels soonest, if one that they do not settle costs ``fallback``.

    They are given as the degree of each series by (cell, pair), 0 for none. None if no cells pay.
    """
    bands, best, choice = sample.points.shape[1], 0.8 * pixels * fallback, None
    terms = np.array(
        [count for p in range(MAX_DEGREE + 1) if (count := math.comb(bands + p, p)) <= MAX_TERMS]
    )
    for depth in DEPTHS:
        degrees, cost = _plan_level(machine, tree, depth, sample, terms, pixels, fallback)
        # The queues of many cells outgrow the cache.
        cost += pixels * (sorting_cost(machine) + len(degrees) * bands / 7)
        if terms[degrees].sum() > MAX_SERIES:
            break
        levelled_off = choice is not None and cost > 0.85 * best
        if cost < best:
            best, choice = cost, degrees
        if levelled_off:
            break
    return choice


def _plan_level(
    machine: Machine, tree: Tree, depth: int, sample: Sample, terms: np.ndarray, pixels: int, fallback: float
) -> tuple[np.ndarray, float]:
    """The degrees for one level, and their cost. ``terms`` counts those of each degree."""
    shape, nodes = (1 << depth, len(machine.pairs)), tree.leaves >> (DEPTHS[-1] - depth)
    cells, weight = nodes - shape[0], pixels / len(nodes)
    members, places = np.bincount(cells, minlength=shape[0]), cells[:, None] * shape[1] + sample.pairs

    def by_place(values: np.ndarray) -> np.ndarray:
        return np.bincount(places.ravel(), values.ravel(), math.prod(shape)).reshape(shape)

    # The centres were fitted to this very sample, so other pixels lie somewhat farther out.
    offsets = sample.points - tree.centres[nodes]
    squared = np.einsum("ij,ij->i", offsets, offsets) * (1 + 4 / members[cells])
    risks = _risks(squared, sample.allowed, len(terms))
    # Each cell's last queue is half empty, once in a chunk.
    uses = (members[:, None] + 1) * weight * series_cost(terms[:, None, None], offsets.shape[1])
    prices = uses + building_cost(
        machine, terms[:, None, None], np.bincount(machine.columns, minlength=shape[1])
    )
    penalty, risk = 1.3 * weight * fallback, risks[-1]
    for _ in range(2):  # a pair's risk counts as far as the point's other pairs are certain
        others = np.prod(1 - risk, axis=1, keepdims=True) / (1 - risk)
        degrees = 1 + np.argmin(
            prices[1:] + penalty * np.array([by_place(each * others) for each in risks[1:]]), 0
        )
        risk = np.take_along_axis(risks, degrees.ravel()[places][None], 0)[0]

    # A cell gets the pairs of the classes that the sample has there. As Good and Turing found, unseen classes
    # have about as many points as those that were seen once. A cell that is nearly empty gets all pairs.
    seen, rare = by_place(np.ones(places.shape)), members <= 2
    lacking = 0.1 + 0.5 * (seen == 1).sum(axis=1) / sample.pairs.shape[1]
    usual = degrees.max(axis=1)[cells].mean().round()
    degrees = in_couples(np.where(rare[:, None], int(usual), degrees * (seen > 0)), terms)
    risk = np.take_along_axis(risks, degrees.ravel()[places][None], 0)[0]
    unsettled = (1 - np.prod(1 - risk, axis=1)).sum() + lacking.sum()
    return degrees, np.take_along_axis(prices, degrees[None], 0)[0][degrees > 0].sum() + penalty * unsettled


def _risks(squared: np.ndarray, allowed: np.ndarray, degrees: int) -> np.ndarray:
    """By (degree, point, rival), roughly the chance that a pair is not certain for such a pixel."""
    terms = np.cumprod([np.exp(-squared), *(squared / degree for degree in range(1, degrees))], axis=0)
    tails = (1 - terms.cumsum(axis=0)).clip(1e-15)
    spare = (allowed.clip(max=1e3) ** 3).astype(np.float32) * (tails**-1.5).astype(np.float32)[:, :, None]
    return 1 / (1.0001 + spare)


def in_couples(degrees: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Give one degree to each couple of a cell's series, which are summed from the highest degree down.

    A couple also takes the degree of the one before, where changing the degree would cost more than it saves.
    """
    order = np.argsort(-degrees, axis=1, kind="stable")
    falling = np.take_along_axis(degrees, order, 1)
    for place in range(1, degrees.shape[1]):
        before, own = falling[:, place - 1], falling[:, place]
        second_of_couple = place % 2 == 1
        same = (own > 0) & (second_of_couple | (terms[before] - terms[own] < FEW_TERMS))
        own[same] = before[same]
    return np.take_along_axis(falling, order.argsort(axis=1), 1)
