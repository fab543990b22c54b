"""Every float that "x moved by an offset" can come to, in a column of a given type.

A program adds floats, and a person adds decimals and types the result. In a float32 or float16
column, x is spelled more briefly, a program adds in that type, and what is typed is rounded to
it. Each reading grows with x and with the offset, so the furthest one is an interval's end.
"""

import math
from fractions import Fraction

import numpy as np

from unswayed.runtime.arrays import Bools, Floats
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.threats import decimals


def furthest(x: Floats, offsets: Floats, moves: Bools, dtype: np.dtype) -> Floats:
    """(sides, rows, columns): the reading that goes furthest. Arguments are as in `sums`."""
    ends = decimals.sums(x, offsets, moves)
    if dtype == np.float64:
        return ends
    x, offsets = np.require(x, None, ["C", "W"]), np.require(offsets, None, ["C", "W"])
    typed, limits = decimals.sums(decimals.respelled(x, dtype), offsets, moves), np.finfo(dtype)
    grid = float(limits.eps), float(limits.smallest_subnormal), float(limits.max)
    _widen(x, offsets, moves, typed, grid, ends)
    return ends


def stored(values: Floats, dtype: np.dtype) -> Floats:
    """The values as such a column holds them. Those too large for it stay as they are."""
    with np.errstate(over="ignore"):
        rounded = values.astype(dtype)
    return np.where(np.isfinite(rounded), rounded, values)


def rounding(sizes: Floats, dtype: np.dtype) -> Floats:
    """The most by which a reading's distance from x differs from the move that was meant.

    `sizes` bounds both x and the reading. Spelling x and rounding the result each cost half the
    spacing of floats there; rounding the move to the column's type, at most one spacing more.
    """
    limits = np.finfo(dtype)
    return sizes * (3 * float(limits.eps)) + 3 * float(limits.smallest_subnormal)


def least_move(x: float, value: float) -> Fraction:
    """The shortest move, from float64 x or from its spelling, whose result reads as the value."""
    border = (Fraction(value) + Fraction(math.nextafter(value, x))) / 2
    return min(abs(border - Fraction(x)), abs(border - Fraction(repr(x))))


@subkernel
def _stored(value: float, grid: tuple[float, float, float]) -> float:
    """`stored`, for a type with this relative spacing, least spacing and largest number."""
    power = np.int64(np.float64(abs(value)).view(np.int64) >> 52 << 52).view(np.float64)
    shift = max(power * grid[0], grid[1]) * (1.5 * 2.0**52)  # floats there are as far apart
    rounded = value + shift - shift
    return float(rounded) if abs(rounded) <= grid[2] else value


@kernel
def _widen(
    x: Floats,
    offsets: Floats,
    moves: Bools,
    typed: Floats,
    grid: tuple[float, float, float],
    ends: Floats,
) -> None:
    for side in range(len(ends)):
        for row in range(len(x)):
            own = min(row, offsets.shape[1] - 1)
            for column in range(x.shape[1] if moves[row] else 0):
                offset, end = offsets[side, own, column], ends[side, row, column]
                sign = 1.0 if offset > 0 else -1.0
                far = max(sign * end, sign * typed[side, row, column])
                added = sign * (x[row, column] + _stored(offset, grid))
                far = max(far, _stored(max(far, added), grid))
                ends[side, row, column] = sign * far if offset != 0 else end
