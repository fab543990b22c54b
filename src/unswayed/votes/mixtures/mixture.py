"""What all mixtures share: from the weight behind each class to scores and leads."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.runtime.arrays import Floats, Ints, require, require_array
from unswayed.votes.mixtures.logs import log_sum
from unswayed.votes.vote import Vote


@dataclass(frozen=True, eq=False)
class Decision:
    """How weights become a prediction, and how finely a lead is worth knowing.

    offsets
        Added to each class's log-weight: the public threshold.
    step
        What one training row is worth. A search stops once it knows the lead to a whole step.
    rounding
        Taken off every lead.
    """

    offsets: Floats
    step: float
    rounding: float


@dataclass(frozen=True, eq=False)
class Mixture(Vote):
    """A class's score is its offset plus ln W, W the weight of the hypotheses that predict it."""

    decision: Decision

    @abstractmethod
    def log_weights(self, table: Table) -> Floats:
        """(rows, classes): ln W."""

    @property
    def n_classes(self) -> int:
        return len(self.decision.offsets)

    def scores(self, table: Table) -> Floats:
        return self.log_weights(table) + self.decision.offsets

    def probabilities(self, table: Table) -> Floats:
        log_weights = self.log_weights(table)
        return np.exp(log_weights - log_sum(log_weights, axis=1)[:, None])

    def leads(self, table: Table, labels: Ints) -> Floats:
        return super().leads(table, labels) - self.decision.rounding

    def check(self, schema: Schema, n_classes: int) -> None:
        decision = self.decision
        require(isinstance(decision, Decision), "a mixture has no decision rule")
        require_array(decision.offsets, "offsets", np.float64, n_classes)
        require(np.isfinite(decision.offsets), "an offset is not finite")
        require(isinstance(decision.step, float) and decision.step > 0, "bad step")
        require(isinstance(decision.rounding, float) and decision.rounding >= 0, "bad rounding")
