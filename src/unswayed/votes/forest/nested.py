"""A majority of majorities of trees, never flattened."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from unswayed.columns import Schema
from unswayed.runtime.arrays import Array, Bools, Floats, Ints, require
from unswayed.threats import Region
from unswayed.votes.forest.branching import NOTHING, RUN
from unswayed.votes.forest.forest import Forest
from unswayed.votes.forest.nested_branching import Groups, advance
from unswayed.votes.forest.pruning import Pruned
from unswayed.votes.forest.search import blocks_of_rows, keep_time, open_domain, sign_then_gap
from unswayed.votes.majority import Majority
from unswayed.votes.trimming import trim
from unswayed.votes.vote import Search


@dataclass(frozen=True, eq=False)
class NestedForest(Majority):
    """A `Majority` whose members are forests that count votes, verified as a whole."""

    @cached_property
    def _forests(self) -> Sequence[Forest]:
        return [member for member in self.members if isinstance(member, Forest)]

    @cached_property
    def _pooled(self) -> Forest:
        return Forest.join(self._forests)

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        result = sign_then_gap(self._search, region, labels, time_limit, minimise)
        found, tested = np.flatnonzero(result.found), self._pooled.feature

        def loses(rows: Ints, points: Floats) -> Bools:
            return self.predict(replace(region.table, points=points)) != labels[found[rows]]

        uses = np.bincount(tested[tested >= 0], minlength=region.points.shape[1]).astype(float)
        result.points[found] = trim(result.points[found], region.points[found], uses, loses)
        return result

    def _search(self, region: Region, labels: Ints, seconds: Array, minimise: bool) -> Search:
        layout = self._pooled.layout
        domain = open_domain(layout, region)
        ends = np.cumsum([len(forest.roots) for forest in self._forests])
        groups = Groups.allocate(ends, self._pooled.values, len(layout.nodes), len(layout.cuts))
        scratch = Pruned.allocate(len(layout.nodes)), Pruned.allocate(len(layout.nodes))
        result = Search.undecided(region, self.n_classes)
        for block, rows in blocks_of_rows(region, labels, domain, result):
            runs = np.zeros(1, RUN)
            runs["minimise"] = minimise
            step = partial(advance, runs, layout.nodes, groups, rows, domain, *scratch)
            keep_time(step, runs[0], seconds[block], rows, domain)
            margins = rows.gaps[:, :1]
            result.found[block] = rows.found != NOTHING
            result.holds[block] = (margins[:, 0] >= 0) & ~result.found[block]
            result.gaps[block] = margins + (np.arange(self.n_classes) < rows.labels[:, None])
        return result

    def check(self, schema: Schema, n_classes: int) -> None:
        super().check(schema, n_classes)
        plain = [isinstance(member, Forest) and member.counts_votes for member in self.members]
        require(plain, "a member of a nested forest does not count votes")
