"""The members' ballots, counted with the public weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.learners.partition.plain import plain
from unswayed.learners.partition.plan import Plan
from unswayed.runtime.arrays import Floats, Ints, require, require_array
from unswayed.threats import Region
from unswayed.votes.counting import beats
from unswayed.votes.forest import Forest
from unswayed.votes.majority import Majority, majority
from unswayed.votes.stump_majority import StumpMajority
from unswayed.votes.vote import Search, Vote

_BALLOTS_PER_BLOCK = 1 << 22


@dataclass(frozen=True, eq=False)
class Tally(Vote):
    """A class's score is its number of ballots times its weight.

    `numbers` says which member cast each ballot; all other members abstain.
    """

    voters: Majority | StumpMajority
    numbers: Ints
    weights: Floats
    plan: Plan

    @cached_property
    def _whole(self) -> Vote:
        """The voters in the form that is fastest to count and can be verified best."""
        if isinstance(self.voters, StumpMajority):
            return self.voters
        return majority(self.voters.members, len(self.weights))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def counts(self, table: Table) -> Floats:
        """(rows, classes): the ballots for each class."""
        return self._whole.scores(plain(table) if isinstance(self._whole, Majority) else table)

    def scores(self, table: Table) -> Floats:
        return self.counts(table) * self.weights

    def radii(self, table: Table, labels: Ints, unseen_rival: bool = False) -> Floats:
        """Finite Aggregation's poison radii, for rows that win and do not move.

        An unseen rival has no ballots, and comes first so that it wins ties.
        """
        shift, weights = int(unseen_rival), np.append([1.0] * unseen_rival, self.weights)
        n_blocks = min(len(table), 1 + len(table) * self.plan.n_members // _BALLOTS_PER_BLOCK)
        radii = []
        for rows in np.array_split(np.arange(len(table)), n_blocks):
            ballots = self.ballots(table.take(rows))
            ballots[ballots >= 0] += shift
            radii.append(self.plan.radii(ballots, labels[rows] + shift, weights))
        return np.concatenate(radii)

    def ballots(self, table: Table) -> Ints:
        """(rows, members): each member's class, or -1."""
        ballots = np.full((self.plan.n_members, len(table)), -1, np.int16)
        if isinstance(self.voters, StumpMajority):
            ballots[self.numbers] = self.voters.ballots(table.points)
        else:
            table = plain(table)
            ballots[self.numbers] = [member.predict(table) for member in self.voters.members]
        return np.ascontiguousarray(ballots.T)

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        whole, weights = self._whole, self.weights
        if isinstance(whole, Majority):  # members are searched on the rows that `counts` gives them
            region = replace(region, table=plain(region.table))
        if (weights == 1).all():
            return whole.search(region, labels, time_limit, minimise=minimise)
        if isinstance(whole, Forest):
            whole = replace(whole, values=whole.values * weights, base=whole.base * weights)
            return whole.search(region, labels, time_limit, minimise=minimise)
        search = whole.search(region, labels, time_limit, minimise=True)
        gaps = self._weighted(np.where(search.holds[:, None], search.gaps, 0), labels)
        return replace(search, holds=search.holds & beats(gaps, labels).all(axis=1), gaps=gaps)

    def _weighted(self, gaps: Floats, labels: Ints) -> Floats:
        """Lower bounds on weighted leads from those on plain ones; exact for two classes.

        Proof. Of n ballots, let the label have a and a rival b, with a - b >= g. Summed over the
        rivals, a >= (n + the sum of g) / classes. And b <= n - a, so also b <= (n - g) / 2.
        """
        own = np.arange(len(self.weights)) == labels[:, None]
        gaps, n = np.where(own, 0, gaps), len(self.numbers)
        fewest = np.ceil((n + gaps.sum(axis=1, keepdims=True)) / len(self.weights))
        most = np.minimum(n - fewest, np.floor((n - gaps) / 2))
        return np.where(own, 0, self.weights[labels, None] * fewest - self.weights * most)

    def check(self, schema: Schema, n_classes: int) -> None:
        require(isinstance(self.voters, Majority | StumpMajority), "a tally has no voters")
        self.voters.check(schema, n_classes)
        voters = self.voters.members if isinstance(self.voters, Majority) else self.voters.bias
        require_array(self.numbers, "numbers", np.int64, len(voters))
        require(np.diff(self.numbers, prepend=-1) > 0, "the members are out of order")
        require(isinstance(self.plan, Plan), "a tally has no plan")
        self.plan.check()
        require((self.numbers >= 0) & (self.numbers < self.plan.n_members), "no such member")
        require_array(self.weights, "weights", np.float64, n_classes)
        require((self.weights > 0) & (self.weights <= 1), "a weight is out of range")
