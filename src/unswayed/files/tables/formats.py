"""Reading a file in the format that its content shows."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import chardet
import pandas as pd

from unswayed.files.tables.delimited import Pieces, read_delimited
from unswayed.files.tables.grid import HEAD_ROWS, Grid, is_blank
from unswayed.files.tables.libsvm import is_libsvm, read_libsvm
from unswayed.files.tables.request import Block, Request, listing, quoted
from unswayed.files.tables.spelling import decimal_mark, matcher, text_of
from unswayed.files.tables.unpacking import OLD_EXCEL, PARQUET, ZIP, check_cells, opened, peek
from unswayed.runtime.errors import InputError

_PIECE_CHARACTERS = 1 << 22  # small enough that one untidy line slows only its neighbours
_ENCODING_BYTES = 1 << 24
_ARFF = re.compile(r"(?:\s|%.*\n)*+@relation", re.IGNORECASE)


def read_blocks(path: Path, request: Request, size: int | None) -> Iterator[Block]:
    """The file, or standard input for `-`, whole or in blocks of about `size` bytes."""
    with opened(path) as file:
        if peek(file, 4) == PARQUET:
            yield from _read_parquet(file, size)
        elif peek(file, 4) in (ZIP, OLD_EXCEL):
            yield _read_workbook(file, request)
        else:
            pieces = _pieces(file, request, size or _PIECE_CHARACTERS)
            yield from _read_text(pieces, request, whole=size is None)


def _pieces(file: IO[bytes], request: Request, size: int) -> Pieces:
    """The text in pieces that end where a row does, each with the number of its first line."""
    encoding = request.layout.encoding
    if encoding is None:
        found = chardet.detect(peek(file, _ENCODING_BYTES), max_bytes=_ENCODING_BYTES)["encoding"]
        encoding = "utf-8" if found in (None, "ascii") else found
        if not encoding.lower().startswith("utf"):
            request.note(f"read as {encoding} text; pass --encoding if letters come out wrong.")
    try:
        stream = io.TextIOWrapper(file, encoding)
    except LookupError:
        raise InputError(f"--encoding names {encoding!r}, which is not a text encoding.") from None
    line = 1
    try:
        while (text := stream.read(size) + stream.readline()) or line == 1:
            if '"' in text and text.count('"') % 2:
                text += _rest_of_quote(stream, size)
            yield line, text.removeprefix("\ufeff").replace("\0", "")
            line += text.count("\n") + (not text.endswith("\n"))
    except UnicodeError:
        raise InputError(
            f"it is not Excel, Parquet or {encoding} text. If it is text, pass --encoding."
        ) from None
    finally:
        if not file.closed:
            stream.detach()


def _rest_of_quote(stream: IO[str], most: int) -> str:
    lines = []
    while most > 0 and (line := stream.readline()):
        lines.append(line)
        most = 0 if line.count('"') % 2 else most - len(line)
    return "".join(lines)


def _read_text(pieces: Pieces, request: Request, whole: bool) -> Iterator[Block]:
    first = next(pieces)
    pieces, start = chain([first], pieces), first[1][:100_000]
    if _ARFF.match(start):
        yield _read_arff("".join(text for _, text in pieces), request)
    elif is_libsvm(start):
        for line, text in [(1, "".join(text for _, text in pieces))] if whole else pieces:
            yield read_libsvm(text, line, request)
    else:
        yield from read_delimited(pieces, request, whole)


def _read_parquet(file: IO[bytes], size: int | None) -> Iterator[Block]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ImportError(
            'Parquet needs pyarrow: pip install ".[parquet]" in your clone.'
        ) from None
    try:
        source, row = pyarrow.parquet.ParquetFile(file), 1
        if size is None:
            check_cells(source.metadata.num_rows * source.metadata.num_columns, file.seek(0, 2))
        height = size and max(1, size // 8 // max(1, len(source.schema_arrow)))
        for batch in source.iter_batches(height) if height else [source.read()]:
            frame = batch.to_pandas()
            frame = frame.reset_index(drop=not any(frame.index.names))
            names = [text_of(name) for name in frame.columns]
            frame.columns, frame.index = range(len(names)), range(row, row + len(frame))
            row += len(frame)
            yield Block(frame, names, "row")
    except MemoryError:  # pyarrow's own is an ArrowException too
        raise
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"the Parquet file is damaged ({error}).") from None


def _read_workbook(file: IO[bytes], request: Request) -> Block:
    import python_calamine

    try:
        book = python_calamine.CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        if (stated := request.layout.sheet) is not None:
            names = [matcher(names, str.casefold)(stated)]
            if names == [None]:
                raise InputError(f"it has no sheet {stated!r}, only {listing(book.sheet_names)}.")
        sheets = {name: _cells_of(book, name) for name in names}
    except python_calamine.CalamineError as error:
        raise InputError(
            f"it is a zip of several files, or a workbook that cannot be read ({error})."
        ) from None
    rows = list(enumerate(_choose_sheet(sheets, request), start=1))
    grid = Grid.find(rows[: HEAD_ROWS + (request.layout.header_line or 0)], request, "row")
    data = dict(grid.data(rows, request))
    cells = pd.DataFrame(list(data.values()), list(data), range(len(grid.names)), object)
    written = (cell.strip() for _, row in rows[:HEAD_ROWS] for cell in row if isinstance(cell, str))
    return Block(cells.infer_objects(), grid.names, "row", decimal_mark(written)[0])


def _cells_of(book: Any, name: str) -> list[list[Any]]:
    """A sheet's rows. A formula that failed reads as it would in a CSV export: `#DIV/0!`."""
    from python_calamine import CellError

    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return [[cell.value if type(cell) is CellError else cell for cell in row] for row in rows]


def _choose_sheet(sheets: dict[str, list[Any]], request: Request) -> list[Any]:
    """The only sheet that is filled, or else the only one that names the wanted columns."""
    filled = [name for name, rows in sheets.items() if not all(map(is_blank, rows))]
    if len(filled) <= 1:
        return sheets[filled[0]] if filled else []
    fitting = [name for name in filled if any(map(request.is_named_in, sheets[name][:HEAD_ROWS]))]
    if len(fitting) != 1:
        raise InputError(f"it has several sheets, {listing(filled)}: choose one with --sheet.")
    request.note(f"reading sheet {fitting[0]!r}, the only one that has the columns asked for.")
    return sheets[fitting[0]]


def _read_arff(text: str, request: Request) -> Block:
    import arff

    lines = text.split("\n")
    start = next((n for n, s in enumerate(lines, 1) if s.strip().lower() == "@data"), len(lines))
    header = [line.replace("\t", " ") for line in lines[:start]]
    try:
        attributes = arff.load(header)["attributes"]
    except (arff.ArffException, ValueError) as error:
        raise InputError(f"its ARFF header cannot be read ({error}).") from None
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
        except (arff.ArffException, ValueError, OverflowError):
            request.reject(
                f"line {line} does not fit the {len(attributes)} attributes declared: "
                f"{quoted(lines[line - 1], 120)}"
            )
    cells = pd.DataFrame(list(data.values()), list(data), range(len(attributes)))
    nominal = {n: "category" for n, (_, kind) in enumerate(attributes) if isinstance(kind, list)}
    return Block(cells.astype(nominal), [text_of(name) for name, _ in attributes])
