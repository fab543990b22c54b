"""Which members a row trains, and the radius that follows.

A row's bucket is a hash of its cells, its label, and how many identical rows came before it.
Identical rows are interchangeable, so inserting or deleting one changes the contents of exactly
one bucket, while a table full of duplicates still fills them all. A bucket trains `spread`
members, so one edit changes at most that many ballots.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unswayed.columns import Table
from unswayed.learners.row_hash import content_order, hash_words
from unswayed.runtime.arrays import Array, Floats, Ints, require
from unswayed.runtime.limits import refuse_above

MAX_MEMBERS = 2_000_000
MAX_SPREAD = 255
MAX_SPREAD_ROWS = 50_000_000


@dataclass(frozen=True)
class Plan:
    """`n_partitions * spread` buckets and as many members; bucket b trains b + each offset."""

    n_partitions: int
    spread: int
    seed: int

    @property
    def n_members(self) -> int:
        return self.n_partitions * self.spread

    @cached_property
    def offsets(self) -> Ints:
        """Scattered, so that the members of one bucket share few others."""
        if self.spread == 1:
            return np.zeros(1, np.int64)
        return np.argsort(self.member_seeds(np.arange(self.n_members)), stable=True)[: self.spread]

    def check(self) -> None:
        counts = self.n_partitions, self.spread
        require([type(n) is int for n in (*counts, self.seed)], "a plan holds a fraction")
        require(min(counts) > 0 and 0 <= self.seed < 2**32, "a plan is out of range")
        refuse_above(MAX_SPREAD, self.spread, "members for each row", "Lower spread.")
        refuse_above(MAX_MEMBERS, self.n_members, "members", "Lower budget or n_partitions.")

    def member_seeds(self, members: Ints) -> Ints:
        """Seeds below 2**32, from the model's seed and the member's number alone."""
        return hash_words(members.astype(np.uint64)[:, None], self.seed) >> 32

    def deal(self, table: Table, labels: Ints, classes: Array) -> tuple[Ints, Ints]:
        """Pairs of a row and a member that it trains, by member and then by the row's content."""
        if self.spread > 1:
            size = len(table) * self.spread
            refuse_above(MAX_SPREAD_ROWS, size, "rows times spread", "Lower spread.")
        order, hashes, copies = content_order(table, labels, classes, self.seed)
        buckets = hash_words(np.column_stack([hashes, copies]), self.seed) % self.n_members
        members = ((buckets.astype(np.int64)[:, None] + self.offsets) % self.n_members).ravel()
        by_member = np.argsort(members, stable=True)
        return order[by_member // self.spread], members[by_member]

    def radii(self, ballots: Ints, labels: Ints, weights: Floats) -> Floats:
        """Finite Aggregation's radius, from (rows, members) ballots in which -1 abstains.

        Proof. At worst a changed member turns to the rival. That costs the lead the label's
        weight if it voted for the label, and the rival's weight unless it voted for the rival.
        A bucket's power is that cost summed over its members, and r edits reach at most r
        buckets, so the label survives while the r greatest powers leave it a winning lead.
        Weights are multiples of 2**-30, so sums are exact up to 2**23, which no lead reaches.
        """
        radius = np.full(len(labels), np.inf)
        loyal = ballots == labels[:, None]
        own = weights[labels, None]
        lost = own * self._by_bucket(loyal)
        for shift in range(1, len(weights)):
            rivals = (labels + shift) % len(weights)
            opposed, other = ballots == rivals[:, None], weights[rivals, None]
            lead = own * loyal.sum(1, keepdims=True) - other * opposed.sum(1, keepdims=True)
            powers = lost + other * self._by_bucket(~opposed)
            damage = np.sort(powers, axis=1)[:, ::-1].cumsum(axis=1)
            survives = np.where((labels < rivals)[:, None], damage <= lead, damage < lead)
            radius = np.minimum(radius, survives.sum(axis=1))
        return radius

    def _by_bucket(self, marked: Ints) -> Ints:
        """For each row and bucket, how many of the bucket's members are marked."""
        twice, counts = np.tile(marked.view(np.uint8), 2), np.zeros(marked.shape, np.uint8)
        for offset in self.offsets:
            counts += twice[:, offset : offset + self.n_members]
        return counts
