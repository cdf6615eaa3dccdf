"""The stages that decide pixels for the RBF kernel, from the cheapest to the most precise.

They are a cell's series, the likely winner's vectors, every vector in float32, and then in float64. Each
bounds its own error, and passes on the pixels whose label could change within that error.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from rsclass.svm.blocks import Scaler, empty_block
from rsclass.svm.kernel import Expansion, kernel_scale, rough_median
from rsclass.svm.machine import Machine
from rsclass.svm.predict import planning
from rsclass.svm.predict.cells import Cells, Queues, settle_cells
from rsclass.svm.predict.direct import settle_rbf
from rsclass.svm.predict.vote import Prediction
from rsclass.svm.predict.winners import likely_share, settle_winners, split_by_class

UNIT = math.sqrt(2 * math.log(2))  # from the kernel's coordinates to the series'
GUESS_DEPTH = 5


class Stage(NamedTuple):
    """A ``settle`` function, its precision, each pair's error where fixed, and its own arguments."""

    settle: Callable[..., int]
    dtype: Any
    errors: np.ndarray | float
    arguments: tuple


class Cascade:
    """The prediction stages of an RBF machine, for pixels that ``scaler`` has yet to standardise."""

    def __init__(self, machine: Machine, gamma: float, scaler: Scaler) -> None:
        centre = rough_median(machine.vectors)
        vectors = (machine.vectors - centre) * kernel_scale(gamma)
        self.machine, self.scaler = machine, scaler.then(centre, kernel_scale(gamma))
        self.cells: Cells | None = None
        self.winners: list[tuple[np.ndarray, Expansion]] | None = None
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

    def stages(self, slack: float, shortcuts: bool) -> Iterator[Stage]:
        """The stages whose error can be below ``slack``, with working arrays for one thread."""
        bands, shortcuts = self.machine.vectors.shape[1], shortcuts and slack > 0
        if shortcuts and (cells := self.cells) is not None:
            yield Stage(settle_cells, np.float32, 0, (cells, Queues.of(cells)))
        if self.single_errors.max() < min(4 * slack, 0.9):
            block = empty_block(bands, np.float32)
            if shortcuts and self.winners:
                yield Stage(
                    settle_winners, np.float32, self.single_errors, (block, self.scaler, self.winners)
                )
            yield Stage(settle_rbf, np.float32, self.single_errors, (block, self.scaler, self.single))
        yield Stage(settle_rbf, np.float64, 0, (empty_block(bands, np.float64), self.scaler, self.double))

    def guess_winners(self, pixels: int, threads: int | None) -> None:
        """Prepare to try each pixel's likely winner first, if that pays for so many ``pixels``.

        The guess comes from a few cells of the support vectors, with series of degree 1. The sum of a pair's
        weights stands in for its norm, which it never falls short of.
        """
        machine, direct, count = self.machine, self.fallback, 1 << GUESS_DEPTH
        terms, pairs = machine.vectors.shape[1] + 1, len(machine.pairs)
        setup = 2e8 + 1e7 * pairs + 2000 * direct + count * planning.building_cost(machine, terms)
        if self.winners or pixels * direct < setup or self.single_errors.max() >= 0.9:
            return
        share = likely_share(machine)
        cost = share * direct + planning.sorting_cost(machine) + planning.series_cost(terms, np.array(pairs))
        if pixels * (0.85 * direct - cost) < setup or count * terms * pairs > planning.MAX_SERIES:
            return
        if self.cells is None:
            tree = planning.Tree.grow(self._vectors().clip(-planning.REACH, planning.REACH), GUESS_DEPTH)
            linear = planning.Plan(np.ones(count, np.intp), np.ones((count, pairs), bool))
            self.cells = self._build(machine.weight_sums() + 1e-30, tree, linear, threads)
            self.cost = float(cost)
        self.winners, self.fallback = split_by_class(machine, self.single.vectors), share * direct

    def compact(
        self,
        sample: np.ndarray,
        prediction: Prediction,
        squared_norms: np.ndarray,
        pixels: int,
        slack: float,
        threads: int | None,
    ) -> None:
        """Build cells for ``pixels`` pixels like ``sample``, whose ``prediction`` has the values."""
        machine, labels = self.machine, prediction.labels
        errors = self.double_errors + np.abs(machine.intercepts) * 2.0**-51
        norms = np.sqrt(squared_norms + 2 * machine.weight_sums() * errors) + 1e-30
        involves_winner = (machine.pairs == np.arange(machine.classes)[:, None, None]).any(axis=2)[labels]
        sizes = np.where(involves_winner, np.abs(prediction.values), np.inf)
        # A pair's error matters to the margin only as far as it can bring that pair below the smallest.
        spare = (sizes.min(axis=1, keepdims=True) - slack).clip(0)
        allowed_tail = ((sizes - spare) / norms).min(axis=1)

        points = (self.scaler.apply(sample) * UNIT).clip(-planning.REACH, planning.REACH)
        tree = planning.Tree.grow(points, planning.DEPTHS[-1])
        if chosen := planning.plan(machine, tree, points, labels, allowed_tail, pixels, self.fallback):
            self.cells, self.cost = self._build(norms, tree, chosen, threads), self.fallback / 10

    def _vectors(self) -> np.ndarray:
        return self.double.vectors * UNIT

    def _build(
        self, norms: np.ndarray, tree: planning.Tree, chosen: planning.Plan, threads: int | None
    ) -> Cells:
        scaler, errors = self.scaler.then(np.zeros(tree.axes.shape[1]), UNIT), 4 * self.double_errors
        return planning.build(self.machine, scaler, self._vectors(), norms, errors, tree, chosen, threads)
