"""The threat in which a function lists each row's variants."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse

from unswayed.columns.frames import widened
from unswayed.columns.values import EXACT_INTEGERS, exact_array
from unswayed.runtime.arrays import Bools
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.runtime.limits import MAX_VARIANTS
from unswayed.threats.threat import Threat

_HELD_BEFORE_COUNTING = 20_000  # too many wide variants would fill memory before the limit
_LETTERS_SHOWN = 120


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
            raise InputTypeError(
                f"Choices needs a function from a row to variants, not {function!r}."
            )
        self._freeze(movers, function=function)

    def variants(self, X: Any, moves: Bools) -> Iterator[list[Any]]:
        """For each row, its U(x) as a list that starts with the row. Too long a one is an error."""
        for place, (row, moving) in enumerate(zip(split_rows(X), moves, strict=True)):
            listed = list(islice(self.stream(row, X), _HELD_BEFORE_COUNTING)) if moving else []
            if len(listed) > MAX_VARIANTS or len(listed) == _HELD_BEFORE_COUNTING:
                count = self._count(row, X, place)
                listed = list(islice(self.stream(row, X), MAX_VARIANTS + 1))
                if min(count, len(listed)) < _HELD_BEFORE_COUNTING or len(listed) > MAX_VARIANTS:
                    raise InputError(
                        "A Choices function must yield a row's variants on each call, but did not "
                        f"for {_named(row, X, place)}."
                    )
            yield [row, *listed]

    def sizes(self, X: Any, moves: Bools) -> Iterator[int]:
        """The length of each of those lists, without holding any."""
        for place, (row, moving) in enumerate(zip(split_rows(X), moves, strict=True)):
            yield 1 + self._count(row, X, place) if moving else 1

    def stream(self, row: Any, X: Any) -> Iterator[Any]:
        """The variants of one row of X, which may never end.

        Each is copied at once, as a generator may yield one object again and again.
        """
        for variant in self._offered(row):
            yield complete_variant(variant, row, X)

    def _count(self, row: Any, X: Any, place: int) -> int:
        count = sum(1 for _ in islice(self._offered(row), MAX_VARIANTS + 1))
        if count > MAX_VARIANTS:
            raise too_many_variants(row, X, place)
        return count

    def _offered(self, row: Any) -> Iterator[Any]:
        offered = self.function(copy_row(row))
        if isinstance(offered, str | Mapping) or not np.iterable(offered):
            raise InputTypeError(f"A Choices function must yield variants, not return {offered!r}.")
        return iter(split_rows(offered) if isinstance(offered, pd.DataFrame) else offered)


def too_many_variants(row: Any, X: Any, place: int) -> InputError:
    return InputError(
        f"There are more variants than the limit of {MAX_VARIANTS:,} for {_named(row, X, place)}. "
        "List fewer for it, or leave it out."
    )


def _named(row: Any, X: Any, place: int) -> str:
    """X may be a member's sample, in which only the index and the cells are the user's own."""
    index = f"index {X.index[place]}, " if isinstance(X, pd.DataFrame | pd.Series) else ""
    cells = repr(row.tolist() if isinstance(row, np.ndarray | np.generic) else row)
    cut = cells if len(cells) <= _LETTERS_SHOWN else cells[:_LETTERS_SHOWN] + "..."
    return f"row {place} of the {len(X):,} being listed ({index}{cut})"


def split_rows(X: Any) -> list[Any]:
    """The rows of X, in the form that a `Choices` function receives."""
    if isinstance(X, pd.DataFrame):
        return X.to_dict("records")
    if nw.dependencies.is_into_dataframe(X):
        return nw.from_native(X, eager_only=True).rows(named=True)
    if issparse(X):
        raise InputTypeError("X is sparse, but variants need dense rows: pass X.toarray().")
    if isinstance(X, list | tuple):
        return [_as_array(row) if isinstance(row, list | tuple) else row for row in X]
    return list(X)


def join_rows(rows: list[Any], like: Any) -> Any:
    """The inverse of `split_rows`: rows in the kind of container that `like` is."""
    if isinstance(like, pd.DataFrame):
        typed = {
            name: _pandas_series([row[name] for row in rows], dtype)
            for name, dtype in like.dtypes.items()
        }
        return pd.DataFrame(typed).set_axis(like.columns, axis=1)
    if isinstance(like, pd.Series):
        return _pandas_series(rows, like.dtype).rename(like.name)
    if nw.dependencies.is_into_dataframe(like):
        columns = nw.from_native(like, eager_only=True).iter_columns()
        series = {old.name: _series([row[old.name] for row in rows], old) for old in columns}
        return nw.from_dict(series).to_native()
    if nw.dependencies.is_into_series(like):
        return _series(rows, nw.from_native(like, series_only=True)).to_native()
    if isinstance(like, np.ndarray):
        if like.dtype == object and like.ndim == 1:  # lists of one length must not become columns
            return np.fromiter(rows, object)
        return np.array(rows, object) if like.dtype == object else exact_array(rows)
    if isinstance(like[0], list | tuple):
        return [row.tolist() if isinstance(row, np.ndarray) else row for row in rows]
    return rows


def _as_array(row: Sequence[Any]) -> Any:
    """A list of numbers as an array. Any other list, such as one of words, stays as it is."""
    return exact_array(row) if all(isinstance(cell, Real) for cell in row) else row


def _pandas_series(cells: list[Any], dtype: Any) -> pd.Series:
    """Left to infer a type, pandas would turn None into NaN, and integers beside it into floats."""
    if dtype.kind == "O" or not isinstance(dtype, np.dtype):
        typed = retyped(pd.Series(cells, dtype=object), dtype)
        if typed.dtype != object or dtype == np.dtype(object):
            return typed
    return retyped(pd.Series(cells, dtype=object if _rounds(cells) else None), dtype)


def _rounds(cells: list[Any]) -> bool:
    """Whether floats would change an integer among these."""
    return any(isinstance(c, int | np.integer) and abs(int(c)) > EXACT_INTEGERS for c in cells)


def retyped(cells: pd.Series, dtype: Any) -> pd.Series:
    """The cells in their column's type, unless that would change one of them."""
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.Series(widened(cells, dtype), cells.index)
    if cells.dtype != dtype:
        with suppress(TypeError, ValueError, OverflowError):
            typed, missing = cells.astype(dtype), cells.isna()
            if (
                typed.isna().equals(missing)
                and typed[~missing].tolist() == cells[~missing].tolist()
            ):
                return typed
    return cells


def _series(cells: list[Any], like: Any) -> Any:
    """The same for narwhals. Floats are named, as polars would type a column by its first cell."""
    kinds, backend = {type(cell) for cell in cells if cell is not None}, like.implementation
    if any(issubclass(kind, float | np.floating) for kind in kinds):
        if _rounds(cells):
            raise InputError(
                f"Column {like.name!r} would hold floats beside integers of 2**53 or more, which "
                "floats round: keep its variants whole, or convert the column to float."
            )
        numbers = [None if cell is None else float(cell) for cell in cells]
        return nw.new_series(like.name, numbers, nw.Float64(), backend=backend)
    if like.dtype == nw.Categorical:
        return nw.new_series(like.name, cells, nw.String(), backend=backend).cast(nw.Categorical)
    return nw.new_series(like.name, cells, None if kinds else like.dtype, backend=backend)


def copy_row(row: Any) -> Any:
    return row.copy() if isinstance(row, np.ndarray | dict | list | set) else row


def complete_variant(variant: Any, row: Any, X: Any) -> Any:
    """A variant of a row of X, as a whole row that is ours to keep."""
    if isinstance(row, np.ndarray):
        variant = np.array(variant, object) if row.dtype == object else exact_array(variant).copy()
        if variant.shape != row.shape:
            raise InputError(
                f"A variant has the shape {variant.shape}, but the row has the shape {row.shape}."
            )
        return variant
    if not (isinstance(row, dict) and hasattr(X, "columns")):  # a listed dict may drop a key
        return copy_row(variant)
    if not isinstance(variant, Mapping | pd.Series):
        raise InputTypeError(
            f"A variant of a frame's row must be a dict of columns, not {variant!r}."
        )
    complete = {**row, **variant}
    if len(complete) > len(row):
        raise InputError(f"A variant names the unknown column {list(complete)[len(row)]!r}.")
    return complete
