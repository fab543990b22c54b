"""Saved XGBoost and LightGBM models as classifiers of the user's rows."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from numbers import Integral
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, issparse

from unswayed.columns import Column, Schema, canonical, open_frame
from unswayed.columns.frames import Frame
from unswayed.columns.values import EXACT_INTEGERS, as_integer, factorize
from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.errors import InputError
from unswayed.votes.importers.category_lists import Lists, lightgbm_lists, xgboost_lists
from unswayed.votes.importers.copies import reason_of, refuse
from unswayed.votes.importers.intact import check_intact
from unswayed.votes.importers.markers import suspected_marker

_LIBRARIES = ("xgboost", "lightgbm")
ASK_FOR_COLUMNS = (
    "Name all the columns that were pandas categoricals in training with --categorical, or in "
    "Python with load_booster(model, categorical=[...])."
)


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


def saved_schema(path: str | os.PathLike[str]) -> Schema:
    """The columns of a saved XGBoost or LightGBM model: names, and any stored categories.

    LightGBM writes the spaces of a name as underscores; a table may have either.
    """
    return SavedBooster.load(path).schema


def require_no_marker(classifier: Any, rows: Any) -> None:
    if (suspect := suspected_marker(classifier, rows)) is not None:
        marker, names = f"{suspect[0]:.9g}", classifier.feature_names_in_
        raise InputError(
            f"Column {names[suspect[1]] if names else f'x{suspect[1]}'!r} holds {marker}, which "
            "may have stood for missing in training. XGBoost does not save that, so say which: "
            f"--missing {marker}, or --missing nan if it is an ordinary number. In Python, pass "
            f"load_booster(model, missing={marker}) or missing=np.nan."
        )


@dataclass(frozen=True, eq=False)
class SavedBooster:
    """A booster from a file. It finds its columns by name, and takes categories in any type.

    missing, missing_known
        The number that XGBoost is told stands for missing, and whether that is more than a guess.
    raw_cut
        The margin above which XGBoost's binary:logitraw is read as class 1.
    stated, chosen, codes
        `categories`, `categorical` and `codes` of `load_booster`, by position.
    has_lists
        The file has the line in which LightGBM's Python package stores lists, even if none.
    sparse
        LightGBM is given sparse rows, in which it reads tiny numbers otherwise.
    """

    classifier: Any
    missing: float = np.nan
    raw_cut: float = 0.0
    missing_known: bool = False
    stated: Mapping[int, pd.Index] = field(default_factory=dict)
    chosen: frozenset[int] | None = None
    codes: bool = False
    has_lists: bool = True
    sparse: bool = False

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> SavedBooster:
        content, name = Path(path).read_bytes(), os.fspath(path)
        if re.match(rb"tree\r?\n", content):
            library = "lightgbm"
        elif re.match(rb'{\s*"boosters"', content):
            refuse(repr(name), "it is a CVBooster, with a model for each fold. Save one of them")
        elif content.startswith(b"{") and b"learner" in content:
            library = "xgboost"
        else:
            raise InputError(
                f"{name!r} is not a whole model as XGBoost (JSON or UBJSON) or LightGBM (text) "
                "saves it. Pickles are never opened."
            )
        load = reader(library).Classifier.load
        try:
            check_intact(library, content)
            classifier = load(content)
            if library == "lightgbm":
                return cls(classifier, has_lists=b"\npandas_categorical:" in content)
            classifier.booster.save_config()  # it checks most settings only at their first use
            estimator = json.loads(classifier.booster.attr("scikit_learn") or "{}")
            kind = estimator.get("_estimator_type") or estimator.get("type") or ""
            missing = estimator.get("missing")  # XGBoost 1 saved the estimator's parameters
            return cls(
                classifier,
                missing=np.nan if missing is None else float(missing),
                raw_cut=0.5 if kind.lower().endswith("classifier") else 0.0,
                missing_known=missing is not None,
            )
        except Exception as error:  # each library has errors of its own
            raise InputError(f"{library} cannot read {name!r}: {reason_of(error)}.") from None

    @property
    def library(self) -> str:
        return str(library_of(self.classifier))

    @property
    def told(self) -> Any:
        """The classifier, with what XGBoost has to be told besides."""
        if self.library != "xgboost":
            return self.classifier
        return replace(self.classifier, missing=self.missing, raw_cut=self.raw_cut)

    @property
    def gives_margins(self) -> bool:
        return self.library == "xgboost" and (
            '"binary:logitraw"' in self.classifier.booster.save_config()
        )

    @property
    def absent(self) -> float:
        """What an entry that a sparse row leaves out is to this model."""
        return np.nan if self.library == "xgboost" and self.missing != 0 else 0.0

    @property
    def classes_(self) -> Ints:
        return self.classifier.classes_

    @cached_property
    def names(self) -> list[str]:
        names = self.classifier.feature_names_in_
        return names or [f"x{place}" for place in range(self.classifier.n_features_in_)]

    def place(self, column: str | int) -> int:
        """The position of a column that the user names."""
        if isinstance(column, Integral) and 0 <= column < len(self.names):
            return int(column)
        for name in str(column), str(column).replace(" ", "_"):
            if name in self.names:
                return self.names.index(name)
        raise InputError(f"The model has no column {column!r}, only {_some(self.names)}.")

    @cached_property
    def lists(self) -> Lists:
        if self.library == "xgboost":
            return xgboost_lists(self.classifier)
        return lightgbm_lists(self.classifier, not self.has_lists, self.chosen)

    @cached_property
    def schema(self) -> Schema:
        lists = {**self.stated, **self.lists.stored}
        columns = (
            Column(name, tuple(lists[place].tolist()) if place in lists else None)
            for place, name in enumerate(self.names)
        )
        return Schema(tuple(columns), self.classifier.feature_names_in_ is not None)

    def with_lists(self, stated: Mapping[int, pd.Index]) -> SavedBooster:
        """The same model, with these categories for columns that have no list."""
        if not stated:
            return self
        self.require_placed()
        for place, listed in stated.items():
            known = self.lists.stored.get(place)
            if place not in self.lists.bare and (known is None or list(known) != list(listed)):
                has = "is not categorical" if known is None else "has another list"
                raise InputError(f"Column {self.names[place]!r} {has} in this model.")
        stated = {place: own for place, own in stated.items() if place in self.lists.bare}
        if self.library == "xgboost":
            return replace(self, stated={**self.stated, **stated})
        lists = dict(sorted({**self.lists.stored, **stated}.items()))
        own = self.classifier.load(self.classifier.booster.model_to_string().encode())
        own.booster.pandas_categorical = [listed.tolist() for listed in lists.values()]
        return replace(self, classifier=own, chosen=frozenset(lists))

    def require_placed(self) -> None:
        """Refuse, before any row is seen, a model that does not say where its lists belong."""
        if self.lists.unplaced:
            count = len(self.classifier.booster.pandas_categorical)
            raise InputError(
                f"This LightGBM model has {count} category list{'s' * (count > 1)}, but does not "
                f"say for which of {_some([self.names[place] for place in self.lists.unplaced])}. "
                f"{ASK_FOR_COLUMNS}"
            )

    def require_lists(self) -> None:
        """Refuse, before any row is seen, a model that cannot turn categories into codes."""
        self.require_placed()
        if self.library == "xgboost" and self._unlisted:
            reason = "before version 3.1, XGBoost did not store which category has which code"
            self._ask_for_list(self._unlisted[0], reason)

    @property
    def _unlisted(self) -> list[int]:
        bare = self.lists.bare if self.lists.lost and not self.codes else []
        return [place for place in bare if place not in self.stated]

    def _ask_for_list(self, place: int, reason: str) -> NoReturn:
        name = self.names[place]
        raise InputError(
            f"Column {name!r} is categorical, but the model has no list of its categories "
            f"({reason}). List them in the order of training, as in --categories {name}=A,B,C, or "
            "pass --codes if the table holds the model's own codes. In Python, pass "
            "load_booster(model, categories={...}) or codes=True."
        )

    def settled_for(self, X: Any) -> SavedBooster:
        """The model as it reads these rows. Where they leave a doubt, the user is asked."""
        frame = open_frame(X)
        places, saved = self.locate(frame), self
        if not _holds_codes(frame):
            saved = self._with_types_of(frame, places)
            saved.require_lists()
            saved._require_fitting({j: frame.cells(p) for j, p in saved._in_doubt(places).items()})
        if saved.library == "xgboost" and not saved.missing_known:
            require_no_marker(saved.told, saved.transform(X))
        return replace(saved, missing_known=True)

    def _with_types_of(self, frame: Frame, places: list[int]) -> SavedBooster:
        """Where the model has no say, the libraries go by a frame's own pandas categoricals."""
        if not isinstance(frame.native, pd.DataFrame):
            return self
        types = dict(enumerate(frame.native.dtypes.iloc[places]))
        typed = {j: t.categories for j, t in types.items() if isinstance(t, pd.CategoricalDtype)}
        if self.library == "xgboost":
            raw = self.classifier.saved_by is None  # to a file, a frame's types do not matter
            unlisted = set(self.lists.bare) - self.stated.keys() if raw else set()
            return self.with_lists({j: own for j, own in typed.items() if j in unlisted})
        if self.chosen is None and len(typed) == len(
            self.classifier.booster.pandas_categorical or ()
        ):
            return replace(self, chosen=frozenset(typed))
        return self

    def _in_doubt(self, places: list[int]) -> dict[int, int]:
        rivals = self.lists.rivals
        columns = {*self._unlisted, *rivals, *(place for own in rivals.values() for place in own)}
        return {column: places[column] for column in columns}

    def _require_fitting(self, cells: dict[int, Any]) -> None:
        if pair := self.lists.misplaced(cells):
            raise InputError(
                "LightGBM does not say which column a category list belongs to. Column "
                f"{self.names[pair[0]]!r} is categorical, but these rows suggest "
                f"{self.names[pair[1]]!r}. {ASK_FOR_COLUMNS}"
            )
        for place in self._unlisted:
            if not self.lists.trained_on(place, pd.Series(cells[place]).dropna()).all():
                self._ask_for_list(place, "the file may be cut short")

    def locate(self, frame: Frame) -> list[int]:
        """Where each of the model's columns stands in the frame."""
        if frame.names is None and isinstance(frame.native, pd.DataFrame):
            texts = [str(name) for name in frame.native.columns]  # as both libraries name them
            if sorted(texts) == sorted(self.names):
                return [texts.index(name) for name in self.names]
        spaced: dict[str, str] = {}
        for name in frame.names or ():
            key = name.replace(" ", "_") if self.library == "lightgbm" else name
            if spaced.setdefault(key, name) != name and key in self.names:
                raise InputError(
                    f"Columns {spaced[key]!r} and {name!r} have the same name to LightGBM: drop "
                    "the one that it was not trained on."
                )
        columns = tuple(Column(spaced.get(name, name)) for name in self.names)
        return Schema(columns, self.classifier.feature_names_in_ is not None).locate(frame)

    def transform(self, X: Any) -> Any:
        """The rows as the library needs them. A plain array of numbers holds category codes."""
        if issparse(X):
            return X
        frame = open_frame(X)
        places = self.locate(frame)
        if _holds_codes(frame):
            return csr_matrix(frame.native) if self.sparse else frame.native
        self.require_lists()
        points = self.schema.encode(frame, places)
        columns: dict[str, Any] = {}
        for j, (column, place) in enumerate(zip(self.schema.columns, places, strict=True)):
            if column.categories is not None:
                columns[column.name] = self._categorical(j, points[:, j], frame.cells(place))
            elif frame.kinds[place] == "category":
                raise InputError(
                    f"Column {column.name!r} is categorical, but the saved model stores no "
                    "categories for it: pass the numbers that it was trained on."
                )
            else:
                columns[column.name] = points[:, j]
                if self.library == "xgboost" and (np.abs(points[:, j]) >= EXACT_INTEGERS).any():
                    _require_one_rounding(column.name, frame.values(place))
        return pd.DataFrame(columns)

    def _categorical(self, place: int, codes: Floats, cells: Any) -> pd.Categorical:
        """A new category is missing, unless XGBoost has a list and so deals with it itself."""
        known = self.lists.stored[place] if place in self.lists.stored else self.stated[place]
        new = codes == len(known)
        codes = np.where(np.isnan(codes) | new, -1, codes).astype(np.int64)
        if new.any() and self.library == "xgboost" and place in self.lists.stored:
            indices, values = factorize(np.asarray(cells, object)[new])
            added = [canonical(value) for value in values[:-1]]
            for value in added:
                if not _has_type(value, known):
                    raise InputError(
                        f"XGBoost rejects the category {value!r} in column "
                        f"{self.names[place]!r}, which it was not trained on."
                    )
            codes[new] = len(known) + indices
            known = known.append(pd.Index(added, known.dtype))
        return pd.Categorical.from_codes(codes, known)

    def predict(self, X: Any) -> Ints:
        return self.told.predict(self.transform(X))


def _require_one_rounding(name: str, cells: list[Any]) -> None:
    """XGBoost takes an integer to float32 directly or through float64, by the type it comes in."""
    for row, cell in enumerate(map(as_integer, cells)):
        if cell is not None and np.array(cell).astype(np.float32) != np.float32(float(cell)):
            raise InputError(
                f"Column {name!r} holds {cell} in row {row}, which XGBoost rounds one way as an "
                "integer and another as a float. Convert the column to float32 first."
            )


def _holds_codes(frame: Frame) -> bool:
    return isinstance(frame.native, np.ndarray) and frame.native.dtype.kind in "biuf"


def _has_type(value: Any, known: pd.Index) -> bool:
    if known.dtype.kind not in "iu":
        return isinstance(value, str)
    limits = np.iinfo(known.dtype)
    return isinstance(value, int) and limits.min <= value <= limits.max


def _some(names: list[str]) -> str:
    return ", ".join(map(repr, names[:12])) + " and more" * (len(names) > 12)
