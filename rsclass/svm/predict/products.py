"""Pixels decided by vectors that are rounded to 16-bit integers, of which a lane multiplies two at once.

Each point has a step of its own, so fine that a dot product just fits in 32 bits, where it is exact. What
the rounding does to a pair's function is bounded by norms in the kernel's space: see docs/exactness.md.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rsclass.base.jit import compiled, inlined
from rsclass.svm.blocks import PixelArray, Scaler, empty_block, fill_block
from rsclass.svm.kernel import Expansion, add_group, group_of
from rsclass.svm.predict.vote import PairTable, Prediction, VoteBuffers, vote
from rsclass.svm.simd import as_floats, filled, greater_of, load, packed, packed_products, square_root, store

LONGEST = 46_000  # in steps; its square is below 2^31, with room for rounding
LARGEST = 32_700  # in any one band
FINEST = 1e-15


class Rounded(NamedTuple):
    """Vectors as ``steps`` times integers, which are packed two bands to an int32; and their ``squares``."""

    integers: np.ndarray
    steps: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray) -> tuple["Rounded", np.ndarray]:
        """Also gives the vectors that these stand for."""
        count, bands = vectors.shape
        steps = np.maximum(np.linalg.norm(vectors, axis=1) / LONGEST, np.abs(vectors).max(axis=1) / LARGEST)
        steps = steps.clip(FINEST).astype(np.float32)
        integers = np.zeros((count, bands + bands % 2), np.int16)
        integers[:, :bands] = np.rint(vectors / steps[:, None])
        moved = integers[:, :bands] * steps[:, None].astype(np.float64)
        squares = np.einsum("ij,ij->i", moved, moved).astype(np.float32)
        return cls(integers.view(np.int32), steps, squares), moved


class Products(NamedTuple):
    """An ``expansion`` over rounded vectors, with their ``steps`` and ``squares``.

    A pair's error is at most its entry in ``floors``, plus the pixel's step times that in ``slopes``.
    """

    expansion: Expansion
    steps: np.ndarray
    squares: np.ndarray
    floors: np.ndarray
    slopes: np.ndarray

    def part(self, used: np.ndarray, pairs: np.ndarray, expansion: Expansion) -> "Products":
        """For some ``pairs``, whose weights ``expansion`` has, over the vectors that are ``used``."""
        expansion = expansion._replace(vectors=self.expansion.vectors.take(used, axis=0))
        return Products(
            expansion, self.steps[used], self.squares[used], self.floors[pairs], self.slopes[pairs]
        )


def slopes_of(norms: np.ndarray, bands: int) -> np.ndarray:
    """A pixel moves by half a step in each band, and a function's slope is at most its norm's 1.18 times."""
    return norms * math.sqrt(2 * math.log(2)) * 0.51 * math.sqrt(bands)


def blocks_for(bands: int) -> tuple[np.ndarray, np.ndarray]:
    """Room for a block of pixels, and for its integers."""
    return empty_block(bands + bands % 2, np.float32), empty_block(-(-bands // 2), np.int32)


@inlined
def _round_block(block: np.ndarray, integers: np.ndarray) -> Any:
    """Gives each pixel's step, and the square of its length once it is rounded."""
    lanes = block.shape[1]
    squared = largest = filled(block, 0)
    for band in range(len(block)):
        x = load(block, band * lanes)
        squared, largest = squared + x * x, greater_of(x * x, largest)
    step = square_root(greater_of(greater_of(squared * LONGEST**-2.0, largest * LARGEST**-2.0), FINEST**2))
    factor, total = 1 / step, filled(integers, 0)
    for i in range(len(integers)):
        both = packed(load(block, 2 * i * lanes) * factor, load(block, (2 * i + 1) * lanes) * factor)
        store(integers, i * lanes, both)
        total = packed_products(total, both, both)
    return step, as_floats(total) * step * step


@inlined
def _distance(products: Products, i: int, total: Any, twice_step: Any, squared: Any) -> Any:
    """Squared. It is 0 where an outlier overflows, whose error is infinite."""
    return greater_of(squared + products.squares[i] - as_floats(total) * twice_step * products.steps[i], 0)


@inlined
def evaluate_products(
    block: np.ndarray, integers: np.ndarray, products: Products, buffers: VoteBuffers
) -> None:
    """Fill in the sums and errors for a block of pixels."""
    expansion, lanes = products.expansion, block.shape[1]
    step, squared = _round_block(block, integers)
    for p in range(len(products.floors)):
        store(buffers.sums, p * lanes, filled(block, 0))
        store(buffers.errors, p * lanes, step * products.slopes[p] + products.floors[p])
    vectors, twice = expansion.vectors, step + step
    for group in range(len(expansion.first) - 1):
        i0, i1, i2, i3 = group_of(group, len(vectors))
        v0, v1, v2, v3 = vectors[i0], vectors[i1], vectors[i2], vectors[i3]
        t0 = t1 = t2 = t3 = filled(integers, 0)
        for i in range(len(integers)):
            x = load(integers, i * lanes)
            t0, t1 = packed_products(t0, x, v0[i]), packed_products(t1, x, v1[i])
            t2, t3 = packed_products(t2, x, v2[i]), packed_products(t3, x, v3[i])
        s0, s1 = _distance(products, i0, t0, twice, squared), _distance(products, i1, t1, twice, squared)
        s2, s3 = _distance(products, i2, t2, twice, squared), _distance(products, i3, t3, twice, squared)
        add_group(expansion, group, s0, s1, s2, s3, buffers.sums, lanes)


@compiled
def settle_products(
    pixels: PixelArray,
    todo: np.ndarray,
    pair_table: PairTable,
    buffers: VoteBuffers,
    prediction: Prediction,
    block: np.ndarray,
    integers: np.ndarray,
    scaler: Scaler,
    products: Products,
) -> int:
    """As the functions in ``direct``."""
    left, lanes = 0, block.shape[1]
    for start in range(0, len(todo), lanes):
        chosen = todo[start : start + lanes]
        fill_block(block[: len(scaler.scale)], pixels, chosen, scaler)
        evaluate_products(block, integers, products, buffers)
        left = vote(pair_table, pair_table.listed, buffers, chosen, prediction, todo, left)
    return left
