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
)

FOUR = 4  # pairs whose series are summed together, so that each load serves four sums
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
def _fill_table(terms: Terms, degree: int, offsets: np.ndarray, table: np.ndarray) -> Any:
    """The table of a block of offsets. Returns exp(-|d|²/2) and |d|²."""
    squared, lanes = filled(offsets, 0), offsets.shape[1]
    for band in range(len(offsets)):
        offset = load(offsets, band * lanes)
        squared += offset * offset
    store(table, 0, filled(offsets, 1))
    for m in range(1, terms.sizes[degree, 0]):
        earlier, band = terms.table[degree, m, 0], terms.table[degree, m, 1]
        store(table, m * lanes, load(table, earlier * lanes) * load(offsets, band * lanes))
    return if_greater(squared, FAR, 0, exp2_negative(squared * (LOG2_E / 2))), squared


@compiled
def project(
    centres: np.ndarray,
    vectors: np.ndarray,
    weights: np.ndarray,
    terms: Terms,
    degree: int,
    offsets: np.ndarray,
    table: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each weighted vector's terms about a block of ``centres`` to ``sums``, which is (term, lane)."""
    lanes = sums.shape[1]
    for i in range(len(vectors)):
        for band in range(len(offsets)):
            store(offsets, band * lanes, vectors[i, band] - load(centres, band * lanes))
        weight, at = _fill_table(terms, degree, offsets, table)[0] * weights[i], 0
        for run in range(terms.sizes[degree, 1]):
            factor = weight * load(table, terms.runs[degree, run, 0] * lanes)
            for m in range(terms.runs[degree, run, 1]):
                store(sums, at, load(sums, at) + factor * load(table, m * lanes))
                at += lanes


@inlined
def evaluate(
    series: np.ndarray, terms: Terms, degree: int, offsets: np.ndarray, table: np.ndarray, totals: np.ndarray
) -> Any:
    """Sum a cell's series at a block of offsets, for as many pairs as ``totals`` has rows.

    ``totals`` has room for three rows more. ``series`` has a row for each term of the first four pairs, then
    of the next four, and so on. Returns the envelope that the totals still lack, |d|², and a bound on the
    root of the Poisson tail over |d|². Where that is infinite, the totals may be anything.
    """
    lanes, term = offsets.shape[1], 0
    envelope, squared = _fill_table(terms, degree, offsets, table)
    for first in range(0, len(totals), FOUR):
        at, fourth = first * lanes, first + 3 < len(totals)  # three classes need no fourth sum
        for pair in range(FOUR):
            store(totals, at + pair * lanes, filled(offsets, 0))
        for run in range(terms.sizes[degree, 1]):
            s0 = s1 = s2 = s3 = filled(offsets, 0)
            length = terms.runs[degree, run, 1]
            if fourth:
                for m in range(length):
                    x, c = load(table, m * lanes), series[np.uint64(term + m)]
                    s0, s1, s2, s3 = s0 + x * c[0], s1 + x * c[1], s2 + x * c[2], s3 + x * c[3]
            else:
                for m in range(length):
                    x, c = load(table, m * lanes), series[np.uint64(term + m)]
                    s0, s1, s2 = s0 + x * c[0], s1 + x * c[1], s2 + x * c[2]
            term += length
            factor = load(table, terms.runs[degree, run, 0] * lanes)
            store(totals, at, load(totals, at) + factor * s0)
            store(totals, at + lanes, load(totals, at + lanes) + factor * s1)
            store(totals, at + 2 * lanes, load(totals, at + 2 * lanes) + factor * s2)
            if fourth:
                store(totals, at + 3 * lanes, load(totals, at + 3 * lanes) + factor * s3)

    # The tail is at most its first term times a geometric series, where that converges.
    tail = envelope * envelope
    for k in range(2, degree + 2):
        tail *= squared * (1 / k)
    room = 1 - squared * (1 / (degree + 2))
    return envelope, squared, if_greater(room, 0.01, square_root(tail / greater_of(room, 0.01)), np.inf)
