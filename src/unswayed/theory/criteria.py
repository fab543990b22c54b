"""The rules by which experiments decide whether a claim held, the same for all of them."""

import numpy as np
from numpy.typing import ArrayLike

from unswayed.runtime.arrays import Floats
from unswayed.theory.results import Check

# The rates to be told apart (flat, square root, linear) lie ½ apart, so this is half-way.
SLACK = 0.25
_ROUNDING = 1e-9


def grows_as(what: str, found: float | Floats, power: float) -> Check:
    """The exponent, and its whole interval if it has one, is within `SLACK` of `power`."""
    claim = f"{what} has exponent {power:g} ± {SLACK}"
    return Check(claim, _exponent_text(found), bool(np.all(np.abs(found - power) < SLACK)))


def grows_at_most_as(what: str, found: float | Floats, power: float) -> Check:
    """The one-sided `grows_as`, for an upper bound that this instance need not attain."""
    claim = f"{what} has exponent at most {power:g} + {SLACK}"
    return Check(claim, _exponent_text(found), bool(np.all(found < power + SLACK)))


def at_most(claim: str, values: ArrayLike, limits: ArrayLike) -> Check:
    """No value is above its limit. The closest call is reported."""
    return _compare(claim, values, limits, 1)


def at_least(claim: str, values: ArrayLike, limits: ArrayLike) -> Check:
    """No value is below its limit. The closest call is reported."""
    return _compare(claim, values, limits, -1)


def _compare(claim: str, values: ArrayLike, limits: ArrayLike, sign: int) -> Check:
    found, allowed = (array.ravel() for array in np.broadcast_arrays(values, limits))
    over = sign * (found - allowed)
    worst = over.argmax()  # a NaN comes first, and fails
    measured = f"{found[worst]:.4g} against {allowed[worst]:.4g}"
    measured += f" in the closest of {len(over)} cases" if len(over) > 1 else ""
    return Check(claim, measured, bool(over[worst] <= _ROUNDING))


def _exponent_text(found: float | Floats) -> str:
    value, *interval = np.atleast_1d(found)
    if not interval:
        return f"{value:.2f} (from exact values)"
    return f"{value:.2f} (95% interval {interval[0]:.2f} to {interval[1]:.2f})"
