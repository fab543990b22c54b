"""An ordinary estimator, trained on each row together with its variants."""

from itertools import accumulate
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state

from unswayed.columns import take_rows
from unswayed.estimator import Sample, WeightedVoteClassifier, check_whole
from unswayed.oracles.hypotheses import refuse_tolerance
from unswayed.oracles.members import fit_foreign, only_class
from unswayed.oracles.wrapper import WrappingClassifier
from unswayed.runtime.arrays import Ints
from unswayed.runtime.limits import refuse_above
from unswayed.threats import Box, Choices, Threat
from unswayed.threats.choices import join_rows
from unswayed.votes.halfspaces import term_starts
from unswayed.votes.halfspaces.terms import LARGEST, chunks
from unswayed.votes.halfspaces.witnesses import lowest_points
from unswayed.votes.opaque import Opaque
from unswayed.votes.vote import Vote

MAX_EXPANDED_ROWS = 20_000_000


class AugmentedClassifier(WrappingClassifier, WeightedVoteClassifier):
    """Any scikit-learn estimator or pipeline, fitted on every variant of every row.

    Inside bagging, the original rows are drawn first and expanded after, so that a row and its
    variants stay together.

    Parameters
    ----------
    estimator
        What to train; by default a decision tree. X may be anything that it reads, such as texts.
    threat
        Usually `Choices`. A `Box` or a `Ball` cannot be listed, so it is sampled.
    n_corners
        Under a `Box` or a `Ball`, the random extreme points of U(x) that join each row.
    tolerance
        Sample a `Box` or a `Ball` enlarged by the factor `1 + tolerance`.
    random_state
        Seeds the corners and the estimator.

    Attributes
    ----------
    estimator_
        The fitted copy; None if the rows were all of one class.
    exact_
        Whether it fits every point of every U(x). Otherwise it minimised a sum over variants,
        which is not the robust loss.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        threat: Threat | None = None,
        n_corners: int = 8,
        tolerance: float = 0.0,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.threat = threat
        self.n_corners = n_corners
        self.tolerance = tolerance
        self.random_state = random_state

    def _default(self) -> Any:
        return DecisionTreeClassifier()

    def _learn(self, sample: Sample) -> Vote:
        self.estimator_, self.exact_ = None, True
        if (constant := only_class(sample)) is not None:
            return constant
        threat, listed = sample.threat, True
        if isinstance(threat, Choices):
            X, rows = _variants(sample, threat)
        elif threat == Box() or not sample.region.moving.any():
            X, rows = sample.table.source, np.arange(len(sample))
        else:
            (X, rows), listed = self._corners(sample), False
        y, self.estimator_ = sample.classes[sample.labels[rows]], self._fresh()
        fit_foreign(self.estimator_, X, y, sample.weights[rows])
        self.exact_ = listed and _fits(self.estimator_, X, y)
        return Opaque(self.estimator_, sample.classes)

    def _corners(self, sample: Sample) -> tuple[Any, Ints]:
        """The rows, and for each that moves, its furthest points in random directions."""
        count, region = check_whole(self.n_corners, "n_corners", 1), sample.region
        _refuse_above_limit(len(sample) * (count + 1))
        copies = np.repeat(np.flatnonzero(region.moving), count)
        random = check_random_state(self.random_state)
        n_terms = int(term_starts(sample.table.schema)[-1]) + 1
        corners = [
            lowest_points(random.normal(size=(n_terms, len(part))), region.take(copies[part]))
            for part in chunks(len(copies), n_terms)
        ]
        points = np.concatenate([region.points, *corners])
        seen = points.clip(np.fmin.reduce(region.points), np.fmax.reduce(region.points))
        points = np.where(np.abs(points) >= LARGEST, seen, points)  # an unbounded move stops there
        rows = np.append(np.arange(len(sample)), copies)
        return region.take(rows).decode(points), rows


def _variants(sample: Sample, threat: Choices) -> tuple[Any, Ints]:
    refuse_tolerance(sample)
    variants: list[Any] = []
    sizes, counted = [], False
    for listed in threat.variants(sample.table.source, sample.moves):
        variants += listed
        sizes.append(len(listed))
        _refuse_above_limit(len(variants))
        # On course for the limit: find out before memory is full.
        if not counted and len(variants) * len(sample) > MAX_EXPANDED_ROWS * len(sizes):
            counted = True
            for total in accumulate(threat.sizes(sample.table.source, sample.moves)):
                _refuse_above_limit(total)
    return join_rows(variants, sample.table.source), np.repeat(np.arange(len(sample)), sizes)


def _fits(estimator: Any, X: Any, y: Any) -> bool:
    """Whether it gets every row right. Most fits are spared the full pass by a glance at a few."""
    few = np.arange(0, len(y), 20)
    glance = np.array_equal(estimator.predict(take_rows(X, few)), y[few])
    return glance and np.array_equal(estimator.predict(X), y)


def _refuse_above_limit(n_rows: int) -> None:
    refuse_above(MAX_EXPANDED_ROWS, n_rows, "rows and variants", "Train on fewer of either.")
