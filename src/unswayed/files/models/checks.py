"""What a fitted estimator from a file must satisfy before `predict` or `certify` may read it.

Passing makes a model safe to run. It does not show that training produced it.
"""

from typing import Any, get_type_hints

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from unswayed.columns import Column, Schema, canonical
from unswayed.estimator import VoteClassifier, check_whole
from unswayed.learners.poisoning import PoisoningClassifier
from unswayed.learners.public_randomness import PublicRandomnessClassifier
from unswayed.runtime.arrays import require, require_array
from unswayed.runtime.errors import InputError
from unswayed.runtime.limits import MAX_CATEGORIES, MAX_CLASSES, MAX_COLUMNS
from unswayed.threats import NumericThreat
from unswayed.votes.vote import Vote


def check_fitted(model: Any) -> None:
    """Raise unless the columns, classes, threat, vote and step are sane and fit together."""
    inner = getattr(model, "estimator", None)
    require(inner is None or isinstance(inner, BaseEstimator), "`estimator` has the wrong type")
    check_is_fitted(model)
    classes = model.classes_
    require(isinstance(classes, np.ndarray) and classes.ndim == 1, "the classes are not a list")
    require(1 <= len(classes) <= MAX_CLASSES, "there are no classes, or too many")
    _check_distinct([canonical(label) for label in classes], "class")
    if isinstance(model, VoteClassifier):
        _check_schema(model.schema_)
        require(isinstance(model.threat_, NumericThreat), "the threat is not a Box or a Ball")
        require(isinstance(model.vote_, _vote_type(type(model))), "the vote is of the wrong kind")
        for part in vars(model).values():
            if hasattr(part, "check"):
                part.check(model.schema_, len(classes))
    if isinstance(model, PoisoningClassifier):
        _check_step(model.step_, len(classes))
        _check_public_draw(model)
        cap = model.max_radius_
        require(type(cap) in (int, float) and cap >= 0, "the cap on radii is not a count")
    if isinstance(model, PublicRandomnessClassifier):
        _check_wrapper(model)


def _vote_type(estimator: type) -> type:
    """An estimator that needs more than any `Vote` offers says so by annotating `vote_`."""
    return get_type_hints(estimator).get("vote_", Vote)


def _check_distinct(values: Any, what: str) -> None:
    require(
        None not in values and len(set(values)) == len(values), f"a {what} is blank or repeated"
    )


def _check_schema(schema: Schema) -> None:
    require(isinstance(schema, Schema) and isinstance(schema.named, bool), "bad columns")
    require(isinstance(schema.columns, tuple) and len(schema.columns) <= MAX_COLUMNS, "bad columns")
    for column in schema.columns:
        if not (isinstance(column, Column) and isinstance(column.name, str)):
            raise InputError("a column has no name")
        if type(column.buckets) is not int or not 0 <= column.buckets <= MAX_CATEGORIES:
            raise InputError("a column has a bad number of buckets")
        if (known := column.categories) is not None:
            # A code that no value has would make the search for a witness's category endless.
            require(known == tuple(map(canonical, known)), "a category is not a plain value")
            require(len(known) <= MAX_CATEGORIES, "a column has too many categories")
            _check_distinct(known, "category")
    _check_distinct(schema.names, "column")


def _check_step(step: Any, n_classes: int) -> None:
    if not isinstance(step, float):
        require_array(step, "the step", np.float64, n_classes, n_classes)
    require(step > 0, "the step is not positive")


def _check_public_draw(model: Any) -> None:
    weights = model.public_weights_
    require(check_whole(model.seed_, "seed_", 0) < 2**32, "the seed is too large")
    require_array(weights, "public_weights_", np.float64, len(model.classes_))
    require((weights > 0) & (weights <= 1), "a public weight is out of range")


def _check_wrapper(model: PublicRandomnessClassifier) -> None:
    _check_public_draw(model)
    require(hasattr(model.estimator_, "predict_proba"), "the wrapped model has no probabilities")
    require(np.array_equal(model.estimator_.classes_, model.classes_), "the classes differ")
