"""CSV and its relatives. pandas parses the cells; a slower pass tidies the rows if it must."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import clevercsv
import numpy as np
import pandas as pd

from unswayed.files.tables.grid import HEAD_ROWS, Grid, Row, is_total
from unswayed.files.tables.request import Block, Request
from unswayed.files.tables.spelling import MISSING_NUMBERS, decimal_mark, number_in, text_of

_HEAD_CELLS = 20_000
_DIALECT_CHARACTERS = 20_000
# From 3.1 on, pandas rounds correctly by default and deprecates this argument.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT = {} if _PANDAS >= (3, 1) else {"float_precision": "round_trip"}


def read_delimited(pieces: Iterator[tuple[int, str]], request: Request) -> Iterator[Block]:
    """Read pieces of text, each of whole rows and given with its first line's number."""
    csv.field_size_limit(2**31 - 1)
    first = next(pieces)
    parser = _Parser.for_text(first[1], request)
    for line, text in chain([first], pieces):
        yield Block(parser.cells(text, line), parser.grid.names, decimal=parser.decimal)


@dataclass(frozen=True)
class _Parser:
    request: Request
    grid: Grid
    separator: str
    decimal: str | None
    wordy: frozenset[int]  # columns to read as text

    @classmethod
    def for_text(cls, text: str, request: Request) -> "_Parser":
        separator = _separator(text, request.layout.separator)
        head = _head(_split(text, 1, separator), request.layout.header_line or 0)
        grid = Grid.find(head, request)
        rows = [row for line, row in head if line >= grid.start and len(row) in grid.widths]
        columns = [set(map(text_of, cells)) for cells in zip(*rows, strict=False)]
        wordy = set(request.parts(grid.names).verbatim)
        decimal = request.layout.decimal
        if decimal is None:
            unknown = [cells for place, cells in enumerate(columns) if place not in wordy]
            decimal, doubtful = decimal_mark(chain(*unknown))
            if decimal is None and doubtful and separator == ";":  # 1.234 may well be 1234
                wordy.update(place for place, cells in enumerate(columns) if doubtful in cells)
            elif decimal is None and doubtful and "." in doubtful:
                decimal = "."
        for place, cells in enumerate(columns):
            if any(number_in(cell, decimal or ".") is None for cell in cells - MISSING_NUMBERS):
                wordy.add(place)
        if (target := request.parts(grid.names).target) is not None:
            wordy.add(target)
        return cls(request, grid, separator, decimal, frozenset(wordy))

    def cells(self, text: str, line: int) -> pd.DataFrame:
        """The data rows of a piece that starts on this line."""
        start = 0
        while line < self.grid.start:
            start, line = text.find("\n", start) + 1 or len(text), line + 1
        data = text[start:].rstrip("\n").encode()
        cells = self._if_tidy(data)
        if cells is not None:
            return cells.set_axis(pd.RangeIndex(line, line + len(cells)))
        lines, tidied = [], io.StringIO()
        writer = csv.writer(tidied, delimiter=self.separator, quoting=csv.QUOTE_ALL)
        for number, row in self.grid.data(_split(text[start:], line, self.separator), self.request):
            lines.append(number)
            writer.writerow(row)
        if not lines:
            return pd.DataFrame(columns=range(len(self.grid.names)))
        data = tidied.getvalue().encode()
        cells = self._parse(data, self.wordy)
        if surprises := self._surprises(cells):
            cells = self._parse(data, self.wordy | surprises)
        return cells.set_axis(lines)

    def _parse(self, data: bytes, wordy: frozenset[int]) -> pd.DataFrame:
        numeric = set(range(len(self.grid.names))) - wordy
        return pd.read_csv(
            io.BytesIO(data),
            sep=self.separator,
            decimal=self.decimal or ".",
            header=None,
            dtype=dict.fromkeys(wordy, object),
            na_values=dict.fromkeys(numeric, MISSING_NUMBERS),
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            **_EXACT,
        )

    def _surprises(self, cells: pd.DataFrame) -> set[int]:
        """The columns that began with numbers, but hold other things too."""
        return {n for n, dtype in enumerate(cells.dtypes) if dtype.kind not in "fiu"} - self.wordy

    def _if_tidy(self, data: bytes) -> pd.DataFrame | None:
        """The cells, if each line is surely one whole row of data."""
        try:
            cells = self._parse(data, self.wordy)
        except (pd.errors.ParserError, pd.errors.EmptyDataError):
            return None
        height, width = data.count(b"\n") + 1, len(self.grid.names)
        if cells.shape != (height, width) or self._surprises(cells):
            return None
        # pandas pads a short row, which therefore ends in a blank.
        if _blank(cells[width - 1]).any():
            counted = b'"' not in data and self.separator != " "
            if not counted or data.count(self.separator.encode()) != height * (width - 1):
                return None
        blank = header = np.arange(height)
        for place, name in enumerate(self.grid.names):
            column = cells[place].to_numpy()
            blank = blank[_blank(column[blank])]
            header = header[column[header] == name] if place in self.wordy else header
        _, last = next(_split(data[data.rfind(b"\n") + 1 :].decode(), 0, self.separator), (0, []))
        return None if len(blank) or (self.wordy and len(header)) or is_total(last) else cells


def _blank(column: Any) -> Any:
    cells = np.asarray(column)
    return cells == "" if cells.dtype == object else np.isnan(cells)


def _lines(text: str) -> Iterator[str]:
    """The lines one by one, without the copy of the whole text that `StringIO` would make."""
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _separator(text: str, stated: str | None) -> str:
    if stated is not None:
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(stated, stated)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise ValueError(f"--separator must be one character or 'tab', not {stated!r}.")
        return separator
    sample = "".join(islice(_lines(text), 50))[:_DIALECT_CHARACTERS]
    marks = [mark for mark in ",;\t|" if mark in sample] or [" "]
    dialect = clevercsv.Detector().detect(sample, delimiters=marks)
    return (dialect and dialect.delimiter) or ","


def _split(text: str, line: int, separator: str) -> Iterator[Row]:
    """The rows of a text that starts on this line."""
    taken: list[str] = []

    def take() -> Iterator[str]:
        for part in _lines(text):
            taken.append(part)
            yield part

    for cells in csv.reader(take(), delimiter=separator, skipinitialspace=True):
        if len(taken) > 1:  # a line break inside quotes, or a stray quote that swallows rows
            try:
                list(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error:
                raise ValueError(f'line {line} opens a quote (") that is never closed.') from None
        yield line, cells
        line += len(taken)
        taken.clear()


def _head(rows: Iterator[Row], header_line: int) -> list[Row]:
    """Enough rows to judge the table by: fewer of them if they are wide."""
    head: list[Row] = []
    for line, cells in rows:
        head.append((line, cells))
        below = len(head) - header_line
        if below > HEAD_ROWS or (below > 20 and below * len(cells) > _HEAD_CELLS):
            break
    return head
