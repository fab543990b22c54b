"""From a path or a raw booster, and what the user says about it, to a classifier."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import canonical
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.votes.importers.boosters import SavedBooster, library_of, reader, require_no_marker
from unswayed.votes.importers.copies import behaves_as, refuse

_LARGEST = float(np.finfo(np.float32).max)


def as_classifier(model: Any, X: Any) -> Any:
    """A saved file or a raw booster as a classifier of the rows X; anything else as it is."""
    if isinstance(model, str | os.PathLike):
        model = load_booster(model)
    if isinstance(model, SavedBooster):
        return model.settled_for(X)
    if not is_raw(model):
        return model
    classifier = reader(library := str(library_of(model))).Classifier(model)
    if library == "xgboost":
        require_no_marker(classifier, X)
    return classifier


def is_raw(model: Any) -> bool:
    """Whether this is a `Booster` of either library."""
    library = library_of(model)
    if library == "lightgbm" and isinstance(model, import_module(library).CVBooster):
        refuse(model, "it holds a model for each fold. Pass one of its .boosters")
    return library is not None and behaves_as(model, import_module(library).Booster)


def load_booster(
    model: Any,
    *,
    missing: float | None = None,
    raw_cut: float | None = None,
    categories: Mapping[str | int, Sequence[Any]] | None = None,
    categorical: Collection[str | int] | None = None,
    codes: bool = False,
) -> SavedBooster:
    """An XGBoost or LightGBM model, with what its file does not say, for `certify`.

    Parameters
    ----------
    model
        The path of a saved model, or a raw `Booster`.
    missing
        The number that XGBoost was told stands for missing; NaN if there is none.
    raw_cut
        The margin above which XGBoost's binary:logitraw means class 1. By default 0.5 for a file
        that `XGBClassifier` saved, as for that estimator, and otherwise 0.
    categories
        For columns whose list the model lacks, the categories in the order of training.
    categorical
        The columns that were pandas categoricals when LightGBM was trained.
    codes
        The other categorical columns without a list hold the model's own codes.
    """
    if isinstance(model, str | os.PathLike):
        saved = SavedBooster.load(model)
    elif is_raw(model):
        saved = SavedBooster(reader(str(library_of(model))).Classifier(model))
    else:
        raise InputTypeError(f"load_booster takes a path or a Booster, not {type(model).__name__}.")
    for name, number in ("missing", missing), ("raw_cut", raw_cut):
        if number is not None and not isinstance(number, Real):
            raise InputTypeError(f"{name} must be a number, not {number!r}.")
    if missing is not None:
        if abs(missing) > _LARGEST or not (np.isnan(missing) or saved.library == "xgboost"):
            raise InputError(
                f"{missing} cannot stand for missing: XGBoost takes a finite float32 or NaN, and "
                "a LightGBM model says itself what is missing."
            )
        saved = replace(saved, missing=float(missing), missing_known=True)
    if raw_cut is not None:
        if not (np.isfinite(raw_cut) and saved.gives_margins):
            raise InputError("A raw cut is a finite number, for XGBoost's binary:logitraw only.")
        saved = replace(saved, raw_cut=float(raw_cut))
    if categorical is not None:
        saved = replace(saved, chosen=frozenset(map(saved.place, categorical)))
    stated = {saved.place(name): _listed(name, own) for name, own in (categories or {}).items()}
    return replace(saved, codes=codes).with_lists(stated)


def _listed(name: str | int, categories: Sequence[Any]) -> pd.Index:
    listed = pd.Index([canonical(value) for value in categories])
    if isinstance(categories, str) or listed.empty or listed.hasnans or not listed.is_unique:
        raise InputError(f"The categories of column {name!r} must be a list of different values.")
    return listed
