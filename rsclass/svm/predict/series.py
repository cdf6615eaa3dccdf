"""The kernel as a series about a centre.

With d the offset from the centre, in units of 1/sqrt(2 gamma), the functions exp(-|d|²/2) d^m / sqrt(m!) are
an orthonormal basis of the kernel's space. A pair's function f, cut off after degree p, is therefore wrong by
at most the norm of the rest times sqrt(P[N > p]), where N is Poisson with mean |d|². docs/exactness.md
derives this.
"""

import math
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from rsclass.base.jit import compiled, inlined
from rsclass.svm.simd import (
    aligned_empty,
    exp2_negative,
    filled,
    greater_of,
    if_greater,
    lane_count,
    load,
    square_root,
    store,
    total_of,
)

LOG2_E = 1 / math.log(2)
FAR = 1000  # past this |d|², the envelope is taken as 0, so that no power of d can outgrow it


@lru_cache(16)
def _layout(degree: int, bands: int) -> tuple[np.ndarray, np.ndarray, list[tuple[int, ...]]]:
    """The table and the runs of ``Terms`` for one degree, and each term's monomial.

    A monomial is its bands in rising order, after a -1 for each degree that it lacks. Its upper half is the
    factor of a run. Its lower half is then any entry of the table that has no higher band.
    """
    upper, lower = degree // 2, degree - degree // 2
    entries = sorted(combinations_with_replacement(range(-1, bands), lower), key=lambda m: m[::-1])
    number = {monomial: i for i, monomial in enumerate(entries)}
    table = [(number[(-1, *m[:-1])], m[-1]) for m in entries]
    runs, monomials = [], []
    for top in combinations_with_replacement(range(-1, bands), upper):
        length = math.comb(min(top, default=bands - 1) + 1 + lower, lower)
        runs.append((number[(-1,) * (lower - upper) + top], length))
        monomials += [entry + top for entry in entries[:length]]
    return np.array(table), np.array(runs), monomials


@lru_cache(16)
def factors(degree: int, bands: int) -> np.ndarray:
    """1/m! for each term."""
    monomials = _layout(degree, bands)[2]
    return 1 / np.array(
        [math.prod(math.factorial(m.count(band)) for band in set(m) - {-1}) for m in monomials], float
    )


@lru_cache(16)
def raised_terms(degree: int, bands: int) -> tuple[np.ndarray, np.ndarray]:
    """For each term below ``degree``, the number of its product with each band; and the root of its 1/m!."""
    number = {monomial: i for i, monomial in enumerate(_layout(degree, bands)[2])}
    lower = [monomial for monomial in number if monomial[0] == -1]
    raised = [[number[tuple(sorted((*monomial[1:], band)))] for band in range(bands)] for monomial in lower]
    return np.array(raised), np.sqrt(factors(degree, bands)[[number[monomial] for monomial in lower]])


class Terms(NamedTuple):
    """Every monomial up to a degree, as a product of two from a table that stays in the nearest cache.

    The arrays are indexed by that degree. Each entry of ``table`` but the constant is an earlier entry times
    a band. Each of the ``runs`` is an entry, and a length: its terms are that entry times each of so many
    first ones. ``sizes`` counts the entries and the runs.
    """

    table: np.ndarray
    runs: np.ndarray
    sizes: np.ndarray

    @classmethod
    def up_to(cls, highest: int, bands: int) -> "Terms":
        table, runs = np.zeros((2, highest + 1, len(_layout(highest, bands)[0]), 2), np.intp)
        sizes = np.zeros((highest + 1, 2), np.intp)
        for degree in range(1, highest + 1):
            entries, its_runs, _ = _layout(degree, bands)
            table[degree, : len(entries)], runs[degree, : len(its_runs)] = entries, its_runs
            sizes[degree] = len(entries), len(its_runs)
        return cls(table, runs, sizes)


def table_for(terms: Terms, dtype: Any) -> np.ndarray:
    """Room for the table of a block."""
    return aligned_empty((terms.table.shape[1], lane_count(dtype)), dtype)


@inlined
def envelope_of(offsets: np.ndarray) -> Any:
    """exp(-|d|²/2) and |d|², for a block of offsets."""
    squared = filled(offsets, 0)
    for band in range(len(offsets)):
        offset = load(offsets, band * offsets.shape[1])
        squared += offset * offset
    return if_greater(squared, FAR, 0, exp2_negative(squared * (LOG2_E / 2))), squared


@inlined
def fill_table(terms: Terms, degree: int, offsets: np.ndarray, table: np.ndarray) -> None:
    lanes = offsets.shape[1]
    store(table, 0, filled(offsets, 1))
    for m in range(1, terms.sizes[degree, 0]):
        earlier, band = terms.table[degree, m, 0], terms.table[degree, m, 1]
        store(table, m * lanes, load(table, earlier * lanes) * load(offsets, band * lanes))


@compiled
def project(
    blocks: np.ndarray,
    spans: np.ndarray,
    centres: np.ndarray,
    terms: Terms,
    degree: int,
    offsets: np.ndarray,
    table: np.ndarray,
    sums: np.ndarray,
    found: np.ndarray,
) -> None:
    """Fill each row of ``found`` with the sum of some weighted vectors' terms about its centre.

    They are a span of the ``blocks``, which have the vectors' weights after their last band.
    """
    bands, lanes = offsets.shape
    for row in range(len(found)):
        for number in range(spans[row, 0], spans[row, 1]):
            block = blocks[number]
            for band in range(bands):
                store(offsets, band * lanes, load(block, band * lanes) - centres[row, band])
            fill_table(terms, degree, offsets, table)
            weight, at = envelope_of(offsets)[0] * load(block, bands * lanes), 0
            for run in range(terms.sizes[degree, 1]):
                factor = weight * load(table, terms.runs[degree, run, 0] * lanes)
                for m in range(terms.runs[degree, run, 1]):
                    store(sums, at, load(sums, at) + factor * load(table, m * lanes))
                    at += lanes
        for term in range(len(sums)):
            found[row, term] = total_of(load(sums, term * lanes))
            store(sums, term * lanes, filled(sums, 0))


@inlined
def evaluate(
    series: np.ndarray,
    first: int,
    second: int,
    terms: Terms,
    degree: int,
    table: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Sum the series of two pairs or of four, without their envelope, so that each load serves several sums.

    ``series`` has a column for each of a couple of pairs. One couple's rows start at ``first``, and the
    other's at ``second``, which is ``first`` again if there is only one.
    """
    lanes = table.shape[1]
    for pair in range(4):
        store(totals, pair * lanes, filled(table, 0))
    for run in range(terms.sizes[degree, 1]):
        s0 = s1 = s2 = s3 = filled(table, 0)
        length, factor = terms.runs[degree, run, 1], terms.runs[degree, run, 0] * lanes
        if first == second:
            for m in range(length):
                x, c = load(table, m * lanes), series[np.uint64(first + m)]
                s0, s1 = s0 + x * c[0], s1 + x * c[1]
        else:
            for m in range(length):
                x, c, e = load(table, m * lanes), series[np.uint64(first + m)], series[np.uint64(second + m)]
                s0, s1, s2, s3 = s0 + x * c[0], s1 + x * c[1], s2 + x * e[0], s3 + x * e[1]
            store(totals, 2 * lanes, load(totals, 2 * lanes) + load(table, factor) * s2)
            store(totals, 3 * lanes, load(totals, 3 * lanes) + load(table, factor) * s3)
        store(totals, 0, load(totals, 0) + load(table, factor) * s0)
        store(totals, lanes, load(totals, lanes) + load(table, factor) * s1)
        first, second = first + length, second + length


@inlined
def tail_bound(envelope: Any, squared: Any, degree: int) -> Any:
    """At least sqrt(Poisson tail / |d|²). Where it is infinite, the series may be anything."""
    # The tail is at most its first term times a geometric series, where that converges.
    tail = envelope * envelope
    for k in range(2, degree + 2):
        tail *= squared * (1 / k)
    room = 1 - squared * (1 / (degree + 2))
    return if_greater(room, 0.01, square_root(tail / greater_of(room, 0.01)), np.inf)
