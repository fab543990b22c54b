"""Finding the character between the cells."""

import csv
from collections.abc import Sequence

import clevercsv

from unswayed.files.tables.request import Request
from unswayed.runtime.errors import InputError

HEAD_LINES = 50

_MARKS = ",;\t|"
_DIALECT_CHARACTERS = 20_000


def find_separator(head: list[str], request: Request) -> str:
    """The separator that the options name, or else the one that the first lines show."""
    if (stated := request.layout.separator) is not None:
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(stated, stated)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise InputError(f"--separator must be one character or 'tab', not {stated!r}.")
        return separator
    sample = "".join(head)[:_DIALECT_CHARACTERS]
    if request.is_named_in([sample.partition("\n")[0]]):
        return "\t"  # a single column, whose cells may hold spaces and commas
    lines = [line for line in sample.split("\n") if line.strip()]
    marks = [mark for mark in _MARKS if mark in sample] or [" "]
    if len(marks) > 1:
        tables = {mark: [cells_of(line, mark) for line in lines] for mark in marks}
        widths = {mark: {*map(len, rows)} for mark, rows in tables.items()}
        even = [mark for mark in marks if len(widths[mark]) == 1 and widths[mark] != {1}]
        naming = [mark for mark in even or marks if any(map(request.is_named_in, tables[mark]))]
        marks = naming or even or marks
        if len(marks) == 1:
            return marks[0]
    dialect = clevercsv.Detector().detect(sample, delimiters=marks)
    return (dialect and dialect.delimiter) or ","


def confirm_separator(
    separator: str, head: list[str], texts: Sequence[str], request: Request
) -> None:
    """Stop unless the header or, failing that, a lead among all the lines settles the separator."""
    assert request.distrust is not None
    layout = request.layout
    if layout.separator is not None:
        return
    if not layout.no_header and separator != " ":
        for place, line in enumerate(head[(layout.header_line or 1) - 1 : layout.header_line]):
            rows = {mark: cells_of(line, mark) for mark in _MARKS if mark in line}
            if fitting := [mark for mark in rows if request.could_be_header(rows[mark])]:
                # A line above it could be the header of a table with spaces between its cells.
                widest = max(fitting, key=lambda mark: len(rows[mark]))
                if separator == widest and (not place or _lead(separator, _filled(texts)) > 0):
                    return
                break
        raise InputError(
            "its header does not settle the separator, and with --poison the rows may not. "
            "Pass --separator."
        )
    lines = _filled(texts)
    for mark in _MARKS:
        lead = _lead(mark, lines) * (1 if mark == separator else -1)
        if lead <= request.distrust.budget:
            raise InputError(
                "no more lines than --poison allows an attacker to add could change its "
                "separator. Pass --separator."
            )
        request.distrust.cap(lead - 1, "the separator")


def _filled(texts: Sequence[str]) -> list[str]:
    return [line for text in texts for line in text.split("\n") if line.strip()]


def _lead(mark: str, lines: list[str]) -> int:
    """How many more lines hold this mark than lack it."""
    return 2 * sum(mark in line for line in lines) - len(lines)


def cells_of(line: str, mark: str) -> list[str]:
    return next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])
