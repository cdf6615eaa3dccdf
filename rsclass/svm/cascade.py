"""An RBF machine's ways to a label, from the quickest to the most precise.

It tries the series of its cells, then all vectors in float32, then in float64. Each way bounds its own error,
and passes on the pixels whose vote could turn within it.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from rsclass.svm import compaction
from rsclass.svm.cells import Cells, Queues, settle_cells
from rsclass.svm.direct import settle_rbf
from rsclass.svm.kernel import Expansion, kernel_scale, middle
from rsclass.svm.machine import Machine
from rsclass.svm.pixels import Frame, empty_block
from rsclass.svm.vote import Outcome


class Way(NamedTuple):
    """A ``settle`` function, its precision, each pair's error where fixed, and its own arguments."""

    settle: Callable[..., int]
    dtype: Any
    errors: np.ndarray | float
    arguments: tuple


class Cascade:
    """What an RBF machine needs to decide pixels that ``frame`` standardises."""

    def __init__(self, machine: Machine, gamma: float, frame: Frame) -> None:
        centre = middle(machine.vectors)
        vectors = (machine.vectors - centre) * kernel_scale(gamma)
        self.machine, self.frame = machine, frame.then(centre, kernel_scale(gamma))
        self.cells: Cells | None = None
        self.double = Expansion.of(vectors, machine.rows, machine.columns, machine.weights)
        self.single = self.double._replace(
            vectors=vectors.astype(np.float32), weights=self.double.weights.astype(np.float32)
        )
        # Roundings that can add up in one term, as docs/exactness.md counts them.
        roundings = 0.4 * (vectors.shape[1] + 4) + 1.5 * np.linalg.norm(vectors, axis=1)[machine.rows] + 12
        self.double_errors = machine.weight_sums(roundings + len(vectors)) * 2.0**-52
        self.single_errors = machine.weight_sums(roundings) * 2.0**-24 + 2 * self.double_errors

    def ways(self, slack: float) -> Iterator[Way]:
        """Those that can come within ``slack``, with working arrays for one thread."""
        bands = self.machine.vectors.shape[1]
        if (cells := self.cells) is not None and slack > 0:
            yield Way(settle_cells, np.float32, 0, (cells, Queues.of(cells)))
        if self.single_errors.max() < min(slack, 0.9):
            yield Way(
                settle_rbf,
                np.float32,
                self.single_errors,
                (empty_block(bands, np.float32), self.frame, self.single),
            )
        yield Way(settle_rbf, np.float64, 0, (empty_block(bands, np.float64), self.frame, self.double))

    def compact(
        self,
        sample: np.ndarray,
        outcome: Outcome,
        squared_norms: np.ndarray,
        pixels: int,
        slack: float,
        threads: int | None,
    ) -> None:
        """Build the cells that suit ``pixels`` pixels like ``sample``, whose ``outcome`` has the values."""
        machine = self.machine
        errors = self.double_errors + np.abs(machine.intercepts) * 2.0**-51
        norms = np.sqrt(squared_norms + 2 * machine.weight_sums() * errors) + 1e-30
        in_duel = (machine.pairs == np.arange(machine.classes)[:, None, None]).any(axis=2)[outcome.labels]
        leeway = (
            np.where(in_duel, np.abs(outcome.values) / norms, np.inf)
            .min(axis=1)
            .clip(max=slack / norms.max())
        )

        unit = math.sqrt(2 * math.log(2))  # from the kernel's coordinates to the series'
        frame = self.frame.then(np.zeros(sample.shape[1]), unit)
        points = frame.apply(sample).clip(-compaction.REACH, compaction.REACH)
        tree = compaction.Tree.grow(points)
        if (degrees := compaction.plan(machine, tree, points, leeway, pixels)) is not None:
            cells = compaction.build(
                machine, frame, self.double.vectors * unit, norms, tree, degrees, threads
            )
            self.cells = cells._replace(floors=cells.floors + 4 * self.double_errors)
