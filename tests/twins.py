"""Slow, obvious counterparts of the verifier, shared by the tests."""

from decimal import Decimal, localcontext
from itertools import product

import numpy as np


def around(values):
    """Each value, and the floats on either side of it."""
    values = np.asarray(values, float)
    return np.unique([values, np.nextafter(values, -np.inf), np.nextafter(values, np.inf)])


def box_points(x, low, high, cuts):
    """Points of a box in every cell that `cuts[column]` makes. Missing values stay missing."""
    axes = []
    for value, start, end, column_cuts in zip(x, low, high, cuts, strict=True):
        values = np.append(around(column_cuts), [value, start, end])
        inside = (start <= values) & (values <= end) & np.isfinite(values)
        axes.append([np.nan] if np.isnan(value) else np.unique(values[inside]))
    return np.array(list(product(*axes)))


def typed(x, *moves, dtype=float):
    """What a person gets who adds on paper, to x as its type spells it, and types the result."""
    with localcontext(prec=700):
        return float(sum(map(Decimal, map(str, moves)), Decimal(str(dtype(x)))))


def readings(x, move, dtype=float):
    """Each number that "x moved by this much" can come to, in a column of this type."""
    found = [float(x) + move, typed(float(x), move)]
    if dtype is not float:
        found += [typed(x, move, dtype=dtype), typed(x, dtype=dtype) + move] * bool(x % 1)
        found += [float(dtype(value)) for value in [*found, dtype(x) + dtype(move)]]
    return found
