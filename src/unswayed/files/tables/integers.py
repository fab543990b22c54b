"""Whole numbers that another library's parser has rounded to float64."""

from collections.abc import Iterable

import pandas as pd

from unswayed.files.tables.spelling import integer_in


def with_integers(cells: pd.DataFrame, written: Iterable[tuple[int, int, str]]) -> pd.DataFrame:
    """The cells with exact integers, given the row, column and text of each that may be rounded."""
    columns = {}
    for row, place, text in written:
        if (whole := integer_in(text.strip(), ".")) is not None:
            if place not in columns:
                columns[place] = cells[place].to_numpy(object)
            columns[place][row] = whole
    for place, column in columns.items():
        cells[place] = pd.Series(column, cells.index, object)
    return cells
