"""An unweighted vote over the predictions of members of any kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.runtime.arrays import Floats, Ints, require
from unswayed.threats import Region
from unswayed.votes.vote import Search, Vote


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

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        return Search.undecided(region, self.n_classes)

    def check(self, schema: Schema, n_classes: int) -> None:
        require(self.n_classes == n_classes and len(self.members) > 0, "a majority is malformed")
        for member in self.members:
            require(isinstance(member, Vote), "a member of a majority is not a vote")
            member.check(schema, n_classes)


def majority(members: Sequence[Vote], n_classes: int) -> Vote:
    """One vote for each member's prediction, in the form that can be verified best."""
    for kind in dict.fromkeys(type(member) for member in members):
        combined = kind.majority_of(members)
        if combined is not None:
            return combined
    return Majority(tuple(members), n_classes)
