"""Exact robust ERM over a finite class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unswayed.columns import Schema
from unswayed.estimator import Sample, WeightedVoteClassifier
from unswayed.oracles.hypotheses import (
    KeepsHypotheses,
    check_hypotheses,
    mistakes_and_doubts,
    predicted_classes,
)
from unswayed.oracles.intervals import best_interval
from unswayed.oracles.raw_input import schema_or_raw
from unswayed.oracles.robust_loss import examine
from unswayed.oracles.tree.stump import best_stump
from unswayed.runtime.arrays import Array
from unswayed.runtime.errors import InputError
from unswayed.threats import Threat
from unswayed.votes.opaque import Opaque
from unswayed.votes.vote import Vote

_MISTAKES_PER_CHUNK = 1 << 24


class FiniteClassifier(KeepsHypotheses, WeightedVoteClassifier):
    """The hypothesis of least robust loss in a finite class; the first, if several tie.

    Parameters
    ----------
    hypotheses
        `"thresholds"`: one label on each side of a cut in one column, or of a set of categories.
        `"intervals"`: those, and one label inside an interval of one column and another outside.
        Or a list of fitted estimators and of functions from X to labels. Under a `Box` or a
        `Ball` each must be a model that `certify` can verify; under `Choices` any will do.
    threat
        What an attacker may do to a row.
    tolerance
        Train against the threat enlarged by the factor `1 + tolerance`.
    random_state
        Accepted as by every estimator; the choice is not random.

    Attributes
    ----------
    exact_
        Whether it is proven that no hypothesis has less robust loss on the training rows.
    index_
        For a list, the place of the chosen hypothesis.
    """

    def __init__(
        self,
        hypotheses: Any = "thresholds",
        *,
        threat: Threat | None = None,
        tolerance: float = 0.0,
        random_state: Any = None,
    ) -> None:
        self.hypotheses = hypotheses
        self.threat = threat
        self.tolerance = tolerance
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # a threshold or an interval gives two labels only
        return tags

    def _schema(self, X: Any) -> Schema:
        return Schema.infer(X) if isinstance(self.hypotheses, str) else schema_or_raw(X)

    def _learn(self, sample: Sample) -> Vote:
        if not isinstance(self.hypotheses, str):
            return self._best_of(check_hypotheses(self.hypotheses), sample)
        if self.hypotheses not in ("thresholds", "intervals"):
            raise InputError(
                f"hypotheses must be 'thresholds', 'intervals' or a list, not {self.hypotheses!r}."
            )
        stump, self.exact_ = best_stump(sample)
        interval = best_interval(sample) if self.hypotheses == "intervals" else None
        if interval is None:
            return stump
        return max(stump, interval, key=lambda v: sample.weights @ examine(v, sample, np.inf).kept)

    def _best_of(self, hypotheses: tuple[Any, ...], sample: Sample) -> Vote:
        size = 1 + _MISTAKES_PER_CHUNK // len(sample)
        least, most = [], []
        for start in range(0, len(hypotheses), size):
            mistakes, doubts = mistakes_and_doubts(hypotheses[start : start + size], sample)
            least += [sample.weights[lost].sum() for lost in mistakes]
            most += [sample.weights[lost].sum() for lost in mistakes | doubts]
        self.index_ = int(np.argmin(most))
        self.exact_ = bool(min(most) <= np.delete(least, self.index_).min(initial=np.inf))
        best = hypotheses[self.index_]
        estimator = best if hasattr(best, "predict") else _Function(best, sample.classes)
        return Opaque(estimator, sample.classes)


@dataclass(frozen=True, eq=False)
class _Function:
    function: Any
    classes: Array

    def predict(self, X: Any) -> Array:
        return self.classes[predicted_classes(self.function, X, self.classes)]
