"""Slow, obvious counterparts of the verifier, shared by the tests."""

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
