"""One view of what users pass as X: an array, a pandas frame, or a frame narwhals knows."""

from abc import ABC, abstractmethod
from collections import Counter
from functools import cached_property
from typing import Any, Literal

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse

from unswayed.columns.values import EXACT_INTEGERS, exact_array, with_nulls
from unswayed.runtime.arrays import Array, Floats, Ints
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.runtime.limits import MAX_COLUMNS, refuse_above

# A flag is a number that can only be 0 or 1. Cells of an "object" column decide its kind.
Kind = Literal["number", "flag", "category", "object", "other"]
_KINDS: dict[str, Kind] = {
    **dict.fromkeys("fiu", "number"),
    **dict.fromkeys("UT", "category"),
    "b": "flag",
    "O": "object",
}
# A column's type: numpy's letter for float64, float32 or float16, or "i" if it may hold integers.
_FLOAT_TYPES = {2: "e", 4: "f"}
_PANDAS_CATEGORIES = pd.CategoricalDtype, pd.StringDtype


class Frame(ABC):
    """Rows and columns in the user's own container."""

    native: Any
    names: tuple[str, ...] | None
    kinds: list[Kind]
    types: list[str]

    @property
    def shape(self) -> tuple[int, int]:
        return self.native.shape

    @abstractmethod
    def cells(self, position: int) -> Any:
        """One column, as something `pandas.factorize` and `numpy.asarray` accept."""

    @abstractmethod
    def values(self, position: int) -> list[Any]:
        """One column as Python values, none of them rounded."""

    @abstractmethod
    def numbers(self) -> Floats:
        """All the cells at once, when every column holds numbers or flags."""

    @abstractmethod
    def replace(self, columns: dict[int, Array]) -> Any:
        """A copy in the user's container, with these columns' cells replaced."""

    @abstractmethod
    def holds_floats(self) -> bool:
        """Whether every column is plain float64."""

    @abstractmethod
    def refill(self, points: Floats) -> Any:
        """As `replace` for all the cells, which is many times faster."""


class _ArrayFrame(Frame):
    def __init__(self, X: Any) -> None:
        array = exact_array(X)
        if array.dtype.kind == "U" and not isinstance(X, np.ndarray):
            array = np.asarray(X, dtype=object)  # a list that mixes text and numbers
        if array.dtype.kind == "c":
            raise InputError("Complex data not supported")
        if array.ndim != 2:
            raise InputError(
                f"X must have rows and columns, but its shape is {array.shape}. Reshape your data "
                "with X.reshape(1, -1) for one row, or X.reshape(-1, 1) for one column."
            )
        self.native, self.names = array, None
        self.kinds = [_KINDS.get(array.dtype.kind, "other")] * array.shape[1]
        self.types = [_type_of(array.dtype)] * array.shape[1]

    def cells(self, position: int) -> Any:
        return self.native[:, position]

    def values(self, position: int) -> list[Any]:
        return self.native[:, position].tolist()

    def numbers(self) -> Floats:
        return self.native

    def replace(self, columns: dict[int, Array]) -> Any:
        types = {self.native.dtype, *(cells.dtype for cells in columns.values())}
        dtype = np.result_type(*types)
        if dtype.kind == "f" and self.native.dtype.kind in "iu":
            kept = np.delete(self.native, list(columns), axis=1)
            if max(int(kept.max(initial=0)), -int(kept.min(initial=0))) > EXACT_INTEGERS:
                dtype = np.dtype(object)  # floats would round cells that stay
        copy = self.native.astype(dtype)
        for position, cells in columns.items():
            copy[:, position] = cells
        return copy

    def holds_floats(self) -> bool:
        return self.native.dtype == np.float64

    def refill(self, points: Floats) -> Any:
        return points.copy()


class _PandasFrame(Frame):
    def __init__(self, X: pd.DataFrame) -> None:
        self.native = X
        names = X.columns.tolist()
        self.names = tuple(names) if all(isinstance(name, str) for name in names) else None
        self._types = X.dtypes.tolist()
        self.kinds = [
            "category" if isinstance(dtype, _PANDAS_CATEGORIES) else _KINDS.get(dtype.kind, "other")
            for dtype in self._types
        ]
        self.types = list(map(_type_of, self._types))

    def cells(self, position: int) -> Any:
        column = self.native.iloc[:, position]
        if self.kinds[position] in ("number", "flag") and not isinstance(column.dtype, np.dtype):
            return column.to_numpy(np.float64, na_value=np.nan)
        return column

    def values(self, position: int) -> list[Any]:
        return self.native.iloc[:, position].tolist()

    def numbers(self) -> Floats:
        return self.native.to_numpy(np.float64, na_value=np.nan)

    def replace(self, columns: dict[int, Array]) -> Any:
        copy = self.native.copy()
        for position, cells in columns.items():
            dtype, column = self._types[position], cells
            if isinstance(dtype, pd.CategoricalDtype):
                column = widened(cells, dtype)
            elif isinstance(dtype, pd.StringDtype):
                column = pd.array(cells, dtype=dtype)
            elif self.kinds[position] == "object":
                column = pd.Series(cells, copy.index, object)
            copy.isetitem(position, column)
        return copy

    def holds_floats(self) -> bool:
        return set(self._types) == {np.dtype(np.float64)}

    def refill(self, points: Floats) -> Any:
        return pd.DataFrame(points, self.native.index, self.native.columns, copy=True)


class _NarwhalsFrame(Frame):
    def __init__(self, X: Any) -> None:
        self.native, self._frame = X, nw.from_native(X, eager_only=True)
        schema = self._frame.schema
        self.names, self._types = tuple(schema), set(map(type, schema.values()))
        self.kinds = [self._kind(dtype) for dtype in schema.values()]
        floats = {nw.Float64: "d", nw.Float32: "f"}
        self.types = [
            floats.get(type(dtype), "e" if dtype.is_float() else "i") for dtype in schema.values()
        ]

    @staticmethod
    def _kind(dtype: Any) -> Kind:
        if dtype.is_numeric():
            return "number"
        if dtype == nw.Boolean:
            return "flag"
        if dtype in (nw.String, nw.Categorical, nw.Enum):
            return "category"
        return "object" if dtype in (nw.Object, nw.Unknown) else "other"

    @cached_property
    def _columns(self) -> list[Any]:
        return list(self._frame.iter_columns())

    def cells(self, position: int) -> Any:
        column = self._columns[position]
        if column.dtype in (nw.Int128, nw.UInt128):  # NumPy has no such type
            return np.array(self.values(position), object)
        cells = with_nulls(column.to_native())
        return cells if isinstance(cells, np.ndarray) else column.to_numpy()

    def values(self, position: int) -> list[Any]:
        return self._columns[position].to_list()

    def numbers(self) -> Floats:
        if self._types <= {nw.Float64, nw.Int64}:  # a cast costs more than a small table's proof
            return self._frame.to_numpy()
        if self._types & {nw.Int64, nw.UInt64, nw.Decimal}:
            return np.stack(list(map(self._nearest, self._columns)), axis=1, dtype=np.float64)
        return self._frame.select(nw.all().cast(nw.Float64)).to_numpy()

    @staticmethod
    def _nearest(column: Any) -> Array:
        """Arrow's cast to float refuses to round an integer, and may miss a decimal's nearest."""
        if column.dtype in (nw.Int64, nw.UInt64):
            return column.to_numpy()
        spelled = column.cast(nw.String) if column.dtype == nw.Decimal else column
        return spelled.cast(nw.Float64).to_numpy()

    def replace(self, columns: dict[int, Array]) -> Any:
        backend = self._frame.implementation
        changed = []
        for position, cells in columns.items():
            old = self._columns[position]
            if cells.dtype != object:
                changed.append(nw.new_series(old.name, cells, backend=backend))
                continue
            values = [None if pd.isna(cell) else cell for cell in cells]
            text = nw.String() if self.kinds[position] == "category" else None
            new = nw.new_series(old.name, values, text, backend=backend)
            if isinstance(old.dtype, nw.Enum):
                known = [*old.dtype.categories, *(value for value in values if value is not None)]
                new = new.cast(nw.Enum(list(dict.fromkeys(known))))
            changed.append(new.cast(nw.Categorical) if old.dtype == nw.Categorical else new)
        return self._frame.with_columns(*changed).to_native()

    def holds_floats(self) -> bool:
        # These frames tell null from NaN, which an array cannot.
        return self._types == {nw.Float64} and not np.isnan(self.numbers()).any()

    def refill(self, points: Floats) -> Any:
        backend = self._frame.implementation
        return nw.from_numpy(points.copy(), self.names, backend=backend).to_native()


def _type_of(dtype: Any) -> str:
    if isinstance(dtype, pd.CategoricalDtype):
        return _type_of(dtype.categories.dtype)
    if dtype.kind != "f":
        return "i"
    plain = dtype.subtype if isinstance(dtype, pd.SparseDtype) else dtype
    return _FLOAT_TYPES.get(plain.itemsize, "d")


def widened(cells: Any, dtype: pd.CategoricalDtype) -> pd.Categorical:
    """The cells in this type, with any new categories after the known ones."""
    own = dtype.categories.dtype
    if own.kind == "b" and cells.dtype.kind == "f":  # flags that have moved as numbers
        return pd.Categorical(cells)
    new = pd.Index(pd.unique(cells[pd.notna(cells)]).tolist()).difference(dtype.categories, False)
    known = dtype.categories.append(new) if len(new) else dtype.categories
    if own.kind in "iu" and new.dtype.kind in "iu" and new.astype(own).equals(new):
        known = dtype.categories.append(new.astype(own))  # XGBoost demands the type of training
    return pd.Categorical(cells, known, dtype.ordered)


def open_frame(X: Any) -> Frame:
    """Wrap X, refusing what is not a table with at least one row and one column."""
    if issparse(X):
        raise InputTypeError("X is sparse, but dense data is required: pass X.toarray().")
    frame: Frame
    if isinstance(X, pd.DataFrame):
        frame = _PandasFrame(X)
    elif nw.dependencies.is_into_dataframe(X):
        frame = _NarwhalsFrame(X)
    else:
        frame = _ArrayFrame(X)
    for size, unit in zip(frame.shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise InputError(
                f"X is empty: 0 {unit}(s) (shape={frame.shape}) while a minimum of 1 is required."
            )
    refuse_above(MAX_COLUMNS, frame.shape[1], "columns")
    if frame.names and len(set(frame.names)) < len(frame.names):
        name = Counter(frame.names).most_common(1)[0][0]
        raise InputError(f"More than one column is named {name!r}: rename or drop the duplicate.")
    return frame


def count_rows(X: Any) -> int:
    """The number of rows of any container, sparse matrices and lists of text included."""
    if hasattr(X, "shape"):
        return X.shape[0]
    return len(X) if hasattr(X, "__len__") else len(np.asarray(X))


def take_rows(X: Any, rows: Ints) -> Any:
    """These rows of any container, by position, in the same kind of container."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if issparse(X):
        return X.tocsr()[rows]
    if nw.dependencies.is_into_dataframe(X) or nw.dependencies.is_into_series(X):
        return nw.from_native(X, eager_only=True, allow_series=True)[rows].to_native()
    return np.asarray(X)[rows]
