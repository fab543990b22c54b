"""CSV and its relatives. pandas parses the cells; a slower pass tidies the rows if it must."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unswayed.columns.values import factorize
from unswayed.files.layout import Mark
from unswayed.files.tables.grid import HEAD_ROWS, Grid, Row, is_total
from unswayed.files.tables.request import Block, Request
from unswayed.files.tables.separators import HEAD_LINES, cells_of, confirm_separator, find_separator
from unswayed.files.tables.spelling import (
    LAST_EXACT,
    MISSING_NUMBERS,
    decimal_mark,
    number_in,
    text_of,
)
from unswayed.files.tables.text import Pieces
from unswayed.runtime.arrays import Array, Bools
from unswayed.runtime.errors import InputError

_HEAD_CELLS = 20_000


def read_delimited(pieces: Pieces, request: Request, whole: bool) -> Iterator[Block]:
    """One block for each piece, or one for them all."""
    csv.field_size_limit(2**31 - 1)
    first = next(pieces)
    head = list(islice(_lines(first[1]), HEAD_LINES + (request.layout.header_line or 0)))
    separator = find_separator(head, request)
    parser = _Parser.for_text(first[1], separator, request)
    pieces = chain([first], pieces)
    if request.distrust is not None:
        held = list(pieces)
        confirm_separator(separator, head, [text for _, text in held], request)
        pieces = iter(held)
    found = replace(parser.grid.layout(request), separator=separator, decimal=parser.decimal)
    parts = (part for line, text in pieces if (part := parser.tidy(text, line)))
    for group in [list(parts)] if whole else ([part] for part in parts):
        if group:
            head_of = partial(parser.doubtful_head, group)
            yield Block(parser.join(group), parser.grid.names, "line", found, head_of)


class _Part(NamedTuple):
    data: bytes  # nothing but rows of data
    lines: Sequence[int]
    cells: pd.DataFrame


@dataclass(frozen=True)
class _Parser:
    request: Request
    grid: Grid
    separator: str
    decimal: Mark | None
    wordy: frozenset[int]  # columns to read as text

    @classmethod
    def for_text(cls, text: str, separator: str, request: Request) -> _Parser:
        head = _head(_split(text, 1, separator), request.layout.header_line or 0)
        grid = Grid.find(head, request)
        rows = [row for line, row in head if line >= grid.start and len(row) in grid.widths]
        columns = [set(map(text_of, cells)) for cells in zip(*rows, strict=False)]
        parts = request.parts(grid.names)
        decimal = request.layout.decimal
        wordy = set(parts.verbatim) | ({parts.target} if parts.target is not None else set())
        if decimal is None:
            free = {place: cells for place, cells in enumerate(columns) if place not in wordy}
            decimal, doubtful = decimal_mark(chain(*free.values()))
            if decimal is None and separator == ";":  # here 1.234 may well be 1234
                wordy.update(place for place, cells in free.items() if decimal_mark(cells)[1])
            elif decimal is None and doubtful and "." in doubtful:
                decimal = "."
        for place, cells in enumerate(columns):
            if any(number_in(cell, decimal or ".") is None for cell in cells - MISSING_NUMBERS):
                wordy.add(place)
        return cls(request, grid, separator, decimal, frozenset(wordy))

    def tidy(self, text: str, line: int) -> _Part | None:
        """The data rows, if any, of a piece that starts on this line."""
        start = 0
        while line < self.grid.start and start < len(text):
            start, line = text.find("\n", start) + 1 or len(text), line + 1
        data = text[start:].rstrip("\n").encode()
        if (cells := self._if_tidy(data)) is not None:
            return _Part(data, range(line, line + len(cells)), cells)
        lines, tidied = [], io.StringIO()
        writer = csv.writer(tidied, delimiter=self.separator, quoting=csv.QUOTE_ALL)
        guarded = None
        if self.request.distrust is not None:  # with no header, a few rows can set any width
            guarded = 0 if self.request.layout.no_header else len(self.grid.names)
        rows = _split(text[start:], line, self.separator, guarded)
        for number, row in self.grid.data(rows, self.request):
            lines.append(number)
            writer.writerow(row)
        data = tidied.getvalue().encode()
        return _Part(data, lines, self._parse(data, self.wordy)) if lines else None

    def join(self, parts: list[_Part]) -> pd.DataFrame:
        """The parts as one frame. A column that is text in one of them is text in all."""
        frames = [part.cells for part in parts]
        if surprises := set().union(*map(self._surprises, frames)):
            frames = [self._parse(part.data, self.wordy | surprises) for part in parts]
        lines = pd.Index(parts[0].lines).append([pd.Index(part.lines) for part in parts[1:]])
        return pd.concat(frames).set_axis(lines)

    def doubtful_head(self, parts: list[_Part], height: int) -> pd.DataFrame | None:
        """The first rows as text, unless no number can be taken for one with a thousands mark."""
        doubtful = re.compile(rf"[{self.decimal or '.'}]\d{{3}}(?!\d)".encode())
        if not any(doubtful.search(part.data) for part in parts):
            return None
        return self._parse(parts[0].data, frozenset(range(len(self.grid.names))), height)

    def _parse(self, data: bytes, wordy: frozenset[int], height: int | None = None) -> pd.DataFrame:
        numeric = set(range(len(self.grid.names))) - wordy
        return pd.read_csv(
            io.BytesIO(data),
            sep=self.separator,
            decimal=self.decimal or ".",
            header=None,
            nrows=height,
            dtype=dict.fromkeys(wordy, object),
            na_values=dict.fromkeys(numeric, MISSING_NUMBERS),
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,  # otherwise pandas may overlook a row that is too long
        )

    def _surprises(self, cells: pd.DataFrame) -> set[int]:
        """The columns that began with numbers, but hold other things too, or huge ones."""
        return {n for n in cells if n not in self.wordy and not _is_plain(cells[n].to_numpy())}

    def _if_tidy(self, data: bytes) -> pd.DataFrame | None:
        """The cells, if each line is surely one whole row of data."""
        width, first = len(self.grid.names), io.BytesIO(data).readline().decode()
        if len(cells_of(first, self.separator)) > width + 1:
            return None  # pandas would pad every row to that width
        try:
            cells = self._parse(data, self.wordy)
        except pd.errors.ParserError, pd.errors.EmptyDataError:
            return None
        height = _count(data, "\n") + 1
        if cells.shape != (height, width) or self._surprises(cells):
            return None
        # pandas pads a short row, which therefore ends in a blank.
        if _blank(cells[width - 1]).any():
            counted = b'"' not in data and self.separator != " "
            if not counted or _count(data, self.separator) != height * (width - 1):
                return None
        blank = header = np.arange(height)
        for place, name in enumerate(self.grid.names):
            column = cells[place].to_numpy()
            blank = blank[_blank(column[blank])]
            header = header[_spell(column[header], name)] if place in self.wordy else header
        _, last = next(_split(data[data.rfind(b"\n") + 1 :].decode(), 0, self.separator), (0, []))
        return None if len(blank) or (self.wordy and len(header)) or is_total(last) else cells


def _is_plain(column: Array) -> bool:
    """Whether it holds numbers only, and none that may have been rounded from a whole one."""
    if column.dtype.kind != "f":
        return column.dtype.kind == "i"
    return not (np.abs(column) >= LAST_EXACT).any()


def _spell(cells: Array, name: str) -> Bools:
    codes, values = factorize(cells)
    return np.array([text_of(value) == name for value in values])[codes]


def _count(data: bytes, mark: str) -> int:
    """As `bytes.count`, but several times faster."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(mark)))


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


def _split(text: str, line: int, separator: str, width: int | None = None) -> Iterator[Row]:
    """The rows of a text that starts on this line.

    With the table's `width`, no quotes can swallow a row. A row of one line is refused inside
    them, and the opening quote of a longer one is an error there unless a cell seems to end at it.
    A width of 0 allows no row of several lines.
    """
    taken: list[str] = []

    def take() -> Iterator[str]:
        for part in _lines(text):
            taken.append(part)
            yield part
        taken.append("")  # so that a quote which is open at the end spans two lines too

    for cells in csv.reader(take(), delimiter=separator, skipinitialspace=True):
        if len(taken) > 1:  # a line break inside quotes, or a stray quote that swallows rows
            try:
                list(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error:
                raise InputError(f'line {line} opens a quote (") that is never closed.') from None
            if width is not None and _may_swallow(taken, cells, separator, width):
                raise InputError(
                    f'line {line} opens a quote (") that runs to line {line + len(taken) - 1}, '
                    "over what could be rows. With --poison, take the line breaks out of that "
                    "cell, or save the table as Parquet or Excel."
                )
        yield line, cells
        line += len(taken)
        taken.clear()


def _may_swallow(lines: list[str], cells: list[str], separator: str, width: int) -> bool:
    if not width or any(
        "\n" in cell and cell.lstrip('"')[0] in (separator, "\n") for cell in cells
    ):
        return True
    alone = (cells_of(line, separator) for line in lines)
    return any(len(row) >= width and "\n" not in row[-1] for row in alone)  # no quote is left open


def _head(rows: Iterator[Row], header_line: int) -> list[Row]:
    """Enough rows to judge the table by: fewer of them if they are wide."""
    head: list[Row] = []
    for line, cells in rows:
        head.append((line, cells))
        below = len(head) - header_line
        if below > HEAD_ROWS or (below > 20 and below * len(cells) > _HEAD_CELLS):
            break
    return head
