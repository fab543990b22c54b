"""A mixture whose weight is a sum of one share for each column."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.runtime.arrays import Floats, Ints, require, require_array
from unswayed.threats import Region
from unswayed.votes.halfspaces.terms import chunks
from unswayed.votes.mixtures.boxes import Boxes, Extremes
from unswayed.votes.mixtures.branching import search_boxes
from unswayed.votes.mixtures.logs import log_sum
from unswayed.votes.mixtures.mixture import Mixture
from unswayed.votes.vote import Search


@dataclass(frozen=True, eq=False)
class ColumnMixture(Mixture):
    """Subclasses bound the shares over boxes; prediction and search both follow from that."""

    @abstractmethod
    def extremes(self, boxes: Boxes) -> Extremes:
        """Bounds on each column's share, which are exact for a box that has no cut left."""

    def log_weights(self, table: Table) -> Floats:
        return self.log_weights_at(table.points)

    def log_weights_at(self, points: Floats) -> Floats:
        log_weights = np.empty((len(points), self.n_classes))
        for rows in self.chunks(points):
            log_weights[rows] = log_sum(self.extremes(Boxes.at(points[rows])).least, axis=1)
        return log_weights

    def chunks(self, points: Floats) -> Iterator[Ints]:
        """Runs of rows that bound memory, and that end promptly even if all pairs are read."""
        return chunks(
            len(points), (points.shape[1] + 32) ** 2 + 16 * points.shape[1] * self.n_classes
        )

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        return search_boxes(self, region, labels, time_limit, minimise)


@dataclass(frozen=True, eq=False)
class KnotMixture(ColumnMixture):
    """Column j owns the rows `starts[j]:starts[j + 1]` of `knots` and of `shares`.

    knots
        A column's knots increase to infinity, and end with a NaN that stands for missing.
    shares
        (knots, classes): the logarithm of the column's share of each class's weight.
    """

    starts: Ints
    knots: Floats
    shares: Floats

    def check(self, schema: Schema, n_classes: int) -> None:
        super().check(schema, n_classes)
        check_knots(self.starts, self.knots, len(schema.columns))
        require_array(self.shares, "shares", np.float64, len(self.knots), n_classes)
        require(np.abs(self.shares) < 1e100, "a weight is not finite")


@dataclass(frozen=True, eq=False)
class UnionMixture(ColumnMixture):
    """Two classes of hypotheses together: their weights add."""

    first: KnotMixture
    second: KnotMixture

    def extremes(self, boxes: Boxes) -> Extremes:
        one, other = self.first.extremes(boxes), self.second.extremes(boxes)
        each = np.arange(len(boxes.low))
        heavier = one.most[each, :, boxes.rivals] > other.most[each, :, boxes.rivals]
        return Extremes(
            np.logaddexp(one.least, other.least),
            np.logaddexp(one.most, other.most),
            np.where(heavier, one.points, other.points),
            np.where(heavier, one.margins, other.margins),
            np.where(np.isnan(other.cuts) | heavier & ~np.isnan(one.cuts), one.cuts, other.cuts),
        )

    def check(self, schema: Schema, n_classes: int) -> None:
        super().check(schema, n_classes)
        for part in self.first, self.second:
            require(isinstance(part, KnotMixture), "a part of a union is malformed")
            part.check(schema, n_classes)


def check_knots(starts: Ints, knots: Floats, n_columns: int) -> None:
    require_array(starts, "starts", np.int64, n_columns + 1)
    require_array(knots, "knots", np.float64, None)
    require((starts >= 0) & (starts <= len(knots)), "a column has no knots")
    require(n_columns and starts[0] == 0 and starts[-1] == len(knots), "a knot has no column")
    require(np.diff(starts) >= 2, "a column has too few knots")
    require(np.array_equal(np.flatnonzero(np.isnan(knots)), starts[1:] - 1), "a knot is NaN")
    require(knots[starts[1:] - 2] == np.inf, "a column's knots stop short")
    require(~(knots[:-1] >= knots[1:]), "a column's knots do not increase")
