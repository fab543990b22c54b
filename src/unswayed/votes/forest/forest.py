"""A sum of trees as plain arrays: one form for prediction, verification and saving."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import Any

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.runtime.arrays import Array, Bools, Floats, Ints, require, require_array
from unswayed.threats import Region
from unswayed.votes.forest.fixed_point import FixedPoint, to_fixed_point
from unswayed.votes.forest.layout import Layout, lay_out
from unswayed.votes.forest.routing import sum_leaves
from unswayed.votes.forest.search import search_sum, sign_then_gap
from unswayed.votes.vote import Search, Vote

_NODE_TYPES = {
    "feature": np.int32,
    "threshold": np.float64,
    "left": np.int32,
    "right": np.int32,
    "missing_left": np.bool_,
    "category_set": np.int32,
}


@dataclass(frozen=True, eq=False)
class Forest(Vote):
    """Scores are `base` plus, for each tree, the row of `values` at the leaf that is reached.

    All trees share the node arrays. Each node has one parent, which stands before it.

    roots
        int32: each tree's first node.
    feature
        int32: the column that a node tests; -1 at a leaf.
    left, right
        int32: the children. At a leaf, `left` is its row of `values`.
    threshold, category_set, missing_left
        NaN goes left if `missing_left`. Where `category_set` (int32) is -1, a number goes left
        if `x <= threshold` in float64. Otherwise it is a row of `category_sets`, which holds the
        codes that go left (see `pack_categories`). Categorical columns are tested by sets only.
    values, base
        float64: (leaf values, classes) and (classes,).
    rounding
        For a copy of another library's model: an upper bound on how far its rounding can move
        the difference of two scores, counting ties that its last steps (a mean, a sigmoid) make.
    exact_on_grid
        `rounding` does not apply to a sum whose terms are all multiples of 2**-10.
    ties_to_higher
        A tie goes to the higher class, as in a model that predicts 1 when `score >= 0`.
    """

    roots: Ints
    feature: Ints
    threshold: Floats
    left: Ints
    right: Ints
    missing_left: Bools
    category_set: Ints
    values: Floats
    base: Floats
    category_sets: Array = field(default_factory=lambda: np.zeros((0, 1), np.uint8))
    rounding: float = 0.0
    exact_on_grid: bool = True
    ties_to_higher: bool = False

    @classmethod
    def constant(cls, scores: Floats) -> Forest:
        """One leaf that gives every row these scores."""
        nodes: dict[str, Any] = {name: np.zeros(1, dtype) for name, dtype in _NODE_TYPES.items()}
        nodes["feature"][0] = nodes["category_set"][0] = -1
        values = np.array([scores], np.float64)
        return cls(np.zeros(1, np.int32), values=values, base=np.zeros(len(scores)), **nodes)

    @property
    def is_ballot(self) -> bool:
        """Whether the scores are already one vote for the predicted class."""
        one_hot = np.array_equal(self.values, np.eye(len(self.base))[self.values.argmax(axis=1)])
        return len(self.roots) == 1 and one_hot and not self.base.any()

    @property
    def counts_votes(self) -> bool:
        """Whether the scores are small whole numbers from the trees alone, with the usual ties."""
        whole = (self.values == np.round(self.values).clip(-(2**20), 2**20)).all()
        return bool(whole) and not (self.base.any() or self.rounding or self.ties_to_higher)

    @classmethod
    def majority_of(cls, members: Sequence[Vote]) -> Vote | None:
        from unswayed.votes.forest.nested import NestedForest  # it builds on this class

        forests = [member for member in members if isinstance(member, Forest)]
        if len(forests) < len(members):
            return None
        if all(forest.is_ballot for forest in forests):
            return Forest.join(forests)  # not `cls`: ballots need no original to settle them
        if all(forest.counts_votes for forest in forests):
            return NestedForest(tuple(forests), len(forests[0].base))
        return None

    @classmethod
    def join(cls, forests: Sequence[Forest]) -> Forest:
        """The sum of forests that have no rounding and the usual tie rule."""
        shared = all(np.array_equal(forest.values, forests[0].values) for forest in forests)
        width = max(forest.category_sets.shape[1] for forest in forests)
        sizes = [len(forest.feature) for forest in forests]

        def starts(counts: list[int]) -> Ints:
            return (np.cumsum(counts) - counts).astype(np.int32)

        nodes: dict[str, Any] = {
            name: np.concatenate([getattr(f, name) for f in forests]) for name in _NODE_TYPES
        }
        split = nodes["feature"] >= 0
        node_start = np.repeat(starts(sizes), sizes)
        value_start = np.repeat(starts([0 if shared else len(f.values) for f in forests]), sizes)
        set_starts = starts([len(forest.category_sets) for forest in forests])
        nodes["left"] += np.where(split, node_start, value_start)
        nodes["right"] += node_start * split
        nodes["category_set"] += np.repeat(set_starts, sizes) * (nodes["category_set"] >= 0)
        sets = np.zeros((set_starts[-1] + len(forests[-1].category_sets), width), np.uint8)
        for forest, start in zip(forests, set_starts, strict=True):
            count, own_width = forest.category_sets.shape
            sets[start : start + count, :own_width] = forest.category_sets
        return cls(
            roots=np.concatenate(
                [f.roots + s for f, s in zip(forests, starts(sizes), strict=True)]
            ),
            values=forests[0].values if shared else np.concatenate([f.values for f in forests]),
            base=np.sum([forest.base for forest in forests], axis=0),
            category_sets=sets,
            **nodes,
        )

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self)

    @cached_property
    def _fixed(self) -> FixedPoint:
        return to_fixed_point(self)

    def __getstate__(self) -> dict[str, object]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def scores(self, table: Table) -> Floats:
        return sum_leaves(self.layout, self.values, self.base, table.points)

    def leads(self, table: Table, labels: Ints) -> Floats:
        doubt = self._fixed.base_doubt + self._fixed.doubts.max(initial=0)
        return super().leads(table, labels) - 2 * doubt / self._fixed.scale

    def predict(self, table: Table) -> Ints:
        scores = self.scores(table)
        if self.ties_to_higher:
            return len(self.base) - 1 - scores[:, ::-1].argmax(axis=1)
        return scores.argmax(axis=1)

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        search = partial(search_sum, self.layout, self._fixed)
        result = sign_then_gap(search, region, labels, time_limit, minimise)
        result.holds[region.table.rounded_twice()] = False  # an original may compare in float32
        return result

    def check(self, schema: Schema, n_classes: int) -> None:
        require_array(self.feature, "feature", np.int32, None)
        n_nodes = len(self.feature)
        for name, dtype in _NODE_TYPES.items():
            require_array(getattr(self, name), name, dtype, n_nodes)
        require_array(self.roots, "roots", np.int32, None)
        require_array(self.values, "values", np.float64, None, n_classes)
        require_array(self.base, "base", np.float64, n_classes)
        require_array(self.category_sets, "category_sets", np.uint8, None, None)
        require(np.abs(np.append(self.values, self.base)) < 1e100, "a leaf value is not finite")
        require(isinstance(self.rounding, float) and 0 <= self.rounding < 1e100, "bad rounding")
        flags = self.exact_on_grid, self.ties_to_higher
        require([isinstance(flag, bool) for flag in flags], "a forest's flag is not a Boolean")
        require((self.feature >= -1) & (self.feature < len(schema.columns)), "no such column")
        splits, leaves = np.flatnonzero(self.feature >= 0), self.left[self.feature < 0]
        require((leaves >= 0) & (leaves < len(self.values)), "a leaf has no value")
        children = np.stack([self.left[splits], self.right[splits]])
        require(children > splits, "a node stands before its parent")
        reached = np.sort(np.append(children, self.roots))
        require(np.array_equal(reached, np.arange(n_nodes)), "the nodes do not form trees")
        require(~np.isnan(self.threshold[splits]), "a threshold is NaN")
        sets, n_codes = self.category_set[splits], schema.n_codes[self.feature[splits]]
        require((sets >= -1) & (sets < len(self.category_sets)), "no such set of categories")
        require((sets >= 0) == (n_codes > 0), "a split does not suit its column's kind")
        require(n_codes <= 8 * self.category_sets.shape[1], "a set of categories is too short")


def pack_categories(goes_left: Bools) -> Array:
    """(sets, codes) Booleans as `Forest.category_sets`: code c is bit c % 8 of byte c // 8."""
    return np.packbits(goes_left, axis=1, bitorder="little")
