"""The way from an instance's own exact oracle into the library's learners."""

from collections.abc import Callable
from typing import Any

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.estimator import Sample, VoteClassifier
from unswayed.learners.bagging import RobustBaggingClassifier
from unswayed.runtime.arrays import Array, Ints
from unswayed.threats import Box, Threat
from unswayed.votes.opaque import Opaque
from unswayed.votes.vote import Vote


class Oracle(VoteClassifier):
    """Exact robust ERM by a function that maps a sample to a hypothesis with a `predict`."""

    exact_ = True

    def __init__(self, solve: Callable[[Sample], Any]) -> None:
        self.solve = solve

    def _learn(self, sample: Sample) -> Vote:
        return Opaque(self.solve(sample), sample.classes)


def binary_sample(X: Array, y: Ints, threat: Threat | None = None, tolerance: float = 0) -> Sample:
    """Rows with the classes 0 and 1, even if only one of them occurs."""
    table = Table.read(X, Schema.infer(X))
    return Sample(table, y, np.ones(len(y)), np.arange(2), threat or Box(), tolerance)


def bag(solve: Callable[[Sample], Any], sample: Sample, size: int, seed: int) -> Any:
    """The library's bagging, fitted with `size` calls of the oracle."""
    model = RobustBaggingClassifier(Oracle(solve), n_estimators=size, random_state=seed)
    return model.fit_sample(sample)


def hypotheses_of(model: Any) -> list[Any]:
    """What the oracle answered to each call in `bag`."""
    return [member.estimator for member in model.vote_.members]
