"""Sums and products of floats as a person works them out: on their shortest decimal spellings.

`3.34 + 0.01` is 3.3499999999999996 in float64, and 3.35 on paper. `add` and `multiply` give
whichever goes further. They hold a spelling as its float plus a small correction, which together
are right to about 100 bits. Where that cannot settle the rounding they answer NaN, and those few
cases go to `add_slowly` and `multiply_slowly`.
"""

from decimal import Context, Decimal
from fractions import Fraction

import numpy as np

from unswayed.runtime.arrays import Floats
from unswayed.runtime.compiled import kernel, subkernel

_EXACT = Context(prec=700)  # holds the sum of any two spellings
_SMALL, _LARGE = 1e-150, 1e150  # between these, no step below overflows or underflows
_MOST_PLACES = 170
_POWERS = [Fraction(10) ** places for places in range(-_MOST_PLACES, _MOST_PLACES + 1)]
_TENS = np.array([float(power) for power in _POWERS])
_TENS_REST = np.array([float(power - Fraction(float(power))) for power in _POWERS])
_DOUBT = 2.0**-96  # of a corrected result, relative to its terms


def add_slowly(x: float, offset: float) -> float:
    typed = float(_EXACT.add(Decimal(repr(x)), Decimal(repr(offset))))
    return max(x + offset, typed) if offset > 0 else min(x + offset, typed)


def multiply_slowly(factor: float, offset: float) -> float:
    typed = float(_EXACT.multiply(Decimal(repr(factor)), Decimal(repr(offset))))
    return max(factor * offset, typed, key=abs)


def products(factors: Floats, offsets: Floats) -> Floats:
    """`multiply`, broadcast, with no case left open."""
    factors, offsets = (np.array(part, order="C") for part in np.broadcast_arrays(factors, offsets))
    scaled = np.empty(offsets.shape)
    if _products(factors.ravel(), offsets.ravel(), scaled.ravel()):
        cells = np.isnan(scaled)
        cases = factors[cells].tolist(), offsets[cells].tolist()
        scaled[cells] = list(map(multiply_slowly, *cases, strict=True))
    return scaled


@kernel
def _products(factors: Floats, offsets: Floats, scaled: Floats) -> bool:
    unsettled = False
    for index in range(len(scaled)):
        scaled[index] = multiply(factors[index], offsets[index])
        unsettled |= scaled[index] != scaled[index]
    return unsettled


@subkernel
def add(x: float, x_correction: float, offset: float, offset_correction: float) -> float:
    plain, both = x + offset, x_correction + offset_correction
    if (x_correction == 0 and offset_correction == 0) or plain == 0 or not abs(plain) < np.inf:
        return plain
    if both != both:
        small, large = min(abs(x), abs(offset)), max(abs(x), abs(offset))
        # Only spellings between 2**53 and _LARGE can lie on the border of two floats.
        negligible = small <= large * 2.0**-200 and not 2.0**53 <= large < _LARGE
        return plain if negligible else np.nan
    taken = plain - x
    lost = (x - (plain - taken)) + (offset - taken)
    return _further(plain, lost + both, _DOUBT * (abs(x) + abs(offset)), offset)


@subkernel
def multiply(factor: float, offset: float) -> float:
    """The factor is not negative. 0 times infinity is 0."""
    plain = 0.0 if factor == 0 or offset == 0 else factor * offset
    if factor == 1 or abs(offset) == 1 or not 0 < abs(plain) < np.inf:
        return plain
    if not _SMALL < abs(plain) < _LARGE:
        return np.nan
    by_factor, by_offset = offset * correction(factor), factor * correction(offset)
    if by_factor == 0 and by_offset == 0:
        return plain
    rest = _lost_in_product(factor, offset) + (by_factor + by_offset)
    return _further(plain, rest, _DOUBT * abs(plain), offset)


@subkernel
def correction(x: float) -> float:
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
    place, power = np.uint64(_MOST_PLACES + 16 - decade(size)), binade(size)
    ten, unit = _TENS[place], np.copysign(_TENS[np.uint64(2 * _MOST_PLACES) - place], x)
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
        return gap * unit
    by_100 = np.rint(near * 0.01) * 100 - last - rest
    by_10, by_1 = np.rint(near / 10) * 10 - last - rest, np.rint(near) - last - rest
    gap, step = (by_10, 10.0) if abs(by_10) <= reach + 1e-9 else (by_1, 1.0)
    gap, step = (by_100, 100.0) if abs(by_100) <= reach + 1e-9 else (gap, step)
    true_tie = _TENS_REST[place] == 0 and near - last == rest and abs(gap) == step / 2
    if abs(gap) > reach - 1e-9 or (abs(gap) > step / 2 - 1e-9 and not true_tie):
        return np.nan
    return gap * unit


@subkernel
def rounded(x: float, places: int) -> tuple[float, float]:
    """x to so many decimal places, at most about 15 digits: that float, and its correction."""
    digits, place = np.rint(x * _TENS[_MOST_PLACES + places]), _MOST_PLACES - places
    plain = digits * _TENS[place]
    rest = _lost_in_product(digits, _TENS[place]) + digits * _TENS_REST[place]
    value = plain + rest
    remainder = (plain - value) + rest
    return value, remainder if abs(remainder) > _DOUBT * abs(value) else 0.0


@subkernel
def binade(size: float) -> float:
    """The power of two at or below a positive number."""
    return float(np.int64(np.float64(size).view(np.int64) >> 52 << 52).view(np.float64))


@subkernel
def decade(size: float) -> int:
    """The exponent of the power of ten at or below `binade`."""
    return int((((np.float64(size).view(np.int64) >> 52) - 1023) * 78913) >> 18)


@subkernel
def _lost_in_product(a: float, b: float) -> float:
    """What `a * b` rounds away, exactly (Dekker)."""
    split_a, split_b = a * (2.0**27 + 1), b * (2.0**27 + 1)
    top_a, top_b = split_a - (split_a - a), split_b - (split_b - b)
    rest_a, rest_b = a - top_a, b - top_b
    return (top_a * top_b - a * b + top_a * rest_b + rest_a * top_b) + rest_a * rest_b


@subkernel
def _further(plain: float, rest: float, doubt: float, direction: float) -> float:
    """The further of `plain` and `plain + rest`; NaN if `doubt` leaves the latter open."""
    typed = plain + (rest - doubt)
    if typed != plain + (rest + doubt):
        return np.nan
    return max(plain, typed) if direction > 0 else min(plain, typed)
