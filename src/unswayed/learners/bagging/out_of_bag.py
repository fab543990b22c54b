"""Robust accuracy on rows that members did not see."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from unswayed.estimator import Sample
from unswayed.learners.bagging.bags import Bags
from unswayed.oracles.robust_loss import examine
from unswayed.runtime.arrays import Bools
from unswayed.runtime.errors import InputError
from unswayed.runtime.jobs import run_jobs
from unswayed.votes.majority import majority
from unswayed.votes.vote import Vote

MAX_ROWS = 1_000  # each has a vote of its own to build and verify
_SECONDS_PER_ROW = 1.0


def out_of_bag_accuracy(
    members: Sequence[Vote], sample: Sample, bags: Bags, n_jobs: int | None
) -> float:
    """The share of rows proven right, on all of U(x), by the members that did not draw them.

    It is measured on the last rows of the shuffle: a random subset, and the one that most
    members leave out.
    """
    if len(sample) < 4:
        raise InputError(f"oob_score needs at least 4 rows, not {len(sample)} sample(s).")
    rows = bags.order[-MAX_ROWS:]
    unseen = np.array([~np.isin(rows, bags.draw(seed)) for seed in bags.seeds]).T
    judged = unseen.any(axis=1)
    tests = replace(sample.take(rows[judged]), tolerance=0.0)
    kept = run_jobs(_is_kept, (members, tests, unseen[judged]), range(len(tests)), n_jobs)
    return float(np.average(kept, weights=tests.weights))


def _is_kept(shared: tuple[Sequence[Vote], Sample, Bools], row: int) -> bool:
    members, tests, unseen = shared
    vote = majority(list(compress(members, unseen[row])), len(tests.classes))
    return bool(examine(vote, tests.take(np.array([row])), _SECONDS_PER_ROW).kept[0])
