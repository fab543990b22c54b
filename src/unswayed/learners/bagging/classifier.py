"""Algorithm 1 of "Bagging Robustly Learns VC Classes with Linear Sample Complexity"."""

from collections.abc import Sequence
from typing import Any

from sklearn.utils import check_random_state

from unswayed.columns import Schema
from unswayed.estimator import Sample, VoteClassifier, WeightedVoteClassifier, check_whole
from unswayed.learners.bagging.bags import Bags
from unswayed.learners.bagging.out_of_bag import out_of_bag_accuracy
from unswayed.learners.bagging.trees import grow_members
from unswayed.oracles.members import fit_member
from unswayed.oracles.tree.bins import Bins
from unswayed.oracles.tree.nodes import as_forest
from unswayed.runtime.arrays import Floats
from unswayed.runtime.errors import InputTypeError
from unswayed.runtime.jobs import by_rows, run_jobs
from unswayed.threats import Threat
from unswayed.votes.majority import majority
from unswayed.votes.vote import Vote


class RobustBaggingClassifier(WeightedVoteClassifier):
    """An unweighted vote of robust learners, each fitted on a bootstrap of a random prefix.

    Parameters
    ----------
    estimator
        The oracle: one of `unswayed.oracles`, or any classifier. With one, this is exactly the
        paper's Algorithm 1. By default the members are robust trees that also learn from the rows
        outside their bags and from the trees before them, which makes a better vote.
    threat
        What an attacker may do to a row; by default the oracle's own threat, or nothing.
    n_estimators
        The number of members. A tie goes to the lower class.
    tolerance
        Train against the threat enlarged by the factor `1 + tolerance`.
    oob_score
        Whether to estimate robust accuracy from out-of-bag rows. It does not change the model.
    n_jobs
        Parallel workers, as in joblib. The model is the same for any number.
    random_state
        Seeds the shuffle, the bags and the members.

    Attributes
    ----------
    n_oracle_calls_
        The number of members fitted.
    oob_score_
        With `oob_score`: the proven accuracy of each row's out-of-bag vote, on up to 1,000 rows.
        Default trees see every row, so it is measured on a second set, confined to their bags.
    oob_optimistic_
        Whether out-of-bag rows had a say in the weights of rows and columns, as they do with
        the default trees.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        threat: Threat | None = None,
        n_estimators: int = 101,
        tolerance: float = 0.0,
        oob_score: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.threat = threat
        self.n_estimators = n_estimators
        self.tolerance = tolerance
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the votes."""
        table = self._table(X)
        votes = by_rows(self.vote_.scores, table, self.n_jobs)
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
        if self.estimator is not None and not hasattr(self.estimator, "fit"):
            raise InputTypeError(
                f"estimator must be a classifier, not {self.estimator!r}. A threat goes in threat=."
            )
        self.n_oracle_calls_ = check_whole(self.n_estimators, "n_estimators", 1)
        random = check_random_state(self.random_state)
        bags = Bags.shuffled(len(sample), self.n_oracle_calls_, random)
        for stale in ("oob_score_", "oob_optimistic_"):
            self.__dict__.pop(stale, None)
        if self.estimator is None:
            return self._learn_trees(sample, bags)
        members = run_jobs(_call_oracle, (self.estimator, sample, bags), bags.seeds, self.n_jobs)
        if self.oob_score:
            self._score_out_of_bag(members, sample, bags)
        return majority(members, len(sample.classes))

    def _learn_trees(self, sample: Sample, bags: Bags) -> Vote:
        bins = Bins.of(sample, for_vote=True, n_jobs=self.n_jobs)
        layout = bins.thresholds, bins.places, len(sample.classes)
        if self.oob_score:
            confined = grow_members(sample, bins, bags, self.n_jobs, bag_only=True)
            self._score_out_of_bag([as_forest([tree], *layout) for tree in confined], sample, bags)
        return as_forest(grow_members(sample, bins, bags, self.n_jobs), *layout)

    def _score_out_of_bag(self, members: Sequence[Vote], sample: Sample, bags: Bags) -> None:
        self.oob_score_ = out_of_bag_accuracy(members, sample, bags, self.n_jobs)
        self.oob_optimistic_ = self.estimator is None


def _call_oracle(shared: tuple[Any, Sample, Bags], seed: int) -> Vote:
    oracle, sample, bags = shared
    return fit_member(oracle, sample.take(bags.draw(seed)), seed)[0]
