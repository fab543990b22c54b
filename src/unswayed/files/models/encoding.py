"""From a model to JSON values and pools of numbers. `decoding` is the way back.

A JSON list is a tuple, and a JSON object says what it is in "kind".
"""

import math
from collections import Counter, defaultdict
from dataclasses import fields
from typing import Any, NoReturn

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from unswayed.columns.labels import sorted_classes
from unswayed.files.models.archive import ELEMENT_TYPES, Pools
from unswayed.files.models.kinds import ESTIMATORS, THREATS, kind_of
from unswayed.runtime.arrays import Array
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.threats import Choices


def encode(model: Any) -> tuple[Any, Pools]:
    """The document, and for each element type all of its arrays, end to end."""
    if isinstance(model, str) or hasattr(model, "__fspath__"):
        raise InputTypeError("The model comes first: save(model, path).")
    encoder = _Encoder()
    if kind_of(type(model)) not in ESTIMATORS:
        _refuse(model, "it")
    check_is_fitted(model)
    document = encoder.value(model, "")
    return document, {name: np.concatenate(parts) for name, parts in encoder.parts.items()}


def is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


class _Encoder:
    def __init__(self) -> None:
        self.parts: dict[str, list[Array]] = defaultdict(list)
        self._sizes: Counter[str] = Counter()

    def value(self, value: Any, where: str) -> Any:
        """`where` is the parameter or attribute that holds the value, for a refusal to name."""
        if isinstance(value, np.number | np.bool_ | np.str_):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"kind": "float", "text": repr(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if value is pd.NA:
            return None
        if isinstance(value, tuple | list):
            items = [self.value(item, where) for item in value]
            return items if isinstance(value, tuple) else {"kind": "list", "items": items}
        if isinstance(value, dict):
            return {"kind": "dict", "items": self.value(tuple(value.items()), where)}
        if isinstance(value, np.ndarray):
            return self._array(value, where)
        if kind := kind_of(type(value)):
            return self._instance(kind, value, where)
        if nw.dependencies.is_into_dataframe(value):
            return self._frame(value, where)
        _refuse(value, where)

    def _named(self, values: dict[str, Any], where: str) -> dict[str, Any]:
        return {name: self.value(value, where or name) for name, value in values.items()}

    def _instance(self, kind: str, value: Any, where: str) -> Any:
        if kind in THREATS:
            return {"kind": kind, "fields": self._named(value.arguments(), where)}
        if kind not in ESTIMATORS:
            record = {item.name: getattr(value, item.name) for item in fields(value)}
            return {"kind": kind, "fields": self._named(record, where)}
        parameters = value.get_params(deep=False)
        if isinstance(parameters.get("random_state"), np.random.RandomState | np.random.Generator):
            parameters["random_state"] = getattr(value, "seed_", None)  # its state has moved on
        if parameters.get("classes") is not None:  # it may be a range, a set or an index
            parameters["classes"] = sorted_classes(parameters["classes"]).tolist()
        fitted = {name: item for name, item in vars(value).items() if is_fitted_name(name)}
        return {
            "kind": kind,
            "parameters": self._named(parameters, where),
            "fitted": self._named(fitted, where),
        }

    def _array(self, array: Array, where: str) -> Any:
        shape, name = list(array.shape), array.dtype.name
        if array.dtype.kind in "OU":
            items = self.value(tuple(array.ravel().tolist()), where)
            width = array.dtype.itemsize // 4 if array.dtype.kind == "U" else None
            return {"kind": "cells", "shape": shape, "width": width, "items": items}
        if name not in ELEMENT_TYPES:
            _refuse(np.empty(1, array.dtype)[0], where)
        order: Any = "F" if np.isfortran(array) else "C"  # it decides how sums round
        start = self._sizes[name]
        self.parts[name].append(array.ravel(order))
        self._sizes[name] += array.size
        return {"kind": "array", "type": name, "start": start, "shape": shape, "order": order}

    def _frame(self, frame: Any, where: str) -> Any:
        if not isinstance(frame, pd.DataFrame):
            columns = nw.from_native(frame, eager_only=True).iter_columns()
            frame = pd.DataFrame({column.name: column.to_numpy() for column in columns})
        encoded = []
        for name, column in frame.items():
            plain = isinstance(column.dtype, np.dtype) and column.dtype.name in ELEMENT_TYPES
            cells = column.to_numpy() if plain else column.to_numpy(object)
            encoded.append(self.value((name, column.dtype.name, cells), where))
        return {"kind": "frame", "columns": encoded}


def _refuse(value: Any, where: str) -> NoReturn:
    what = f"a {type(value).__name__}"
    if isinstance(value, Choices):
        what = "a Choices, whose function is code"
    elif hasattr(value, "predict") or hasattr(value, "fit"):
        what += ", which is not one of unswayed's own estimators"
    elif callable(value):
        what = "a function"
    raise InputError(
        f"This model cannot be saved: {where} {'is' if where == 'it' else 'holds'} {what}. A model "
        "file holds no code, only our own estimators, numbers and text. Use joblib.dump or pickle "
        "instead, and load such a file only if you trust it."
    )
