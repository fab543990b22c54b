"""Every float that "x moved by an offset" can come to, in a column of a given type.

A program adds floats, and a person adds decimals and types the result. In a float32 or float16
column, x is spelled more briefly, a program adds in that type, and what is typed is rounded to
it. Each reading grows with x and with the offset, so the furthest one is an interval's end.
"""

import math
from fractions import Fraction

import numpy as np

from unswayed.runtime.arrays import Bools, Floats
from unswayed.threats import decimals


def furthest(x: Floats, offsets: Floats, moves: Bools, dtype: np.dtype) -> Floats:
    """(sides, rows, columns): the reading that goes furthest. Arguments are as in `sums`."""
    ends = decimals.sums(x, offsets, moves)
    if dtype == np.float64:
        return ends
    typed = decimals.sums(decimals.respelled(x, dtype), offsets, moves)
    narrow = x.astype(dtype)
    for end, other, own in zip(ends, typed, offsets, strict=True):
        with np.errstate(over="ignore"):
            added = narrow + own.astype(dtype)
            for further, wanted in (np.fmax, own > 0), (np.fmin, own < 0):
                if wanted.any():
                    wanted = wanted & moves[:, None]
                    further(end, other, out=end, where=wanted)
                    for rounded in end.astype(dtype), added:
                        further(end, rounded, out=end, where=wanted & np.isfinite(rounded))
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
