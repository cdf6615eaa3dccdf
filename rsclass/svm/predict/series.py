"""The kernel as a series about a centre.

With d the offset from the centre, in units of 1/sqrt(2 gamma), the functions exp(-|d|²/2) d^m / sqrt(m!) are
an orthonormal basis of the kernel's space. A pair's function f, cut off after degree p, is therefore wrong by
at most ||f|| sqrt(P[N > p]), where N is Poisson with mean |d|². docs/exactness.md derives this.
"""

import math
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

TRIO = 3
LOG2_E = 1 / math.log(2)
FAR = 1000  # past this |d|², the envelope is taken as 0, so that no power of d can outgrow it


class Monomials(NamedTuple):
    """Those of some bands, lowest first: each but the constant is ``parents[m]`` times ``bands[m]``.

    The first ``ends[p]`` are those up to degree p. ``factors`` is 1/m!.
    """

    parents: np.ndarray
    bands: np.ndarray
    degrees: np.ndarray
    ends: np.ndarray
    factors: np.ndarray

    @classmethod
    def of(cls, bands: range, degree: int) -> "Monomials":
        listed = [m for k in range(degree + 1) for m in combinations_with_replacement(bands, k)]
        number = {monomial: i for i, monomial in enumerate(listed)}
        parents, last, degrees = np.array(
            [(number[m[:-1]], m[-1] if m else 0, len(m)) for m in listed]
        ).T.copy()
        factors = [1 / math.prod(math.factorial(m.count(band)) for band in set(m)) for m in listed]
        return cls(
            parents, last, degrees, degrees.searchsorted(range(degree + 1), "right"), np.array(factors)
        )


class Terms(NamedTuple):
    """Every monomial up to a degree, as one of the ``outer`` half of the bands times one of the ``inner``.

    The two tables stay in the nearest cache. The terms of outer monomial a begin at ``starts[a]``.
    """

    outer: Monomials
    inner: Monomials
    starts: np.ndarray

    @classmethod
    def up_to(cls, degree: int, bands: int) -> "Terms":
        outer, inner = Monomials.of(range(bands // 2), degree), Monomials.of(range(bands // 2, bands), degree)
        return cls(outer, inner, np.append(0, inner.ends[degree - outer.degrees].cumsum()))


def factors(terms: Terms) -> np.ndarray:
    """1/m! for each term."""
    lengths = np.diff(terms.starts)
    within = np.arange(terms.starts[-1]) - terms.starts[:-1].repeat(lengths)
    return terms.outer.factors.repeat(lengths) * terms.inner.factors[within]


def tables_for(terms: Terms, dtype: Any) -> np.ndarray:
    """Room for the outer and the inner monomials of a block."""
    return aligned_empty((2, len(terms.inner.parents), lane_count(dtype)), dtype)


@inlined
def _fill_tables(terms: Terms, degree: int, offsets: np.ndarray, tables: np.ndarray) -> Any:
    """The monomials of a block of offsets, the outer ones times exp(-|d|²/2). Returns that, and |d|²."""
    squared, lanes = filled(offsets, 0), offsets.shape[1]
    for band in range(len(offsets)):
        offset = load(offsets, band * lanes)
        squared += offset * offset
    envelope = if_greater(squared, FAR, 0, exp2_negative(squared * (LOG2_E / 2)))
    for half in range(2):
        monomials, table = terms.inner if half else terms.outer, tables[half]
        store(table, 0, filled(offsets, 1) if half else envelope)
        for m in range(1, monomials.ends[degree]):
            store(
                table,
                m * lanes,
                load(table, monomials.parents[m] * lanes) * load(offsets, monomials.bands[m] * lanes),
            )
    return envelope, squared


@compiled
def project(
    centres: np.ndarray,
    vectors: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    terms: Terms,
    degree: int,
    offsets: np.ndarray,
    tables: np.ndarray,
    series: np.ndarray,
) -> None:
    """Add each weighted vector's monomials about a block of ``centres`` to ``series``: (pair, term, lane)."""
    _, count, lanes = series.shape
    for i in range(len(vectors)):
        for band in range(len(offsets)):
            store(offsets, band * lanes, vectors[i, band] - load(centres, band * lanes))
        _fill_tables(terms, degree, offsets, tables)
        for a in range(terms.outer.ends[degree]):
            outer, at = load(tables[0], a * lanes) * weights[i], columns[i] * count + terms.starts[a]
            for b in range(terms.inner.ends[degree - terms.outer.degrees[a]]):
                place = (at + b) * lanes
                store(series, place, load(series, place) + outer * load(tables[1], b * lanes))


@inlined
def evaluate(
    series: np.ndarray, terms: Terms, degree: int, offsets: np.ndarray, tables: np.ndarray, totals: np.ndarray
) -> Any:
    """Sum a cell's series up to ``degree`` at a block of offsets, into ``totals``.

    ``series`` is (trio of pairs, term, pair), so that each load serves three sums. Returns a bound on the
    root of the Poisson tail. Where that is infinite, the totals may be anything.
    """
    lanes = offsets.shape[1]
    envelope, squared = _fill_tables(terms, degree, offsets, tables)
    totals.fill(0)
    for trio in range(len(series)):
        at = TRIO * trio * lanes
        for a in range(terms.outer.ends[degree]):
            s0 = s1 = s2 = filled(offsets, 0)
            for b in range(terms.inner.ends[degree - terms.outer.degrees[a]]):
                inner, c = load(tables[1], b * lanes), series[trio, np.uint64(terms.starts[a] + b)]
                s0, s1, s2 = s0 + inner * c[0], s1 + inner * c[1], s2 + inner * c[2]
            outer = load(tables[0], a * lanes)
            store(totals, at, load(totals, at) + outer * s0)
            store(totals, at + lanes, load(totals, at + lanes) + outer * s1)
            store(totals, at + 2 * lanes, load(totals, at + 2 * lanes) + outer * s2)

    # The tail is at most its first term times a geometric series, where that converges.
    tail = envelope * envelope
    for k in range(1, degree + 2):
        tail *= squared * (1 / k)
    room = 1 - squared * (1 / (degree + 2))
    return if_greater(room, 0.01, square_root(tail / greater_of(room, 0.01)), np.inf)
