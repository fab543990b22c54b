"""Bagged robust ERM: a majority of oracle calls on bootstraps of random prefixes."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from unswayed.columns import Schema
from unswayed.estimator import Sample, VoteClassifier, WeightedVoteClassifier, check_whole
from unswayed.oracles.members import fit_member
from unswayed.oracles.tree.bins import Bins
from unswayed.oracles.tree.growing import Growth, grow_tree
from unswayed.oracles.tree.nodes import as_forest
from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.jobs import run_jobs
from unswayed.threats import Threat
from unswayed.votes.majority import majority
from unswayed.votes.vote import Vote


class RobustBaggingClassifier(WeightedVoteClassifier):
    """An unweighted vote of robust learners, each fitted on a bootstrap of a random prefix."""

    def __init__(
        self,
        estimator: Any = None,
        *,
        threat: Threat | None = None,
        n_estimators: int = 100,
        tolerance: float = 0.0,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.threat = threat
        self.n_estimators = n_estimators
        self.tolerance = tolerance
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the votes."""
        table = self._table(X)
        votes = self.vote_.scores(table)
        return votes / votes.sum(axis=1, keepdims=True)

    def _schema(self, X: Any) -> Schema:
        if isinstance(self.estimator, VoteClassifier):
            return self.estimator._schema(X)
        return super()._schema(X)

    def _threat(self) -> Threat:
        if self.threat is None and isinstance(self.estimator, VoteClassifier):
            return self.estimator._threat()
        return super()._threat()

    def _learn(self, sample: Sample) -> Vote:
        self.n_oracle_calls_ = check_whole(self.n_estimators, "n_estimators", 1)
        random = check_random_state(self.random_state)
        order = random.permutation(len(sample))
        seeds = random.randint(2**31 - 1, size=self.n_oracle_calls_).tolist()
        if self.estimator is None:
            bins = Bins.of(sample, self.n_jobs)
            trees = run_jobs(_grow, (bins, sample, order), seeds, self.n_jobs)
            return as_forest(trees, bins.thresholds, bins.places, len(sample.classes))
        members = run_jobs(_call_oracle, (self.estimator, sample, order), seeds, self.n_jobs)
        return majority(members, len(sample.classes))


def _draw(order: Ints, seed: int) -> Ints:
    random, n = np.random.default_rng(seed), len(order)
    length = random.integers(-(-n // 4), n) if n >= 4 else n
    return order[random.integers(length, size=length)]


def _call_oracle(shared: tuple[Any, Sample, Ints], seed: int) -> Vote:
    oracle, sample, order = shared
    return fit_member(oracle, sample.take(_draw(order, seed)), seed)[0]


def _grow(shared: tuple[Bins, Sample, Ints], seed: int) -> Ints:
    bins, sample, order = shared
    weights = np.bincount(_draw(order, seed), minlength=len(sample)) * sample.weights
    unit = min(1.0, float(sample.weights.mean()))
    growth = Growth(32, int(len(bins.useful) ** 0.5) + 1, unit / 2, unit / 2)
    return grow_tree(bins, sample.labels, weights, len(sample.classes), growth, seed)
