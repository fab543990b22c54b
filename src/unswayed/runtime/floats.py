"""Bisection over the floats themselves, for boundaries that must be exact."""

from collections.abc import Callable

import numpy as np

from unswayed.runtime.arrays import Bools, Floats, Ints


def first_float(passes: Callable[[Floats], Bools], low: Floats, high: Floats) -> Floats:
    """For each element, the least float in (low, high] that passes; `high` if none below does.

    `passes` must be monotone: False up to some float and True from there on.
    """
    failing, passing = _flip(low.view(np.int64)), _flip(high.view(np.int64))
    while (unsettled := failing + 1 < passing).any():
        middle = (failing >> 1) + (passing >> 1) + (failing & passing & 1)
        with np.errstate(over="ignore"):
            passed = passes(_flip(middle).view(np.float64))
        passing = np.where(unsettled & passed, middle, passing)
        failing = np.where(unsettled & ~passed, middle, failing)
    return _flip(passing).view(np.float64)


def _flip(bits: Ints) -> Ints:
    """Between a float's bits and an integer that sorts as the float does; its own inverse."""
    return bits ^ ((bits >> 63) & np.int64(2**63 - 1))
