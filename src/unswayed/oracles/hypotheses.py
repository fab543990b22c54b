"""A user's finite list of hypotheses: their predictions and their robust mistakes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from unswayed.certificates.claims import class_indices
from unswayed.certificates.enumeration import variant_batches
from unswayed.certificates.searching import search_and_replay
from unswayed.certificates.subjects import require_faithful, subject_of
from unswayed.columns import Table, count_rows, open_frame
from unswayed.estimator import Sample
from unswayed.runtime.arrays import Array, Bools, Ints
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.threats import Box, Choices, NumericThreat
from unswayed.threats.choices import join_rows
from unswayed.votes.vote import Search


class KeepsHypotheses(BaseEstimator):
    """For estimators with a `hypotheses` parameter: `clone` must not unfit the models in it."""

    def __sklearn_clone__(self) -> Self:
        parameters = self.get_params(deep=False)
        hypotheses = parameters.pop("hypotheses")
        return type(self)(hypotheses=hypotheses, **clone(parameters, safe=False))


def check_hypotheses(hypotheses: Any) -> tuple[Any, ...]:
    """The hypotheses as a tuple: functions from X to labels, or fitted estimators."""
    if isinstance(hypotheses, str) or not isinstance(hypotheses, Sequence | np.ndarray):
        raise InputTypeError(
            f"hypotheses must be a list of functions or fitted estimators, not {hypotheses!r}."
        )
    if not len(hypotheses):
        raise InputError("hypotheses is empty: give at least one.")
    for place, hypothesis in enumerate(hypotheses):
        if not callable(getattr(hypothesis, "predict", hypothesis)):
            raise InputTypeError(
                f"Hypothesis {place} is {hypothesis!r}: it must be a function from X to labels, "
                "or a fitted estimator."
            )
    return tuple(hypotheses)


def predicted_classes(hypothesis: Any, X: Any, classes: Array) -> Ints:
    """The class index that a hypothesis gives each raw row."""
    labels = np.asarray(getattr(hypothesis, "predict", hypothesis)(X))
    if labels.shape != (count_rows(X),):
        raise InputError(
            f"A hypothesis must return one label for each of the {count_rows(X)} rows of X, "
            f"but {hypothesis!r} returned the shape {labels.shape}."
        )
    indices = class_indices(labels, classes)
    if indices.min(initial=0) < 0:
        raise InputError(
            f"The hypothesis {hypothesis!r} predicts {labels[indices.argmin()]}, "
            f"but the classes are {classes[:20].tolist()}."
        )
    return indices


def predictions(hypotheses: Sequence[Any], X: Any, classes: Array) -> Ints:
    """(hypotheses, rows): class indices."""
    return np.array([predicted_classes(hypothesis, X, classes) for hypothesis in hypotheses])


def robust_mistakes(hypotheses: Sequence[Any], sample: Sample) -> Bools:
    """(hypotheses, rows): whether some point of the row's U(x) gets another label.

    Each entry depends on its own hypothesis and row alone, and on no clock. The rare row that
    the verifier leaves undecided counts as a mistake.
    """
    return np.logical_or(*mistakes_and_doubts(hypotheses, sample))


def mistakes_and_doubts(hypotheses: Sequence[Any], sample: Sample) -> tuple[Bools, Bools]:
    """(hypotheses, rows) twice: the robust mistakes that were found, and the undecided rows."""
    X, threat = sample.table.source, sample.threat
    mistakes = predictions(hypotheses, X, sample.classes) != sample.labels
    doubts = np.zeros_like(mistakes)
    if isinstance(threat, Choices):
        refuse_tolerance(sample)
        for rows, variants in variant_batches(threat.variants(X, sample.moves)):
            wrong = predictions(hypotheses, join_rows(variants, X), sample.classes)
            who, where = np.nonzero(wrong != sample.labels[rows])
            mistakes[who, rows[where]] = True
    elif threat != Box() and sample.region.moving.any():
        for place, hypothesis in enumerate(hypotheses):
            search = _search(hypothesis, place, sample)
            mistakes[place] |= search.found
            doubts[place] = sample.moves & ~search.holds & ~mistakes[place]
    return mistakes, doubts


def refuse_tolerance(sample: Sample) -> None:
    if sample.tolerance:
        raise InputError("tolerance enlarges a Box or a Ball; with Choices, list more variants.")


def _search(hypothesis: Any, place: int, sample: Sample) -> Search:
    """Whether the hypothesis keeps its own prediction on each row's U(x)."""
    try:
        if not hasattr(hypothesis, "predict"):
            raise InputTypeError("it is a plain function")
        subject = subject_of(hypothesis, sample.table.source)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Hypothesis {place} cannot be verified under a {type(sample.threat).__name__} "
            f"({error}). Use fitted trees or linear models, or list U(x) with Choices."
        ) from error
    assert isinstance(sample.threat, NumericThreat)
    table, frame = Table.read(sample.table.source, subject.schema), open_frame(sample.table.source)
    # Which columns are Boolean is the sample's to say: one poisoned cell can change a raw type.
    flagged = np.array(sample.table.schema.locate(frame))[sample.table.flags]
    table = replace(table, flags=table.flags & np.isin(subject.schema.locate(frame), flagged))
    if sample.table.types is None:  # and so is whether numbers count as float32
        table = replace(table, types=None)
    prediction = np.asarray(subject.predict(table.source))
    require_faithful(subject, table, prediction)
    region = sample.threat.region(table, sample.moves).scaled(1 + sample.tolerance)
    labels = class_indices(prediction, subject.classes)
    return search_and_replay(subject, region, labels, np.flatnonzero(sample.moves), np.inf, None)
