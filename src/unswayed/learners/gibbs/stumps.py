"""Stumps under a fixed prior, which needs no column's range.

The prior picks a column. On a numeric one it picks a threshold from the fixed scale, two different
labels for its sides and any label for missing values. On a categorical one it picks any label for
each code. All thresholds between two neighbouring training values make the same mistakes, so the
sum over them is exact: the training values say only where the sum is cut into pieces.
"""

from dataclasses import dataclass

import numpy as np

from unswayed.columns import Schema
from unswayed.estimator import Sample
from unswayed.learners.gibbs.drawn import DrawnTree, Split
from unswayed.learners.gibbs.mechanism import Posterior, check_beta, draw_index, draw_other
from unswayed.learners.gibbs.reach import column_ends
from unswayed.learners.gibbs.tallies import accumulate, tally_columns, weigh_pieces
from unswayed.runtime.arrays import Array, Floats, Ints, require, require_array
from unswayed.votes.mixtures import Decision, StumpMixture
from unswayed.votes.mixtures.columnwise import check_knots
from unswayed.votes.mixtures.logs import log_sum
from unswayed.votes.mixtures.scale import last_at_or_below, position

_CONSTANT_PRIOR = 0.01  # against 1 for each column; it keeps every class's weight above zero


@dataclass(frozen=True, eq=False)
class StumpPosterior(Posterior):
    """`starts` and `knots` are the mixture's. Tallies are (knots, ends, classes) counts of rows.

    The ends are the low and the high end of U(x), or x alone if nothing moves.
    """

    beta: float
    starts: Ints
    knots: Floats
    tallies: Ints
    class_sizes: Ints
    categorical: Array

    @classmethod
    def fit(cls, sample: Sample, beta: float) -> StumpPosterior:
        schema, n_classes = sample.table.schema, len(sample.classes)
        columns = tally_columns(*column_ends(sample), sample.labels, n_classes, schema.n_codes)
        knots, tallies = zip(*columns, strict=True)
        starts = np.cumsum([0, *map(len, knots)], dtype=np.int64)
        sizes = np.bincount(sample.labels, minlength=n_classes)
        tables = np.concatenate(knots), np.concatenate(tallies)
        return cls(beta, starts, *tables, sizes, schema.categorical)

    def mixture(self, decision: Decision) -> StumpMixture:
        shares = np.empty((len(self.knots), len(self.class_sizes)))
        for column in range(len(self.categorical)):
            self._fill(column, shares[self._rows(column)])
        first = shares[self._rows(0)]
        np.logaddexp(first, self._constants, out=first)
        return StumpMixture(decision, self.starts, self.knots, shares)

    def draw(self, rng: np.random.Generator, schema: Schema, classes: Array) -> DrawnTree:
        n_columns = len(self.categorical)
        column = int(draw_index(self.totals(), rng))
        root: Split | int
        if column >= n_columns:
            root = column - n_columns
        elif self.categorical[column]:
            root = self._draw_lookup(column, rng)
        else:
            root = self._draw_threshold(column, rng)
        return DrawnTree.of(root, schema, classes)

    def totals(self) -> Floats:
        """The log-weight of all of each column's stumps, and then of each constant."""
        totals = []
        for column, size in enumerate(np.diff(self.starts)):
            shares = np.empty((size, len(self.class_sizes)))
            self._fill(column, shares)
            totals.append(log_sum(shares[0]))
        return np.append(totals, self._constants)

    def check(self, schema: Schema, n_classes: int) -> None:
        check_beta(self.beta)
        check_knots(self.starts, self.knots, len(schema.columns))
        require_array(self.tallies, "tallies", np.int32, len(self.knots), None, n_classes)
        require_array(self.class_sizes, "class_sizes", np.int64, n_classes)
        require(self.tallies.shape[1] in (1, 2), "rows have one end or two")
        require(np.array_equal(self.categorical, schema.categorical), "a column changed its kind")
        sizes = np.diff(self.starts) - 3
        require(np.where(schema.categorical, sizes == schema.n_codes, sizes >= 0), "too few knots")

    @property
    def _constants(self) -> Floats:
        prior = self._column_prior + np.log(_CONSTANT_PRIOR / len(self.class_sizes))
        return self.beta * self.class_sizes + prior

    @property
    def _column_prior(self) -> float:
        return -np.log(len(self.categorical))

    def _rows(self, column: int) -> slice:
        return slice(self.starts[column], self.starts[column + 1])

    def _fill(self, column: int, shares: Floats) -> None:
        knots, tallies = self.knots[self._rows(column)], self.tallies[self._rows(column)]
        if self.categorical[column]:
            labels = self.beta * tallies[:, 0] - np.log(len(self.class_sizes))
            slots = log_sum(labels, axis=1)
            shares[:] = self._column_prior + slots.sum() + (labels - slots[:, None])
        else:
            missing = self.beta * tallies[-1, 0] - np.log(len(self.class_sizes))
            accumulate(
                weigh_pieces(knots, tallies, self.beta), missing + self._column_prior, shares
            )

    def _draw_lookup(self, column: int, rng: np.random.Generator) -> Split | int:
        labels = draw_index(self.beta * self.tallies[self._rows(column), 0], rng)
        root: Split | int = int(labels[-1])
        for label in np.setdiff1d(labels[1:-2], labels[-1]).tolist():
            root = Split(column, labels[1:-2] == label, label, root)
        return root

    def _draw_threshold(self, column: int, rng: np.random.Generator) -> Split:
        knots, tallies = self.knots[self._rows(column)], self.tallies[self._rows(column)]
        lefts = weigh_pieces(knots, tallies, self.beta)[:, 0]
        piece, left = divmod(int(draw_index(lefts.ravel(), rng)), lefts.shape[1])
        right = draw_other(self.beta * tallies[piece + 1 : -1, 0].sum(axis=0), left, rng)
        threshold = last_at_or_below(
            rng.uniform(position(knots[piece]), position(knots[piece + 1]))
        )
        missing = int(draw_index(self.beta * tallies[-1, 0], rng))
        return Split(column, np.inf, Split(column, threshold, left, right), missing)
