"""Which of a sample's rows a vote keeps on all of U(x), and where it loses the others."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unswayed.certificates.claims import Claims
from unswayed.certificates.enumeration import certify_choices
from unswayed.certificates.results import BROKEN, ROBUST
from unswayed.certificates.searching import search_and_replay
from unswayed.columns import Table
from unswayed.estimator import Sample
from unswayed.oracles.hypotheses import refuse_tolerance
from unswayed.runtime.arrays import Array, Bools
from unswayed.threats import Box, Choices
from unswayed.votes.subject import Subject
from unswayed.votes.vote import Vote


@dataclass(frozen=True, eq=False)
class Outcome:
    """A row that is neither kept nor lost is undecided. `witness` is as in `Certificates`."""

    kept: Bools
    lost: Bools
    witness: Any


def examine(
    vote: Vote,
    sample: Sample,
    time_limit: float,
    n_jobs: int | None = None,
    *,
    minimise: bool = False,
) -> Outcome:
    """`certify` for a bare vote, under the sample's threat as enlarged by its tolerance."""
    table, classes = sample.table, sample.classes

    def predict(X: Any) -> Array:
        return classes[vote.predict(Table.read(X, table.schema))]

    subject, predicted = Subject(table.schema, classes, vote, predict), vote.predict(table)
    right = predicted == sample.labels
    if isinstance(sample.threat, Choices):
        refuse_tolerance(sample)
        claims = Claims(classes[predicted], sample.labels, right, sample.moves)
        result = certify_choices(
            subject, table.source, claims, sample.threat, time_limit, training=True
        )
        return Outcome(result.verdict == ROBUST, result.verdict == BROKEN, result.witness)
    if sample.threat == Box():
        return Outcome(right, ~right, table.source)
    region = sample.region
    rows = np.flatnonzero(right & region.moving)
    search = search_and_replay(subject, region, sample.labels, rows, time_limit, n_jobs, minimise)
    lost = ~right | search.found
    return Outcome(~lost & (search.holds | ~region.moving), lost, region.decode(search.points))
