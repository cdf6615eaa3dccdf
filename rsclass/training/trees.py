"""A forest as plain arrays, and its prediction: the labels of scikit-learn's ``predict``.

Pixels go down a tree 64 at a time, as the bits of one mask, so a split costs one comparison for all of them.
They are first sorted by their path down the first trees, so that the pixels of a mask stay together.
Each leaf's shares are added in the order of the trees, as scikit-learn adds them, so ties fall the same way.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from rsclass.base.jit import compiled, inlined
from rsclass.svm.blocks import PixelArray, Scaler, fill_block
from rsclass.svm.simd import aligned_empty, vector_address
from rsclass.training.chunks import ChunkPredictor

LANES = 64  # the bits of a mask
BLOCKS = 16  # masks that go down a tree together, while it is in the cache
PATH_BITS = 16  # NumPy sorts keys of up to 16 bits in linear time


@dataclass(frozen=True, eq=False)
class Forest:
    """All trees' nodes are numbered together: first the splits, and then the rows of ``shares`` as leaves.

    A pixel goes to ``children[split, 1]`` if its ``features[split]`` exceeds ``thresholds[split]`` in
    float32, and else to ``children[split, 0]``. A child's number is above its parent's.
    """

    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, estimator: Any) -> "Forest":
        """From a fitted forest of scikit-learn. The pure leaves of a class become one."""
        trees = [each.tree_ for each in estimator.estimators_]
        splits = sum(tree.node_count - tree.n_leaves for tree in trees)
        shares, parts = [np.eye(estimator.n_classes_)], []
        next_split, next_leaf = 0, splits + estimator.n_classes_
        for tree in trees:
            values, inner = tree.value[:, 0], tree.children_left >= 0
            mixed = ~inner & ((values != 0) & (values != 1)).any(axis=1)
            numbers = splits + values.argmax(axis=1)
            numbers[inner] = next_split + np.arange(inner.sum())
            numbers[mixed] = next_leaf + np.arange(mixed.sum())
            next_split, next_leaf = next_split + inner.sum(), next_leaf + mixed.sum()
            children = numbers[np.column_stack([tree.children_left, tree.children_right])[inner]]
            parts.append((numbers[:1], tree.feature[inner], tree.threshold[inner], children))
            shares.append(values[mixed])
        roots, features, exact, children = map(np.concatenate, zip(*parts, strict=True))
        # Rounded down, a threshold divides the float32 values just as it did.
        thresholds = exact.astype(np.float32)
        thresholds = np.where(thresholds > exact, np.nextafter(thresholds, np.float32(-np.inf)), thresholds)
        return cls.packed(roots, features, thresholds, children, np.concatenate(shares))

    @classmethod
    def packed(cls, roots: Any, features: Any, thresholds: Any, children: Any, shares: Any) -> "Forest":
        """With the arrays in the types that the compiled code takes."""
        roots, features, children = (each.astype(np.int32) for each in (roots, features, children))
        return cls(roots, features, thresholds.astype(np.float32), children, shares)


class _Trees(NamedTuple):
    """A forest whose leaves list only the classes that they have, from ``starts[leaf]`` on."""

    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    starts: np.ndarray
    classes: np.ndarray
    shares: np.ndarray


class ForestPredictor(ChunkPredictor):
    """A margin is the winner's mean share, less the greatest among the classes of other map classes."""

    def __init__(self, forest: Forest, bands: int, merges: np.ndarray | None = None) -> None:
        leaves, classes = np.nonzero(forest.shares)
        self._trees = _Trees(
            forest.roots,
            forest.features,
            forest.thresholds,
            forest.children,
            np.searchsorted(leaves, np.arange(len(forest.shares) + 1)),
            classes.astype(np.int32),
            forest.shares[leaves, classes],
        )
        self._unscaled, self._unmerged = (
            Scaler(np.zeros(bands), np.ones(bands)),
            np.arange(forest.shares.shape[1]),
        )
        self._merges = self._unmerged if merges is None else merges.astype(self._unmerged.dtype)

    def decide_chunk(self, X: np.ndarray, rows: np.ndarray, labels: np.ndarray, margins: np.ndarray) -> None:
        pixels, merges = PixelArray.of(X), self._merges if len(margins) else self._unmerged
        rows = rows[np.argsort(_paths(pixels, rows, self._trees), kind="stable")]
        values = aligned_empty((BLOCKS, X.shape[1], LANES), np.float32)
        sums = aligned_empty((BLOCKS, len(merges), LANES), np.float64)
        _settle(pixels, rows, self._unscaled, self._trees, merges, values, sums, labels, margins)


def _in_every_lane(builder: Any, value: Any) -> Any:
    vector = ir.VectorType(value.type, LANES)(ir.Undefined)
    first = builder.insert_element(vector, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, vector, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def _mask_above(typing: Any, array: Any, at: Any, threshold: Any) -> Any:
    """A bit for each of the values from a flat position on, which is set if it exceeds ``threshold``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.load(vector_address(context, builder, signature, args, LANES), align=4)
        above = builder.fcmp_ordered(">", values, _in_every_lane(builder, args[2]))
        return builder.bitcast(above, ir.IntType(LANES))

    return types.int64(array, at, array.dtype), emit


@intrinsic
def _add_where(typing: Any, array: Any, at: Any, mask: Any, share: Any) -> Any:
    """Add ``share`` to those of the values from a flat position on whose bit is set."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = vector_address(context, builder, signature, args, LANES)
        old, chosen = (
            builder.load(address, align=8),
            builder.bitcast(args[2], ir.VectorType(ir.IntType(1), LANES)),
        )
        new = builder.fadd(old, _in_every_lane(builder, args[3]))
        builder.store(builder.select(chosen, new, old), address, align=8)

    return types.void(array, at, types.int64, array.dtype), emit


@compiled
def _paths(pixels: PixelArray, rows: np.ndarray, trees: _Trees) -> np.ndarray:
    """Each pixel's first turns, as bits. From a leaf it goes on to the next tree."""
    splits, paths = len(trees.features), np.zeros(len(rows), np.uint16)
    roots = trees.roots[trees.roots < splits]
    if not len(roots):
        return paths
    nodes, following = np.full(len(rows), roots[0]), np.ones(len(rows), np.uint8)
    roots = roots[np.arange(PATH_BITS + 1) % len(roots)]
    for _ in range(PATH_BITS):
        for i in range(len(rows)):
            node = np.uint64(nodes[i])
            at = np.uint64(rows[i] * pixels.pixel_step + trees.features[node] * pixels.band_step)
            side = np.uint8(pixels.flat[at] > trees.thresholds[node])
            child = trees.children[node, side]
            is_leaf = child >= splits
            nodes[i] = child + is_leaf * (roots[following[i]] - child)
            paths[i], following[i] = 2 * paths[i] + side, following[i] + is_leaf
    return paths


@inlined
def _add_tree(
    trees: _Trees, root: int, count: int, values: np.ndarray, sums: np.ndarray, lists: np.ndarray
) -> None:
    """Add one tree's shares for the first ``count`` pixels, level by level and without a branch.

    ``lists`` holds (node, block, mask) for this level, the next level, and the leaves that were reached.
    A pixel is in one mask at a time, so no list is longer than the pixels. Indices are cast to unsigned
    numbers, for which numba does not test the sign.
    """
    splits, length = len(trees.features), len(lists) // 3
    level, following, first_leaf = 0, length, 2 * length
    waiting, leaves = level, first_leaf
    for block in range(-(-count // LANES)):
        left = count - block * LANES
        at = waiting if root < splits else leaves
        lists[at, 0], lists[at, 1], lists[at, 2] = root, block, -1 if left >= LANES else ~(-1 << left)
        waiting, leaves = waiting + (root < splits), leaves + (root >= splits)

    while waiting > level:
        end, waiting = waiting, following
        for entry in range(np.uint64(level), np.uint64(end)):
            node, block, mask = np.uint64(lists[entry, 0]), lists[entry, 1], lists[entry, 2]
            at = (block * values.shape[1] + trees.features[node]) * LANES
            above = _mask_above(values, at, trees.thresholds[node])
            for side in range(2):
                child, part = trees.children[node, side], mask & (above if side else ~above)
                is_leaf = child >= splits
                to = np.uint64(waiting + is_leaf * (leaves - waiting))
                lists[to, 0], lists[to, 1], lists[to, 2] = child, block, part
                waiting += (part != 0) & ~is_leaf
                leaves += (part != 0) & is_leaf
        level, following = following, level

    for entry in range(np.uint64(first_leaf), np.uint64(leaves)):
        leaf, block, mask = lists[entry, 0] - splits, lists[entry, 1], lists[entry, 2]
        for each in range(
            np.uint64(trees.starts[np.uint64(leaf)]), np.uint64(trees.starts[np.uint64(leaf + 1)])
        ):
            _add_where(sums, (block * sums.shape[1] + trees.classes[each]) * LANES, mask, trees.shares[each])


@inlined
def _winner(sums: np.ndarray, block: int, lane: int, trees: int, merges: np.ndarray) -> tuple[int, float]:
    """The first class with the greatest mean share, and its margin."""
    label, best, rival = 0, -1.0, 0.0
    for c in range(len(merges)):
        share = sums[block, c, lane] / trees
        label, best = c if share > best else label, max(share, best)
    for c in range(len(merges)):
        rival = max(rival, sums[block, c, lane] * (merges[c] != merges[label]))
    return label, best - rival / trees


@inlined
def _move_pixel(blocks: np.ndarray, source: int, target: int) -> None:
    for row in range(blocks.shape[1]):
        blocks[target // LANES, row, target % LANES] = blocks[source // LANES, row, source % LANES]


@compiled
def _settle(
    pixels: PixelArray,
    todo: np.ndarray,
    unscaled: Scaler,
    trees: _Trees,
    merges: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
    labels: np.ndarray,
    margins: np.ndarray,
) -> None:
    """Without ``margins``, a pixel leaves once the remaining trees cannot change its label."""
    total, lists = len(trees.roots), np.empty((3 * (BLOCKS * LANES + 1), 3), np.int64)
    for start in range(0, len(todo), BLOCKS * LANES):
        rows = todo[start : start + BLOCKS * LANES]
        count, done, stop = len(rows), 0, total if len(margins) else total * 9 // 16 + 1
        sums.fill(0)
        for at in range(0, count, LANES):
            fill_block(values[at // LANES], pixels, rows[at : at + LANES], unscaled)
        while count:
            for tree in range(done, stop):
                _add_tree(trees, trees.roots[tree], count, values, sums, lists)
            unsure = 0
            for at in range(count):
                label, margin = _winner(sums, at // LANES, at % LANES, total, merges)
                labels[rows[at]] = label
                if len(margins):
                    margins[rows[at]] = margin
                if stop < total and margin < (total - stop) / total + 1e-9:
                    _move_pixel(values, at, unsure)
                    _move_pixel(sums, at, unsure)
                    rows[unsure] = rows[at]
                    unsure += 1
            count, done, stop = unsure, stop, min(stop + total // 7 + 1, total)
