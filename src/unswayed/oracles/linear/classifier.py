"""The linear oracle as an estimator."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from unswayed.estimator import Sample, WeightedVoteClassifier, check_real
from unswayed.oracles.linear.fewest import fewest_mistakes
from unswayed.oracles.linear.hinge import fit_hinge
from unswayed.oracles.linear.problem import Problem
from unswayed.threats import Threat
from unswayed.votes.halfspaces import LinearScores
from unswayed.votes.vote import Vote


class RobustLinearClassifier(WeightedVoteClassifier):
    """A linear model that minimises robust loss under a `Box` or a `Ball`.

    It first minimises the robust hinge loss. If that loses a row, it looks for a model that
    loses none, and on small tables for the one that loses fewest. Columns need no scaling, and
    may hold categories and missing values.

    Parameters
    ----------
    threat
        What an attacker may do to a row.
    C
        The weight of the hinge loss against the size of the coefficients, as in an SVM.
    time_limit
        Seconds for the exact search; 0 skips it. None allows a fixed amount of work instead, so
        that a fit can be repeated exactly, as a poisoning certificate needs.
    tolerance
        Train against the threat enlarged by the factor `1 + tolerance`.
    random_state
        Orders the rows for the hinge loss.

    Attributes
    ----------
    exact_
        Whether it is proven that no linear model has less robust loss on the training rows.
    """

    def __init__(
        self,
        threat: Threat | None = None,
        *,
        C: float = 1.0,
        time_limit: float | None = None,
        tolerance: float = 0.0,
        random_state: Any = None,
    ) -> None:
        self.threat = threat
        self.C = C
        self.time_limit = time_limit
        self.tolerance = tolerance
        self.random_state = random_state

    def _learn(self, sample: Sample) -> Vote:
        strength = 1 / check_real(self.C, "C", 1e-12)
        seconds = None if self.time_limit is None else check_real(self.time_limit, "time_limit", 0)
        problem = Problem.of(sample)
        weights = np.zeros(problem.shape)
        weights[-1, np.bincount(problem.labels, problem.weights).argmax()] = 1
        if len(problem.classes) > 1:
            hinge = fit_hinge(problem, strength, check_random_state(self.random_state))
            weights = min(hinge, weights, key=problem.loss)
        self.exact_ = problem.loss(weights) == 0
        if not self.exact_ and seconds != 0:
            weights, self.exact_ = fewest_mistakes(problem, weights, seconds)
        return LinearScores.among(weights[problem.terms], problem.classes, len(sample.classes))
