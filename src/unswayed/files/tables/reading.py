"""From a file to features and labels."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from unswayed.files.layout import Layout
from unswayed.files.tables.formats import read_blocks
from unswayed.files.tables.kinds import Cells
from unswayed.files.tables.request import Block, Request
from unswayed.files.tables.spelling import proves_mark
from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.errors import InputError

CHUNK_BYTES = 1 << 24
_ROWS_COUNTED, _ROWS_COUNTED_PER_EDIT = 5_000, 30  # enough for a cap above any usual radius
_ENOUGH_ROWS = 20  # in fewer, a column's values may all differ by chance


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of a table. `X` is indexed by each row's line in the file.

    `headings` has the file's own name for each column of `X`, which a model may spell otherwise.
    `found` is the dialect that the file showed.
    """

    X: pd.DataFrame
    y: pd.Series | None
    ids: pd.Series | None
    headings: dict[str, str] = field(default_factory=dict)
    found: Layout = field(default_factory=Layout)

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: Ints) -> Rows:
        y, ids = (None if part is None else part.iloc[rows] for part in (self.y, self.ids))
        return replace(self, X=self.X.iloc[rows], y=y, ids=ids)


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

    @cache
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
    rows = Rows(pd.DataFrame(features, lines, copy=False), y, ids, headings, block.found)
    if request.distrust is not None:
        request.distrust.require_most_kept(len(bad) - int(bad.sum()))
        numeric = [parts.features[n] for n, column in rows.X.items() if column.dtype != "category"]
        if y is not None and parts.target is not None and request.classes is None:
            numeric += [parts.target] * (y.dtype != object)
        _confirm_decimal_mark(block, list(map(cells, numeric)), request)
    if not known:
        for name in filter(lambda name: _identifies_rows(rows.X[name]), features):
            request.note(
                f"column {name!r} looks like a row identifier. If it is, pass --drop {name!r}."
            )
    return rows.take(np.flatnonzero(~bad)) if bad.any() else rows


def _confirm_decimal_mark(block: Block, numeric: list[Cells], request: Request) -> None:
    """Count the rows that prove the mark. One that proves the other has stopped the reader.

    So a file with the other mark lacks all of them, and counting only some gives a safe cap.
    """
    assert request.distrust is not None
    if request.layout.decimal is not None:
        return
    height = _ROWS_COUNTED + _ROWS_COUNTED_PER_EDIT * request.distrust.budget
    parsed = any(block.cells[cells.place].dtype.kind == "f" for cells in numeric)
    head = block.doubtful_head(height) if parsed or any(map(Cells.is_doubtful, numeric)) else None
    if head is None:
        if not any(cells.is_doubtful() for cells in numeric):
            return  # every number has one reading
        head = block.cells.iloc[:height]
    mark, open_rows = block.found.decimal or ".", np.arange(len(head))
    for cells in numeric:
        column = head[cells.place].to_numpy(object)[open_rows]
        open_rows = open_rows[np.array([not proves_mark(cell, mark) for cell in column], bool)]
    lead = len(head) - len(open_rows)
    remedy = "Name it with --decimal"
    request.distrust.prefers(lead if mark == "." else -max(lead, 1), "the decimal mark", remedy)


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
