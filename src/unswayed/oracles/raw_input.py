"""Oracles that hand rows to other code can read more than tables."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from unswayed.columns import Schema, take_rows


def schema_or_raw(X: Any) -> Schema:
    """The columns of a table; no columns for a list of texts or other objects, or for images."""
    if issparse(X) or hasattr(X, "columns") or not hasattr(X, "__len__") or not len(X):
        return Schema.infer(X)
    first = np.asarray(take_rows(X, np.zeros(1, int)))
    raw = first.ndim > 2 or (first.ndim == 1 and first.dtype.kind in "OSUT")
    return Schema() if raw else Schema.infer(X)
