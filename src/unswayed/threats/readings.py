"""Every float that "x moved by an offset" can come to, in a column of a given type.

A program adds floats, and a person adds decimals and types the result. In a float32 or float16
column, x is spelled more briefly, a program adds in that type, and what is typed is rounded to
it. Each reading grows with x and with the offset, so the furthest one is an interval's end.
"""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from unswayed.columns import Table
from unswayed.runtime.arrays import Array, Bools, Floats, Ints
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.runtime.floats import first_float
from unswayed.threats.decimals import (
    add,
    add_slowly,
    binade,
    correction,
    decade,
    multiply,
    products,
    rounded,
)

_LARGEST = float(np.finfo(np.float64).max)
# A type of float: its relative and its least spacing, its largest number, and the digits it keeps.
_GRID = np.dtype([("eps", "f8"), ("tiny", "f8"), ("max", "f8"), ("digits", "i8"), ("bytes", "i8")])
_GRIDS = np.array(
    [
        (limits.eps, limits.smallest_subnormal, limits.max, limits.precision, limits.bits // 8)
        for limits in map(np.finfo, "dfe")
    ],
    _GRID,
)


def grids_of(table: Table) -> Array:
    """For each column, the floats in which it is rounded."""
    types = np.full(len(table.flags), "d") if table.types is None else table.types
    return _GRIDS[(types == "f") + 2 * (types == "e")]


def furthest(x: Floats, offsets: Floats, moves: Bools, grids: Array) -> Floats:
    """(sides, rows, columns): the furthest reading of x plus each side's offsets, where rows move.

    `offsets` is (sides, rows, columns), or has one row for all.
    """
    x, offsets = np.require(x, None, ["C", "W"]), np.require(offsets, None, ["C", "W"])
    ends, grids = np.empty((len(offsets), *x.shape)), np.ascontiguousarray(grids)
    if _fill(x, offsets, moves, grids, np.empty(offsets.shape[::2]), ends):
        cells = np.isnan(ends) & ~np.isnan(x)
        cases = (
            np.broadcast_to(a, ends.shape)[cells].tolist() for a in (x, offsets, grids["bytes"])
        )
        ends[cells] = list(map(_furthest_slowly, *cases, strict=True))
    return ends


def raise_to_reach(
    scales: Floats, rows: Ints, x: Floats, targets: Floats, offsets: Floats, grids: Array
) -> None:
    """Raise each cell's row's scale to the least float at which the cell reaches its target.

    The distance tells that scale but for rounding, which bisection settles.
    """
    low, high, left = np.empty(len(x)), np.empty(len(x)), np.zeros(len(x), bool)
    _bisect(scales, np.ascontiguousarray(rows), x, targets, offsets, grids, low, high, left)

    def reaches(scale: Floats) -> Bools:
        steps = products(scale, offsets[left])[None, None]
        ends = furthest(x[None, left], steps, np.ones(1, bool), grids[left])[0, 0]
        return np.where(offsets[left] > 0, ends >= targets[left], ends <= targets[left])

    np.maximum.at(scales, rows[left], first_float(reaches, low[left], high[left]))


def widened(bounds: Floats, grids: Array) -> Floats:
    """(2, columns): valid ranges that also hold their ends as each column stores them."""
    bounds = bounds.clip(-_LARGEST, _LARGEST)
    for size in {4, 2} & set(grids["bytes"].tolist()):
        with np.errstate(over="ignore"):
            stored = bounds.astype(f"f{size}")
        further = np.array([stored[0] < bounds[0], stored[1] > bounds[1]])
        bounds = np.where(further & np.isfinite(stored) & (grids["bytes"] == size), stored, bounds)
    return bounds


def errors(
    x: Floats, low: Floats, high: Floats, whole: Bools, grids: Array
) -> tuple[Floats, Floats]:
    """Each cell's `_rounding` within its interval, and each row's longest move of one cell."""
    bounds, longest = np.zeros(x.shape), np.zeros(len(x))
    _errors(np.require(x, None, ["C", "W"]), low, high, whole, grids, bounds, longest)
    return bounds, longest


def least_move(x: float, value: float) -> Fraction:
    """The shortest move, from float64 x or from its spelling, whose result reads as the value."""
    border = (Fraction(value) + Fraction(math.nextafter(value, x))) / 2
    return min(abs(border - Fraction(x)), abs(border - Fraction(repr(x))))


@lru_cache(maxsize=4096)
def _furthest_slowly(x: float, offset: float, n_bytes: int) -> float:
    found, kind = [add_slowly(x, offset)], np.dtype(f"f{n_bytes}").type
    if n_bytes < 8:
        found.append(add_slowly(float(str(kind(x))) if x % 1 else x, offset))
        with np.errstate(over="ignore"):
            stored = [*map(kind, found), kind(x) + kind(offset)]
        found += [float(value) for value in stored if np.isfinite(value)]
    return max(found) if offset > 0 else min(found)


@subkernel
def _rounding(size: float, grid: Any) -> float:
    """The most by which a reading's distance from x differs from the move that was meant.

    `size` bounds both x and the reading. Spelling x and rounding the result each cost half the
    spacing of floats there, and rounding the move to the column's type at most one spacing more.
    The third is to spare.
    """
    return float(size * (3 * grid.eps) + 3 * grid.tiny)


@subkernel
def _stored(value: float, grid: Any) -> float:
    """The value as a narrow type holds it. One that is too large for it stays as it is."""
    spacing = max(binade(abs(value)) * grid.eps, grid.tiny)
    shift = spacing * (1.5 * 2.0**52)  # where float64 has that spacing
    stored = value + shift - shift
    return stored if abs(stored) <= grid.max else value


@subkernel
def _spellings(x: float, grid: Any) -> tuple[float, float, float]:
    """x's correction, and then its spelling in the column's type as a float and a correction.

    That is the first rounding, to more and more places, that the type reads as x. A whole number
    stands for itself.
    """
    own = correction(x)
    if grid.bytes < 8 and x != np.floor(x):
        size = abs(x)
        if size == binade(size) and size < 0.1 ** (grid.digits / 2):
            return own, np.nan, np.nan  # at a power of two, the nearest digits may not be those
        fewest = max(grid.digits - 2 - decade(max(size, grid.tiny / grid.eps)), 0)
        for places in range(fewest, fewest + 8):
            short, rest = rounded(x, places)
            if _stored(short, grid) == x:
                return own, short, rest
    return own, x, own


@subkernel
def _furthest(
    x: float, spellings: tuple[float, float, float], offset: float, rest: float, grid: Any
) -> float:
    """`rest` is the offset's correction. NaN if the answer is left open."""
    end = add(x, spellings[0], offset, rest)
    if grid.bytes == 8 or end != end:
        return end
    typed, sign = add(spellings[1], spellings[2], offset, rest), np.copysign(1.0, offset)
    if typed != typed:
        return typed
    far = max(sign * end, sign * typed)
    added = _stored(sign * (x + _stored(offset, grid)), grid)
    return sign * max(far, _stored(far, grid), added if abs(added) <= grid.max else far)


@kernel
def _fill(
    x: Floats, offsets: Floats, moves: Bools, grids: Array, rests: Floats, ends: Floats
) -> bool:
    """Fill `ends`, and return whether any is left open."""
    n_sides, n_own, n_columns = offsets.shape
    unsettled = False
    for row in range(len(x)):
        own = min(row, n_own - 1)
        for column in range(n_columns if own == row else 0):
            for side in range(n_sides):
                rests[side, column] = correction(offsets[side, own, column])
        for column in range(n_columns):
            start, grid, known = x[row, column], grids[column], False
            spellings = 0.0, 0.0, 0.0
            for side in range(n_sides):
                end, offset = start, offsets[side, own, column]
                if moves[row] and offset != 0 and start == start:
                    if not known:
                        spellings, known = _spellings(start, grid), True
                    end = _furthest(start, spellings, offset, rests[side, column], grid)
                    unsettled |= end != end
                ends[side, row, column] = end
    return unsettled


@kernel
def _errors(
    x: Floats,
    low: Floats,
    high: Floats,
    whole: Bools,
    grids: Array,
    errors: Floats,
    longest: Floats,
) -> None:
    for row in range(len(x)):
        for column in range(x.shape[1]):
            start, least, most = x[row, column], low[row, column], high[row, column]
            size, reach, grid = max(-least, most), max(most - start, start - least), grids[column]
            if least < most:
                longest[row] = max(longest[row], reach)
                if not (whole[column] and size * grid.eps < 2):
                    errors[row, column] = min(_rounding(size, grid), reach)


@kernel
def _bisect(
    scales: Floats,
    rows: Ints,
    x: Floats,
    targets: Floats,
    offsets: Floats,
    grids: Array,
    low: Floats,
    high: Floats,
    left: Bools,
) -> None:
    """Each cell fails at its `low` and passes at its `high`. `left` marks those left open."""
    for cell in range(len(x)):
        doubt = 2 * _rounding(max(abs(x[cell]), abs(targets[cell])), grids[cell])
        distance, offset = abs(targets[cell] - x[cell]), abs(offsets[cell])
        low[cell] = np.nextafter(max(min(distance, _LARGEST) - doubt, 0.0) / offset, 0.0)
        high[cell] = np.nextafter((distance + doubt) / offset if offset < np.inf else 0.0, np.inf)
        scales[rows[cell]] = max(scales[rows[cell]], low[cell])
    for cell in range(len(x)):
        spellings, row = _spellings(x[cell], grids[cell]), rows[cell]
        # Positive floats are in the order of their bits. The row's scale so far mostly suffices.
        middle, passing = (
            np.float64(scales[row]).view(np.int64),
            np.float64(high[cell]).view(np.int64),
        )
        failing, passing = middle - 1, max(passing, middle)
        while failing + 1 < passing and not left[cell]:
            offset, end = multiply(np.int64(middle).view(np.float64), offsets[cell]), x[cell]
            if offset != 0:
                end = _furthest(x[cell], spellings, offset, correction(offset), grids[cell])
            left[cell] = end != end
            if end >= targets[cell] if offsets[cell] > 0 else end <= targets[cell]:
                passing = middle
            else:
                failing = middle
            middle = failing + (passing - failing) // 2
        if not left[cell]:
            scales[row] = np.int64(passing).view(np.float64)
