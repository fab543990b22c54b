"""What a user may say about a table that is ambiguous. Light enough for `--help` to import."""

from dataclasses import dataclass
from typing import Literal

Mark = Literal[".", ","]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How to read a table. Whatever is left out is worked out from the file.

    Parameters
    ----------
    drop
        Ignore this column. Repeat the option, or separate names with commas.
    categorical
        Read this column as categories, even where it holds numbers.
    no_header
        The first row is data. Columns are then named column_1, column_2 and so on.
    header_line
        The line that holds the column names.
    sheet
        The sheet of a workbook.
    separator
        The character between cells, or "tab".
    decimal
        The decimal mark.
    encoding
        The text encoding if it is not UTF-8, such as cp1252 or utf-16.
    skip_bad_lines
        Leave out lines that are ragged, lack a label or have a word in a numeric column.
    """

    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    no_header: bool = False
    header_line: int | None = None
    sheet: str | None = None
    separator: str | None = None
    decimal: Mark | None = None
    encoding: str | None = None
    skip_bad_lines: bool = False
