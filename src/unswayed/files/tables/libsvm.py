"""LIBSVM text: on each line a label, then index:value pairs."""

import io
import re

import numpy as np
import pandas as pd

from unswayed.files.tables.request import Block, Request
from unswayed.files.tables.unpacking import check_cells
from unswayed.runtime.errors import InputError
from unswayed.runtime.limits import MAX_COLUMNS, refuse_above

_LIBSVM_ROW = re.compile(r"[-+.\deE]+(?:[ \t]+qid:\d+)?((?:[ \t]+\d+:[-+.\deE]+)*)\s*(?:#.*)?")


def is_libsvm(start: str) -> bool:
    rows = [row for row in start.split("\n", 20)[:20] if row.strip() and not row.startswith("#")]
    return any((row := _LIBSVM_ROW.match(text)) and row[1] for text in rows) and "," not in rows[0]


def read_libsvm(text: str, line: int, request: Request) -> Block:
    from sklearn.datasets import load_svmlight_file

    rows = {}
    for number, row in enumerate(map(str.strip, text.split("\n")), line):
        if _LIBSVM_ROW.fullmatch(row):
            rows[number] = row
        elif row and not row.startswith("#"):
            request.reject(f"line {number} is not a label followed by index:value pairs")
    try:
        X, y = load_svmlight_file(io.BytesIO("\n".join(rows.values()).encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"it is not valid LIBSVM text ({error}).") from None
    first, end = 0 if 0 in X.indices else 1, X.shape[1]
    if request.schema is not None:  # columns that hold only zeros are not written
        first = 0 if "feature_0" in request.schema.names else first
        known = (re.fullmatch(r"feature_(\d+)", name) for name in request.schema.names)
        end = max(end, first + len(request.schema.names), *(int(k[1]) + 1 for k in known if k))
    refuse_above(MAX_COLUMNS, end - first, "columns")
    check_cells(len(y) * end, len(text))
    X.resize(len(y), end)
    cells = pd.DataFrame(np.column_stack([y, X[:, first:].toarray()]), list(rows))
    return Block(cells, ["label", *(f"feature_{index}" for index in range(first, end))])
