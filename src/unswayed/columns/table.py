"""Rows in numeric form, with the way back to the user's own container."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns.frames import count_rows, open_frame, take_rows
from unswayed.columns.schema import Schema
from unswayed.columns.values import EXACT_INTEGERS, Category, as_integer, exact_array
from unswayed.runtime.arrays import Array, Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Table:
    """Rows as `points`, one column for each of the schema's. Never write to `points`."""

    schema: Schema
    points: Floats
    flags: Bools  # numeric columns that came as Booleans, and so hold only 0 and 1
    _origin: Any
    _rows: Ints | None = None
    types: Array | None = None  # of the user's columns, as in `Frame.types`; None for all float64

    @classmethod
    def read(cls, X: Any, schema: Schema, owner: str = "the model") -> Table:
        """Encode X. Errors call whoever expects these columns `owner`."""
        if not schema.columns:
            return cls(schema, np.empty((count_rows(X), 0)), np.empty(0, bool), X)
        frame = open_frame(X)
        places = schema.locate(frame, owner)
        flags = np.array([frame.kinds[place] == "flag" for place in places]) & ~schema.categorical
        types = np.where(flags | schema.categorical, "d", np.array(frame.types)[places])
        points = schema.encode(frame, places)
        for column, place in enumerate(places):
            if frame.kinds[place] == "object" and types[column] == "i":
                types[column] = _type_of_objects(frame.values(place), points[:, column])
        return cls(schema, points, flags, frame.native, types=types)

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def source(self) -> Any:
        """The rows as the user gave them."""
        return self._origin if self._rows is None else take_rows(self._origin, self._rows)

    def take(self, rows: Ints) -> Table:
        """These rows, by position; repeats are allowed."""
        original = rows if self._rows is None else self._rows[rows]
        return replace(self, points=self.points[rows], _rows=original)

    def cells(self, column: int) -> Array:
        """One column's raw values, as objects."""
        frame = open_frame(self.source)
        cells = self.schema.columns[column].cells(frame, self.schema.locate(frame)[column])
        return np.array(cells.astype(object))

    @property
    def may_hold_integers(self) -> Bools:
        """The numeric columns that came as something other than floats."""
        return np.zeros(len(self.flags), bool) if self.types is None else self.types == "i"

    def integers(self, column: int) -> list[int | None]:
        """One column's exact integers; None for each other cell."""
        frame = open_frame(self.source)
        return list(map(as_integer, frame.values(self.schema.locate(frame)[column])))

    def rounded_twice(self) -> Bools:
        """The rows with an integer that float32 may read otherwise than it reads `points`.

        That takes an integer whose float64 lies halfway between two float32 numbers.
        """
        cells = self.points[:, self.may_hold_integers]
        halfway = cells.view(np.int64) & (2**29 - 1) == 2**28
        return np.asarray((halfway & (np.abs(cells) >= EXACT_INTEGERS)).any(axis=1))

    def decode(
        self, points: Floats, name: Callable[[int, int, float], Category | None] | None = None
    ) -> Any:
        """A copy of `source` moved to `points`. Cells that did not move stay as they were.

        `name(row, column, code)` chooses among the categories that share a code.
        """
        frame = open_frame(self.source)
        places = self.schema.locate(frame)
        plain = frame.holds_floats() and not self.schema.categorical.any()
        if plain and places == list(range(frame.shape[1])):
            return frame.refill(points)
        moved = differing(points, self.points)
        columns: dict[int, Array] = {}
        for position in np.flatnonzero(moved.any(axis=0)).tolist():
            column, cells = self.schema.columns[position], points[:, position]
            if column.categories is not None:
                cells = np.array(column.cells(frame, places[position]).astype(object))
                for row in np.flatnonzero(moved[:, position]).tolist():
                    code = points[row, position]
                    value = name(row, position, code) if name else column.value(code)
                    cells[row] = column.missing if value is None else value
                if frame.kinds[places[position]] == "number":
                    cells = exact_array([np.nan if pd.isna(cell) else cell for cell in cells])
            elif self.flags[position] and not np.isnan(cells).any():
                cells = cells.astype(bool)
            columns[places[position]] = cells
        return frame.replace(columns)


def _type_of_objects(cells: list[Any], numbers: Floats) -> str:
    """The narrowest float among the cells, unless there may be integers that floats round."""
    kinds = set(map(type, cells))
    narrow = [np.dtype(kind).char for kind in (np.float16, np.float32) if kind in kinds]
    return narrow[0] if narrow and not (np.abs(numbers) >= EXACT_INTEGERS).any() else "i"


def differing(points: Floats, others: Floats) -> Bools:
    """The cells that differ; missing equals missing."""
    return (points != others) & ~(np.isnan(points) & np.isnan(others))
