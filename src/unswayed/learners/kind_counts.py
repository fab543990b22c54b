"""How many edits it takes to change a column's kind, on which every row's encoding depends.

A column is text if it holds a string, so one row could decide that for all. Text is therefore
accepted only with a lead that poison cannot give it.
"""

from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from unswayed.columns import Column, Schema, Table
from unswayed.columns.values import factorize
from unswayed.learners.spelling import RespeltColumn, is_word
from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.runtime.errors import InputError


@dataclass(frozen=True, eq=False)
class KindCounts:
    """For each column, its cells of each sort. Texts that spell numbers count as numbers."""

    numbers: Ints
    words: Ints
    empty: Ints
    declared: Bools  # its type is `category`

    @classmethod
    def of(cls, table: Table) -> KindCounts:
        """Count a table whose schema was inferred from it."""
        missing, text = np.isnan(table.points), table.schema.categorical
        empty = missing.sum(axis=0) if missing.any() else np.zeros(len(text), np.int64)
        words = np.where(text, len(table) - empty, 0)
        for place in np.flatnonzero(text).tolist():
            if not all(map(is_word, table.schema.columns[place].categories or ())):
                indices, values = factorize(table.cells(place))
                words[place] = np.array([*map(is_word, values)])[indices].sum()
        declared = declared_columns(table.source) if text.any() else text
        return cls(len(table) - words - empty, words, empty, declared)

    def __add__(self, other: KindCounts) -> KindCounts:
        sums = self.numbers + other.numbers, self.words + other.words, self.empty + other.empty
        return KindCounts(*sums, self.declared & other.declared)

    def radii(self, schema: Schema, budget: int, raw_reach: float | None) -> Floats:
        """For each column, the edits within which it keeps its kind, or this raises.

        Proof. Text is accepted if words > numbers + min(budget, empty), and an edit moves the
        difference by at most 1. A numeric column has no words, so it takes more edits than the
        right side to be accepted as text. A text column stays one until its last word is deleted.

        A declared column keeps its kind, but one word may turn its numbers into text. That
        matters only to code that is given the raw cells, for radii up to `raw_reach`.
        """
        against = self.numbers + np.minimum(budget, self.empty)
        radii = np.where(schema.categorical, self.words - 1.0, against)
        refused = schema.categorical & (self.words <= against)
        for column in np.flatnonzero(self.declared):
            counts = self.numbers[column], self.words[column]
            radii[column] = np.inf if raw_reach is None else spelling_radius(*counts, raw_reach)
            refused[column] = radii[column] < 0
        if refused.any():
            raise InputError(self._refusal(schema, int(refused.argmax()), budget))
        return radii

    def _refusal(self, schema: Schema, place: int, budget: int) -> str:
        column, numbers, words = schema.columns[place], self.numbers[place], self.words[place]
        examples = [value for value in column.categories or () if is_word(value)]
        shown = f", such as {examples[0]!r}" if examples else ""
        found = f"{numbers:,} of its cells are numbers and {words:,} are words"
        if not numbers:
            found = f"only {words:,} of its cells are filled"
        remedy = "convert it with pandas.to_numeric, declare it with astype('category')"
        if self.declared[place]:
            remedy = "correct those cells"
        return (
            f"Column {column.name!r} holds text, but {found}{shown}. "
            f"With budget={budget}, poison may have changed its type, and so every row: {remedy}, "
            "or pass fixed_kinds=True if you set every column's type yourself."
        )


def spelling_radius(n_plain: int, n_odd: int, reach: float) -> float:
    """The edits, up to `reach`, within which no plain cell changes its type; -1 refuses the table.

    Proof. Plain cells are numbers while there is no odd one, and text otherwise. To turn them into
    numbers, all odd cells must go. To turn them into text and be accepted, more odd cells must
    come than `reach`, or than there are plain ones left.
    """
    if not n_plain:
        return np.inf
    if not n_odd:
        return float(n_plain)
    return n_odd - 1.0 if n_odd > min(n_plain, reach) else -1.0


def declared_columns(X: Any) -> Bools:
    """The columns whose type says that they are categorical, whatever they hold."""
    if isinstance(X, pd.DataFrame):
        return np.array([isinstance(dtype, pd.CategoricalDtype) for dtype in X.dtypes])
    if nw.dependencies.is_into_dataframe(X):
        types = nw.from_native(X, eager_only=True).schema.values()
        return np.array([dtype in (nw.Categorical, nw.Enum) for dtype in types])
    return np.zeros(X.shape[1], bool)


def counted_schema(schema: Schema, declared: Bools) -> Schema:
    """The schema that `KindCounts` vouches for: an empty column is numeric unless declared."""
    columns = (
        RespeltColumn(column.name, column.categories, column.buckets)
        if column.categories or listed
        else Column(column.name)
        for column, listed in zip(schema.columns, declared, strict=True)
    )
    return replace(schema, columns=tuple(columns))
