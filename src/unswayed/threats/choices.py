"""The threat in which a function lists each row's variants."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from unswayed.runtime.arrays import Bools
from unswayed.runtime.limits import MAX_VARIANTS
from unswayed.threats.threat import Threat


class Choices(Threat):
    """U(x) is the row itself and the finitely many variants that `function(row)` yields.

    The row is a dict for a frame, a one-dimensional array for an array, and the item itself for
    a list or series, such as one of texts. A variant has the same form; for a frame it needs
    only the columns that change. `movers` is as in `Box`.
    """

    function: Callable[[Any], Iterable[Any]]

    def __init__(
        self, function: Callable[[Any], Iterable[Any]], movers: Iterable[Any] | None = None
    ) -> None:
        if not callable(function):
            raise TypeError(f"Choices needs a function from a row to variants, not {function!r}.")
        self._freeze(movers, function=function)

    def variants(self, X: Any, moves: Bools) -> Iterator[list[Any]]:
        """For each row, its U(x) as a list that starts with the row."""
        for row, moving in zip(split_rows(X), moves, strict=True):
            if not moving:
                yield [row]
                continue
            offered = self.function(_copy(row))
            if isinstance(offered, str | Mapping) or not np.iterable(offered):
                raise TypeError(f"A Choices function must yield variants, not return {offered!r}.")
            if isinstance(offered, pd.DataFrame):
                offered = split_rows(offered)
            # Each is copied at once, as a generator may yield one object again and again.
            listed = [_complete(variant, row) for variant in islice(offered, MAX_VARIANTS + 1)]
            if len(listed) > MAX_VARIANTS:
                raise ValueError(f"A row has more variants than the limit of {MAX_VARIANTS:,}.")
            yield [row, *listed]


def split_rows(X: Any) -> list[Any]:
    """The rows of X, in the form that a `Choices` function receives."""
    if isinstance(X, pd.DataFrame):
        return X.to_dict("records")
    if nw.dependencies.is_into_dataframe(X):
        return nw.from_native(X, eager_only=True).rows(named=True)
    return list(X)


def join_rows(rows: list[Any], like: Any) -> Any:
    """The inverse of `split_rows`: rows in the kind of container that `like` is."""
    if isinstance(like, pd.DataFrame):
        frame = pd.DataFrame(rows, columns=like.columns)
        for name, dtype in like.dtypes.items():
            if isinstance(dtype, pd.CategoricalDtype):
                new = pd.Index(frame[name].dropna().unique()).difference(dtype.categories)
                known = dtype.categories.append(new) if len(new) else dtype.categories
                frame[name] = pd.Categorical(frame[name], known, dtype.ordered)
        return frame
    if isinstance(like, pd.Series):
        return pd.Series(rows, name=like.name)
    if nw.dependencies.is_into_dataframe(like):
        backend = nw.from_native(like, eager_only=True).implementation
        columns = {name: _widened([row[name] for row in rows]) for name in rows[0]}
        return nw.from_dict(columns, backend=backend).to_native()
    if isinstance(like, np.ndarray):
        return np.array(rows, object if like.dtype == object else None)
    return rows


def _widened(cells: list[Any]) -> list[Any]:
    """Floats throughout if any cell is one: polars would type the column by its first cell."""
    if any(isinstance(cell, float) for cell in cells):
        return [float(cell) if isinstance(cell, int) else cell for cell in cells]
    return cells


def _copy(row: Any) -> Any:
    return row.copy() if isinstance(row, np.ndarray | dict | list) else row


def _complete(variant: Any, row: Any) -> Any:
    if not isinstance(row, dict):
        return _copy(variant)
    if not isinstance(variant, Mapping | pd.Series):
        raise TypeError(f"A variant of a frame's row must be a dict of columns, not {variant!r}.")
    complete = {**row, **variant}
    if len(complete) > len(row):
        raise ValueError(f"A variant names the unknown column {list(complete)[len(row)]!r}.")
    return complete
