"""One oracle call: any estimator, fitted on a sample, as a vote."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from unswayed.estimator import Sample, VoteClassifier, check_real
from unswayed.runtime.arrays import Array, Floats
from unswayed.runtime.errors import InputError
from unswayed.threats import require_threat
from unswayed.votes.forest import Forest
from unswayed.votes.halfspaces import LinearScores
from unswayed.votes.opaque import Opaque
from unswayed.votes.vote import Vote


def fit_member(oracle: Any, sample: Sample, seed: int) -> tuple[Vote, bool]:
    """A fresh copy's vote over all of the sample's classes, and whether its fit was exact.

    An oracle of ours trains against its own threat and tolerance if it has them, and otherwise
    against the sample's. Only the latter can be exact for the sample.
    """
    member = seeded(oracle, seed)
    if isinstance(member, VoteClassifier):
        threat = getattr(member, "threat", None)
        tolerance = check_real(getattr(member, "tolerance", 0.0), "tolerance", 0.0)
        asked = sample.threat, sample.tolerance
        if threat is not None or tolerance:
            threat = sample.threat if threat is None else require_threat(threat)
            sample = replace(sample, threat=threat, tolerance=tolerance or sample.tolerance)
        vote = member.fit_sample(sample).vote_
        exact = getattr(member, "exact_", False) and (sample.threat, sample.tolerance) == asked
    elif (vote_of_one := only_class(sample)) is not None:
        return vote_of_one, True
    else:
        fit_foreign(member, sample.table.source, sample.classes[sample.labels], sample.weights)
        vote, exact = Opaque(member, sample.classes), False
    return _adopted(vote, sample) if isinstance(vote, Opaque) else vote, exact


def seeded(estimator: Any, seed: int | None) -> Any:
    """An unfitted copy with this seed in every `random_state`; None leaves them as they are."""
    copy = clone(estimator)
    names = [name for name in copy.get_params() if name.split("__")[-1] == "random_state"]
    return copy if seed is None else copy.set_params(**dict.fromkeys(names, seed))


def only_class(sample: Sample) -> Vote | None:
    """The constant vote for a sample of a single class, which many estimators refuse."""
    if sample.labels.min() < sample.labels.max():
        return None
    return Forest.constant(np.eye(len(sample.classes))[sample.labels[0]])


def fit_foreign(estimator: Any, X: Any, y: Array, weights: Floats) -> None:
    """Fit another library's estimator, or a pipeline, with weights only if they are needed."""
    if (weights == 1).all():
        estimator.fit(X, y)
        return
    last, prefix = estimator, ""
    while isinstance(last, Pipeline):
        last, prefix = last.steps[-1][1], f"{prefix}{last.steps[-1][0]}__"
    if not has_fit_parameter(last, "sample_weight"):
        raise InputError(f"{type(last).__name__} takes no sample_weight: fit without it.")
    estimator.fit(X, y, **{f"{prefix}sample_weight": weights})


def _adopted(opaque: Opaque, sample: Sample) -> Vote:
    """A tree or a linear model of numeric columns as our own vote, which majorities verify exactly.

    The copy replaces the original in `predict` too, so no proof rests on their agreement.
    """
    schema = sample.table.schema
    subject = opaque.mirror(sample.table) if schema.columns and not any(schema.n_codes) else None
    if subject is None:
        return opaque
    vote, n_classes = getattr(subject.vote, "variants", [subject.vote])[-1], len(sample.classes)
    places = (subject.classes[:, None] == sample.classes).argmax(axis=1)
    if isinstance(vote, LinearScores):
        return LinearScores.among(vote.weights, places, n_classes)
    if isinstance(vote, Forest) and len(vote.roots) == 1 and not vote.ties_to_higher:
        winners, leaves = places[(vote.values + vote.base).argmax(axis=1)], vote.feature < 0
        left = vote.left.copy()
        left[leaves] = winners[left[leaves]]
        values, base = np.eye(n_classes), np.zeros(n_classes)
        return replace(vote, left=left, values=values, base=base, rounding=0.0, exact_on_grid=True)
    return opaque
