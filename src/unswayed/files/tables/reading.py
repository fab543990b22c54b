"""From a file to features and labels."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from unswayed.files.tables.formats import read_blocks
from unswayed.files.tables.kinds import Cells
from unswayed.files.tables.request import Block, Request
from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.errors import InputError

CHUNK_BYTES = 1 << 24
_ENOUGH_ROWS = 20  # in fewer, a column's values may all differ by chance


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of a table. `X` is indexed by each row's line in the file.

    `headings` has the file's own name for each column of `X`, which a model may spell otherwise.
    """

    X: pd.DataFrame
    y: pd.Series | None
    ids: pd.Series | None
    headings: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: Ints) -> "Rows":
        y, ids = (None if part is None else part.iloc[rows] for part in (self.y, self.ids))
        return Rows(self.X.iloc[rows], y, ids, self.headings)


def read_table(path: str | os.PathLike[str], request: Request | None = None) -> Rows:
    """Read a whole table, or raise a `ValueError` that names the fault and where it is."""
    (rows,) = _read(Path(path), request or Request(), None)
    return rows


def read_chunks(
    path: str | os.PathLike[str], request: Request, size: int = CHUNK_BYTES
) -> Iterator[Rows]:
    """Read about `size` bytes at a time. Workbooks and ARFF files come in one chunk."""
    if request.schema is None:
        raise InputError("Reading in chunks needs a schema, so that all have the same kinds.")
    return _read(Path(path), request, size)


def _read(path: Path, request: Request, size: int | None) -> Iterator[Rows]:
    source, note = "standard input" if str(path) == "-" else str(path), request.note
    request = replace(request, note=lambda message: note(f"{source}: {message}"))
    empty = True
    try:
        for block in read_blocks(path, request, size):
            if len(block.cells) and len(rows := _convert(block, request)):
                empty = False
                yield rows
        if empty:
            raise InputError("the table has no rows of data.")
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def _convert(block: Block, request: Request) -> Rows:
    parts, lines = request.parts(block.names), block.cells.index.rename(block.unit)
    bad = np.zeros(len(lines), bool)

    def cells(place: int) -> Cells:
        return Cells(block, place, request, bad)

    def series(place: int, values: Array) -> pd.Series:
        return pd.Series(values, lines, values.dtype, block.names[place] or f"column_{place + 1}")

    y = ids = None
    if parts.target is not None:
        y = series(parts.target, cells(parts.target).labels(parts.target in parts.verbatim))
    if parts.id is not None:
        ids = series(parts.id, cells(parts.id).verbatim())
    known = dict(zip(parts.features, request.schema.columns, strict=True)) if request.schema else {}
    features = {
        name: cells(place).feature(known.get(name), place in parts.verbatim)
        for name, place in parts.features.items()
        if known or block.names[place] or not cells(place).is_empty()
    }
    if not features:
        raise InputError("it has no columns to learn from. Is --separator needed?")
    headings = {name: block.names[parts.features[name]] or name for name in features}
    rows = Rows(pd.DataFrame(features, lines, copy=False), y, ids, headings)
    if not known:
        for name in filter(lambda name: _identifies_rows(rows.X[name]), features):
            request.note(
                f"column {name!r} looks like a row identifier. If it is, pass --drop {name!r}."
            )
    return rows.take(np.flatnonzero(~bad)) if bad.any() else rows


def _identifies_rows(column: pd.Series) -> bool:
    """Whether it holds a new word on almost every row, or whole numbers that count the rows."""
    if len(column) < _ENOUGH_ROWS:
        return False
    if column.dtype == "category":
        return len(column.cat.categories) > 0.95 * len(column)
    head = column.iloc[:1000]
    if column.dtype.kind == "b" or not (head.is_unique and (head % 1 == 0).all()):
        return False
    dense = float(column.max()) - float(column.min()) < 2 * len(column)
    named = str(column.name).lower().endswith(("id", "#", "index", "number"))
    return column.is_unique and (dense or named or column.is_monotonic_increasing)
