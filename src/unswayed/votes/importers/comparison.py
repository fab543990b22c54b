"""Before any proof, the copy's scores are compared with the original's on made-up rows.

The lists of known fields catch what has a new name; this catches what has a new meaning. It is
a test rather than a proof: a large model is tried on a sample of its splits.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unswayed.columns import Table
from unswayed.runtime.arrays import Bools, Floats
from unswayed.votes.forest import Forest
from unswayed.votes.halfspaces import LinearScores, term_starts
from unswayed.votes.importers import made_up
from unswayed.votes.importers.copies import reason_of, refuse
from unswayed.votes.importers.guarded import Guarded
from unswayed.votes.importers.made_up import Domain
from unswayed.votes.importers.rounding import last_at_most, relative_error
from unswayed.votes.majority import Majority
from unswayed.votes.vote import Vote

# The work is bounded by these, down to the fewest rows.
MAX_ROWS = 2048
MAX_VISITS = 1 << 16  # rows times trees
MAX_CELLS = 1 << 18  # rows times columns
MIN_ROWS = 48
_BELOW_FLOAT32 = last_at_most(np.array([-np.inf]))[0]


@dataclass(frozen=True, eq=False)
class Original:
    """The model that was copied, as a function of raw rows.

    scores
        In the copy's units, up to a shift of each row. A lone score is class 1's, against 0.
    n_inputs
        How many columns the steps make of a row.
    """

    name: str
    scores: Callable[[Any], Floats]
    n_inputs: int


def require_two_sides(vote: Vote, name: str) -> None:
    """Training makes no split that every value passes on one side: such a one was misread.

    No row could reach what lies behind it, so no comparison would show that.
    """
    if isinstance(vote, Forest):
        odd = np.flatnonzero(~(vote.threshold > -np.inf) | (vote.threshold == _BELOW_FLOAT32))
        odd = odd[(vote.feature[odd] >= 0) & (vote.category_set[odd] < 0)]
        if len(odd := odd[np.isnan(vote.threshold[odd]) | ~vote.missing_left[odd]]):
            refuse(
                name,
                f"its imported copy has a split on input {vote.feature[odd[0]]} that sends "
                "every row the same way, so no proof would hold",
            )


def require_same_scores(
    copy: Vote, original: Original, row: Table, domain: Domain, used: Bools
) -> None:
    """Refuse a copy that is further from the original than its stated rounding.

    The rows have the form of `row`, whose cells stay in the columns that are not `used`. Proofs
    hold for every variant, so it is enough that one of them matches.
    """
    variants = copy.variants if isinstance(copy, Guarded) else (copy,)
    n_rows = min(MAX_ROWS, MAX_CELLS // max(original.n_inputs, len(used)))
    with warnings.catch_warnings():
        warnings.resetwarnings()  # scikit-learn's forests install every filter anew for each tree
        warnings.simplefilter("ignore")  # encoders warn of unseen categories
        # Whether a model takes NaN can depend on more than its tags say, so it is asked.
        for offer in domain, replace(domain, takes_missing=np.zeros_like(used)):
            points = np.where(used, _points(variants[-1], row, offer, n_rows), row.points)
            table = replace(row.take(np.zeros(len(points), int)), flags=np.zeros_like(used))
            try:
                theirs = original.scores(table.decode(points))
                break
            except (ValueError, TypeError) as error:
                reason = reason_of(error)
        else:
            refuse(original.name, f"it rejects rows of the same form as yours ({reason})")
    moved = replace(table, points=points)
    excess = np.min([_excess(vote, moved, theirs) for vote in variants], axis=0)
    if not (excess <= 0).all():
        refuse(
            original.name,
            f"its imported copy scores {(~(excess <= 0)).sum()} of {len(points)} made-up rows "
            f"differently, by up to {excess.max():.3g}, so no proof would hold",
        )


def _points(vote: Vote, row: Table, domain: Domain, n_rows: int) -> Floats:
    """At most `n_rows` rows, and fewer where fewer will do."""
    if isinstance(vote, LinearScores):
        rng = np.random.default_rng(0)
        n_rows = max(MIN_ROWS, min(n_rows, 2 * domain.n_codes.max()))
        slopes = np.abs(vote.weights[term_starts(row.schema)[:-1]]).max(axis=1)
        units = 1 / np.where(slopes > 0, slopes, 1).clip(1e-9, 1e9)  # so that no term hides another
        sizes = np.logspace(-3, 3, n_rows)[:, None] * units
        return made_up.scattered(domain, sizes * rng.normal(size=sizes.shape), rng)
    forest = Forest.join(vote.members) if isinstance(vote, Majority) else vote  # type: ignore[arg-type]
    assert isinstance(forest, Forest)
    if len(forest.category_sets):  # each step of a path handles a whole set
        n_rows = min(n_rows, 4 * MAX_CELLS // forest.category_sets.shape[1])
    n_rows = max(MIN_ROWS, min(n_rows, MAX_VISITS // len(forest.roots)))
    n_others = min(n_rows // 4, max(MIN_ROWS, 2 * domain.n_codes.max()))
    return made_up.around_splits(forest, domain, (n_rows - n_others) // 3, n_others)


def _excess(vote: Vote, table: Table, theirs: Floats) -> Floats:
    """For each row, how far some difference of two scores is off, beyond what rounding explains."""
    ours, theirs = vote.scores(table), np.reshape(theirs, (len(table), -1))
    errors = ours.copy()
    errors[:, -theirs.shape[1] :] -= theirs
    return np.ptp(errors, axis=1) - _tolerance(vote, table, ours)


def _tolerance(vote: Vote, table: Table, scores: Floats) -> Floats:
    """The original's rounding, as much again for our own sums, and a change of units."""
    if isinstance(vote, LinearScores):
        sizes = replace(table, points=np.abs(table.points))
        terms = LinearScores(np.abs(vote.weights)).scores(sizes).max(axis=1)
        doubt = vote.rounding + 2 * relative_error(2 * table.points.shape[1] + 2, float) * terms
        if len(vote.rounding_slopes):
            doubt += np.nan_to_num(sizes.points) @ vote.rounding_slopes
        return 2 * doubt
    rounding = vote.rounding if isinstance(vote, Forest) else 0.0
    return 2 * rounding + 1e-13 * np.abs(scores).max(axis=1)
