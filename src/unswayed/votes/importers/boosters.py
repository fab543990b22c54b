"""Raw XGBoost and LightGBM boosters, and their saved files, as classifiers."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import Column, Schema, canonical, open_frame
from unswayed.columns.frames import Frame
from unswayed.runtime.arrays import Ints
from unswayed.runtime.errors import InputError
from unswayed.votes.importers.copies import behaves_as

_LIBRARIES = ("xgboost", "lightgbm")


def library_of(model: Any) -> str | None:
    """Which of the two optional libraries a model comes from, found without importing either."""
    for kind in type(model).__mro__:
        for library in _LIBRARIES:
            if kind.__module__.startswith((f"{library}.", f"{__package__}.{library}")):
                return library
    return None


def reader(library: str) -> ModuleType:
    """Our module for this library, with its `Classifier` and `copy_model`."""
    try:
        return import_module(f"{__package__}.{library}_trees")
    except ModuleNotFoundError as error:
        raise ImportError(
            f'This model needs {library}: pip install ".[boosters]" in your clone.'
        ) from error


def as_classifier(model: Any) -> Any:
    """A saved file or a raw booster as something that predicts labels; anything else as it is."""
    if isinstance(model, str | os.PathLike):
        return SavedBooster.load(model)
    library = library_of(model)
    if library and behaves_as(model, import_module(library).Booster):
        return reader(library).Classifier(model)
    return model


def saved_schema(path: str | os.PathLike[str]) -> Schema:
    """The columns of a saved XGBoost or LightGBM model: names, and any stored categories.

    LightGBM writes the spaces of a name as underscores; a table may have either.
    """
    return SavedBooster.load(path).schema


@dataclass(frozen=True, eq=False)
class SavedBooster:
    """A booster from a file. It finds its columns by name, and takes categories in any type.

    missing
        The number that XGBoost is told stands for missing, which its files do not hold.
    raw_cut
        The margin above which XGBoost's binary:logitraw is read as class 1.
    """

    classifier: Any
    missing: float = np.nan
    raw_cut: float = 0.0

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "SavedBooster":
        content, name = Path(path).read_bytes(), os.fspath(path)
        if re.match(rb"tree\r?\n", content) and b"\nend of trees" in content:
            library = "lightgbm"
        elif content.startswith(b"{") and b"learner" in content:
            library = "xgboost"
        else:
            raise InputError(
                f"{name!r} is not a whole model as XGBoost (JSON or UBJSON) or LightGBM (text) "
                "saves it. Pickles are never opened."
            )
        load = reader(library).Classifier.load
        try:
            return cls(load(content))
        except Exception as error:  # each library has errors of its own
            reason = str(error).partition("Stack trace")[0].strip()
            raise InputError(f"{library} cannot read {name!r}: {reason}") from None

    @cached_property
    def schema(self) -> Schema:
        stored, names = self.classifier.categories(), self.classifier.feature_names_in_
        columns = []
        for place in range(self.classifier.n_features_in_):
            categories = tuple(stored[place]) if place in stored else None
            columns.append(Column(names[place] if names else f"x{place}", categories))
        return Schema(tuple(columns), names is not None)

    @property
    def classes_(self) -> Ints:
        return self.classifier.classes_

    def locate(self, frame: Frame) -> list[int]:
        """Where each of the model's columns stands in the frame."""
        spaced = {name.replace(" ", "_"): name for name in frame.names or ()}
        spaced.update({name: name for name in frame.names or ()})
        columns = tuple(Column(spaced.get(name, name)) for name in self.schema.names)
        return Schema(columns, self.schema.named).locate(frame)

    def transform(self, X: Any) -> Any:
        """The rows as the library needs them. A plain array of numbers holds category codes."""
        frame = open_frame(X)
        places = self.locate(frame)
        if isinstance(frame.native, np.ndarray) and frame.native.dtype.kind in "biuf":
            return frame.native
        points = self.schema.encode(frame, places)
        columns: dict[str, Any] = {}
        for column, place, numbers in zip(self.schema.columns, places, points.T, strict=True):
            if column.categories is not None:
                values = [canonical(cell) for cell in frame.cells(place)]
                known = dict.fromkeys([*column.categories, *values])
                categories = [value for value in known if value is not None]
                columns[column.name] = pd.Categorical(values, categories)
            elif frame.kinds[place] == "category":
                raise InputError(
                    f"Column {column.name!r} is categorical, but the saved model stores no "
                    "categories for it: pass the numbers that it was trained on."
                )
            else:
                columns[column.name] = numbers
        return pd.DataFrame(columns)

    def predict(self, X: Any) -> Ints:
        return self.classifier.predict(self.transform(X))
