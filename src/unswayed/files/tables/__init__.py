"""Tables as people save them, read into typed columns; and CSV that is safe to open."""

from unswayed.files.tables.distrust import Distrust
from unswayed.files.tables.reading import Rows, read_chunks, read_table
from unswayed.files.tables.request import Request
from unswayed.files.tables.writing import csv_bytes, write_csv

__all__ = ["Distrust", "Request", "Rows", "csv_bytes", "read_chunks", "read_table", "write_csv"]
