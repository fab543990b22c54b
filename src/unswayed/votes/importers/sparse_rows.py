"""Sparse rows as dense ones that mean the same to a model, and the way back."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from unswayed.runtime.arrays import Array
from unswayed.runtime.errors import InputError, InputTypeError, RefusalError
from unswayed.runtime.limits import MAX_COLUMNS, refuse_above
from unswayed.votes.importers.boosters import SavedBooster, library_of
from unswayed.votes.importers.loading import is_raw, load_booster
from unswayed.votes.importers.models import Parts, import_model
from unswayed.votes.importers.steps import Compress, compressed
from unswayed.votes.subject import Subject

MAX_CELLS = 50_000_000  # a proof holds several float64 for each


@dataclass(frozen=True, eq=False)
class SparseRows:
    """A model and its sparse rows, as a `subject` of `dense` rows.

    XGBoost reads an absent entry as missing and a stored zero as a number, so for it `absent` is
    NaN; for other models it is 0. The subject's `predict` makes its rows sparse again, so every
    prediction and witness is the model's own answer on sparse rows.
    """

    subject: Subject
    dense: Array
    absent: float
    original: Any

    @classmethod
    def of(cls, model: Any, X: Any, *, opaque: bool = False) -> SparseRows:
        rows = _checked(X)
        if isinstance(model, str | os.PathLike) or is_raw(model):
            model = load_booster(model)
        parts, saved = Parts.of(model), isinstance(model, SavedBooster)
        library = model.library if saved else library_of(parts.last)
        if library == "lightgbm" and not parts.steps and rows.dtype.kind != "f":
            raise InputTypeError("LightGBM takes only floats in sparse rows: pass X.astype(float).")
        if library == "xgboost" and not parts.steps:  # to it, the two forms are the same rows
            absent = 0.0 if getattr(parts.last, "missing", None) == 0 else np.nan
            dense = _filled(rows, absent)
            subject = import_model(model, dense, opaque=opaque)
        elif saved:
            absent, dense = 0.0, rows.toarray()
            subject = import_model(replace(model, sparse=True), dense, opaque=opaque)
        else:
            absent, dense = 0.0, rows.toarray()
            _require_same_without_zeros(model, rows, minds_zeros=library == "xgboost")
            # By themselves, scikit-learn's classifiers differ only in the order of their sums.
            first = Compress() if parts.steps or library else None
            subject = import_model(model, dense, opaque=opaque, first=first)
        predict = partial(_predict_sparse, subject.predict, absent)
        return cls(replace(subject, predict=predict), dense, absent, X)

    def restored(self, dense: Any) -> Any:
        """Dense rows in the user's kind of matrix, or as CSR if that kind cannot store a zero."""
        rows = compressed(dense, self.absent)
        rows = rows if sparse.isspmatrix(self.original) else sparse.csr_array(rows)
        form = self.original.format
        return rows.asformat(form) if form in ("csc", "coo") else rows


def _checked(X: Any) -> Any:
    """X as a CSR matrix of our own, once it is known to fit in memory as an array."""
    if X.ndim != 2 or not X.shape[0] * X.shape[1]:
        raise InputError(f"X must have rows and columns, but its shape is {X.shape}.")
    refuse_above(MAX_COLUMNS, X.shape[1], "columns")
    remedy = f"Pass at most {MAX_CELLS // X.shape[1]:,} of these sparse rows at a time."
    refuse_above(MAX_CELLS, X.shape[0] * X.shape[1], "cells", remedy)
    if X.dtype.kind not in "biuf":
        raise InputTypeError(f"X must hold real numbers, not {X.dtype}.")
    rows = sparse.csr_matrix(X, copy=True)
    n_entries = rows.nnz
    rows.sum_duplicates()
    if rows.nnz < n_entries:
        raise InputError(
            "X stores a cell twice, which each library reads in its own way: call "
            "X.sum_duplicates() if the entries are to be added."
        )
    return rows


def _filled(rows: Any, absent: float) -> Array:
    entries = rows.tocoo()
    dense = np.full(rows.shape, absent, np.result_type(rows.dtype, np.float32))
    dense[entries.row, entries.col] = entries.data
    return dense


def _predict_sparse(predict: Callable[[Any], Array], absent: float, dense: Any) -> Array:
    return predict(compressed(dense, absent))


def _require_same_without_zeros(model: Any, rows: Any, minds_zeros: bool) -> None:
    """The model must take sparse rows, and read a stored zero as it reads an absent entry."""
    if not hasattr(model, "predict"):
        return  # it is refused by name later
    stores_zeros = not rows.data.all()
    try:
        answers = model.predict(rows.copy() if stores_zeros else rows[:1])
    except RefusalError:
        raise
    except TypeError as error:
        raise InputTypeError(f"{type(model).__name__} takes no sparse rows: {error}") from None
    if stores_zeros and (
        minds_zeros or not np.array_equal(answers, model.predict(compressed(rows.toarray(), 0.0)))
    ):
        raise InputError(
            "X stores some zeros, which this model may tell from absent entries. That can be "
            "followed only for XGBoost by itself: verify the last step on the transformed rows."
        )
