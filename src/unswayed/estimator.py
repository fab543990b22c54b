"""The scikit-learn side of every estimator, written once: input checks, `fit` and `predict`."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from unswayed.columns import Schema, Table
from unswayed.columns.labels import encode_labels
from unswayed.runtime.arrays import Array, Bools, Floats, Ints
from unswayed.runtime.errors import InputError
from unswayed.runtime.jobs import by_rows
from unswayed.threats import Box, NumericThreat, Region, Threat, require_threat
from unswayed.votes.subject import Subject
from unswayed.votes.vote import Vote


@dataclass(frozen=True, eq=False)
class Sample:
    """Labelled rows under a threat: what a learner is given, and what it hands to an oracle.

    `labels` index `classes`, which stay the same in every subsample. Weights are positive.
    Training is against the threat enlarged by the factor `1 + tolerance`.
    """

    table: Table
    labels: Ints
    weights: Floats
    classes: Array
    threat: Threat
    tolerance: float = 0.0

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def moves(self) -> Bools:
        return self.threat.moves(self.labels, self.classes)

    @cached_property
    def region(self) -> Region:
        if not isinstance(self.threat, NumericThreat):
            raise InputError(
                "This learner needs a Box or a Ball; AugmentedClassifier takes Choices."
            )
        return self.threat.region(self.table, self.moves).scaled(1 + self.tolerance)

    def take(self, rows: Ints, weights: Floats | None = None) -> Sample:
        """These rows, by position, with their own weights unless others are given."""
        weights = self.weights[rows] if weights is None else weights
        return replace(self, table=self.table.take(rows), labels=self.labels[rows], weights=weights)


class VoteClassifier(ClassifierMixin, BaseEstimator):
    """An estimator whose fitted form is a `Vote`. Subclasses write `__init__` and `_learn`.

    This base takes no sample weights, as a poisoning certificate counts rows.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    schema_, threat_, vote_
        The columns, the threat that `certify` assumes by default, and the fitted model.
    """

    def _learn(self, sample: Sample) -> Vote:
        """Fit the vote, and set any further fitted attributes."""
        raise NotImplementedError

    def _schema(self, X: Any) -> Schema:
        return Schema.infer(X)

    def _threat(self) -> Threat:
        threat = getattr(self, "threat", None)
        return Box() if threat is None else require_threat(threat)

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on a frame or array of numbers, categories and missing values."""
        return self.fit_sample(self._sample(X, y))

    def fit_sample(self, sample: Sample) -> Self:
        """Fit on rows that are already checked and encoded, under the sample's threat."""
        self.vote_ = self._learn(sample)
        self.classes_, self.schema_ = sample.classes, sample.table.schema
        self.threat_ = sample.threat
        return self

    def predict(self, X: Any) -> Array:
        """The winning class of each row."""
        table = self._table(X)
        return self.classes_[by_rows(self.vote_.predict, table, getattr(self, "n_jobs", 1))]

    def as_subject(self) -> Subject:
        """The fitted model as `certify` sees it. Poisoning learners add their step."""
        check_is_fitted(self, "vote_")
        return Subject(self.schema_, self.classes_, self.vote_, self.predict, self.threat_)

    @property
    def n_features_in_(self) -> int:
        if not self.schema_.columns:
            raise AttributeError("This model reads raw input, not columns.")
        return len(self.schema_.columns)

    @property
    def feature_names_in_(self) -> Array:
        if not self.schema_.named:
            raise AttributeError("The columns had no names in training.")
        return np.array(self.schema_.names, object)

    def _table(self, X: Any) -> Table:
        check_is_fitted(self, "vote_")
        return Table.read(X, self.schema_, type(self).__name__)

    def _sample(self, X: Any, y: Any, sample_weight: Any = None) -> Sample:
        threat = self._threat()
        tolerance = check_real(getattr(self, "tolerance", 0.0), "tolerance", 0.0)
        table = Table.read(X, self._schema(X))
        classes, labels = encode_labels(y, len(table), getattr(self, "classes", None))
        weights = _check_weights(sample_weight, len(table))
        sample = Sample(table, labels, weights, classes, threat, tolerance)
        return sample if weights.all() else sample.take(np.flatnonzero(weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class WeightedVoteClassifier(VoteClassifier):
    """A `VoteClassifier` that takes sample weights."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on a frame or array. A row of weight zero has no effect."""
        return self.fit_sample(self._sample(X, y, sample_weight))


def check_whole(value: Any, name: str, least: int) -> int:
    """A parameter that must be a whole number."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def check_real(value: Any, name: str, least: float) -> float:
    """A parameter that must be a finite number."""
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) < np.inf:
        raise InputError(f"{name} must be a finite number of at least {least}, not {value!r}.")
    return float(value)


def _check_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.array(np.asarray(sample_weight), np.float64)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise InputError("Every sample weight is zero: there is nothing to learn from.")
    return weights
