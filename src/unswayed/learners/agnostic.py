"""Agnostic robust learning: a realizable subset, then boosting over bagged oracles."""

from math import ceil, log
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from unswayed.certificates.searching import check_time_limit
from unswayed.columns import Schema
from unswayed.estimator import Sample, VoteClassifier, check_whole
from unswayed.learners.bagging import RobustBaggingClassifier
from unswayed.oracles.members import fit_member
from unswayed.oracles.robust_loss import examine
from unswayed.oracles.tree import RobustTreeClassifier
from unswayed.runtime.arrays import Bools, Floats
from unswayed.runtime.errors import InputError
from unswayed.threats import Threat
from unswayed.votes.majority import majority
from unswayed.votes.vote import Vote

_WEAK_LOSS = 1 / 3
_FAILURE = 0.05  # the chance that a sufficient sample size is doubled needlessly
_SPARE_LEVELS = 3


class AgnosticRobustClassifier(VoteClassifier):
    """A majority of bagged majorities that keeps every row that the oracle's best model keeps.

    One oracle call finds a realizable subset of the rows. Each round then draws a small sample of
    them by weight, bags the oracle on it, and accepts the vote if it loses at most a third of the
    weight. Rows that it keeps have their weight halved. That ends, within `17 ln n + 1` rounds,
    when more than half of the votes keep each row.

    Parameters
    ----------
    estimator
        The oracle; by default a robust tree of depth 4, and one more for each doubling of the
        classes.
    threat
        What an attacker may do to a row; by default the oracle's.
    n_estimators
        Oracle calls in each round's vote.
    time_limit
        Seconds to verify a vote on one row, after which the row counts as lost. None, the
        default, never reads the clock, so that a fit can be repeated exactly.
    tolerance
        Train against the threat enlarged by the factor `1 + tolerance`.
    n_jobs
        Parallel workers, as in joblib.
    random_state
        Seeds the samples and the oracle.

    Attributes
    ----------
    n_oracle_calls_, n_rounds_, sample_size_
        All calls, rejected votes included; the votes accepted; and the last round's sample size.
    n_realizable_, exact_
        The rows in the subset, and whether the oracle proved that none of its models keeps more.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        threat: Threat | None = None,
        n_estimators: int = 11,
        time_limit: float | None = None,
        tolerance: float = 0.0,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.threat = threat
        self.n_estimators = n_estimators
        self.time_limit = time_limit
        self.tolerance = tolerance
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _bagging(self, n_classes: int = 2, seed: int | None = None) -> RobustBaggingClassifier:
        default = RobustTreeClassifier(max_depth=(n_classes - 1).bit_length() + _SPARE_LEVELS)
        return RobustBaggingClassifier(
            default if self.estimator is None else self.estimator,
            threat=self.threat,
            n_estimators=check_whole(self.n_estimators, "n_estimators", 1),
            n_jobs=self.n_jobs,
            random_state=seed,
        )

    def _schema(self, X: Any) -> Schema:
        return self._bagging()._schema(X)

    def _threat(self) -> Threat:
        return self._bagging()._threat()

    def _learn(self, sample: Sample) -> Vote:
        random = check_random_state(self.random_state)
        seconds = check_time_limit(self.time_limit)
        oracle = self._bagging(len(sample.classes)).estimator
        first, exact = fit_member(oracle, sample, _seed(random))
        outcome = examine(first, sample, seconds, self.n_jobs)
        self.n_oracle_calls_, self.n_realizable_ = 1, int(outcome.kept.sum())
        self.n_rounds_ = self.sample_size_ = 0
        n_undecided = int((~outcome.kept & ~outcome.lost).sum())
        self.exact_ = exact and not n_undecided
        if n_undecided > self.n_realizable_:
            raise InputError(
                f"The oracle's model cannot be verified on most rows under {sample.threat!r}, so "
                "boosting cannot weigh them. Use trees or linear models, a longer time_limit, or "
                "a Choices threat."
            )
        if self.n_realizable_ <= 1:
            return first
        subset = sample.take(np.flatnonzero(outcome.kept))
        self.sample_size_ = min(max(16, 4 * (len(sample.table.schema.columns) + 1)), len(subset))
        votes: list[Vote] = []
        times_kept = np.zeros(len(subset), np.int64)
        # The weight of a row kept k times is 2**-k. Each round leaves at most 2/3 of the total,
        # so after T rounds at most n (2 sqrt(2) / 3)**T rows have k <= T / 2: none at 17 ln n + 1.
        while 2 * times_kept.min() <= len(votes):
            weights = 0.5 ** (times_kept - times_kept.min())
            vote, kept = self._weak_vote(subset, weights / weights.sum(), random, seconds)
            votes.append(vote)
            times_kept += kept
        self.n_rounds_ = len(votes)
        return majority(votes, len(sample.classes))

    def _weak_vote(
        self, subset: Sample, weights: Floats, random: np.random.RandomState, seconds: float
    ) -> tuple[Vote, Bools]:
        """A bagged vote that loses at most a third of the weight, and the rows that it keeps."""
        tries = ceil(log((17 * log(len(subset)) + 1) / _FAILURE, 3))
        least = 1.0
        while True:
            for _ in range(tries):
                drawn = subset.take(random.choice(len(subset), self.sample_size_, p=weights))
                bagging = self._bagging(len(subset.classes), _seed(random)).fit_sample(drawn)
                self.n_oracle_calls_ += bagging.n_oracle_calls_
                kept = examine(bagging.vote_, subset, seconds, self.n_jobs).kept
                least = min(least, weights[~kept].sum())
                if least <= _WEAK_LOSS:
                    return bagging.vote_, kept
            if self.sample_size_ >= max(4 * len(subset), 256):
                raise InputError(
                    f"The weak learner cannot reach a robust loss of 1/3: at best {least:.2f}, "
                    f"on samples of up to {self.sample_size_} rows, after {self.n_oracle_calls_} "
                    "oracle calls. Use an oracle that fits realizable rows exactly, or "
                    "RobustBaggingClassifier."
                )
            self.sample_size_ *= 2


def _seed(random: np.random.RandomState) -> int:
    return int(random.randint(2**31 - 1))
