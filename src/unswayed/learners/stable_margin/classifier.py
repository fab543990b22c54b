"""The stable margin as an estimator."""

from typing import Any

import numpy as np

from unswayed.estimator import Sample, check_real
from unswayed.learners.poisoning import PoisoningClassifier
from unswayed.learners.row_hash import content_order
from unswayed.learners.stable_margin.features import grid_features, reference_features
from unswayed.learners.stable_margin.solver import TOLERANCE, solve
from unswayed.runtime.limits import refuse_above
from unswayed.threats import Threat
from unswayed.votes.margins import Margins
from unswayed.votes.vote import Vote

MAX_COLUMNS_TIMES_CLASSES = 50_000

# Default margins, in budgets.
_GRID_MARGIN = 4
_REFERENCE_MARGIN = 10


class StableMarginClassifier(PoisoningClassifier):
    """A strongly regularised margin model, on which each training row has bounded influence.

    It adds up one step function for each column. Scores are in rows: one insertion or deletion
    moves a lead by at most 1.

    Parameters
    ----------
    budget
        The number of inserted plus deleted rows to withstand. It sets `margin`.
    classes, fixed_kinds
        All the labels there are, and whether the columns' kinds owe nothing to the rows. What is
        not declared is counted, which can stop `fit` or lower `max_radius_`.
    reference
        Trusted rows without labels, kept apart from the training rows; 200 are enough. Features
        then follow their quantiles and correlations, which certifies far more than the fixed
        grid of magnitudes that is used without them.
    threat
        What `certify` assumes by default. Features that it unsettles count for less.
    margin
        The lead, in rows, that training aims to give each row; by default a multiple of `budget`.
    random_state
        Training is deterministic; the seed only fixes the order in which sums are taken.

    Attributes
    ----------
    margin_
        The margin that was used.
    """

    def __init__(
        self,
        budget: int = 10,
        *,
        reference: Any = None,
        threat: Threat | None = None,
        margin: float | None = None,
        classes: Any = None,
        fixed_kinds: bool = False,
        random_state: Any = None,
    ) -> None:
        self.budget = budget
        self.reference = reference
        self.threat = threat
        self.margin = margin
        self.classes = classes
        self.fixed_kinds = fixed_kinds
        self.random_state = random_state

    def _learn(self, sample: Sample) -> Vote:
        table, n_classes = sample.table, len(sample.classes)
        size = len(table.schema.columns) * n_classes
        refuse_above(MAX_COLUMNS_TIMES_CLASSES, size, "columns times classes")
        reference = self._reference(sample)
        if reference is None:
            features, multiple = grid_features(table, sample.threat), _GRID_MARGIN
        else:
            features, multiple = reference_features(reference, sample.threat), _REFERENCE_MARGIN
        default = multiple * self._budget()
        self.margin_ = check_real(default if self.margin is None else self.margin, "margin", 1)
        self.step_ = 1.0

        # In a fixed order even the rounding is the same for a shuffled table.
        order = content_order(table, sample.labels, sample.classes, self.seed_)[0]
        rows, filled = features.occupancy(table.points[order])
        # Features that no row has keep a weight of 0, so they are left out.
        embedding = features.embedding[:, np.flatnonzero(abs(features.embedding[filled]).sum(0))]
        weights = solve(rows, embedding[filled], sample.labels[order], n_classes, self.margin_)
        sums = features.as_forest(embedding @ weights, table.schema)
        return Margins(sums, features.ruler, slack=2 * TOLERANCE)  # this fit and the poisoned one
