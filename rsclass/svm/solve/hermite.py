"""A pass through one series for the bulk of the samples, where there are few bands: a fast Gauss transform.

By Mehler's formula the kernel is a sum of products of Hermite functions, which fall off geometrically over a
cloud of points. A few thousand terms give the kernel between most samples as precisely as float32 does. The
work is then terms x (targets + sources), and only outliers meet the kernel itself. docs/exactness.md derives
the bound.

A term's *order* is the sum over the principal axes of its degree times the axis's ``strides``.
"""

import math
from typing import NamedTuple

import numpy as np

from rsclass.base.jit import compiled, inlined
from rsclass.svm.kernel import GROUP, kernel_scale
from rsclass.svm.simd import exp2_negative, filled, lane_count, load, store, total_of
from rsclass.svm.solve.passes import PART_COST, subtract_sums
from rsclass.svm.solve.pool import SolverPool
from rsclass.svm.solve.smo import gather

MOST_BANDS = 16
MOST_TERMS = 30_000
ORDERS = 200
DECAY = 0.2  # each order lowers a term's mean square by the factor exp(-DECAY)
ERROR = 2.0**-22  # of a kernel value
LEAST_GAIN = 2e7  # multiplications, to repay the three calls
FARTHEST = 50  # past an envelope of 2^-50, the functions would near the ends of float32's range
TABLE_COST = 500  # multiplications for a point, besides its terms
TILE = 4  # blocks of sources that are projected together


class Table(NamedTuple):
    """Hermite functions of some axes, by rising order. The first is the constant.

    Each other is ``factors[0]`` times an axis times an earlier one, less ``factors[1]`` times a still earlier
    one. ``links`` has that axis and those two.
    """

    orders: np.ndarray
    links: np.ndarray
    factors: np.ndarray

    @classmethod
    def of(cls, strides: np.ndarray, axes: range, limit: int) -> "Table":
        found: list[tuple[int, tuple[int, ...]]] = [(0, ())]  # an order, and an axis for each degree
        for axis, stride in zip(axes, strides[axes].tolist(), strict=True):
            found = [
                (order + n * stride, word + (axis,) * n)
                for order, word in found
                for n in range((limit - 1 - order) // stride + 1)
            ]
        orders, words = zip(*sorted(found), strict=True)
        number, size = (
            {word: i for i, word in enumerate(words)},
            len(words) + GROUP,
        )  # a last group gets zeros
        links, factors = np.zeros((size, 3), np.uint64), np.zeros((size, 2), np.float32)
        for i, word in enumerate(words[1:], 1):
            degree, ratio = word.count(word[-1]), math.exp(-DECAY * strides[word[-1]])
            links[i] = word[-1], number[word[:-1]], number[word[:-2]]
            factors[i] = math.sqrt((1 - ratio**2) / degree), ratio * math.sqrt(1 - 1 / degree)
        return cls(np.array(orders), links, factors)

    def first(self, count: int) -> "Table":
        return Table(self.orders[:count], self.links[:count], self.factors[:count])


class Terms(NamedTuple):
    """Each term is a function of the ``wide`` axes times one of the ``narrow`` ones.

    Group g of four narrow ones goes with the first ``lengths[g]`` wide ones. All share the factor 2^-s, where
    s is the point's squares times ``envelope``.
    """

    wide: Table
    narrow: Table
    envelope: np.ndarray
    lengths: np.ndarray

    def below(self, order: int) -> "Terms":
        """Every term below an ``order``, and the few that fill up their groups."""
        lengths = np.searchsorted(self.wide.orders, order - self.narrow.orders[::GROUP])
        lengths = lengths[lengths > 0]
        return Terms(
            self.wide.first(lengths[0]), self.narrow.first(GROUP * len(lengths)), self.envelope, lengths
        )


class Series(NamedTuple):
    """Samples along their principal axes, in units where the kernel is exp(-distance²/2).

    A sample's entry in ``needs`` is an order from which its terms may be left out. ``counts`` has the number
    of terms below each order, and ``scale`` the square of the constant that the functions lack.
    """

    points: np.ndarray
    needs: np.ndarray
    counts: np.ndarray
    terms: Terms
    scale: float

    @classmethod
    def of(cls, rows: np.ndarray) -> "Series":
        """``rows`` are scaled for the kernel, and in a random order."""
        few = rows[:2000].astype(np.float64).clip(-30, 30) / kernel_scale(0.5)
        few = few[np.argsort(np.square(few - np.median(few, axis=0)).sum(axis=1))[: len(few) * 19 // 20 + 1]]
        centre = few.mean(axis=0)
        variances, axes = np.linalg.eigh(np.einsum("ij,ik->jk", few - centre, few - centre) / len(few))
        # These ratios make the functions the kernel's eigenfunctions over a normal cloud, a little narrower.
        spreads = 0.5 * variances[::-1].clip(1e-9)
        strides = np.ceil(2 * np.arcsinh(0.5 / np.sqrt(spreads)) / DECAY).astype(int)
        ratios = np.exp(-DECAY * strides)
        # An outlier stays one when it is clipped, and no longer overflows.
        points = (rows.clip(-1e4, 1e4).astype(np.float64) / kernel_scale(0.5) - centre) @ axes[:, ::-1]

        counts = _count_terms(strides)
        counts = counts[counts <= MOST_TERMS]
        limit, bands = len(counts) - 1, len(strides)
        split = min(
            range(1, bands + 1),
            key=lambda k: _count_terms(strides[:k])[limit] + _count_terms(strides[k:])[limit],
        )
        tables = Table.of(strides, range(split), limit), Table.of(strides, range(split, bands), limit)
        terms = Terms(*tables, ((1 - ratios) / math.log(4)).astype(np.float32), np.empty(0, np.intp))
        needs = _needed_orders(points, ratios).clip(1, limit + 1).astype(np.intp)
        needs[np.square(points) @ terms.envelope > FARTHEST] = limit + 1
        return cls(points.astype(np.float32), needs, counts, terms, np.sqrt(1 - ratios**2).prod())

    def subset(self, chosen: np.ndarray) -> "Series":
        return self._replace(points=self.points.take(chosen, axis=0), needs=self.needs[chosen])

    def subtract_sums(
        self,
        rows: np.ndarray,
        targets: np.ndarray,
        sources: np.ndarray,
        weights: np.ndarray,
        residuals: np.ndarray,
        pool: SolverPool,
    ) -> None:
        """As the function of this name, through the series of whichever order saves most work."""
        near_targets, near_sources = 16 * self._served(targets[::16]), self._served(sources)
        saved = near_targets * near_sources * (rows.shape[1] + 8)
        gains = saved - (self.counts + TABLE_COST) * (near_targets + 2 * near_sources)
        order = int(gains.argmax())
        if gains[order] >= LEAST_GAIN:
            near, plain = self.needs[targets] <= order, self.needs[sources] <= order
            bulk, targets = targets.compress(near), targets.compress(~near)
            subtract_sums(rows, bulk, sources[~plain], weights[~plain], residuals, pool)
            self._subtract_series(order, bulk, sources[plain], weights[plain], residuals, pool)
        subtract_sums(rows, targets, sources, weights, residuals, pool)

    def _served(self, samples: np.ndarray) -> np.ndarray:
        """For how many of the ``samples`` each order is enough."""
        return np.bincount(self.needs[samples], minlength=len(self.counts) + 1).cumsum()[:-1]

    def _subtract_series(
        self,
        order: int,
        targets: np.ndarray,
        sources: np.ndarray,
        weights: np.ndarray,
        residuals: np.ndarray,
        pool: SolverPool,
    ) -> None:
        terms = self.terms.below(order)
        lanes, count = lane_count(np.float32), GROUP * int(terms.lengths.sum())
        height = len(terms.wide.links) + len(terms.narrow.links) + self.points.shape[1]
        step = TILE * lanes * int(PART_COST / (TILE * lanes * (count + TABLE_COST)) + 1)
        factors = np.append(weights, np.zeros(TILE * lanes)).astype(np.float32)
        parts = np.zeros((len(sources) // step + 1, count))

        def room() -> np.ndarray:
            return pool.scratch(TILE * height * lanes, factors.dtype).reshape(TILE, height, lanes)

        pool.share(
            lambda a, b: _project(self.points, sources[a:b], factors[a:], terms, room(), parts[a // step]),
            len(sources),
            step,
        )
        series = (parts.sum(axis=0) * self.scale).astype(np.float32).reshape(-1, GROUP)
        pool.share(
            lambda a, b: _evaluate(self.points, targets[a:b], series, terms, room()[0], residuals),
            len(targets),
            step,
        )


def _count_terms(strides: np.ndarray) -> np.ndarray:
    """The number of terms below each order."""
    counts = np.sign(np.arange(ORDERS, dtype=float))
    for stride in strides:
        counts = np.convolve(counts, np.arange(ORDERS) % stride == 0)[:ORDERS]
    return counts


def _needed_orders(points: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """For each point, an order from which its functions' squares add up to at most ``ERROR``, by Chernoff."""
    powers = np.array([0.4, 0.55, 0.7, 0.85])[:, None]
    raised = ratios ** (1 - powers)
    slopes = (1 / ratios - ratios) * raised / (1 + raised) - (1 - ratios)
    floors = np.log((1 - ratios**2) / (1 - raised**2)).sum(axis=1, keepdims=True) / 2 - math.log(ERROR)
    return np.ceil(((slopes @ np.square(points.T) + floors) / (DECAY * powers)).min(axis=0))


@inlined
def _fill_table(table: Table, block: np.ndarray, values: np.ndarray) -> None:
    """The first of the ``values`` is given."""
    links, factors, lanes = table.links, table.factors, np.uint64(block.shape[1])
    for i in range(1, len(links)):
        raised = load(block, links[i, 0] * lanes) * factors[i, 0] * load(values, links[i, 1] * lanes)
        store(values, i * block.shape[1], raised - load(values, links[i, 2] * lanes) * factors[i, 1])


@inlined
def _fill_tables(terms: Terms, room: np.ndarray) -> None:
    """``room`` has the wide table, the narrow one, and last a block of points."""
    block, lanes = room[len(room) - len(terms.envelope) :], room.shape[1]
    narrow, power = room[len(terms.wide.links) :], filled(room, 0)
    for band in range(len(block)):
        x = load(block, band * lanes)
        power += x * x * terms.envelope[band]
    store(room, 0, exp2_negative(power))
    store(narrow, 0, filled(room, 1))
    _fill_table(terms.wide, block, room)
    _fill_table(terms.narrow, block, narrow)


@compiled
def _project(
    points: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    terms: Terms,
    room: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each weighted source's terms to ``sums``. Zeros follow the last of the ``weights``."""
    _, height, lanes = room.shape
    for start in range(0, len(sources), TILE * lanes):
        for part in range(TILE):
            gather(points, sources, start + part * lanes, room[part, height - points.shape[1] :])
            _fill_tables(terms, room[part])
            for at in range(part * height * lanes, (part * height + len(terms.wide.links)) * lanes, lanes):
                store(room, at, load(room, at) * load(weights, start + part * lanes))
        term = 0
        for group in range(len(terms.lengths)):
            narrow = (len(terms.wide.links) + GROUP * group) * lanes
            for m in range(terms.lengths[group]):
                s0 = s1 = s2 = s3 = filled(room, 0)
                for part in range(TILE):
                    x, at = load(room, (part * height + m) * lanes), part * height * lanes + narrow
                    s0, s1 = s0 + x * load(room, at), s1 + x * load(room, at + lanes)
                    s2, s3 = s2 + x * load(room, at + 2 * lanes), s3 + x * load(room, at + 3 * lanes)
                for k, value in enumerate((total_of(s0), total_of(s1), total_of(s2), total_of(s3))):
                    sums[term + k] += value
                term += GROUP


@compiled
def _evaluate(
    points: np.ndarray,
    targets: np.ndarray,
    series: np.ndarray,
    terms: Terms,
    room: np.ndarray,
    residuals: np.ndarray,
) -> None:
    """Take the series' value from each target's residual."""
    height, lanes = room.shape
    for start in range(0, len(targets), lanes):
        gather(points, targets, start, room[height - points.shape[1] :])
        _fill_tables(terms, room)
        # The small terms come first, so that few roundings are of the sum's full size.
        term, total = len(series), filled(room, 0)
        for group in range(len(terms.lengths) - 1, -1, -1):
            s0 = s1 = s2 = s3 = filled(room, 0)
            for m in range(terms.lengths[group] - 1, -1, -1):
                term -= 1
                x, c = load(room, m * lanes), series[np.uint64(term)]
                s0, s1, s2, s3 = s0 + x * c[0], s1 + x * c[1], s2 + x * c[2], s3 + x * c[3]
            at = (len(terms.wide.links) + GROUP * group) * lanes
            total += s0 * load(room, at) + s1 * load(room, at + lanes)
            total += s2 * load(room, at + 2 * lanes) + s3 * load(room, at + 3 * lanes)
        store(room, 0, total)
        for lane in range(min(lanes, len(targets) - start)):
            residuals[targets[start + lane]] -= room[0, lane]
