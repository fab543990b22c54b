"""Frames and arrays to one numeric form: names, kinds, categories and missing values."""

from unswayed.columns.frames import count_rows, open_frame, take_rows
from unswayed.columns.schema import Column, Schema
from unswayed.columns.table import Table, differing
from unswayed.columns.values import Category, canonical, stable_hash

__all__ = [
    "Category",
    "Column",
    "Schema",
    "Table",
    "canonical",
    "count_rows",
    "differing",
    "open_frame",
    "stable_hash",
    "take_rows",
]
