"""All trees of depth 1 or 2 on a grid, summed by dynamic programming.

A row counts as right when all of its U(x) meets one leaf, and that leaf has its label. Given the
root, the two subtrees then see separate rows, so the sum over trees is a sum over roots of a
product of two sums over stumps. Sibling leaves differ in label; test 0 makes a node a leaf.
"""

from dataclasses import dataclass

import numpy as np

from unswayed.columns import Schema
from unswayed.estimator import Sample
from unswayed.learners.gibbs.drawn import DrawnTree, Split
from unswayed.learners.gibbs.grid import Grid
from unswayed.learners.gibbs.mechanism import Posterior, check_beta, draw_index, draw_other
from unswayed.learners.gibbs.reach import column_ends
from unswayed.runtime.arrays import Array, Floats, Ints, require, require_array
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.votes.mixtures import Decision, GridMixture
from unswayed.votes.mixtures.logs import log_sum, weigh_splits

MAX_PAIR_WEIGHTS = 2**24
_CELLS_PER_CHUNK = 1 << 20


def tests_that_fit(n_columns: int, n_classes: int) -> int:
    """How many tests each column can have at depth 2, besides the one for missing values."""
    return int(np.sqrt(MAX_PAIR_WEIGHTS / n_classes) / 2 - 1) // n_columns - 1


@dataclass(frozen=True, eq=False)
class TreePosterior(Posterior):
    """Side t is passing test t, and side t + len(grid) is failing it.

    counts
        (parent sides, sides, classes): the rows that lie wholly on both. At depth 1 the only
        parent is the whole table.
    """

    beta: float
    grid: Grid
    counts: Ints
    n_columns: int

    @classmethod
    def fit(cls, sample: Sample, beta: float, grid: Grid, depth: int) -> TreePosterior:
        low, high = column_ends(sample)
        n_sides, tests = 2 * len(grid), np.arange(len(grid))
        counts = np.zeros((len(sample.classes), n_sides if depth == 2 else 1, n_sides), np.int32)
        for label, class_counts in enumerate(counts):
            rows = np.flatnonzero(sample.labels == label)
            for chunk in np.array_split(rows, 1 + len(rows) * len(grid) // _CELLS_PER_CHUNK):
                stop_if_cancelled()
                lows = low[chunk].take(grid.columns, axis=1)
                highs = lows if low is high else high[chunk].take(grid.columns, axis=1)
                sides = grid.sides(lows, highs, tests).astype(np.float32)  # exact below 2**24 rows
                both = sides.T @ sides if depth == 2 else sides.sum(axis=0)
                class_counts += both.astype(np.int32)
        narrowest = np.min_scalar_type(counts.max())  # these are most of a model's size
        return cls(beta, grid, counts.transpose(1, 2, 0).astype(narrowest, "C"), low.shape[1])

    def mixture(self, decision: Decision) -> GridMixture:
        knots = [self.grid.knots(column) for column in range(self.n_columns)]
        layout = np.cumsum([0, *map(len, knots)], dtype=np.int64), np.concatenate(knots)
        cells, leaves = self._sides_of_cells(knots), self._leaves()
        if len(leaves) == 1:
            return GridMixture(decision, *layout, _gather(leaves[0], cells))
        leaves += self._rest_of_tree(self._subtrees(leaves))[:, None, None]
        table = _gather(np.ascontiguousarray(_gather(leaves, cells).swapaxes(0, 1)), cells)
        shares = np.ascontiguousarray(table.diagonal().T)
        pairs = np.logaddexp(table, table.swapaxes(0, 1)) - np.log(2)
        return GridMixture(decision, *layout, shares, np.ascontiguousarray(pairs))

    def draw(self, rng: np.random.Generator, schema: Schema, classes: Array) -> DrawnTree:
        leaves, grid, n_tests = self._leaves(), self.grid, len(self.grid)

        def node(test: int, passed: Split | int, failed: Split | int) -> Split | int:
            column, above, upto = (a[test] for a in (grid.columns, grid.above, grid.upto))
            codes = np.arange(schema.n_codes[column])
            goes_left = (above < codes) & (codes <= upto) if len(codes) else upto
            return Split(column, goes_left, passed, failed) if test else passed

        def stump(parent: int) -> Split | int:
            test, label = divmod(
                int(draw_index(leaves[parent, :n_tests].ravel(), rng)), len(classes)
            )
            other = draw_other(self.beta * self.counts[parent, test + n_tests], label, rng)
            return node(test, label, other)

        if len(leaves) == 1:
            return DrawnTree.of(stump(0), schema, classes)
        root = int(draw_index(self.totals(), rng))
        return DrawnTree.of(node(root, stump(root), stump(root + n_tests)), schema, classes)

    def totals(self) -> Floats:
        """At depth 2, the log-weight of all the trees with each root."""
        subtrees = self._subtrees(self._leaves())
        return (subtrees + self._rest_of_tree(subtrees))[: len(self.grid)]

    def check(self, schema: Schema, n_classes: int) -> None:
        check_beta(self.beta)
        require(isinstance(self.grid, Grid), "the trees have no grid")
        self.grid.check(schema)
        whole = isinstance(self.counts, np.ndarray) and self.counts.dtype.kind in "iu"
        require(whole, "counts are not whole numbers")
        require_array(self.counts, "counts", self.counts.dtype, None, 2 * len(self.grid), n_classes)
        require(len(self.counts) in (1, 2 * len(self.grid)), "counts has the wrong shape")
        require(self.n_columns == len(schema.columns), "the grid has other columns")

    def _leaves(self) -> Floats:
        """Like `counts`: the log-weight of the parent's stumps that give this side this label."""
        right, n_classes = self.beta * self.counts, self.counts.shape[2]
        across = np.roll(right, len(self.grid), axis=1)
        leaves = weigh_splits(right.reshape(-1, n_classes), across.reshape(-1, n_classes))
        leaves = leaves.reshape(right.shape)
        leaves += np.tile(self.grid.log_prior, 2)[:, None] - np.log(n_classes)
        return leaves

    def _subtrees(self, leaves: Floats) -> Floats:
        """For each parent side, the log-weight of all its stumps."""
        return log_sum(leaves[:, : len(self.grid)].reshape(len(leaves), -1), axis=1)

    def _rest_of_tree(self, subtrees: Floats) -> Floats:
        """For each parent side, the root's prior and the subtrees on its other side."""
        return np.tile(self.grid.log_prior, 2) + np.roll(subtrees, len(self.grid))

    def _sides_of_cells(self, knots: list[Floats]) -> list[Ints]:
        """For each cell of each column, the sides of that column's tests that it lies on."""
        cells = []
        for column, ends in enumerate(knots):
            tests = np.flatnonzero(self.grid.columns == column)
            sides = np.append(tests, tests + len(self.grid))
            cells += [sides[on] for on in self.grid.sides(ends[:, None], ends[:, None], tests)]
        return cells


def _gather(by_side: Floats, cells: list[Ints]) -> Floats:
    """Sum the first axis over each cell's sides. A column without tests gets no weight."""
    by_cell = np.full((len(cells), *by_side.shape[1:]), -1e99)
    for cell, sides in enumerate(cells):
        if len(sides):
            by_cell[cell] = log_sum(by_side[sides])
    return by_cell
