"""Sums and products of floats as a person works them out: on their shortest decimal spellings.

`3.34 + 0.01` is 3.3499999999999996 in float64, and 3.35 on paper. Each function here gives the
reading that goes further. A spelling is held as its float plus a small correction, which
together are right to about 100 bits. A kernel answers NaN where that cannot settle the rounding,
and those few cells are worked out in `decimal`.
"""

from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from unswayed.runtime.arrays import Bools, Floats
from unswayed.runtime.compiled import kernel, subkernel

_EXACT = Context(prec=700)  # holds the sum of any two spellings
_SMALL, _LARGE = 1e-150, 1e150  # between these, no step below overflows or underflows
_MOST_PLACES = 170
_POWERS = [Fraction(10) ** places for places in range(-_MOST_PLACES, _MOST_PLACES + 1)]
_TENS = np.array([float(power) for power in _POWERS])
_TENS_REST = np.array([float(power - Fraction(float(power))) for power in _POWERS])
_DOUBT = 2.0**-96  # of a corrected result, relative to its terms


def sums(x: Floats, offsets: Floats, moves: Bools) -> Floats:
    """(sides, rows, columns): x plus each side's offsets, in the rows that move.

    `offsets` is (sides, rows, columns), or has one row for all.
    """
    x, offsets = np.require(x, None, ["C", "W"]), np.require(offsets, None, ["C", "W"])
    ends = np.empty((len(offsets), *x.shape))
    if _sums(x, offsets, moves, np.empty(offsets.shape[::2]), ends):
        unsettled = np.isnan(ends) & ~np.isnan(x)
        starts, steps = (np.broadcast_to(part, ends.shape)[unsettled] for part in (x, offsets))
        with np.errstate(over="ignore"):
            ends[unsettled] = _further(starts + steps, _on_paper(_EXACT.add, starts, steps), steps)
    return ends


def products(factors: Floats, offsets: Floats) -> Floats:
    """Offsets times factors that are not negative, broadcast. 0 times infinity is 0."""
    factors, offsets = (np.array(part, order="C") for part in np.broadcast_arrays(factors, offsets))
    scaled = np.empty(offsets.shape)
    if _products(factors.ravel(), offsets.ravel(), scaled.ravel()):
        unsettled = np.isnan(scaled)
        factors, offsets = factors[unsettled], offsets[unsettled]
        typed = _on_paper(_EXACT.multiply, factors, offsets)
        scaled[unsettled] = _further(factors * offsets, typed, offsets)
    return scaled


def respelled(x: Floats, dtype: np.dtype) -> Floats:
    """The float64 numbers that are spelled as these float32 or float16 ones are.

    A whole number stands for itself.
    """
    x, spelled = np.require(x, None, ["C", "W"]), np.full(x.shape, np.nan)
    if dtype == np.float32:
        _respell(x.ravel(), spelled.ravel())
    unsettled = np.isnan(spelled) & ~np.isnan(x)
    if unsettled.any():
        distinct, places = np.unique(x[unsettled], return_inverse=True)
        read = distinct.astype(dtype).astype(str).astype(np.float64)
        spelled[unsettled] = np.where(distinct % 1 == 0, distinct, read)[places]
    return spelled


def _on_paper(operation: Callable[[Decimal, Decimal], Decimal], a: Floats, b: Floats) -> Any:
    pairs, places = np.unique(np.column_stack([a, b]), axis=0, return_inverse=True)
    results = [float(operation(Decimal(repr(p)), Decimal(repr(q)))) for p, q in pairs.tolist()]
    return np.array(results)[places.ravel()]


def _further(one: Floats, other: Floats, direction: Floats) -> Floats:
    return np.where(direction > 0, np.maximum(one, other), np.minimum(one, other))


@subkernel
def _lost_in_product(a: float, b: float) -> float:
    """What `a * b` rounds away, exactly (Dekker)."""
    split_a, split_b = a * (2.0**27 + 1), b * (2.0**27 + 1)
    top_a, top_b = split_a - (split_a - a), split_b - (split_b - b)
    rest_a, rest_b = a - top_a, b - top_b
    return (top_a * top_b - a * b + top_a * rest_b + rest_a * top_b) + rest_a * rest_b


@subkernel
def _decade(size: float) -> int:
    """The power of ten at or below the power of two at or below a positive number."""
    return int((((np.float64(size).view(np.int64) >> 52) - 1023) * 78913) >> 18)


@subkernel
def _correction(x: float) -> float:
    """x's shortest spelling minus x.

    Scaled into [1e16, 2e17), the numbers that read as x lie within 0.5 to 23 of it. So at most
    one is a multiple of 100, and that one is the shortest. Failing that, the nearest multiple of
    10 is, and failing that the nearest whole number. Of two equally near, the even one is taken.
    """
    size = abs(x)
    if size < 2.0**53 and size == np.floor(size):
        return 0.0
    if not _SMALL < size < _LARGE:
        return np.nan
    place = np.uint64(_MOST_PLACES + 16 - _decade(size))
    power = np.int64(np.float64(size).view(np.int64) >> 52 << 52).view(np.float64)  # of two
    ten = _TENS[place]
    reach = power * 2.0**-53 * ten
    last = np.float64(np.uint64(size * ten) % np.uint64(200))  # the last digits, but for `rest`
    rest = _lost_in_product(size, ten) + size * _TENS_REST[place]
    near = last + rest
    if size == power:  # the float below is half as far as the one above
        for step in 100.0, 10.0, 1.0:
            gap = np.rint(near / step) * step - last - rest
            gap += step if gap < -reach / 2 else 0.0
            if gap <= reach:
                break
        return gap / ten if x > 0 else -gap / ten
    by_100 = np.rint(near * 0.01) * 100 - last - rest
    by_10, by_1 = np.rint(near / 10) * 10 - last - rest, np.rint(near) - last - rest
    gap, step = (by_10, 10.0) if abs(by_10) <= reach + 1e-9 else (by_1, 1.0)
    gap, step = (by_100, 100.0) if abs(by_100) <= reach + 1e-9 else (gap, step)
    true_tie = _TENS_REST[place] == 0 and near - last == rest and abs(gap) == step / 2
    if abs(gap) > reach - 1e-9 or (abs(gap) > step / 2 - 1e-9 and not true_tie):
        return np.nan
    return gap / ten if x > 0 else -gap / ten


@subkernel
def _settled(plain: float, rest: float, doubt: float, direction: float) -> float:
    """The further of `plain` and `plain + rest`; NaN if `doubt` leaves the latter open."""
    typed = plain + (rest - doubt)
    if typed != plain + (rest + doubt):
        return np.nan
    return max(plain, typed) if direction > 0 else min(plain, typed)


@subkernel
def _sum(x: float, x_correction: float, offset: float, correction: float) -> float:
    plain = x + offset
    if (x_correction == 0 and correction == 0) or plain == 0 or not abs(plain) < np.inf:
        return plain
    if x_correction != x_correction or correction != correction:
        small, large = min(abs(x), abs(offset)), max(abs(x), abs(offset))
        # Only spellings between 2**53 and _LARGE can lie on the border of two floats.
        negligible = small <= large * 2.0**-200 and not 2.0**53 <= large < _LARGE
        return plain if negligible else np.nan
    taken = plain - x
    lost = (x - (plain - taken)) + (offset - taken)
    doubt = _DOUBT * (abs(x) + abs(offset))
    return _settled(plain, lost + (x_correction + correction), doubt, offset)


@kernel
def _sums(x: Floats, offsets: Floats, moves: Bools, corrections: Floats, ends: Floats) -> bool:
    """Fill `ends`, and return whether any is left open."""
    n_sides, n_own, n_columns = offsets.shape
    unsettled = False
    for row in range(len(x)):
        own = min(row, n_own - 1)
        for column in range(n_columns if own == row else 0):
            for side in range(n_sides):
                corrections[side, column] = _correction(offsets[side, own, column])
        for column in range(n_columns):
            start, correction, known = x[row, column], 0.0, False
            for side in range(n_sides):
                end, offset = start, offsets[side, own, column]
                if moves[row] and offset != 0 and start == start:
                    if not known:
                        correction, known = _correction(start), True
                    end = _sum(start, correction, offset, corrections[side, column])
                    unsettled |= end != end
                ends[side, row, column] = end
    return unsettled


@kernel
def _products(factors: Floats, offsets: Floats, scaled: Floats) -> bool:
    unsettled = False
    for index in range(len(scaled)):
        a, b = factors[index], offsets[index]
        plain = 0.0 if a == 0 or b == 0 else a * b
        if a != 1 and abs(b) != 1 and 0 < abs(plain) < np.inf:
            correction_a, correction_b = _correction(a), _correction(b)
            if not _SMALL < abs(plain) < _LARGE:
                plain = np.nan
            elif correction_a != 0 or correction_b != 0:
                rest = _lost_in_product(a, b) + (a * correction_b + b * correction_a)
                plain = _settled(plain, rest, _DOUBT * abs(plain), b)
        scaled[index] = plain
        unsettled |= plain != plain
    return unsettled


@kernel
def _respell(x: Floats, spelled: Floats) -> None:
    """Round to 6 digits, and then to more, until float32 reads that as x again."""
    for index in range(len(x)):
        value = x[index]
        if value == np.floor(value):
            spelled[index] = value
        elif abs(value) > 1e-12:  # so that each power of ten is exact
            fewest = max(5 - _decade(abs(value)) - 1, 0)
            for places in range(fewest, fewest + 5):
                ten = _TENS[_MOST_PLACES + places]
                short = np.rint(value * ten) / ten
                if np.float32(short) == value:
                    spelled[index] = short
                    break
