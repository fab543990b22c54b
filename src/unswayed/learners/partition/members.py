"""Members fitted on their own rows, and on nothing that another partition could change."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend
from sklearn.base import clone

from unswayed.columns import Table
from unswayed.estimator import Sample, VoteClassifier
from unswayed.learners.partition.plain import plain, with_own_categories
from unswayed.learners.partition.plan import Plan
from unswayed.learners.partition.ridge import Ridge
from unswayed.oracles.members import fit_member
from unswayed.oracles.tree import RobustTreeClassifier
from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.errors import InputError
from unswayed.runtime.jobs import run_jobs, stop_if_cancelled
from unswayed.threats import require_threat
from unswayed.votes.forest import Forest
from unswayed.votes.opaque import Opaque
from unswayed.votes.vote import Vote

_CELLS_PER_JOB = 1 << 18
_MEMBERS_PER_JOB = 16
_JOBS_PER_WORKER = 4  # few, as a job in another process is sent the whole table

# What odd rows make estimators raise. A lack of memory, say, might not recur in a refit.
_FAULTS_OF_ROWS = ValueError, TypeError, LookupError, ArithmeticError

_GLOBAL_GENERATORS = threading.RLock()


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive members: one vote for each, or one `StumpMajority` for them all.

    `faults` are the errors of members that could not be fitted, and so abstain. `n_taught` counts
    the copies of an estimator that did learn from two or more classes.
    """

    numbers: Ints
    votes: list[Vote]
    faults: tuple[Exception, ...] = ()
    n_taught: int = 0


@dataclass(frozen=True, eq=False)
class _Ballot(Opaque):
    """A label that no row has is an error: as a vote for the first class, one row could move it."""

    def scores(self, table: Table) -> Floats:
        scores = super().scores(table)
        if not scores.any(axis=1).all():
            raise InputError(
                f"{type(self.estimator).__name__} predicted a label that is not among the classes "
                f"{self.classes.tolist()[:20]}: list all the labels there are in classes=."
            )
        return scores


def fit_members(
    learner: Any, plan: Plan, sample: Sample, rows: Ints, members: Ints, n_jobs: int | None
) -> list[Batch]:
    """Fit a `Ridge` or an estimator for each member, from the pairs that `Plan.deal` gives."""
    starts = np.flatnonzero(np.diff(members, prepend=-1))
    backend: Any = nullcontext()
    if isinstance(learner, Ridge):
        job = starts * sample.table.points.shape[1] // _CELLS_PER_JOB
    else:
        sample, each = replace(sample, table=plain(sample.table)), _MEMBERS_PER_JOB
        threaded = getattr(get_active_backend(prefer="threads")[0], "uses_threads", False)
        if threaded and _is_foreign(learner):  # threads would only take turns
            each = max(each, len(starts) // (_JOBS_PER_WORKER * effective_n_jobs(n_jobs)))
            n_jobs, backend = effective_n_jobs(n_jobs), parallel_config("loky")
        job = np.arange(len(starts)) // each
    borders = starts[1:][np.diff(job) > 0]
    shares = zip(np.split(rows, borders), np.split(members, borders), strict=True)
    with backend:
        return run_jobs(_fit_batch, (learner, plan, sample), shares, n_jobs)


def _fit_batch(shared: tuple[Any, Plan, Sample], share: tuple[Ints, Ints]) -> Batch:
    (learner, plan, sample), (rows, members) = shared, share
    numbers, starts = np.unique(members, return_index=True)
    if isinstance(learner, Ridge):
        return Batch(numbers, [learner.fit(sample.take(rows), starts)])
    votes, faults, n_taught, foreign = {}, [], 0, _is_foreign(learner)
    groups = zip(numbers, plan.member_seeds(numbers), np.split(rows, starts[1:]), strict=True)
    for number, seed, own in groups:
        stop_if_cancelled()
        try:
            with _alone(int(seed)) if foreign else nullcontext():
                votes[number] = _fit_estimator(learner, sample.take(own), int(seed))
            n_taught += int(np.ptp(sample.labels[own]) > 0)
        except _FAULTS_OF_ROWS as fault:
            faults.append(fault.with_traceback(None))
    return Batch(np.array(list(votes), np.int64), list(votes.values()), tuple(faults), n_taught)


def _fit_estimator(estimator: Any, sample: Sample, seed: int) -> Vote:
    if isinstance(estimator, VoteClassifier):
        sample = replace(sample, table=with_own_categories(sample.table))
        if type(estimator) is RobustTreeClassifier:
            return _fit_tree(estimator, sample, seed)
        return fit_member(estimator, sample, seed)[0]
    vote = fit_member(estimator, sample, seed)[0]
    vote.predict(sample.table)  # some, such as nearest neighbours, only now find too few rows
    return _Ballot(vote.estimator, vote.classes) if isinstance(vote, Opaque) else vote


def _fit_tree(tree: RobustTreeClassifier, sample: Sample, seed: int) -> Forest:
    """A tree that is told of no class but its own rows' and those that its threat names."""
    threat = sample.threat if tree.threat is None else require_threat(tree.threat)
    places = np.arange(len(sample.classes))
    named = places[threat.moves(places, sample.classes) & (threat.movers is not None)]
    own = np.union1d(sample.labels, named)
    part = replace(sample, labels=np.searchsorted(own, sample.labels), classes=sample.classes[own])
    vote = fit_member(tree, part, seed)[0]
    assert isinstance(vote, Forest)
    left, leaves = vote.left.copy(), vote.feature < 0
    left[leaves] = own[(vote.values + vote.base).argmax(axis=1)[left[leaves]]]
    return replace(vote, left=left, values=np.eye(len(places)), base=np.zeros(len(places)))


def ignores_other_classes(estimator: Any) -> bool:
    """Whether its copies are fitted and vote in the same way whatever classes other parts hold."""
    return type(estimator) is RobustTreeClassifier or not isinstance(estimator, VoteClassifier)


def _is_foreign(estimator: Any) -> bool:
    """Whether fitting it runs another library's estimator."""
    parts = estimator, *clone(estimator).get_params().values()
    return any(hasattr(part, "fit") and not isinstance(part, VoteClassifier) for part in parts)


@contextmanager
def _alone(seed: int) -> Iterator[None]:
    """One fit at a time in this process, with the global generators seeded and then put back.

    No `random_state` reaches `KFold(shuffle=True)` or `mutual_info_classif`, and all threads draw
    from liblinear's one generator. Either would make a refit differ with no row changed.
    """
    with _GLOBAL_GENERATORS:
        ours, pythons = np.random.get_state(), random.getstate()
        np.random.seed(seed)
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(ours)
            random.setstate(pythons)
