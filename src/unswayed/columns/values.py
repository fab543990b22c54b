"""One spelling and one hash for each cell value, whatever type carried it."""

import hashlib
from decimal import Decimal
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.errors import InputTypeError

Category = str | int | float
EXACT_INTEGERS = 2.0**53  # below this size, float64 holds every integer


def canonical(value: Any) -> Category | None:
    """The plain value of a cell: 1.0 is 1, -0.0 is 0, and every kind of missing is None."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        number = float(value)
        return None if number != number else int(number) if number.is_integer() else number
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    raise InputTypeError(
        f"a cell holds a {type(value).__name__}: the argument must be a string or a number"
    )


def as_integer(value: Any) -> int | None:
    """The exact value of an integer or of a whole `Decimal`; None for any other cell."""
    whole = isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value()
    return int(value) if whole or isinstance(value, int | np.integer) else None


def with_nulls(cells: Any) -> Any:
    """The cells, decoded if pyarrow would hand NumPy a dictionary's last value for each null."""
    chunked = nw.dependencies.is_pyarrow_chunked_array(cells)
    if chunked and cells.null_count and hasattr(cells.type, "index_type"):
        return np.array(cells.to_pylist(), object)
    return cells


def exact_array(cells: Any) -> Array:
    """`numpy.asarray`, but of objects if that would round an integer to a float."""
    array = np.asarray(with_nulls(cells))
    if array.dtype.kind == "f" and isinstance(cells, list | tuple):
        huge = np.abs(array) >= EXACT_INTEGERS
        objects = np.asarray(cells, object) if huge.any() else array
        if any(as_integer(cell) is not None for cell in objects[huge]):
            return objects
    return array


def factorize(cells: Any) -> tuple[Ints, list[Any]]:
    """Indices into the distinct values, of which the last is None. No cell sways another.

    As an array, a `category` column with one missing cell has its large integers rounded. Given
    nothing but text, pandas compares C strings, and some different texts share one.
    """
    n_cells = len(cells)
    in_arrow = getattr(cells.dtype, "storage", None) == "pyarrow"
    if not (in_arrow or isinstance(cells.dtype, pd.CategoricalDtype)):
        cells = np.append(np.asarray(cells, object), [None])
    indices, distinct = pd.factorize(cells)
    return indices[:n_cells], [*distinct, None]


def stable_hash(value: Any) -> int:
    """A 64-bit hash of the canonical value that is the same in every process."""
    value = canonical(value)
    if isinstance(value, str):
        text = "s" + value
    else:
        text = "n" + repr(int(value) if isinstance(value, bool) else value)
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little")
