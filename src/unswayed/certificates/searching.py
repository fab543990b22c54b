"""Searching regions in parallel blocks, and replaying what is found."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from joblib import effective_n_jobs

from unswayed.certificates.claims import class_indices
from unswayed.runtime.arrays import Ints
from unswayed.runtime.errors import InputError
from unswayed.runtime.jobs import run_jobs
from unswayed.threats import Region
from unswayed.votes.subject import Subject
from unswayed.votes.vote import Search, Vote

_CELLS_PER_BLOCK = 1 << 18
_BLOCKS_PER_WORKER = 8  # rows differ widely in cost, so workers need spare blocks to stay busy


@dataclass(frozen=True, eq=False)
class _Task:
    vote: Vote
    region: Region
    labels: Ints
    time_limit: float
    minimise: bool


def search_and_replay(
    subject: Subject,
    region: Region,
    labels: Ints,
    rows: Ints,
    time_limit: float,
    n_jobs: int | None,
    minimise: bool = False,
) -> Search:
    """Search these rows. A point counts as found only once the model's `predict` confirms it."""
    result = Search.undecided(region, len(subject.classes))
    if not len(rows):
        return result
    workers = effective_n_jobs(n_jobs)
    n_blocks = max(
        1 if workers == 1 else workers * _BLOCKS_PER_WORKER,
        len(rows) * region.points.shape[1] // _CELLS_PER_BLOCK,
    )
    blocks = np.array_split(rows, min(n_blocks, len(rows)))
    task = _Task(subject.vote, region, labels, time_limit, minimise)
    for block, part in zip(blocks, run_jobs(_search_block, task, blocks, n_jobs), strict=True):
        result.holds[block], result.gaps[block] = part.holds, part.gaps
        result.found[block] = part.found
        result.points[block[part.found]] = part.points[part.found]
    found = np.flatnonzero(result.found)
    if len(found):
        replayed = subject.predict(region.take(found).decode(result.points[found]))
        unconfirmed = found[class_indices(replayed, subject.classes) == labels[found]]
        result.found[unconfirmed] = False
        result.points[unconfirmed] = region.points[unconfirmed]
    return result


def _search_block(task: _Task, rows: Ints) -> Search:
    region = task.region.take(rows)
    part = task.vote.search(region, task.labels[rows], task.time_limit, minimise=task.minimise)
    if part.found.any():
        part.found[~region.contains(part.points)] = False
    return part


def check_time_limit(time_limit: float | None) -> float:
    if time_limit is None:
        return np.inf
    if not isinstance(time_limit, Real) or not time_limit >= 0:
        raise InputError(f"time_limit must be 0 or more seconds a row, not {time_limit!r}.")
    return float(time_limit)
