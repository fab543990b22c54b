"""Finding the table in a grid of cells: its header, and which rows are data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise, zip_longest
from statistics import median_high, mode
from typing import Any

from unswayed.files.layout import Layout
from unswayed.files.tables.request import Request, others
from unswayed.files.tables.spelling import MISSING_NUMBERS, is_number, name_key, text_of
from unswayed.runtime.errors import InputError

Row = tuple[int, list[Any]]  # the line on which it starts, and its cells

HEAD_ROWS = 200
_TOTALS = ("total", "totals", "grand total", "sum")


@dataclass(frozen=True)
class Grid:
    """The shape of a table, as its first rows show it."""

    names: list[str]  # one for each cell of a typical row; empty where the file gives none
    start: int  # data begins on or after this line
    widths: frozenset[int]  # a separator at the end of only the header, or only the rows, is fine
    unit: str

    @classmethod
    def find(cls, head: Iterable[Row], request: Request, unit: str = "line") -> Grid:
        rows = [(line, list(map(text_of, cells))) for line, cells in head if not is_blank(cells)]
        if not rows:
            raise InputError("there is no table in it: it is empty.")
        if request.layout.no_header:
            # Under distrust a title is never as wide as a row, which a line above could unmask.
            titles = (_is_title(c) and (len(c) == 1 or not request.distrust) for _, c in rows)
            first = next((n for n, title in enumerate(titles) if not title), 0)
            header, start, body = [], rows[first][0], rows[first:]
        else:
            first = _header_row(rows, request, unit)
            header, start, body = rows[first][1], rows[first][0] + 1, rows[first + 1 :]
        if request.distrust is not None:
            request.distrust.left_out += first
            if header:
                _confirm_header(rows, first, request, unit)
        if first:
            request.note(f"the table starts on {unit} {rows[first][0]}; what is above is ignored.")
        width = mode(len(cells) for _, cells in body) if body else len(header)
        filled = mode(_extent(cells) for _, cells in body) if body else 0
        if header and (width < _extent(header) or filled > len(header)):
            width = len(header)
        widths = {width, max(len(header), width)}
        if header and request.distrust is not None:  # no row may start a column
            width = _extent(header)
            widths.add(len(header))
        elif request.target == "last":  # a separator that ends every line starts no column
            width = min(width, max(_extent(cells) for _, cells in rows[first:]))
        return cls((header + [""] * width)[:width], start, frozenset({*widths, width}), unit)

    def layout(self, request: Request) -> Layout:
        """Where the header was found."""
        if request.layout.no_header:
            return Layout(no_header=True)
        return Layout(header_line=self.start - 1)

    def data(self, rows: Iterable[Row], request: Request) -> Iterator[Row]:
        """The rows that are not blank, ragged, a sum, or a new section's title and header."""
        filled, width = self._filled(rows, request), len(self.names)
        for (line, cells), (_, following) in pairwise(chain(filled, [(0, [])])):
            if self.is_header(cells) or (self.is_header(following) and self._heads(cells, request)):
                continue
            spills = not is_blank(cells[width:])
            if spills or len(cells) not in self.widths:
                request.reject(
                    f"{self.unit} {line} has {len(cells)} cells, but the table has {width} columns",
                    alone=spills or len(cells) < width,
                )
            elif not following and is_total(cells):
                fault = f"{self.unit} {line} is a total, not a row of data"
                request.reject(fault, "Delete it", alone=False)
            else:
                yield line, cells[:width]

    def _heads(self, cells: list[Any], request: Request) -> bool:
        """Whether a row above a repeated header is its title. Under distrust, a label is not."""
        if not _is_title(cells):
            return False
        target = request.parts(self.names).target if request.distrust else None
        return target is None or len(cells) < len(self.names) or not text_of(cells[target])

    def _filled(self, rows: Iterable[Row], request: Request) -> Iterator[Row]:
        """Nothing tells a spacer from a row of missing cells, so whoever awaits answers is told."""
        spacers: list[int] = []
        above_data, single = 0, len(self.names) == 1 and self.unit == "line"
        for line, cells in (row for row in rows if row[0] >= self.start):
            # In a single column of text, a missing cell is written "" and a spacer is not.
            if not is_blank(cells) or (single and cells == [""]):
                above_data = len(spacers)
                yield line, cells
            elif len(cells) in self.widths:
                spacers.append(line)
        if above_data and request.schema is not None and request.target is None:
            request.note(
                f"{self.unit} {spacers[0]} is empty{others(above_data)}, so it gets no answer. "
                "For a row of missing cells, write ? in one."
            )

    def is_header(self, cells: list[Any]) -> bool:
        for cell, name in zip_longest(cells, self.names, fillvalue=""):
            if text_of(cell) != name:
                return False
        return any(name and not is_number(name) for name in self.names)


def is_blank(cells: list[Any]) -> bool:
    return not any(map(text_of, cells))


def is_total(cells: list[Any]) -> bool:
    words = [text for text in map(text_of, cells) if text and not is_number(text)]
    return len(words) == 1 and words[0].lower().rstrip(":") in _TOTALS and "" in cells


def _extent(cells: list[Any]) -> int:
    """How many cells there are, up to the last one that is filled."""
    return next((n for n in range(len(cells), 0, -1) if text_of(cells[n - 1])), 0)


def _count_filled(cells: list[Any]) -> int:
    return sum(bool(text_of(cell)) for cell in cells)


def _is_title(cells: list[Any]) -> bool:
    return _count_filled(cells) == 1 and not is_number("".join(map(text_of, cells)))


def _header_row(rows: list[Row], request: Request, unit: str) -> int:
    """The first row that names the wanted columns or, failing that, is as full as the data."""
    if (stated := request.layout.header_line) is not None:
        lines = [line for line, _ in rows]
        if stated not in lines:
            raise InputError(f"--header-line is {stated}, but there are no names on that {unit}.")
        return lines.index(stated)
    usual = median_high(_count_filled(cells) for _, cells in rows)
    # An index column often has no name.
    place = next(n for n, (_, cells) in enumerate(rows) if 1 + _count_filled(cells[1:]) >= usual)
    for named, (line, cells) in enumerate(rows):
        if 2 * _count_filled(cells) > usual and request.is_named_in(cells):
            # A name may be a value too, as `fraud` is.
            doubtful = named > place or _recurs(rows[named:], request.keys)
            if doubtful and _looks_like_data([(line, cells), *rows[place + 1 :]]):
                break
            return named
    if _looks_like_data(rows[place:]):
        line = rows[place][0]
        raise InputError(
            f"{unit} {line} looks like data, not like column names. Pass --no-header if it is "
            f"data, or --header-line {line} if it does name the columns."
        )
    return place


def _confirm_header(rows: list[Row], place: int, request: Request, unit: str) -> None:
    """Stop unless the header is also the first row that could be one, whatever lies below."""
    possible = (n for n, (_, cells) in enumerate(rows) if request.could_be_header(cells))
    if request.layout.header_line is None and next(possible, None) != place:
        request.parts(rows[place][1])  # a misspelt target has a better message
        raise InputError(
            f"only the rows below it suggest that {unit} {rows[place][0]} is the header, and with "
            f"--poison they may not. If it is, pass --header-line {rows[place][0]}."
        )


def _recurs(rows: list[Row], keys: set[str]) -> bool:
    """Whether all these words of the first row turn up again below, as values do."""
    first = rows[0][1]
    pairs = (pair for _, row in rows if row != first for pair in zip(first, row, strict=False))
    return keys <= {name_key(above) for above, below in pairs if above == below}


def _looks_like_data(rows: list[Row]) -> bool:
    first = rows[0][1]
    numbers = [cell for cell in first if is_number(cell)]
    if len(numbers) > 1 and numbers == [str(place) for place in range(len(numbers))]:
        return _recurs(rows, set(numbers))  # pandas names columns 0, 1, 2...
    body = (row for _, row in rows[1:] if len(row) == len(first) and row != first)
    columns = [(name, below) for name, *below in zip(first, *body, strict=True)]
    numeric = [name for name, below in columns if 2 * sum(map(is_number, below)) > len(below)]
    if numeric:
        return bool(numbers) and all(is_number(n) or n in MISSING_NUMBERS for n in numeric)
    return 2 * sum(name in below or is_number(name) for name, below in columns) > len(first)
