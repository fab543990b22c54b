"""Other libraries' floating point: exact thresholds, and bounds on the error of their sums."""

from typing import Any

import numpy as np

from unswayed.runtime.arrays import Array, Floats, Ints

UNIT = 2.0**-53  # the largest relative error of one float64 operation
UNIT_32 = 2.0**-24


def last_at_most(threshold: Floats) -> Floats:
    """The largest float64 x with `float32(x) <= threshold`.

    The cast is monotone. It changes at the midpoint between two float32 values, which float64
    holds exactly, and which itself goes to one of the two.
    """
    with np.errstate(over="ignore"):
        low = threshold.astype(np.float32)
        np.nextafter(low, np.float32(-np.inf), out=low, where=low > threshold)
        ends = np.array([low, np.nextafter(low, np.float32(np.inf))], np.float64)
        last = ends.clip(-(2.0**128), 2.0**128).mean(axis=0)
        np.nextafter(last, -np.inf, out=last, where=last.astype(np.float32) > low)
    return np.where(threshold == np.inf, np.inf, last)


def last_below(threshold: Array) -> Floats:
    """The largest float64 x with `float32(x) < threshold`, for float32 thresholds."""
    last = last_at_most(np.nextafter(threshold.astype(np.float64), -np.inf))
    return np.where(threshold > -np.inf, last, -np.inf)


def reach(sizes: Ints, value: Floats, tree_class: Ints, base: Floats) -> Floats:
    """For each score, the largest size of any sum of its base and at most one leaf a tree.

    `value` is each node's, and 0 at a split.
    """
    roots = np.cumsum(sizes) - sizes
    ends = [
        np.bincount(tree_class, np.maximum.reduceat(sign * value, roots).clip(0), len(base))
        for sign in (1, -1)
    ]
    return np.maximum(*ends) + np.abs(base)


def sum_error(n_steps: int | Ints, largest: float | Floats, dtype: Any) -> Floats:
    """The most that `n_steps` additions, in any order, lose if no partial sum exceeds `largest`.

    Proof. With u the unit roundoff, a computed partial sum is at most (1 + u)^n times the exact
    bound, and each addition is off by at most half the spacing of floats at that size.
    """
    unit = float(np.finfo(dtype).eps) / 2
    grown = np.asarray(largest) * np.exp(unit * (np.asarray(n_steps) + 2))
    return n_steps * np.spacing(grown.astype(dtype)).astype(np.float64) / 2


def relative_error(n_steps: int, dtype: Any) -> float:
    """A bound on (1 + u)^n - 1, the relative error of `n_steps` operations in a row."""
    return float(np.expm1((n_steps + 1) * float(np.finfo(dtype).eps) / 2))


def worst_pair(errors: Floats) -> float:
    """From a bound on each score's error to a bound on the error of any difference."""
    return float(np.sort(errors)[-2:].sum())
