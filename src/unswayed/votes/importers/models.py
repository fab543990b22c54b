"""From a model as the user holds it, wrappers and all, to a `Subject` on the raw columns."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from unswayed.columns import Schema
from unswayed.runtime.arrays import Array
from unswayed.runtime.errors import InputTypeError
from unswayed.votes.importers.copies import behaves_as, refuse
from unswayed.votes.importers.loading import as_classifier
from unswayed.votes.importers.mirroring import mirror
from unswayed.votes.importers.steps import is_identity
from unswayed.votes.opaque import Opaque
from unswayed.votes.subject import Subject

_SEARCH = GridSearchCV.__base__  # of every parameter search


@dataclass(frozen=True, eq=False)
class Parts:
    """A model without its wrappers: the steps that change rows, then the classifier."""

    wrappers: list[Any]
    steps: list[Any]
    last: Any

    @classmethod
    def of(cls, model: Any) -> Parts:
        wrappers, steps = [], []
        while isinstance(model, (Pipeline, _SEARCH, FrozenEstimator)):
            wrappers.append(model)
            if isinstance(model, Pipeline):
                steps += [step for _, step in model.steps[:-1] if not is_identity(step)]
                model = model.steps[-1][1]
            elif isinstance(model, FrozenEstimator):
                model = model.estimator
            elif hasattr(model, "best_estimator_"):
                model = model.best_estimator_
            else:
                refuse(model, "it has no best_estimator_; fit it, with refit=True")
        return cls(wrappers, steps, model)


def import_model(model: Any, X: Any, *, opaque: bool = False, first: Any = None) -> Subject:
    """A fitted classifier, raw booster or saved booster, for rows like `X`.

    With `opaque`, nothing but its `predict` and classes is used, so any classifier will do.
    `first` is a step that the caller applies to rows before it hands them to `predict`.
    """
    model = as_classifier(model, X)
    parts = Parts.of(model)
    own = _own_subject(parts)
    if own is None or parts.steps:
        classes = _classes(parts.last)
        # A step with copy=False would write over the user's rows.
        predict = partial(_predict_on_copy, model) if parts.steps else model.predict
        if opaque:
            return Subject(Schema(), classes, Opaque(model, classes), predict)
    for wrapper in parts.wrappers:
        behaves_as(wrapper, (Pipeline, _SEARCH, FrozenEstimator))
    if own is not None and not parts.steps:
        return own
    steps = parts.steps if first is None else [first, *parts.steps]
    schema, vote = mirror(steps, parts.last, own, X)
    return Subject(schema, classes, vote, predict, mirrored=True)


def _predict_on_copy(model: Any, rows: Any) -> Array:
    return model.predict(deepcopy(rows))


def _own_subject(parts: Parts) -> Subject | None:
    """If the last step is one of ours: its subject, with only the guarantees that still hold."""
    if not hasattr(parts.last, "as_subject"):
        return None
    subject = parts.last.as_subject()
    if any(isinstance(wrapper, _SEARCH) for wrapper in parts.wrappers):
        return replace(subject, step=np.inf, radius_at=None)  # poison could change its parameters
    if parts.steps and (np.isfinite(subject.step).any() or subject.radius_at is not None):
        refuse(
            f"The pipeline step {type(parts.steps[0]).__name__}",
            f"a step fitted on the training rows ahead of {type(parts.last).__name__} voids its "
            "poisoning guarantee. Drop it, as our learners take raw columns, or put it inside "
            "PartitionClassifier's estimator",
        )
    return subject


def _classes(model: Any) -> Array:
    if isinstance(model, BaseEstimator):
        check_is_fitted(model)
    classes = getattr(model, "classes_", None)
    if classes is None or not hasattr(model, "predict"):
        raise InputTypeError(
            f"{type(model).__name__} cannot be verified: it is not a fitted classifier, "
            "with classes_ and predict."
        )
    if np.ndim(classes[0]):
        refuse(model, "it has more than one target")
    return np.asarray(classes)
