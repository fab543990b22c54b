"""The majority of many linear models, or a majority of such majorities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.runtime.arrays import Bools, Floats, Ints, require, require_array
from unswayed.threats import Region
from unswayed.votes.counting import beats, certain, counted_gaps, spare
from unswayed.votes.forest import Forest
from unswayed.votes.halfspaces import kernels
from unswayed.votes.halfspaces.attack import attack
from unswayed.votes.halfspaces.terms import Space, check_weights, chunks, term_starts
from unswayed.votes.halfspaces.witnesses import draw_in, strengths
from unswayed.votes.trimming import trim
from unswayed.votes.vote import Search, Vote
lazy from unswayed.votes.halfspaces.exact import settle  # scipy.optimize is slow to import


@dataclass(frozen=True, eq=False)
class LinearMajority(Vote):
    """Each group of members casts one ballot, for the class that most of its members predict.

    weights
        float64 (terms, members, classes): each member as in `LinearScores`.
    groups
        int64: each group's first member. In a plain majority, every member is a group.
    """

    weights: Floats
    groups: Ints

    @classmethod
    def majority_of(cls, members: Sequence[Vote]) -> Vote | None:
        given = [getattr(member, "linear_members", lambda: None)() for member in members]
        shape = next((stack.shape for stack in given if stack is not None), None)
        if shape is None:
            return None
        stacks = []
        for member, stack in zip(members, given, strict=True):
            if stack is None:
                winner = _constant_winner(member)
                if winner is None:
                    return None
                stack = np.zeros((shape[0], 1, shape[2]))
                stack[-1, 0, winner] = 1
            stacks.append(stack)
        sizes = np.array([stack.shape[1] for stack in stacks], np.int64)
        return cls(np.concatenate(stacks, axis=1), np.cumsum(sizes) - sizes)

    def linear_members(self) -> Floats | None:
        """The members that form one group of an outer majority, unless this one has groups."""
        return None if self.nested else self.weights

    @property
    def nested(self) -> bool:
        return len(self.groups) < self.weights.shape[1]

    def scores(self, table: Table) -> Floats:
        return self.counts(table.schema, table.points)

    def counts(self, schema: Schema, points: Floats) -> Floats:
        """`scores` at bare points."""
        counts = np.empty((len(points), self.weights.shape[2]))
        for rows in chunks(len(points), self.weights[0].size):
            counts[rows] = self.tally(self.member_scores(schema, points[rows]))
        return counts

    def member_scores(self, schema: Schema, points: Floats) -> Floats:
        weights = np.ascontiguousarray(self.weights)
        return kernels.sum_terms(weights, term_starts(schema), schema.categorical, points)

    def group_options(self, possible: Bools) -> Bools:
        """The ballots that groups may cast, from the (rows, members, classes) that members may."""
        if not self.nested:
            return possible
        fewest = np.add.reduceat(certain(possible), self.groups, axis=1, dtype=np.int64)
        most = np.add.reduceat(possible, self.groups, axis=1, dtype=np.int64)
        leaders = fewest.argmax(axis=2)
        options = ~beats(fewest.max(axis=2, keepdims=True) - most, leaders)
        np.put_along_axis(options, leaders[..., None], True, axis=2)
        return options

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        """Count the members that cannot change, attack, and give what is left to a solver."""
        result = Search.undecided(region, self.weights.shape[2])
        for rows in chunks(len(region), self.weights[0].size + len(self.weights)):
            part = self._search_chunk(region.take(rows), labels[rows], time_limit, minimise)
            result.holds[rows], result.gaps[rows] = part.holds, part.gaps
            result.found[rows], result.points[rows] = part.found, part.points
        return result

    def check(self, schema: Schema, n_classes: int) -> None:
        check_weights(self.weights, schema, None, n_classes)
        require_array(self.groups, "groups", np.int64, None)
        ends = np.append(self.groups, self.weights.shape[1])
        require(len(self.groups) and ends[0] == 0, "a majority has no first group")
        require(ends[:-1] < ends[1:], "a group has no members")

    def tally(self, member_scores: Floats) -> Floats:
        """(rows, classes) ballots, from (rows, members, classes) scores."""
        n_rows, _, n_classes = member_scores.shape
        winners = member_scores.argmax(axis=2)
        if self.nested:
            ballots = winners[..., None] == np.arange(n_classes)
            winners = np.add.reduceat(ballots, self.groups, axis=1, dtype=np.int64).argmax(axis=2)
        cells = (winners + n_classes * np.arange(n_rows)[:, None]).ravel()
        return np.bincount(cells, minlength=n_rows * n_classes).reshape(n_rows, -1).astype(float)

    def _search_chunk(
        self, region: Region, labels: Ints, time_limit: float, minimise: bool
    ) -> Search:
        schema = region.table.schema
        leaders = self.member_scores(schema, region.points).argmax(axis=2)
        rounding = kernels.Rounding.of_own(len(schema.columns))
        weights = np.ascontiguousarray(self.weights)
        possible = ~beats(
            kernels.lowest_gaps(weights, Space.of(region), leaders, rounding), leaders
        )
        np.put_along_axis(possible, leaders[..., None], True, axis=2)
        options = self.group_options(possible)
        gaps = counted_gaps(certain(options).sum(axis=1), options.sum(axis=1), labels)
        # A rival matters while its gap may be below this: a loss or, to minimise, the least seen.
        points, seen = attack(self, region, labels, possible, gaps, minimise)
        goal = seen if minimise else np.zeros(len(region))
        if region.norm != 2 and time_limit > 0:
            for row in np.flatnonzero((seen >= 0) & (spare(gaps, labels).min(axis=1) < goal)):
                own = region.take(np.array([row]))
                point = settle(
                    self, own, labels[row], possible[row], gaps[row], goal[row], time_limit
                )
                if point is not None:
                    points[row], seen[row] = point, -1
        found = seen < 0
        points[~found] = region.points[~found]
        x, lost = region.points[found], labels[found]

        def loses(rows: Ints, moved: Floats) -> Bools:
            return self.counts(schema, moved).argmax(axis=1) != lost[rows]

        near = draw_in(points[found], x, loses)
        points[found] = trim(near, x, strengths(self.weights, schema, near - x), loses)
        return Search(spare(gaps, labels).min(axis=1) >= 0, gaps, found, points)


def _constant_winner(member: Vote) -> int | None:
    if not isinstance(member, Forest) or member.rounding or (member.feature >= 0).any():
        return None
    nothing = Table(Schema(), np.empty((1, 0)), np.empty(0, bool), None)
    return int(member.predict(nothing)[0])
