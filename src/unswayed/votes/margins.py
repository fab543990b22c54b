"""A sum of one-column step functions, measured against the length of each row's features."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.runtime.arrays import Floats, Ints, require, require_array
from unswayed.threats import Region
from unswayed.votes.forest import Forest
from unswayed.votes.stumps import Stumps
from unswayed.votes.vote import Search, Vote

_CELLS_PER_BLOCK = 1 << 20
_ROUNDED_UP = 1 + 1e-9


@dataclass(frozen=True, eq=False)
class Ruler:
    """Bounds the length of a row's features: `(answers - centre) @ basis`, then `constant`."""

    stumps: Stumps
    centre: Floats
    basis: Floats
    constant: float

    @classmethod
    def unit(cls) -> Ruler:
        """Every row has length 1."""
        return cls(Stumps.none(), np.empty(0), np.empty((0, 0)), 1.0)

    def lengths(self, points: Floats) -> Floats:
        squares = [
            np.square((self.stumps.answers(points[rows]) - self.centre) @ self.basis).sum(axis=1)
            for rows in self._blocks(len(points))
        ]
        return self._root(squares)

    def longest(self, region: Region) -> Floats:
        """An upper bound on the length anywhere in each row's region.

        Proof. A point of the region changes the row's answers a by a vector v, which is 1 - 2a
        at some unsettled stumps and 0 elsewhere. With f the row's features and B the basis, the
        squared length grows by 2 v.Bf + |vB|^2, and |vB|^2 is at most the squared spectral norm
        of B times the count of changed stumps. So each stump adds at most its own share.
        """
        squares = []
        for rows in self._blocks(len(region)):
            answers = self.stumps.answers(region.points[rows])
            features = (answers - self.centre) @ self.basis
            shares = np.where(answers, -2, 2) * (features @ self.basis.T) + self._stretch
            growth = np.maximum(shares, 0) * self.stumps.unsettled(region.take(rows))
            squares.append(np.square(features).sum(axis=1) + growth.sum(axis=1))
        return self._root(squares)

    @cached_property
    def _stretch(self) -> float:
        return float(np.linalg.eigvalsh(self.basis.T @ self.basis).max(initial=0.0))

    def _blocks(self, n_rows: int) -> list[Ints]:
        n_blocks = 1 + n_rows * len(self.stumps) // _CELLS_PER_BLOCK
        return np.array_split(np.arange(n_rows), n_blocks)

    def _root(self, squares: list[Floats]) -> Floats:
        return np.sqrt(np.concatenate(squares) + self.constant**2) * _ROUNDED_UP

    def check(self, schema: Schema) -> None:
        require(isinstance(self.stumps, Stumps), "a ruler has no stumps")
        self.stumps.check(schema)
        require_array(self.centre, "centre", np.float64, len(self.stumps))
        require_array(self.basis, "basis", np.float64, len(self.stumps), None)
        require(self.basis.shape[1] <= len(self.stumps), "a basis is too wide")
        require(np.abs(np.append(self.basis, self.centre)) < 1e50, "a basis is not finite")
        require(isinstance(self.constant, float) and 0 < self.constant < 1e50, "bad constant")


@dataclass(frozen=True, eq=False)
class Margins(Vote):
    """The scores of `sums` over the row's length. Gaps are reported less `slack`."""

    sums: Forest
    ruler: Ruler
    slack: float

    def scores(self, table: Table) -> Floats:
        return self.sums.scores(table) / self.ruler.lengths(table.points)[:, None]

    def predict(self, table: Table) -> Ints:
        return self.sums.predict(table)

    def leads(self, table: Table, labels: Ints) -> Floats:
        return self._measured(self.sums.leads(table, labels), self.ruler.lengths(table.points))

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        search = self.sums.search(region, labels, time_limit, minimise=minimise)
        return replace(search, gaps=self._measured(search.gaps, self.ruler.longest(region)))

    def _measured(self, gaps: Floats, lengths: Floats) -> Floats:
        return gaps / lengths[:, None] - self.slack

    def check(self, schema: Schema, n_classes: int) -> None:
        require(isinstance(self.sums, Forest) and isinstance(self.ruler, Ruler), "bad margins")
        require(isinstance(self.slack, float) and 0 <= self.slack < np.inf, "bad slack")
        self.sums.check(schema, n_classes)
        self.ruler.check(schema)
