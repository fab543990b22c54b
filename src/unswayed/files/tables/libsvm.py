"""LIBSVM text: on each line a label, then index:value pairs."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd
lazy from sklearn.datasets import load_svmlight_file

from unswayed.files.tables.distrust import Distrust
from unswayed.files.tables.integers import with_integers
from unswayed.files.tables.request import Block, Request
from unswayed.files.tables.spelling import LAST_EXACT
from unswayed.files.tables.unpacking import check_cells
from unswayed.runtime.arrays import Array, Floats, Ints
from unswayed.runtime.errors import InputError
from unswayed.runtime.limits import MAX_COLUMNS, refuse_above

_LIBSVM_ROW = re.compile(r"[-+.\deE]+(?:[ \t]+qid:\d+)?((?:[ \t]+\d+:[-+.\deE]+)*)\s*(?:#.*)?")
_LIBSVM_START = re.compile(r"\s*[-+.\deE]+(?:\s+(?:\d+|qid):|\s*(?:#|$))")
_WITH_PAIRS = re.compile(
    r"\n[ \t]*+[-+.\deE]++(?:[ \t]++(?:qid|\d++):[-+.\deE]++)++[ \t]*+(?=[#\n]|$)"
)
_NEUTRAL = re.compile(r"\n[ \t]*+[-+.\deE]*+[ \t]*+(?=[#\n]|$)")  # blank, a comment or all zeros
_PIN_COLUMNS = "Pin the columns with --spec, from audit --write-spec"
_INDEXED = re.compile(r"feature_(\d+)")


@dataclass(frozen=True, eq=False)
class BoosterRequest(Request):
    """For XGBoost and LightGBM, which take LIBSVM columns by position, whatever their names.

    spare_first
        The model makes no use of its first column. That is so if its library read a file whose
        indices start at 1, as both take an index for the column's place from 0.
    thresholds
        Those of an XGBoost model.
    """

    spare_first: bool = False
    thresholds: Array | Sequence[float] = ()


def is_libsvm(start: str) -> bool:
    """A table with a header is never taken for LIBSVM, whatever lies below it."""
    lines = start[:100_000].split("\n", 20)[:20]
    rows = [row for row in lines if row.strip() and not row.startswith("#")]
    found = [_LIBSVM_ROW.fullmatch(row.strip()) for row in rows]
    return any(row and row[1] for row in found) and _LIBSVM_START.match(rows[0]) is not None


def confirm_format(texts: Sequence[str], distrust: Distrust) -> None:
    """Stop if most lines are LIBSVM and the first ones say otherwise, as one line can make them."""
    libsvm, texts = is_libsvm(texts[0]), ["\n" + text for text in texts]
    with_pairs = sum(len(_WITH_PAIRS.findall(text)) for text in texts if ":" in text)
    if not (with_pairs or libsvm):
        return
    lead = 2 * with_pairs - sum(text.count("\n") - len(_NEUTRAL.findall(text)) for text in texts)
    if libsvm:
        distrust.cap(max(lead - 1, 0), "")
    elif lead > 0:
        raise InputError(
            "most of its lines are LIBSVM rows, but not the first ones, and with --poison those "
            "may not decide the format. Delete them or, for a table, put commas between its cells."
        )


def read_libsvm(text: str, line: int, request: Request) -> Block:
    rows = {}
    for number, row in enumerate(map(str.strip, text.split("\n")), line):
        if _LIBSVM_ROW.fullmatch(row):
            rows[number] = row
        elif row and not row.startswith("#"):
            request.reject(f"line {number} is not a label followed by index:value pairs")
        elif row and request.distrust is not None:  # a table's rows may start with # too
            request.distrust.left_out += 1
    try:
        X, y = load_svmlight_file(io.BytesIO("\n".join(rows.values()).encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"it is not valid LIBSVM text ({error}).") from None
    if request.schema is None:
        first, names = _training_columns(X.indices, request)
    else:
        first, names = _model_columns(X.indices, len(y), request)
    refuse_above(MAX_COLUMNS, len(names), "columns")
    check_cells(len(y) * len(names), len(text))
    if isinstance(request, BoosterRequest):
        X.data = _as_xgboost_reads(X.data, request.thresholds)
    entries = X.tocoo()
    kept = (entries.col >= first) & (entries.col < first + len(names))
    cells = np.full((len(y), 1 + len(names)), request.absent)
    cells[:, 0] = y
    if np.isnan(request.absent) and kept.sum() < len(y) * len(names):
        request.note(
            "absent entries are missing to XGBoost, and no threat moves a missing number. "
            "To let an attacker add and remove entries, pass --missing 0."
        )
    cells[entries.row[kept], 1 + entries.col[kept] - first] = entries.data[kept]
    unlabelled = not (request.target or request.id or request.layout.drop)
    skip = int(request.schema is not None and unlabelled)
    huge, lines = kept & (np.abs(entries.data) >= LAST_EXACT), list(rows.values())
    written = (
        (row, 1 - skip + index - first, re.findall(rf"\s0*{index}:([^\s#]+)", lines[row])[0])
        for row, index in zip(entries.row[huge].tolist(), entries.col[huge].tolist(), strict=True)
    )
    frame = with_integers(pd.DataFrame(cells[:, skip:], list(rows)), written)
    return Block(frame, ["label", *names][skip:])


def _training_columns(indices: Ints, request: Request) -> tuple[int, list[str]]:
    """The first index and the columns' names, as the rows themselves show them."""
    first, last = 0 if 0 in indices else 1, int(indices.max(initial=0))
    if (distrust := request.distrust) is not None:
        distrust.cap(distrust.budget, "the set of columns")  # one row more could add an index
        for index in sorted({0, last}):
            rows = np.count_nonzero(indices == index)
            distrust.prefers(-int(rows), f"whether there is a feature_{index}", _PIN_COLUMNS)
    return first, _indexed(first, last + 1)


def _indexed(first: int, end: int) -> list[str]:
    refuse_above(MAX_COLUMNS, end - first, "columns")
    return [f"feature_{index}" for index in range(first, end)]


def _model_columns(indices: Ints, n_rows: int, request: Request) -> tuple[int, list[str]]:
    """The first index and the columns' names, for a model. A file omits columns of zeros."""
    assert request.schema is not None
    names, base = list(request.schema.names), request.index_base
    if base == 1 and 0 in indices:
        raise InputError("it has an entry with the index 0, so --index-base 1 does not fit it.")
    known = [int(found[1]) for found in map(_INDEXED.fullmatch, names) if found]
    if len(known) == len(names) and not isinstance(request, BoosterRequest):
        return _columns_by_index(indices, min(known), max(known), base)
    unused = ",".join([*request.layout.drop, request.id or ""]).split(",")
    width = len(names) + sum(bool(_INDEXED.fullmatch(name)) for name in unused)
    if base is None and request.distrust is not None:  # a few rows could suggest the other base
        raise InputError("with --poison, name its columns by their indices: feature_1 and so on.")
    if base is None:
        spare_first = isinstance(request, BoosterRequest) and request.spare_first
        base = _index_base(indices, n_rows, width, spare_first)
    elif (last := indices.max(initial=0)) >= base + width:
        request.note(f"the model has no columns for indices {base + width} to {last}.")
    return base, names if request.schema.named else _indexed(base, base + width)


def _columns_by_index(
    indices: Ints, lowest: int, highest: int, base: int | None
) -> tuple[int, list[str]]:
    """For a model whose columns are named after their indices, from `lowest` to `highest`."""
    if base is not None:
        return base, _indexed(lowest, highest + 1)
    first, last = indices.min(initial=1), indices.max(initial=0)
    if (lowest, first, last) == (0, 1, highest + 1) or (
        (lowest, first) == (1, 0) and last < highest
    ):
        _ask_for_base(indices, f"feature_{lowest} to feature_{highest} as its columns")
    return min(lowest, int(first)), _indexed(min(lowest, int(first)), max(highest, int(last)) + 1)


def _index_base(indices: Ints, n_rows: int, width: int, spare_first: bool) -> int:
    """The only base under which the indices fit a model with this many columns."""
    if not len(indices):
        return 0
    last = indices.max()
    if last == width and 0 not in indices:
        # To a model with a spare column, a rare last index may be one that training lacked.
        if not spare_first or np.count_nonzero(indices == last) > 2 + n_rows // 20:
            return 1
    elif last < width and (0 in indices or (spare_first and last == width - 1)):
        return 0
    _ask_for_base(indices, f"{width} columns")


def _ask_for_base(indices: Ints, columns: str) -> NoReturn:
    raise InputError(
        f"its indices run from {indices.min()} to {indices.max()}, and the model has {columns}. "
        "Say which index is the first column: --index-base 0 or --index-base 1. (XGBoost and "
        "LightGBM read every LIBSVM file with 0; scikit-learn with 1, unless it holds a 0.)"
    )


def _as_xgboost_reads(numbers: Floats, thresholds: Array | Sequence[float]) -> Floats:
    """XGBoost rounds a number's fraction to float32 before it adds the whole part.

    That can end one float above the nearest one. Its thresholds are numbers of training, so a
    model that was trained from such text may split exactly between the two.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        fraction, whole = np.modf(numbers)
        theirs = whole.astype(np.float32) + fraction.astype(np.float32)
        crosses = (theirs > numbers.astype(np.float32)) & np.isin(theirs, thresholds)
    return np.where(crosses, theirs, numbers)
