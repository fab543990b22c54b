"""A train and test split that follows from the rows' contents, not from their order."""

import numpy as np
import pandas as pd

from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.errors import InputError

TEST_SHARE = 0.2


def shuffled(X: pd.DataFrame, y: pd.Series, seed: int) -> Ints:
    """The rows' positions, in an order that any rearrangement of the table would share."""
    return np.lexsort((pd.factorize(y, sort=True)[0], _keys(X, seed)))


def split(X: pd.DataFrame, y: pd.Series, seed: int) -> tuple[Ints, Ints]:
    """Training and test positions: about a fifth of each class is for testing.

    Rows with equal features stay on one side, or the test would reward memory.
    """
    keys, labels = _keys(X, seed), pd.factorize(y, sort=True)[0]
    order = np.lexsort((labels, keys))
    _, firsts, sizes = np.unique(keys[order], return_index=True, return_counts=True)
    owners, tested = labels[order[firsts]], np.zeros(len(sizes), bool)
    for label in np.unique(owners):
        quota = TEST_SHARE * sizes[owners == label].sum()
        groups = np.flatnonzero((owners == label) & (sizes < 2 * quota))
        tested[groups] = np.cumsum(sizes[groups]) - sizes[groups] / 2 < quota
    if not tested.any():
        raise InputError("There are too few distinct rows to set some aside for testing.")
    test = np.repeat(tested, sizes)
    return order[~test], order[test]


def count_shared(X: pd.DataFrame, other: pd.DataFrame) -> int:
    """How many rows of X have the features of some row of the other table."""
    return int(np.isin(_keys(X, 0), _keys(other, 0)).sum())


def _keys(X: pd.DataFrame, seed: int) -> Array:
    """A seeded hash of each row's features, in which 1 is 1.0 and -0.0 is 0.0."""
    keys = np.full(len(X), seed, np.uint64)
    for name in sorted(X.columns, key=str.casefold):
        cells = X[name]
        if pd.api.types.is_numeric_dtype(cells):
            cells = pd.Series(cells.to_numpy(np.float64, na_value=np.nan) + 0.0)
        keys = pd.util.hash_array(keys) ^ pd.util.hash_pandas_object(cells, index=False).to_numpy()
    return pd.util.hash_array(keys)
