"""The partition vote as an estimator."""

import warnings
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from narwhals.dependencies import is_dask_dataframe
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.exceptions import FitFailedWarning

from unswayed.columns import Schema
from unswayed.estimator import Sample, VoteClassifier, check_whole
from unswayed.learners.kind_counts import KindCounts
from unswayed.learners.partition.members import Batch, fit_members, ignores_other_classes
from unswayed.learners.partition.plan import Plan
from unswayed.learners.partition.ridge import Ridge
from unswayed.learners.partition.scattered import ScatteredSample
from unswayed.learners.partition.tally import Tally
from unswayed.learners.poisoning import PoisoningClassifier
from unswayed.learners.quantile_stumps import reference_stumps
from unswayed.oracles.raw_input import schema_or_raw
from unswayed.oracles.tree import RobustTreeClassifier
from unswayed.runtime.arrays import Array, Floats, Ints
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.runtime.limits import refuse_above
from unswayed.threats import NumericThreat, Threat
from unswayed.votes.majority import Majority
from unswayed.votes.stump_majority import StumpMajority
from unswayed.votes.subject import Subject
from unswayed.votes.vote import Vote

MAX_WEIGHTS = 100_000_000

# For each row of the budget.
_PARTITIONS_ALONE = 6
_PARTITIONS_WITH_REFERENCE = 10

_USUAL_STUMPS = 4  # for each column, in a part with rows enough


class PartitionClassifier(PoisoningClassifier):
    """A vote of members that are fitted on disjoint parts of the table.

    A hash of a row's contents picks its part, so one inserted or deleted row changes one ballot.
    `fit` also takes a Dask DataFrame and Series, and gives the same model as in memory.

    Parameters
    ----------
    estimator
        Any classifier or pipeline that is deterministic once its `random_state` is set. Each copy
        sees the raw rows of one part, so scalers and encoders belong inside it. By default,
        compiled ridge models on stumps; with a `threat` and no `reference`, robust trees.
    budget
        The number of inserted plus deleted rows to withstand. It sets `n_partitions`.
    classes, fixed_kinds
        All the labels there are, and whether the columns' kinds owe nothing to the rows. What is
        not declared is counted, which can stop `fit` or lower `max_radius_`.
    threat
        What members train against, and what `certify` assumes by default.
    reference
        Trusted rows without labels, kept apart from the training rows. The default members then
        take their stumps from them, and can learn from a single row.
    threshold
        The share of the ballots that the second of two classes must exceed, or "random" for one
        public draw, which works for any number of classes.
    n_partitions
        How many parts; it must not be worked out from the training rows, nor from their count.
    spread
        Finite Aggregation: this many times more members, on overlapping parts of the same size.
        Radii grow, at this many times the cost.
    n_jobs
        Parallel workers, as in joblib.
    random_state
        Seeds the hash and the members. None is a fixed seed, unless `threshold` is "random".

    Attributes
    ----------
    n_partitions_
        The number of parts that was used.
    any_label_
        Whether radii also hold for poison that adds or removes a class.
    """

    vote_: Tally
    any_label_: bool = False

    def __init__(
        self,
        estimator: Any = None,
        *,
        budget: int = 10,
        threat: Threat | None = None,
        reference: Any = None,
        threshold: float | str = 0.5,
        n_partitions: int | None = None,
        spread: int = 1,
        n_jobs: int | None = None,
        classes: Any = None,
        fixed_kinds: bool = False,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.budget = budget
        self.threat = threat
        self.reference = reference
        self.threshold = threshold
        self.n_partitions = n_partitions
        self.spread = spread
        self.n_jobs = n_jobs
        self.classes = classes
        self.fixed_kinds = fixed_kinds
        self.random_state = random_state

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the ballots, before any `threshold`."""
        table = self._table(X)
        counts = self.vote_.counts(table)
        return counts / counts.sum(axis=1, keepdims=True)

    def as_subject(self) -> Subject:
        subject = super().as_subject()
        if self.any_label_:
            subject = replace(subject, n_ballots=len(self.vote_.numbers))
        if self.vote_.plan.spread == 1:
            return subject
        return replace(subject, radius_at=partial(self.vote_.radii, unseen_rival=self.any_label_))

    def _takes_any_label(self) -> bool:
        """Whether the ballots are indifferent to the set of labels.

        Proof. A row's part follows from its label's value, and a member knows only its own part's
        classes, in their order. So a row with a new label changes one bucket as any row does, and
        the new class is a rival that had no ballots. A class that loses its rows has none either.
        """
        plain = self.threshold == 0.5 and self.reference is None
        return self.classes is None and plain and ignores_other_classes(self.estimator)

    def _reach(self) -> float:
        return self._n_partitions() // 2  # that many edits can turn half of the ballots

    def _shows_raw_cells(self) -> bool:
        return self.estimator is not None

    def _counts(self, sample: Sample) -> tuple[Ints, KindCounts]:
        if isinstance(sample, ScatteredSample):
            return sample.class_sizes, sample.kind_counts
        return super()._counts(sample)

    def _sample(self, X: Any, y: Any, sample_weight: Any = None) -> Sample:
        if is_dask_dataframe(X):
            return ScatteredSample.survey(X, y, self._threat(), self.classes, self.fixed_kinds)
        return super()._sample(X, y)

    def _count_copies(self, sample: Sample, keys: Array) -> Ints:
        if isinstance(sample, ScatteredSample):
            return sample.count_copies(keys)
        return super()._count_copies(sample, keys)

    def _schema(self, X: Any) -> Schema:
        if schema_or_raw(X).columns:
            return super()._schema(X)
        cells = np.array(X, object)
        if cells.ndim != 1 or not any(isinstance(cell, str) for cell in cells):
            raise InputError("X must be a table, or hold one text for each row: flatten it.")
        if self.estimator is None:
            raise InputError("X is a list of texts: pass as estimator a pipeline that reads them.")
        return Schema()

    def _threat(self) -> Threat:
        if self.threat is None and isinstance(self.estimator, VoteClassifier):
            return self.estimator._threat()
        return super()._threat()

    def _learn(self, sample: Sample) -> Vote:
        plan = self._plan()
        learner = self._learner(sample, plan)
        if isinstance(sample, ScatteredSample):
            return self._tally(plan, sample.fit_members(learner, plan))
        rows, members = plan.deal(sample.table, sample.labels, sample.classes)
        return self._tally(plan, fit_members(learner, plan, sample, rows, members, self.n_jobs))

    def _n_partitions(self) -> int:
        each = _PARTITIONS_ALONE if self.reference is None else _PARTITIONS_WITH_REFERENCE
        default = each * self._budget() + 1
        count = default if self.n_partitions is None else self.n_partitions
        return check_whole(count, "n_partitions", 1)

    def _plan(self) -> Plan:
        self.n_partitions_, self.any_label_ = self._n_partitions(), self._takes_any_label()
        plan = Plan(self.n_partitions_, check_whole(self.spread, "spread", 1), self.seed_)
        plan.check()
        # A changed member takes its ballot from the label and gives it to the rival.
        self.step_ = plan.spread * np.add.outer(self.public_weights_, self.public_weights_)
        return plan

    def _learner(self, sample: Sample, plan: Plan) -> Any:
        if self.estimator is not None:
            if self.reference is not None:
                raise InputError("reference is for the default members: pass it or estimator.")
            if isinstance(self.estimator, BaseEstimator) and is_regressor(self.estimator):
                raise InputTypeError(f"estimator must be a classifier, not {self.estimator!r}.")
            _require_no_clock(self.estimator)
            return self.estimator
        threat, reference = sample.threat, self._reference(sample)
        if reference is not None:
            trusted = reference_stumps(reference, threat)[0]
            n_stumps = plan.n_members * len(trusted.stumps)
        elif isinstance(threat, NumericThreat) and threat.region(sample.table).moving.any():
            return RobustTreeClassifier()
        else:
            each = min(_USUAL_STUMPS * plan.n_members, plan.spread * len(sample))
            trusted, n_stumps = None, each * len(sample.table.schema.columns)
        remedy = "Lower budget or spread, or use the stable margin."
        refuse_above(MAX_WEIGHTS, n_stumps * len(sample.classes), "weights", remedy)
        return Ridge(trusted)

    def _tally(self, plan: Plan, batches: list[Batch]) -> Tally:
        numbers = np.concatenate([batch.numbers for batch in batches])
        votes = [vote for batch in batches for vote in batch.votes]
        faults = [fault for batch in batches for fault in batch.faults]
        if len(faults) > sum(batch.n_taught for batch in batches):
            faults[0].add_note("Most members failed. If their parts are too small, lower budget.")
            raise faults[0]
        if faults:
            text = f"{len(faults)} members could not be fitted, and abstain. The first: {faults[0]}"
            warnings.warn(text, FitFailedWarning, stacklevel=2)
        stumps = [vote for vote in votes if isinstance(vote, StumpMajority)]
        n_classes = len(self.public_weights_)
        voters = StumpMajority.join(stumps) if stumps else Majority(tuple(votes), n_classes)
        return Tally(voters, numbers, self.public_weights_, plan)


def _require_no_clock(estimator: Any) -> None:
    """A fit that stops on time can end elsewhere in a refit, with no row changed."""
    for name, value in clone(estimator).get_params().items():
        if name.endswith("time_limit") and isinstance(value, Real) and 0 < float(value) < np.inf:
            raise InputError(
                f"estimator has {name}={value!r}, so its fit depends on the clock and no "
                f"certificate would hold: set {name}=None."
            )
