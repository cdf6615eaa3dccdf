"""Pixels decided by the pairs of a few classes alone, which hold a small share of the support vectors.

Each class's certain losses are counted. The leader is the first class with the fewest so far, and its pairs
are evaluated next. Once a class has met all its rivals and still leads, it has won: the others can only lose
more. A good first guess mostly wins all its pairs at once.
"""

from typing import NamedTuple

import numpy as np

from rsclass.base.grouping import class_members
from rsclass.base.jit import BYTES, compiled, inlined
from rsclass.svm.blocks import PixelArray, Scaler, empty_block, fill_block
from rsclass.svm.kernel import Expansion, add_expansion
from rsclass.svm.machine import Machine
from rsclass.svm.predict.direct import find_nearest
from rsclass.svm.predict.products import Products, blocks_for, evaluate_products
from rsclass.svm.predict.vote import PairTable, Prediction, VoteBuffers
from rsclass.svm.simd import filled, lane_count, lesser_of, load, store

SETTLED, UNSURE = -1, -2  # in the place of a leader
WORST, LOW, HIGH = range(3)  # for each pixel: the least that a value may be, and the range of the margin
COUNTS = 2**22  # of losses, that a thread holds at once
VOTE_COST, CALL_COST = 60, 2e6  # in multiplications of a lane: to count a pair, and to try a class at all


class Rivals(NamedTuple):
    """The other classes, and the pair that ``label`` has with each, which ``signs`` turns in its favour."""

    label: int
    classes: np.ndarray
    pairs: np.ndarray
    signs: np.ndarray


class Standings(NamedTuple):
    """Some ``pixels``, and the class to try next for each. ``losses`` and ``tried`` are by (pixel, class)."""

    pixels: np.ndarray
    leaders: np.ndarray
    losses: np.ndarray
    tried: np.ndarray


class Winners:
    """This stage, for a machine that has every pair. ``scaler`` leads from pixels to its ``vectors``.

    ``share`` is the cost of one class's pairs, as a share of the cost of all.
    """

    def __init__(self, machine: Machine, vectors: np.ndarray, scaler: Scaler) -> None:
        self._machine, self._scaler, (total, bands) = machine, scaler, vectors.shape
        count, lengths = machine.classes, np.bincount(machine.columns, minlength=len(machine.pairs))
        self._by_pair = np.argsort(machine.columns, kind="stable").astype(np.int32), lengths.cumsum(), lengths
        self._parts: dict[tuple[int, np.dtype], tuple[Rivals, np.ndarray, Expansion]] = {}

        sides = machine.pairs.astype(np.min_scalar_type(count)).take(machine.columns, axis=0)
        used = np.zeros((count, total), bool)
        used[sides.T, machine.rows] = True
        each, sizes = bands + 7, np.count_nonzero(used, axis=1)
        costs = each * sizes + 3 * np.bincount(machine.pairs.ravel(), lengths.repeat(2)) + VOTE_COST * count
        self._whole = each * total + 3 * len(sides) + VOTE_COST * len(machine.pairs)
        # Classes with many vectors tend to be the common ones.
        self.share = float(np.average(costs, weights=sizes + 1) / self._whole)

        owners = np.zeros(total, np.intp)
        owners[machine.rows] = np.where(machine.weights > 0, *sides.T)
        self._centres = np.zeros((count, bands))
        for label, own in class_members(owners).items():
            self._centres[label] = vectors[own].mean(axis=0)

    def settle(
        self,
        pixels: PixelArray,
        todo: np.ndarray,
        pair_table: PairTable,
        buffers: VoteBuffers,
        prediction: Prediction,
        whole: Expansion | Products,
        errors: np.ndarray,
        guessed: bool,
    ) -> int:
        """As the functions in ``direct``, in the precision of ``whole``. An expansion has these ``errors``.

        If ``guessed``, the first leaders are the labels that an earlier stage was unsure of.
        """
        (count, bands), left = self._centres.shape, 0
        dtype = whole.vectors.dtype if isinstance(whole, Expansion) else np.dtype(np.float32)
        block, blocks = empty_block(bands, dtype), blocks_for(bands)
        if not guessed:
            distances = np.empty(len(prediction.labels), np.float32)
            nearest = np.empty(len(distances), np.int32)
            find_nearest(pixels, todo, block, self._scaler, self._centres.astype(dtype), nearest, distances)
            prediction.labels[todo] = nearest[todo]

        def try_class(label: int, standings: Standings, waiting: np.ndarray) -> None:
            rivals, used, part = self._part(label, dtype)
            chosen = standings.pixels[waiting]
            common = pixels, chosen, waiting, pair_table, buffers, prediction, standings, rivals, self._scaler
            if isinstance(whole, Expansion):
                part = part._replace(vectors=whole.vectors.take(used, axis=0))
                _try_in_floats(*common, block, part, errors)
            else:
                _try_in_16_bits(*common, *blocks, whole.part(used, rivals.pairs, part))

        alike = todo[np.argsort(prediction.labels[todo], kind="stable")]
        for some in np.array_split(alike, len(todo) * count // COUNTS + 1):
            leaders, shape = prediction.labels[some].astype(np.intp), (len(some), count)
            standings = Standings(some, leaders, np.zeros(shape, np.int16), np.zeros(shape, bool))
            for _ in range(round(1 / self.share) + 1):  # more would cost more than every vector does
                waiting = np.flatnonzero(leaders >= 0)
                groups = class_members(leaders[waiting])
                # A margin must not depend on how many pixels came with it.
                if not groups or not (len(prediction.margins) or self._pays(len(waiting), len(groups))):
                    break
                for label, own in groups.items():
                    try_class(label, standings, waiting[own])
            unsure = some[leaders != SETTLED]
            todo[left : left + len(unsure)] = unsure
            left += len(unsure)
        return left

    def _pays(self, pixels: int, leaders: int) -> bool:
        """Whether a round is worth its calls, and a half-empty block for each leader."""
        spare = lane_count(np.float32) / 2
        cost = (pixels + leaders * spare) * self.share + leaders * CALL_COST / self._whole
        return cost < 0.8 * (pixels + spare)

    def _part(self, label: int, dtype: np.dtype) -> tuple[Rivals, np.ndarray, Expansion]:
        """A class's rivals, the vectors of its pairs, and their weights, with a column for each rival."""
        if (label, dtype) not in self._parts:
            machine, (order, ends, lengths) = self._machine, self._by_pair
            pairs = np.flatnonzero((machine.pairs[:, 0] == label) | (machine.pairs[:, 1] == label))
            first, second = machine.pairs[pairs].T
            rivals = Rivals(label, first + second - label, pairs, np.where(first == label, 1.0, -1.0))
            columns = np.arange(len(pairs)).repeat(lengths[pairs])
            own = order[np.arange(len(columns)) + (ends[pairs] - lengths[pairs].cumsum())[columns]]
            used, rows = np.unique(machine.rows[own], return_inverse=True)
            no_bands = np.empty((len(used), 0), dtype)
            self._parts[label, dtype] = (
                rivals,
                used,
                Expansion.of(no_bands, rows, columns, machine.weights[own]),
            )
        return self._parts[label, dtype]


@compiled
def _try_in_floats(
    pixels: PixelArray,
    chosen: np.ndarray,
    waiting: np.ndarray,
    pair_table: PairTable,
    buffers: VoteBuffers,
    prediction: Prediction,
    standings: Standings,
    rivals: Rivals,
    scaler: Scaler,
    block: np.ndarray,
    expansion: Expansion,
    errors: np.ndarray,
) -> None:
    """Evaluate one class's pairs for the ``chosen`` pixels, whose rows in ``standings`` are ``waiting``."""
    lanes = block.shape[1]
    for i in range(len(rivals.pairs)):
        for at in range(i * lanes, (i + 1) * lanes, BYTES // 8):
            store(buffers.errors, at, filled(errors, errors[rivals.pairs[i]]))
    for start in range(0, len(waiting), lanes):
        rows = waiting[start : start + lanes]
        fill_block(block, pixels, chosen[start : start + lanes], scaler)
        for i in range(len(rivals.pairs)):
            store(buffers.sums, i * lanes, filled(block, 0))
        add_expansion(block, expansion, buffers.sums)
        _judge(pair_table, buffers, prediction, standings, rivals, rows)


@compiled
def _try_in_16_bits(
    pixels: PixelArray,
    chosen: np.ndarray,
    waiting: np.ndarray,
    pair_table: PairTable,
    buffers: VoteBuffers,
    prediction: Prediction,
    standings: Standings,
    rivals: Rivals,
    scaler: Scaler,
    block: np.ndarray,
    integers: np.ndarray,
    products: Products,
) -> None:
    for start in range(0, len(waiting), block.shape[1]):
        rows = waiting[start : start + block.shape[1]]
        fill_block(block[: len(scaler.scale)], pixels, chosen[start : start + len(rows)], scaler)
        evaluate_products(block, integers, products, buffers)
        _judge(pair_table, buffers, prediction, standings, rivals, rows)


@inlined
def _judge(
    pair_table: PairTable,
    buffers: VoteBuffers,
    prediction: Prediction,
    standings: Standings,
    rivals: Rivals,
    rows: np.ndarray,
) -> None:
    """From a block's sums by rival, settle each pixel, give it a new leader, or give it up."""
    sums, errors, _, result, slack = buffers
    lanes = sums.shape[1]
    for at in range(0, len(rows), BYTES // 8):
        worst = low = high = filled(sums, np.inf)
        for i in range(len(rivals.pairs)):
            pair, error = rivals.pairs[i], load(errors, i * lanes + at)
            value = (load(sums, i * lanes + at) + pair_table.intercepts[pair]) * rivals.signs[i]
            store(sums, i * lanes + at, value)
            worst, counted = lesser_of(worst, value - error), value + pair_table.ignored[pair]
            low, high = lesser_of(low, counted - error), lesser_of(high, counted + error)
        store(result, WORST * lanes + at, worst)
        store(result, LOW * lanes + at, low)
        store(result, HIGH * lanes + at, high)
    for lane in range(len(rows)):
        row, leader = rows[lane], SETTLED
        if not result[WORST, lane] > 0:
            leader = _next_leader(buffers, lane, rivals, standings.losses[row], standings.tried[row])
        if leader == SETTLED:
            prediction.labels[standings.pixels[row]] = rivals.label
            if len(prediction.margins):
                prediction.margins[standings.pixels[row]] = (result[LOW, lane] + result[HIGH, lane]) / 2
                leader = UNSURE if result[HIGH, lane] - result[LOW, lane] > 2 * slack else SETTLED
        standings.leaders[row] = leader


@inlined
def _next_leader(
    buffers: VoteBuffers, lane: int, rivals: Rivals, losses: np.ndarray, tried: np.ndarray
) -> int:
    """For a class that did not clearly win all its pairs. One that regains the lead is tried again."""
    label, lost, certain = rivals.label, 0, True
    for i in range(len(rivals.classes)):
        value, error, rival = buffers.sums[i, lane], buffers.errors[i, lane], np.uint64(rivals.classes[i])
        losses[rival] += (value > error) & ~(tried[label] | tried[rival])  # no pair is counted twice
        lost += value < -error
        certain &= abs(value) > error
    losses[label], tried[label] = lost, True
    leader, fewest = 0, losses[0]
    for c in range(len(losses)):
        leader, fewest = c if losses[c] < fewest else leader, min(losses[c], fewest)
    return leader if leader != label else SETTLED if certain else UNSURE
