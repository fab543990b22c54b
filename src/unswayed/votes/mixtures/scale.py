"""A fixed scale for thresholds, which needs no column's range.

A number is first cut short, toward zero, to 12 significant bits or to a multiple of 1/16,
whichever is finer, but at most 41 bits. Its `position` is the prior's mass below that. The prior
is heavy-tailed in the logarithm of the magnitude, and puts four fifths on positive numbers.
Each step is a correctly rounded monotone operation, so positions never decrease as x grows, and
"position <= t" for a uniform t is a family of thresholds that owes nothing to the data.
"""

import numpy as np

from unswayed.runtime.compiled import kernel, subkernel
from unswayed.runtime.floats import first_float

SPARE_BITS = 12  # a key's lowest bits, which are always zero
_MAGNITUDE = 2**63 - 1
_CENTRE = 1024  # the biased exponent of the typical threshold, 2
_OCTAVES = 2.0  # half of the prior lies within this many of the typical threshold


@subkernel
def key_of(x: float) -> int:
    """The shortened number as an integer, in the same order. NaN comes last."""
    bits = int(np.float64(x).view(np.int64))
    magnitude = bits & _MAGNITUDE
    dropped: int = min(max(1071 - (magnitude >> 52), SPARE_BITS), 41)
    magnitude &= -1 << dropped
    return (-magnitude if bits < 0 else magnitude) if x == x else 0x7FF8 << 48


@subkernel
def value_of(key: int) -> float:
    magnitude = np.int64(abs(key)).view(np.float64)
    return -magnitude if key < 0 else magnitude


@kernel
def position(x: float) -> float:
    key = key_of(x)
    octaves = abs(key) * 2.0**-52 - _CENTRE
    tail = 0.5 * _OCTAVES / (_OCTAVES + abs(octaves))
    below = tail if octaves < 0 else 1 - tail
    return below * (0.8 if key > 0 else -0.2 if key < 0 else 0.0)


def last_at_or_below(limit: float) -> float:
    """The greatest number whose position is at most `limit`."""
    ends = np.array([-np.inf]), np.array([np.inf])
    beyond = first_float(lambda x: np.array([position(x[0]) > limit]), *ends)
    return float(np.nextafter(beyond[0], -np.inf))
