"""Members fitted on their own rows, and on nothing that another partition could change."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import Table, canonical
from unswayed.estimator import Sample, VoteClassifier
from unswayed.learners.partition.plan import Plan
from unswayed.learners.partition.ridge import Ridge
from unswayed.oracles.members import fit_member
from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.jobs import run_jobs, stop_if_cancelled
from unswayed.votes.vote import Vote

_CELLS_PER_JOB = 1 << 18
_MEMBERS_PER_JOB = 16


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive members: one vote for each, or one `StumpMajority` for them all.

    `faults` are the errors of members that could not be fitted, and so abstain. `n_taught` counts
    the copies of an estimator that did learn from two or more classes.
    """

    numbers: Ints
    votes: list[Vote]
    faults: tuple[ValueError, ...] = ()
    n_taught: int = 0


def fit_members(
    learner: Any, plan: Plan, sample: Sample, rows: Ints, members: Ints, n_jobs: int | None
) -> list[Batch]:
    """Fit a `Ridge` or an estimator for each member, from the pairs that `Plan.deal` gives."""
    starts = np.flatnonzero(np.diff(members, prepend=-1))
    if isinstance(learner, Ridge):
        job = starts * sample.table.points.shape[1] // _CELLS_PER_JOB
    else:
        job = np.arange(len(starts)) // _MEMBERS_PER_JOB
        sample = replace(sample, table=plain(sample.table))
    borders = starts[1:][np.diff(job) > 0]
    shares = zip(np.split(rows, borders), np.split(members, borders), strict=True)
    return run_jobs(_fit_batch, (learner, plan, sample), shares, n_jobs)


def _fit_batch(shared: tuple[Any, Plan, Sample], share: tuple[Ints, Ints]) -> Batch:
    (learner, plan, sample), (rows, members) = shared, share
    numbers, starts = np.unique(members, return_index=True)
    if isinstance(learner, Ridge):
        return Batch(numbers, [learner.fit(sample.take(rows), starts)])
    votes, faults, n_taught = {}, [], 0
    groups = zip(numbers, plan.member_seeds(numbers), np.split(rows, starts[1:]), strict=True)
    for number, seed, own in groups:
        stop_if_cancelled()
        try:
            votes[number] = _fit_estimator(learner, _isolated(sample.take(own)), int(seed))
            n_taught += int(np.ptp(sample.labels[own]) > 0)
        except ValueError as fault:
            faults.append(fault.with_traceback(None))
    return Batch(np.array(list(votes), np.int64), list(votes.values()), tuple(faults), n_taught)


def _fit_estimator(estimator: Any, sample: Sample, seed: int) -> Vote:
    vote = fit_member(estimator, sample, seed)[0]
    if not isinstance(estimator, VoteClassifier):
        vote.predict(sample.table)  # some, such as nearest neighbours, only now find too few rows
    return vote


def plain(table: Table) -> Table:
    """The table with raw rows that show no trace of the types that carried them.

    Numbers are float64 and other cells canonical objects; every frame becomes a pandas one.
    A pandas column of type `category` keeps that type.
    """
    schema, source = table.schema, table.source
    if not schema.columns:
        return Table.read(_canonical(np.array(source, object)).tolist(), schema)
    columns = [
        _canonical(table.cells(j)) if categorical else table.points[:, j] + 0.0
        for j, categorical in enumerate(schema.categorical)
    ]
    if not schema.named and not isinstance(source, pd.DataFrame):
        return Table(schema, table.points, table.flags, np.column_stack(columns))
    names = schema.names if schema.named else source.columns
    listed = source.select_dtypes("category") if isinstance(source, pd.DataFrame) else ()
    frame = pd.DataFrame(
        {
            name: pd.Series(cells, dtype="category" if name in listed else cells.dtype)
            for name, cells in zip(names, columns, strict=True)
        }
    )
    return Table(schema, table.points, table.flags, frame)


def _canonical(cells: Array) -> Array:
    indices, distinct = pd.factorize(cells)
    values = [int(v) if isinstance(v, bool) else v for v in map(canonical, distinct)]
    return np.array([*values, np.nan], object)[indices]


def _isolated(sample: Sample) -> Sample:
    """A partition that has forgotten its rows' positions and all other rows' categories."""
    table, rows = sample.table, sample.table.source
    if isinstance(rows, pd.DataFrame):
        rows = rows.reset_index(drop=True)
        for name in rows.select_dtypes("category"):
            rows[name] = pd.Categorical(_canonical(rows[name].to_numpy(object)))
    return replace(sample, table=Table(table.schema, table.points, table.flags, rows))
