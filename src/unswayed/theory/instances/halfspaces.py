"""Rows that a halfspace separates robustly."""

import numpy as np

from unswayed.runtime.arrays import Floats, Ints


def draw_separable(
    n: int, n_columns: int, gap: float, random: np.random.Generator
) -> tuple[Floats, Ints]:
    """A uniform cube, cut across its first column, with each half pushed out by `gap`."""
    X = random.uniform(-1, 1, (n, n_columns))
    y = (X[:, 0] > 0).astype(np.int64)
    X[:, 0] += (2 * y - 1) * gap
    return X, y
