"""ARFF, Weka's format: declared attributes, then a row on each line."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd
lazy import arff

from unswayed.files.tables.integers import with_integers
from unswayed.files.tables.request import Block, Request, quoted
from unswayed.files.tables.spelling import LAST_EXACT, text_of
from unswayed.runtime.errors import InputError

_START = re.compile(r"(?:\s|%.*\n)*+@relation", re.IGNORECASE)
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_BEFORE_COMMENT = re.compile(rf"""((?:{_QUOTED}|[^'"%]|(?<=[^\s'"}}])%)*+)%""")
_DECLARATION = rf"(?i)^(\s*@attribute\s+(?:{_QUOTED}|\S+)\s+)"
# liac-arff cuts the fraction off an integer attribute, which ARFF keeps, and knows no dates.
_INTEGER, _DATE = re.compile(_DECLARATION + r"integer\s*$"), re.compile(_DECLARATION + r"date\b.*")


def is_arff(start: str) -> bool:
    return _START.match(start, endpos=100_000) is not None


def read_arff(text: str, request: Request) -> Block:
    lines = [_without_comment(line) if "%" in line else line for line in text.split("\n")]
    start = next((n for n, s in enumerate(lines, 1) if s.strip().lower() == "@data"), len(lines))
    header = [_INTEGER.sub(r"\1numeric", line.replace("\t", " ")) for line in lines[:start]]
    header = [_DATE.sub(r"\1string", line) for line in header]
    try:
        attributes = arff.load(header)["attributes"]
    except (arff.ArffException, ValueError) as error:
        raise InputError(f"its ARFF header cannot be read ({error}).") from None
    if request.distrust is not None:  # the decoder passes over these, though they may be rows
        request.distrust.left_out += sum(s.lstrip()[:1] not in ("", "@") for s in lines[:start])
    line, data = start, {}

    def remaining() -> Iterator[str]:
        nonlocal line
        while line < len(lines):
            line += 1
            yield lines[line - 1].rstrip(", \t")

    while line < len(lines):  # the decoder stops at a bad line, so it is started again after it
        try:
            for row in arff.load(chain(header, remaining()), return_type=arff.DENSE_GEN)["data"]:
                data[line] = row
        except arff.ArffException, ValueError, OverflowError:
            request.reject(
                f"line {line} does not fit the {len(attributes)} attributes declared: "
                f"{quoted(lines[line - 1], 120)}"
            )
    cells = pd.DataFrame(list(data.values()), list(data), range(len(attributes)))
    cells = with_integers(cells, _huge_numbers(cells, lines))
    nominal = {n: "category" for n, (_, kind) in enumerate(attributes) if isinstance(kind, list)}
    return Block(cells.astype(nominal), [text_of(name) for name, _ in attributes])


def _huge_numbers(cells: pd.DataFrame, lines: list[str]) -> Iterator[tuple[int, int, str]]:
    """The row, column and text of each number from 2**53 on, by reading its line again as text."""
    numbers = cells.select_dtypes(float)
    huge = np.abs(numbers.to_numpy(float)) >= LAST_EXACT
    rows = np.flatnonzero(huge.any(axis=1)).tolist()
    header = ["@relation r", *(f"@attribute c{place} string" for place in cells), "@data"]
    again = [lines[line - 1].rstrip(", \t") for line in cells.index[rows]]
    for row, texts in zip(rows, arff.load(header + again)["data"] if rows else (), strict=True):
        yield from ((row, place, texts[place]) for place in numbers.columns[huge[row]])


def _without_comment(line: str) -> str:
    """A per cent sign that ends a bare word, as in `5%`, starts no comment."""
    commented = _BEFORE_COMMENT.match(line)
    return commented[1] if commented else line
