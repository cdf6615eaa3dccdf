"""The stages that decide pixels for the RBF kernel, from the cheapest to the most precise.

They are a cell's series, the likely winner's vectors, and every vector in 16 bits, float32 and float64. Each
bounds its own error, and passes on the pixels whose label could change within that error.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from rsclass.svm.blocks import Scaler, empty_block
from rsclass.svm.kernel import Expansion, kernel_scale, rough_median
from rsclass.svm.machine import Machine, TreePlanes
from rsclass.svm.predict import planning
from rsclass.svm.predict.building import build
from rsclass.svm.predict.cells import LEAST_DEPTH, Cells, Queues, settle_cells
from rsclass.svm.predict.direct import settle_rbf
from rsclass.svm.predict.norms import inner_products
from rsclass.svm.predict.products import Products, Rounded, blocks_for, settle_products, slopes_of
from rsclass.svm.predict.vote import Prediction
from rsclass.svm.predict.winners import Winners

UNIT = math.sqrt(2 * math.log(2))  # from the kernel's coordinates to the series'
MANY_CLASSES, SMALL_SHARE = 12, 0.3  # with these, one class's pairs are cheap enough for a rough guess
MANY_BANDS = range(16, 10_000)  # with fewer, 16-bit products save too little; with more, they might overflow
LEAST_WORK = 1e9  # multiplications; less does not repay preparing anything
LARGEST_ERROR = 0.4  # beside the margin of 1, a stage with more passes on too many pixels
FARTHEST = 1e50  # a vector beyond this could overflow a series or its bound


class Stage(NamedTuple):
    """A ``settle`` function, its precision, each pair's error where fixed, and its own arguments."""

    settle: Callable[..., int]
    dtype: Any
    errors: np.ndarray | float | None
    arguments: tuple


class Cascade:
    """The prediction stages of an RBF machine, for pixels that ``scaler`` has yet to standardise."""

    def __init__(self, machine: Machine, gamma: float, scaler: Scaler) -> None:
        centre = rough_median(machine.vectors)
        vectors = (machine.vectors - centre) * kernel_scale(gamma)
        self.machine, self.scaler = machine, scaler.then(centre, kernel_scale(gamma))
        self.cells: Cells | None = None
        self.products: Products | None = None
        self.winners: Winners | None = None
        self._squared_norms: np.ndarray | None = None
        self._tried_rounding = False
        self.fallback = planning.direct_cost(machine)  # of a pixel that the cells do not settle
        self.cost = self.fallback  # roughly, of any pixel
        self.double = Expansion.of(vectors, machine.rows, machine.columns, machine.weights)
        self.single = self.double._replace(
            vectors=vectors.astype(np.float32), weights=self.double.weights.astype(np.float32)
        )
        # Roundings that can add up in one term, as docs/exactness.md counts them.
        roundings = 0.4 * (vectors.shape[1] + 4) + 1.5 * np.linalg.norm(vectors, axis=1)[machine.rows] + 12
        self.double_errors = machine.weight_sums(roundings + len(vectors)) * 2.0**-52
        self.single_errors = machine.weight_sums(roundings) * 2.0**-24 + 2 * self.double_errors
        if machine.classes >= MANY_CLASSES and not isinstance(machine, TreePlanes):
            winners = Winners(machine, self.double.vectors, self.scaler)
            if winners.share < SMALL_SHARE:
                self.winners = winners
                self.cost = self.fallback = self.fallback * 2.5 * winners.share

    def stages(self, slack: float, shortcuts: bool) -> Iterator[Stage]:
        """The stages whose error can be below ``slack``, with working arrays for one thread."""
        bands, shortcuts = self.machine.vectors.shape[1], shortcuts and slack > 0
        if shortcuts and (cells := self.cells) is not None:
            yield Stage(settle_cells, np.float32, 0, (cells, Queues.of(cells)))
        single, rounded = (empty_block(bands, np.float32), self.scaler), (*blocks_for(bands), self.scaler)
        if shortcuts and (winners := self.winners):
            guessed = self.cells is not None
            if self.single_errors.max() < min(4 * slack, LARGEST_ERROR):
                whole = self.products or self.single
                yield Stage(winners.settle, np.float32, None, (whole, self.single_errors, guessed))
            else:
                yield Stage(winners.settle, np.float64, None, (self.double, self.double_errors, guessed))
        elif shortcuts and (products := self.products):
            yield Stage(settle_products, np.float32, 0, (*rounded, products))
        if self.single_errors.max() < min(4 * slack, 0.9):
            yield Stage(settle_rbf, np.float32, self.single_errors, (*single, self.single))
        yield Stage(settle_rbf, np.float64, 0, (empty_block(bands, np.float64), self.scaler, self.double))

    def prepare(self, pixels: int, slack: float, threads: int | None) -> None:
        """Make those shortcuts that need no sample, if they pay for so many ``pixels``."""
        machine = self.machine
        direct, bands = planning.direct_cost(machine), machine.vectors.shape[1]
        if pixels * direct < LEAST_WORK or self.single_errors.max() > min(4 * slack, LARGEST_ERROR):
            return
        if self.cells is None:
            self._guess_winners(pixels, threads)
        setup = 8 * (bands + 10) * np.square(np.bincount(machine.columns)).sum() + 3e7 * len(machine.pairs)
        saving = self.fallback * (bands / 2 - 5) / (bands + 10)
        if not self._tried_rounding and bands in MANY_BANDS and pixels * saving > setup + LEAST_WORK:
            self._tried_rounding, products = True, self.rounded(threads)
            if products.floors.max() < min(2 * slack, LARGEST_ERROR):
                self.products, self.fallback = products, self.fallback - saving

    def rounded(self, threads: int | None) -> Products:
        """Every vector in 16 bits."""
        machine, vectors = self.machine, self.double.vectors
        rounded, moved = Rounded.of(vectors)
        norms = self.norms(threads)
        cross, own = (self._inner_products(each, moved, threads) for each in (vectors, moved))
        # How far the function over the moved vectors is from the true one, anywhere.
        apart = np.sqrt(norms**2 - 2 * cross + own + 3 * self._product_errors())
        roundings = 21 * rounded.squares[machine.rows] + 20
        floors = 1.01 * (apart + machine.weight_sums(roundings) * 2.0**-24) + 4 * self.double_errors
        expansion = self.single._replace(vectors=rounded.integers)
        return Products(expansion, *rounded[1:], floors, slopes_of(norms, vectors.shape[1]))

    def norms(self, threads: int | None) -> np.ndarray:
        """At least the length of each pair's function in the kernel's space, without its intercept."""
        if self._squared_norms is None:
            vectors = self.double.vectors
            self._squared_norms = self._inner_products(vectors, vectors, threads).clip(0)
        return np.sqrt(self._squared_norms + self._product_errors()) + 1e-30

    def _inner_products(self, ours: np.ndarray, theirs: np.ndarray, threads: int | None) -> np.ndarray:
        return inner_products(self.machine, ours, theirs, np.ones((len(ours), 1)), threads).ravel()

    def _moments(self, threads: int | None) -> np.ndarray:
        """For each pair, the inner products of its function and of that with each band as a factor."""
        vectors, factors = self.double.vectors, np.insert(self._vectors(), 0, 1, axis=1)
        return inner_products(self.machine, vectors, vectors, factors, threads)

    def _product_errors(self) -> np.ndarray:
        return 2 * self.machine.weight_sums() * self.double_errors

    def _guess_winners(self, pixels: int, threads: int | None) -> None:
        """Prepare to try each pixel's likely winner first, if that pays.

        The guess comes from a few cells of the support vectors, with series of degree 1. The sum of a pair's
        weights stands in for its norm, which it never falls short of.
        """
        machine, count = self.machine, 1 << LEAST_DEPTH
        direct = planning.direct_cost(machine)
        winners = self.winners or Winners(machine, self.double.vectors, self.scaler)
        terms, pairs, share = machine.vectors.shape[1] + 1, len(machine.pairs), 1.15 * winners.share + 0.04
        building = count * planning.building_cost(machine, terms, len(machine.weights))
        setup = 2e8 + 2e7 * pairs + 8000 * direct + building
        cost = share * direct + planning.sorting_cost(machine) + pairs * planning.series_cost(terms)
        if pixels * (0.85 * self.fallback - cost) < setup or count * terms * pairs > planning.MAX_SERIES:
            return
        tree = planning.Tree.grow(self._vectors().clip(-planning.REACH, planning.REACH), LEAST_DEPTH)
        linear, sums = np.ones((count, pairs), np.intp), machine.weight_sums() + 1e-30
        self.cells, self.cost = self._build(sums, None, tree, linear, threads), cost
        self.winners, self.fallback = winners, share * direct

    def compact(
        self,
        sample: np.ndarray,
        prediction: Prediction,
        pixels: int,
        slack: float,
        threads: int | None,
    ) -> None:
        """Build cells for ``pixels`` pixels like ``sample``, whose ``prediction`` has the values."""
        if np.abs(self.double.vectors).max(initial=0) > FARTHEST:
            return
        machine, labels, norms = self.machine, prediction.labels, self.norms(threads)
        involved = (machine.pairs == np.arange(machine.classes)[:, None, None]).any(axis=2)
        pairs = np.nonzero(involved)[1].reshape(machine.classes, -1)[labels]
        sizes = np.abs(np.take_along_axis(prediction.values, pairs, 1))
        # A pair's error matters to the margin only as far as it can bring that pair below the smallest.
        spare = (sizes.min(axis=1, keepdims=True) - slack).clip(0)
        by_direction = planning.direction_pays(machine, pixels, self.fallback)
        allowed = (sizes - spare) / norms[pairs] * (planning.DIRECTION_GAIN if by_direction else 1)

        points = (self.scaler.apply(sample) * UNIT).clip(-planning.REACH, planning.REACH)
        tree = planning.Tree.grow(points, planning.DEPTHS[-1])
        degrees = planning.plan(machine, tree, planning.Sample(points, pairs, allowed), pixels, self.fallback)
        if degrees is not None:
            moments = self._moments(threads) if by_direction else None
            self.cells, self.cost = self._build(norms, moments, tree, degrees, threads), self.fallback / 10

    def _vectors(self) -> np.ndarray:
        return self.double.vectors * UNIT

    def _build(
        self,
        norms: np.ndarray,
        moments: np.ndarray | None,
        tree: planning.Tree,
        degrees: np.ndarray,
        threads: int | None,
    ) -> Cells:
        scaler, errors = self.scaler.then(np.zeros(tree.axes.shape[1]), UNIT), 4 * self.double_errors
        return build(self.machine, scaler, self._vectors(), norms, errors, moments, tree, degrees, threads)
