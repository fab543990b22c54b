"""Adding rows to a table without leaving the user's container."""

from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from unswayed.columns import count_rows, open_frame, take_rows
from unswayed.runtime.errors import InputError
from unswayed.threats.choices import join_rows, retyped, split_rows


def stack_rows(X: Any, rows: Any) -> Any:
    """X and then these rows. A column's type widens only if their values need it."""
    if isinstance(X, pd.DataFrame):
        stacked = pd.concat([X, rows], ignore_index=True)
        for place, dtype in enumerate(X.dtypes):
            stacked.isetitem(place, retyped(stacked.iloc[:, place], dtype))
        return stacked
    if not nw.dependencies.is_into_dataframe(X):
        return np.concatenate([X, rows])
    top, bottom = (nw.from_native(part, eager_only=True) for part in (X, rows))
    types = [
        nw.col(name).cast(nw.Float64 if dtype.is_numeric() and dtype != other else dtype)
        for name, dtype in top.schema.items()
        for other in [bottom.schema[name]]
    ]
    return nw.concat([top.select(types), bottom.select(types)]).to_native()


def one_row(row: Any, X: Any) -> Any:
    """A one-row table like X, from a one-row table, a series, a mapping or a list of cells."""
    if isinstance(row, pd.Series):
        row = row.to_dict()
    elif not isinstance(row, Mapping):
        cells = (
            row if nw.dependencies.is_into_dataframe(row) else np.atleast_2d(np.array(row, object))
        )
        if count_rows(cells) != 1:
            raise InputError(f"row must be one row, but there are {count_rows(cells)}.")
        row = split_rows(cells)[0]
    first = split_rows(take_rows(X, np.zeros(1, int)))[0]
    if isinstance(first, dict) and isinstance(row, Mapping):
        if absent := [name for name in first if name not in row]:
            raise InputError(f"row lacks the column {absent[0]!r}.")
        return join_rows([{name: row[name] for name in first}], X)
    values = list(row.values() if isinstance(row, Mapping) else row)
    if len(values) != open_frame(X).shape[1]:
        raise InputError(f"row has {len(values)} cells, but X has {len(first)} columns.")
    return join_rows(
        [dict(zip(first, values, strict=True)) if isinstance(first, dict) else values], X
    )
