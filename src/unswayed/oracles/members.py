"""One oracle call: any estimator, fitted on a sample, as a vote."""

from typing import Any

import numpy as np
from sklearn.base import clone

from unswayed.estimator import Sample, VoteClassifier
from unswayed.votes.forest import Forest
from unswayed.votes.opaque import Opaque
from unswayed.votes.vote import Vote


def fit_member(oracle: Any, sample: Sample, seed: int) -> tuple[Vote, bool]:
    """A fresh copy's vote over all of the sample's classes, and whether its fit was exact."""
    member = clone(oracle)
    seeds = {name: seed for name in member.get_params() if name.split("__")[-1] == "random_state"}
    member.set_params(**seeds)
    if isinstance(member, VoteClassifier):
        return member.fit_sample(sample).vote_, bool(getattr(member, "exact_", False))
    if sample.labels.min() == sample.labels.max():  # many estimators refuse a single class
        return Forest.constant(np.eye(len(sample.classes))[sample.labels[0]]), True
    weights = {} if (sample.weights == 1).all() else {"sample_weight": sample.weights}
    member.fit(sample.table.source, sample.classes[sample.labels], **weights)
    return Opaque(member, sample.classes), False
