"""CSV in which text stays text when a spreadsheet opens it."""

import csv
import io
import os
from typing import Any

import numpy as np
import pandas as pd

from unswayed.files.atomic import atomic_write
from unswayed.files.tables.spelling import FORMULA, number_in


def csv_bytes(frame: pd.DataFrame, header: bool = True) -> bytes:
    """UTF-8 CSV without the index. Numbers keep every digit, and missing cells are empty."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        writer.writerow(map(_spell, frame.columns))
    writer.writerows(zip(*(_spell_column(column) for _, column in frame.items()), strict=True))
    return text.getvalue().encode(errors="backslashreplace")


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    with atomic_write(path) as file:
        file.write(csv_bytes(frame))


def _spell_column(column: pd.Series) -> list[str]:
    codes, values = pd.factorize(column)
    return np.array([*map(_spell, values.tolist()), ""], object)[codes].tolist()


def _spell(value: Any) -> str:
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    if not isinstance(value, str):
        return str(value)
    text = value.replace("\r\n", "\n").replace("\r", "\n")  # older csv modules leave \r unquoted
    return f"'{text}" if FORMULA.match(text) and number_in(text) is None else text
