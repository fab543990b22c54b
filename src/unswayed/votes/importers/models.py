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

from unswayed.columns import Column, Schema, Table, open_frame, take_rows
from unswayed.runtime.arrays import Array
from unswayed.votes.forest import Forest
from unswayed.votes.importers.boosters import SavedBooster, as_classifier, library_of, reader
from unswayed.votes.importers.columns import column_names, raw_columns, schema_of
from unswayed.votes.importers.copies import Coding, Copy, behaves_as, refuse
from unswayed.votes.importers.guarded import Guarded
from unswayed.votes.importers.probing import Inputs
from unswayed.votes.importers.pullback import pull_back
from unswayed.votes.importers.rounding import last_at_most
from unswayed.votes.importers.sklearn_trees import copy_sklearn
from unswayed.votes.importers.steps import Lane, follow, is_identity
from unswayed.votes.opaque import Opaque
from unswayed.votes.subject import Subject
from unswayed.votes.vote import Vote

_SEARCH = GridSearchCV.__base__  # of every parameter search


@dataclass(frozen=True, eq=False)
class _Parts:
    """A model without its wrappers: the steps that change rows, then the classifier."""

    wrappers: list[Any]
    steps: list[Any]
    last: Any

    @classmethod
    def of(cls, model: Any) -> "_Parts":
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

    def transform(self, rows: Any) -> Any:
        for step in self.steps:
            rows = step.transform(rows)
        return rows


def import_model(model: Any, X: Any, *, opaque: bool = False) -> Subject:
    """A fitted classifier, raw booster or saved booster, for rows like `X`.

    With `opaque`, nothing but its `predict` and classes is used, so any classifier will do.
    """
    model = as_classifier(model)
    parts = _Parts.of(model)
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
    schema, vote = _mirror(parts, own, X, len(classes))
    return Subject(schema, classes, vote, predict, mirrored=True)


def _predict_on_copy(model: Any, rows: Any) -> Array:
    return model.predict(deepcopy(rows))


def _own_subject(parts: _Parts) -> Subject | None:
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
        raise TypeError(
            f"{type(model).__name__} cannot be verified: it is not a fitted classifier, "
            "with classes_ and predict."
        )
    if np.ndim(classes[0]):
        refuse(model, "it has more than one target")
    return np.asarray(classes)


def _mirror(parts: _Parts, own: Subject | None, X: Any, n_classes: int) -> tuple[Schema, Vote]:
    frame, last, transform = open_frame(X), parts.last, parts.transform
    row = given = take_rows(frame.native, np.zeros(1, int))
    lanes = [Lane(place) for place in range(frame.shape[1])]
    if isinstance(last, SavedBooster):
        lanes = [lanes[place] for place in last.locate(frame)]
        given, transform, last = last.transform(row), last.transform, last.classifier
    for step in parts.steps:
        lanes, given = follow(step, lanes, given)
    names = column_names(frame, parts.wrappers[0] if parts.wrappers else last)
    copy = _copy(last, own, given)
    if len(lanes) != last.n_features_in_:
        raise ValueError(
            f"X has {len(lanes)} features, but the model expects {last.n_features_in_}."
        )
    if len(copy.forest.base) != n_classes:
        refuse(last, "it was trained on one class")
    forests = [copy.forest]
    if copy.casts_integers:
        forests.insert(0, replace(copy.forest, threshold=last_at_most(copy.forest.threshold)))
    known = _known_categories(copy)
    if last is parts.last and not (parts.steps or known or copy.blank):
        schema = Schema(tuple(map(Column, names)), frame.names is not None)
        return schema, _guarded(forests, {})
    columns = raw_columns(frame, names, lanes, known)
    schema, places = schema_of(columns, frame), {source: j for j, source in enumerate(columns)}
    lanes = [replace(lane, source=places[lane.source]) for lane in lanes]
    inputs = Inputs(
        Table.read(row, schema),
        lanes,
        transform,
        copy.codings,
        copy.takes_unseen,
        copy.takes_missing,
    )
    variants = inputs.variants() if parts.steps else [inputs]
    pulled = [pull_back(forest, copy.blank, each) for each in variants for forest in forests]
    return schema, _guarded(pulled, inputs.rejected())


def _copy(model: Any, own: Subject | None, given: Any) -> Copy:
    if own is not None:
        columns = own.schema.columns
        if not isinstance(own.vote, Forest) or any(column.buckets for column in columns):
            refuse(model, "it stands behind pipeline steps. Drop them: it takes raw columns")
        codings = {
            j: Coding(c.categories, c.code)
            for j, c in enumerate(columns)
            if c.categories is not None
        }
        return Copy(own.vote, codings)
    library = library_of(model)
    copy = reader(library).copy_model(model, given) if library else copy_sklearn(model)
    if copy is None:
        refuse(
            model,
            "only tree ensembles and linear classifiers can be searched under a Box or Ball. "
            "A Choices threat works with any classifier",
        )
    return copy


def _known_categories(copy: Copy) -> dict[int, list[Any]]:
    """For each input that the model reads as a category, the values that it tells apart."""
    known = {place: coding.categories for place, coding in copy.codings.items()}
    forest = copy.forest
    nodes = np.flatnonzero(forest.category_set >= 0)
    for place in set(forest.feature[nodes].tolist()) - known.keys():
        sets = forest.category_sets[forest.category_set[nodes[forest.feature[nodes] == place]]]
        listed = np.unpackbits(np.bitwise_or.reduce(sets), bitorder="little")
        known[place] = np.flatnonzero(listed).tolist()
    return known


def _guarded(variants: list[Any], rejected: dict[int, list[int]]) -> Vote:
    return Guarded(tuple(variants), rejected) if rejected or len(variants) > 1 else variants[0]
