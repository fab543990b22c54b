"""What a model knows about its columns, and how cells become numbers."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import count
from typing import Any, ClassVar

import numpy as np

from unswayed.columns.frames import Frame, open_frame
from unswayed.columns.values import Category, as_integer, canonical, factorize, stable_hash
from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.runtime.limits import MAX_CATEGORIES, refuse_above


@dataclass(frozen=True)
class Column:
    """A numeric column (`categories` is None) or a categorical one. Missing is NaN in both.

    A category's code is its place in `categories`, and all unseen ones share the next code.
    With `buckets`, the code is a fixed hash instead, so that it owes nothing to any training
    row; `categories` then only lends familiar names to witnesses.
    """

    name: str
    categories: tuple[Category, ...] | None = None
    buckets: int = 0
    missing: ClassVar[Any] = np.nan  # how a witness spells a missing category

    @property
    def n_codes(self) -> int:
        """How many codes there are: 0 for a numeric column."""
        return 0 if self.categories is None else self.buckets or len(self.categories) + 1

    def code(self, value: Any) -> float:
        """The code of one raw value."""
        value = canonical(value)
        if value is None:
            return np.nan
        if self.buckets:
            return stable_hash(value) % self.buckets
        return self._places.get(value, self.n_codes - 1)

    def value(self, code: float) -> Category | None:
        """A raw value with this code, invented if no known category has it."""
        if code != code:
            return None
        if code not in self._examples:
            self._examples[code] = next(v for v in self._invented() if self.code(v) == code)
        return self._examples[code]

    def cells(self, frame: Frame, place: int) -> Any:
        """The frame's cells for this column. Integers that name its categories are not rounded."""
        if frame.kinds[place] == "number" and frame.types[place] == "i" and self._names_integers:
            cells = frame.values(place)
            return np.array([as_integer(cell) or cell for cell in cells], object)
        return frame.cells(place)

    @cached_property
    def _names_integers(self) -> bool:
        """Whether codes tell apart integers that share a float."""
        whole = (value for value in self.categories or () if isinstance(value, int))
        return bool(self.buckets) or any(value != float(Decimal(value)) for value in whole)

    @cached_property
    def _places(self) -> dict[Category, int]:
        return {value: place for place, value in enumerate(self.categories or ())}

    @cached_property
    def _examples(self) -> dict[float, Category]:
        return {self.code(value): value for value in reversed(self.categories or ())}

    def _invented(self) -> Iterator[Category]:
        if self.categories and not any(isinstance(value, str) for value in self.categories):
            return count()
        return (f"unseen {number}" if number else "unseen" for number in count())


@dataclass(frozen=True)
class Schema:
    """A model's columns. Frames are matched by name if `named`, and otherwise by position.

    A schema with no columns belongs to a model that reads raw input, such as text.
    """

    columns: tuple[Column, ...] = ()
    named: bool = False

    @classmethod
    def infer(cls, X: Any, buckets: int = 0) -> Schema:
        """Text and categorical columns are categorical; numbers and Booleans are numeric."""
        frame = open_frame(X)
        columns = []
        for position, kind in enumerate(frame.kinds):
            name = frame.names[position] if frame.names else f"x{position}"
            listed = kind in ("category", "object")
            values = _factorize(frame.cells(position), name)[1] if listed else []
            if kind == "category" or any(isinstance(value, str) for value in values):
                known = {value for value in values if value is not None}
                remedy = "Drop it if it identifies rows."
                refuse_above(MAX_CATEGORIES, len(known), f"categories in column {name!r}", remedy)
                columns.append(Column(name, _in_order(known), buckets))
            else:
                columns.append(Column(name))
        return cls(tuple(columns), frame.names is not None)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def n_codes(self) -> Ints:
        """Each column's number of codes: 0 where it is numeric."""
        return np.array([column.n_codes for column in self.columns], np.int64)

    @cached_property
    def categorical(self) -> Bools:
        return self.n_codes > 0

    def locate(self, frame: Frame, owner: str = "the model") -> list[int]:
        """Where each of the schema's columns stands in the frame."""
        if self.named and frame.names and frame.names != self.names:
            places = {name: place for place, name in enumerate(frame.names)}
            absent = [repr(name) for name in self.names if name not in places]
            if absent:
                raise InputError(f"X lacks columns that {owner} needs: {', '.join(absent[:10])}.")
            return [places[name] for name in self.names]
        if frame.shape[1] != len(self.columns):
            raise InputError(
                f"X has {frame.shape[1]} features, but {owner} is expecting "
                f"{len(self.columns)} features as input."
            )
        return list(range(len(self.columns)))

    def encode(self, frame: Frame, places: list[int]) -> Floats:
        """The cells as a C-ordered matrix of finite numbers, category codes and NaN."""
        plain = set(frame.kinds) <= {"number", "flag"} and not self.categorical.any()
        if plain and places == list(range(frame.shape[1])):
            points = np.require(frame.numbers(), np.float64, ["C", "W", "A", "E"])
        else:
            by_column = np.empty((len(places), frame.shape[0]))
            for column, place, cells in zip(self.columns, places, by_column, strict=True):
                cells[:] = _encode(column, frame, place)
            points = np.ascontiguousarray(by_column.T)
        if np.isinf(points).any():
            row, position = np.argwhere(np.isinf(points))[0]
            raise InputError(
                f"Column {self.names[position]!r} holds infinity in row {row}: "
                "use a finite number, or NaN for a missing one."
            )
        return points


def _in_order(values: Iterable[Category]) -> tuple[Category, ...]:
    return tuple(sorted(values, key=lambda value: (isinstance(value, str), value)))


def _factorize(cells: Any, name: str) -> tuple[Ints, list[Category | None]]:
    """Each row's index into the column's distinct canonical values; -1 is missing."""
    try:
        indices, distinct = factorize(cells)
        return indices, [canonical(value) for value in distinct[:-1]]
    except TypeError as error:
        raise InputTypeError(
            f"In column {name!r}, each argument must be a string or a number ({error})."
        ) from None


def _encode(column: Column, frame: Frame, place: int) -> Any:
    kind = frame.kinds[place]
    if kind == "other":
        raise InputTypeError(
            f"Column {column.name!r} holds neither numbers nor categories: convert it "
            "(a date to a count of days, for example) or drop it."
        )
    if column.categories is None and kind in ("number", "flag"):
        return np.asarray(frame.cells(place), np.float64)
    indices, values = _factorize(column.cells(frame, place), column.name)
    if column.categories is None:
        for index, value in enumerate(values):
            if isinstance(value, str):
                raise InputError(
                    f"Column {column.name!r} is numeric, but row {np.argmax(indices == index)} "
                    f"holds the text {value!r}."
                )
            if value is not None and np.inf > abs(value) > sys.float_info.max:
                raise InputError(
                    f"Column {column.name!r} holds a number too large for float64 in row "
                    f"{np.argmax(indices == index)}: use a coarser unit."
                )
        return np.array([*values, None], np.float64)[indices]
    if kind == "number" and values and all(isinstance(v, str) for v in column.categories or [0]):
        raise InputError(f"Column {column.name!r} held text in training, but now holds numbers.")
    return np.array([*map(column.code, values), np.nan])[indices]
