"""Reading a file in the format that its content shows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
lazy import python_calamine

from unswayed.files.tables.attribute_relation import is_arff, read_arff
from unswayed.files.tables.delimited import read_delimited
from unswayed.files.tables.distrust import require_own_lines, require_packed
from unswayed.files.tables.grid import HEAD_ROWS, Grid, is_blank
from unswayed.files.tables.libsvm import confirm_format, is_libsvm, read_libsvm
from unswayed.files.tables.request import Block, Request, listing
from unswayed.files.tables.spelling import decimal_mark, matcher, text_of
from unswayed.files.tables.text import read_pieces
from unswayed.files.tables.unpacking import (
    OLD_EXCEL,
    PARQUET,
    ZIP,
    check_cells,
    is_misnamed,
    opened,
    peek,
)
from unswayed.runtime.errors import InputError

_PIECE_CHARACTERS = 1 << 22  # small enough that one untidy line slows only its neighbours


def read_blocks(path: Path, request: Request, size: int | None) -> Iterator[Block]:
    """The file, or standard input for `-`, whole or in blocks of about `size` bytes."""
    confirm = partial(require_packed, encoding=request.layout.encoding or "UTF-8")
    with opened(path, confirm if request.distrust else None) as file:
        if peek(file, 4) == PARQUET:
            yield from _read_parquet(file, size)
        elif peek(file, 4) in (ZIP, OLD_EXCEL):
            yield _read_workbook(file, request)
        else:
            yield from _read_text(file, path, request, size)


def _read_text(file: IO[bytes], path: Path, request: Request, size: int | None) -> Iterator[Block]:
    encoding, begin = request.layout.encoding or "UTF-8", file.tell()
    pieces = read_pieces(file, encoding, size or _PIECE_CHARACTERS)
    if request.distrust is not None:
        held = list(pieces)
        file.seek(begin)
        require_own_lines(file.read(), encoding)
        confirm_format([text for _, text in held], request.distrust)
        if (request.layout.no_header or is_libsvm(held[0][1])) and is_misnamed(path):
            raise InputError(
                f"it is not the {path.suffix} file that its name says, and one line put in front "
                "could make it one. With --poison, rename it."
            )
        pieces = iter(held)
    first = next(pieces)
    pieces, start = chain([first], pieces), first[1]
    if is_arff(start) and not request.layout.no_header:
        yield read_arff("".join(text for _, text in pieces), request)
    elif is_libsvm(start):
        for line, text in pieces if size else [(1, "".join(text for _, text in pieces))]:
            yield read_libsvm(text, line, request)
    else:
        yield from read_delimited(pieces, request, whole=size is None)


def _read_parquet(file: IO[bytes], size: int | None) -> Iterator[Block]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ImportError(
            'Parquet needs pyarrow: pip install ".[parquet]" in your clone.'
        ) from None
    exact = {pyarrow.int64(): pd.Int64Dtype(), pyarrow.uint64(): pd.UInt64Dtype()}  # with nulls too
    try:
        source, row = pyarrow.parquet.ParquetFile(file), 1
        if size is None:
            check_cells(source.metadata.num_rows * source.metadata.num_columns, file.seek(0, 2))
        height = size and max(1, size // 8 // max(1, len(source.schema_arrow)))
        for batch in source.iter_batches(height) if height else [source.read()]:
            frame = batch.to_pandas(types_mapper=exact.get)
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
    try:
        book = python_calamine.CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        if (stated := request.layout.sheet) is not None:
            names = [matcher(names, str.casefold)(stated)]
            if names == [None]:
                raise InputError(f"it has no sheet {stated!r}, only {listing(book.sheet_names)}.")
        sheets = {name: _cells_of(book, name, file.seek(0, 2)) for name in names}
    except python_calamine.CalamineError as error:
        raise InputError(
            f"it is a zip of several files, or a workbook that cannot be read ({error})."
        ) from None
    sheet = _choose_sheet(sheets, request)
    rows = list(enumerate(sheets.get(sheet, ()), start=1))
    grid = Grid.find(rows[: HEAD_ROWS + (request.layout.header_line or 0)], request, "row")
    data = dict(grid.data(rows, request))
    cells = pd.DataFrame(list(data.values()), list(data), range(len(grid.names)), object)
    written = (cell.strip() for _, row in rows[:HEAD_ROWS] for cell in row if isinstance(cell, str))
    if request.distrust is not None and request.layout.no_header:  # a sheet has no edge
        named = ",".join([*request.layout.drop, *request.layout.categorical, request.id or ""])
        if "last" in named.split(","):
            raise InputError(
                "one cell can give a sheet with no header another last column. With --poison, "
                "name that column by its number."
            )
        if request.schema is None:
            request.distrust.cap(request.distrust.budget, "the set of columns")
    found = replace(grid.layout(request), sheet=sheet, decimal=decimal_mark(written)[0])
    typed = cells.infer_objects()
    for place in typed.select_dtypes("timedelta"):  # pandas would spell these in its own way
        typed[place] = cells[place]
    return Block(typed, grid.names, "row", found)


def _cells_of(book: Any, name: str, packed_bytes: int) -> list[list[Any]]:
    """A sheet's rows. `#DIV/0!` is text, and so is `True`, which pandas would merge with 1."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    last_row, last_column = sheet.end or (0, 0)
    check_cells((last_row + 1) * (last_column + 1), packed_bytes)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    spell: dict[type, Any] = {python_calamine.CellError: lambda cell: cell.value, bool: str}
    return [[spell[type(c)](c) if type(c) in spell else c for c in row] for row in rows]


def _choose_sheet(sheets: dict[str, list[Any]], request: Request) -> str:
    """The only sheet that is filled, or else the only one that names the wanted columns."""
    filled = [name for name, rows in sheets.items() if not all(map(is_blank, rows))]
    if len(filled) <= 1:
        return filled[0] if filled else ""
    fitting = [name for name in filled if any(map(request.is_named_in, sheets[name][:HEAD_ROWS]))]
    if len(fitting) != 1:
        raise InputError(f"it has several sheets, {listing(filled)}: choose one with --sheet.")
    request.note(f"reading sheet {fitting[0]!r}, the only one that has the columns asked for.")
    return fitting[0]
