"""An unweighted vote over the predictions of members of any kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unswayed.columns import Schema, Table, differing
from unswayed.runtime.arrays import Bools, Floats, Ints, require
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.threats import Region
from unswayed.votes.counting import beats, counted_gaps
from unswayed.votes.vote import Search, Vote

_MEMBERS_PER_COUNT = 4
_WITNESSES_TRIED = 4


@dataclass(frozen=True, eq=False)
class Majority(Vote):
    """A class's score is the number of members that predict it."""

    members: tuple[Vote, ...]
    n_classes: int

    def scores(self, table: Table) -> Floats:
        counts = np.zeros((len(table), self.n_classes))
        for member in self.members:
            counts[np.arange(len(table)), member.predict(table)] += 1
        return counts

    def predict(self, table: Table) -> Ints:
        """Rows whose winner the remaining members cannot change are asked about no further."""
        counts = np.zeros((len(table), self.n_classes))
        rows, asked = np.arange(len(table)), table
        for place, member in enumerate(self.members, start=1):
            counts[rows, member.predict(asked)] += 1
            left = len(self.members) - place
            if 0 < left < place and left % _MEMBERS_PER_COUNT == 0 and self.n_classes > 1:
                second, first = np.sort(counts[rows], axis=1)[:, -2:].T
                rows = rows[first - second <= left]
                if not len(rows):
                    break
                asked = table.take(rows)
        return counts.argmax(axis=1)

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        """A member that is not proven to keep its ballot counts for every rival.

        That is sound but not exact, as members may fail at different points. Witnesses are the
        first few of the members', and all of theirs laid over one another.
        """
        result, rows = Search.undecided(region, self.n_classes), np.arange(len(region))
        steady, wavering = np.zeros(result.gaps.shape, np.int64), np.zeros(len(region), np.int64)
        tried, overlaid = np.zeros(len(region), np.int64), region.points.copy()
        for member in self.members:
            stop_if_cancelled()
            ballots = member.predict(region.table)
            own = member.search(region, ballots, time_limit / len(self.members))
            steady[rows, ballots] += own.holds
            wavering += ~own.holds
            useful = own.found & (ballots == labels)
            tried += useful
            wanted = useful & (tried <= _WITNESSES_TRIED)
            try_witnesses(self, own.points, wanted, region, labels, result)
            moved = useful[:, None] & differing(own.points, region.points)
            further = ~(np.abs(own.points - region.points) <= np.abs(overlaid - region.points))
            overlaid = np.where(moved & further, own.points, overlaid)
        try_witnesses(self, overlaid, tried > 1, region, labels, result)
        result.gaps[:] = counted_gaps(steady, steady + wavering[:, None], labels)
        result.holds[:] = beats(result.gaps, labels).all(axis=1)
        return result

    def check(self, schema: Schema, n_classes: int) -> None:
        require(self.n_classes == n_classes and len(self.members) > 0, "a majority is malformed")
        for member in self.members:
            require(isinstance(member, Vote), "a member of a majority is not a vote")
            member.check(schema, n_classes)


def try_witnesses(
    vote: Vote, points: Floats, wanted: Bools, region: Region, labels: Ints, result: Search
) -> None:
    """Add to the result those of the wanted points at which the whole vote loses its label."""
    rows = np.flatnonzero(wanted & ~result.found & region.contains(points))
    if len(rows):
        moved = Table.read(region.take(rows).decode(points[rows]), region.table.schema)
        rows = rows[vote.predict(moved) != labels[rows]]
        result.found[rows], result.points[rows] = True, points[rows]


def majority(members: Sequence[Vote], n_classes: int) -> Vote:
    """One vote for each member's prediction, in the form that can be verified best."""
    for kind in dict.fromkeys(type(member) for member in members):
        combined = kind.majority_of(members)
        if combined is not None:
            return combined
    return Majority(tuple(members), n_classes)
