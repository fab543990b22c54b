"""From JSON values and pools of numbers to a model. Nothing in them is trusted."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from unswayed.files.models.archive import MAX_JSON_BYTES, Pools
from unswayed.files.models.checks import check_fitted
from unswayed.files.models.encoding import is_fitted_name
from unswayed.files.models.kinds import ESTIMATORS, KINDS, class_of, kind_of
from unswayed.runtime.arrays import Array, require
from unswayed.runtime.errors import InputError

MAX_DEPTH = 64

_LONGEST_EMPTY_SIDE = 2**24
_DEFAULTED = ("max_radius_", "any_label_")  # no other fitted attribute may hide one of its class
# Other names could make pandas import a package. Their columns stay as objects.
_PANDAS_TYPES = (
    *("category", "str", "string", "boolean", "Float32", "Float64"),
    *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
)


def decode(document: Any, pools: Pools) -> Any:
    """The fitted model, with every part checked. Any fault is a `ValueError`."""
    try:
        model = _Decoder(pools).value(document, 0)
    except (ArithmeticError, AttributeError, LookupError, TypeError) as error:
        raise InputError(f"a part of it is missing or has the wrong type ({error})") from error
    fitted = kind_of(type(model)) in ESTIMATORS and hasattr(model, "classes_")
    require(fitted, "it holds no fitted model")
    return model


class _Decoder:
    def __init__(self, pools: Pools) -> None:
        self._pools = pools
        self._used: Counter[str] = Counter()
        self._characters = 0

    def value(self, node: Any, depth: int) -> Any:
        if not isinstance(node, list | dict):
            return node
        if depth > MAX_DEPTH:
            raise InputError(f"its parts are nested past the limit of {MAX_DEPTH} levels")
        depth += 1
        if isinstance(node, list):
            return tuple(self.value(item, depth) for item in node)
        match kind := node["kind"]:
            case "array":
                return self._array(node)
            case "cells":
                return self._cells(node, self.value(node["items"], depth))
            case "float":
                return float(node["text"])
            case "list":
                return list(self.value(node["items"], depth))
            case "dict":
                return dict(self.value(node["items"], depth))
            case "frame":
                return _frame(self.value(node["columns"], depth))
        if kind not in KINDS:
            raise InputError(f"it holds a {kind!r:.60}, which may need a newer unswayed")
        if kind in ESTIMATORS:
            model = class_of(kind)(**self._named(node["parameters"], depth))
            return _with_state(model, self._named(node["fitted"], depth))
        return class_of(kind)(**self._named(node["fields"], depth))

    def _named(self, nodes: dict[str, Any], depth: int) -> dict[str, Any]:
        return {name: self.value(node, depth) for name, node in nodes.items()}

    def _array(self, node: dict[str, Any]) -> Array:
        """Arrays follow each other in their pool, so together they are no larger than the file."""
        name, shape = node["type"], _shape(node)
        start, end = self._used[name], self._used[name] + math.prod(shape)
        if node["start"] != start or end > len(self._pools[name]):
            raise InputError("an array is out of place")
        self._used[name] = end
        return self._pools[name][start:end].reshape(shape, order=node["order"])

    def _cells(self, node: dict[str, Any], items: tuple[Any, ...]) -> Array:
        plain = all(item is None or isinstance(item, str | int | float) for item in items)
        require(plain, "a cell is neither text nor a number")
        cells = np.fromiter(items, object, len(items)).reshape(_shape(node))
        if (width := node["width"]) is None:
            return cells
        require(type(width) is int and width > 0, "text has no width")
        self._characters += width * len(items)
        require(self._characters <= MAX_JSON_BYTES, "its text is past the size limit")
        return cells.astype(f"U{width}")


def _shape(node: dict[str, Any]) -> list[int]:
    shape = node["shape"]
    whole = all(type(side) is int and side >= 0 for side in shape)
    if not whole or (0 in shape and math.prod(filter(None, shape)) > _LONGEST_EMPTY_SIDE):
        raise InputError("an array has an impossible shape")
    return shape


def _frame(columns: tuple[Any, ...]) -> pd.DataFrame:
    series = []
    for _, type_name, cells in columns:
        require(cells.shape == (len(columns[0][2]),), "a frame's columns differ in length")
        column = pd.Series(cells, dtype=cells.dtype)
        series.append(column.astype(type_name) if type_name in _PANDAS_TYPES else column)
    return pd.concat(series, axis=1).set_axis([column[0] for column in columns], axis=1)


def _with_state(model: Any, fitted: dict[str, Any]) -> Any:
    for name in fitted:
        allowed = is_fitted_name(name) and (name in _DEFAULTED or not hasattr(type(model), name))
        require(allowed, f"{name!r:.60} is not a fitted attribute")
    vars(model).update(fitted)
    if fitted:
        check_fitted(model)
    return model
