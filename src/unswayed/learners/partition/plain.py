"""The raw rows that a member sees, with no trace of any other row or member."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import Table, canonical, take_rows
from unswayed.learners.row_hash import distinct_cells
from unswayed.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class _PlainTable(Table):
    listed: tuple[Any, ...] = ()  # the columns of type `category`

    @property
    def source(self) -> Any:
        """A new copy each time, as a member may write over the rows that the next one reads.

        It knows neither its rows' positions nor the categories of any others.
        """
        rows = (self._origin if self._rows is None else take_rows(self._origin, self._rows)).copy()
        if isinstance(rows, pd.DataFrame):
            rows.index = pd.RangeIndex(len(rows))
            for name in self.listed:
                rows[name] = pd.Categorical(rows[name].to_numpy())
        return rows


def plain(table: Table) -> Table:
    """The table with raw rows that show no trace of the types that carried them.

    Numbers are float64 and other cells canonical objects; every frame becomes a pandas one.
    A pandas column of type `category` keeps that type.
    """
    if isinstance(table, _PlainTable):
        return table
    schema, source = table.schema, table.source
    texts = {j: _canonical(values)[at] for j, (at, values) in distinct_cells(table).items()}
    if not schema.columns:
        return _PlainTable(schema, table.points, table.flags, texts[0].tolist())
    columns = [texts.get(j, numbers + 0.0) for j, numbers in enumerate(table.points.T)]
    if not schema.named and not isinstance(source, pd.DataFrame):
        return _PlainTable(schema, table.points, table.flags, np.column_stack(columns))
    names = schema.names if schema.named else source.columns
    typed = source.select_dtypes("category") if isinstance(source, pd.DataFrame) else ()
    series = (pd.Series(cells, dtype=cells.dtype) for cells in columns)
    frame = pd.DataFrame(dict(zip(names, series, strict=True)))
    listed = tuple(name for name in names if name in typed)
    return _PlainTable(schema, table.points, table.flags, frame, listed=listed)


def with_own_categories(table: Table) -> Table:
    """A part whose schema lists no other part's categories, as some oracles invent rows from it."""
    columns = list(table.schema.columns)
    for place, (_, values) in distinct_cells(table).items() if columns else ():
        columns[place] = replace(columns[place], categories=tuple(_canonical(values)[:-1]))
    return replace(table, schema=replace(table.schema, columns=tuple(columns)))


def _canonical(values: list[Any]) -> Array:
    spelt = (np.nan if value is None else value for value in map(canonical, values))
    return np.array([int(value) if isinstance(value, bool) else value for value in spelt], object)
