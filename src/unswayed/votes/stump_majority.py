"""A majority of members that each add up weighted stumps."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.runtime.arrays import Array, Bools, Floats, Ints, require, require_array
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.threats import Region
from unswayed.votes.counting import beats
from unswayed.votes.stumps import Stumps
from unswayed.votes.vote import Search, Vote

_ROWS_PER_BLOCK = 1024
_MOST_CELLS = 1 << 13


@dataclass(frozen=True, eq=False)
class StumpMajority(Vote):
    """A class's score is the number of members that predict it.

    Member i has the stumps `starts[i]:starts[i + 1]`. It scores class 0 as 0, and class c as
    `bias[i, c - 1]` plus `weights[s, c - 1]` for each stump s that says yes. These are int32, and
    so are their sums, which are thus exact.
    """

    stumps: Stumps
    starts: Ints
    weights: Ints
    bias: Ints

    @classmethod
    def join(cls, parts: Sequence[StumpMajority]) -> StumpMajority:
        """All the parts' members, in order."""
        if len(parts) == 1:
            return parts[0]
        fields = zip(*((p.stumps.column, p.stumps.low, p.stumps.high) for p in parts), strict=True)
        return cls(
            Stumps(*map(np.concatenate, fields)),
            np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)])),
            np.concatenate([part.weights for part in parts]),
            np.concatenate([part.bias for part in parts]),
        )

    @property
    def n_classes(self) -> int:
        return self.bias.shape[1] + 1

    def ballots(self, points: Floats) -> Ints:
        """(members, rows): the class that each member predicts."""
        stop_if_cancelled()
        low, high = self._ends
        columns = np.empty(points.shape[::-1], low.dtype)
        _round_up(points, columns)
        return _cast(columns, self.stumps.column, low, high, self.starts, self.weights, self.bias)

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        """The stumps' ends in float32, which is twice as fast, if that changes none of them."""
        ends = self.stumps.low, self.stumps.high
        with np.errstate(over="ignore"):
            narrow = ends[0].astype(np.float32), ends[1].astype(np.float32)
        return narrow if all(map(np.array_equal, ends, narrow, strict=True)) else ends

    def scores(self, table: Table) -> Floats:
        return np.vstack([self.counts(table.points[rows]) for rows in _blocks(len(table))])

    def counts(self, points: Floats) -> Floats:
        """(rows, classes): the ballots for each class."""
        return _count(self.ballots(points), self.n_classes).T.astype(np.float64)

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        """Exact where a region has few cells; elsewhere each member is bounded by itself."""
        result = Search.undecided(region, self.n_classes)
        for label in np.unique(labels):
            leads = _Leads(self, label)
            for row in np.flatnonzero(labels == label):
                stop_if_cancelled()
                gaps, witness = leads.search(region.take(np.array([row])), time_limit, minimise)
                result.holds[row], result.gaps[row] = beats(gaps, label).all(), gaps
                if witness is not None:
                    result.found[row], result.points[row] = True, witness
        return result

    def check(self, schema: Schema, n_classes: int) -> None:
        require(isinstance(self.stumps, Stumps), "a majority of stumps has none")
        self.stumps.check(schema)
        require_array(self.weights, "weights", np.int32, len(self.stumps), n_classes - 1)
        require_array(self.bias, "bias", np.int32, None, n_classes - 1)
        require_array(self.starts, "starts", np.int64, len(self.bias) + 1)
        require((self.starts >= 0) & (self.starts <= len(self.stumps)), "no such stump")
        require(np.diff(self.starts) >= 0, "members' stumps are out of order")
        sizes = _by_member(np.abs(self.weights.astype(np.int64)), self.starts)
        require(sizes + np.abs(self.bias.astype(np.int64)) < 2**31, "a member's score overflows")


class _Leads:
    """Each member's score for one label minus its score for each class."""

    def __init__(self, vote: StumpMajority, label: Any) -> None:
        weights, bias = (np.pad(part, ((0, 0), (1, 0))) for part in (vote.weights, vote.bias))
        self.vote, self.label = vote, label
        self.weights = np.subtract(weights[:, [label]], weights, dtype=np.int64)
        self.bias = np.subtract(bias[:, [label]], bias, dtype=np.int64)
        least, most = (
            bias + _by_member(f(weights, 0), vote.starts) for f in (np.minimum, np.maximum)
        )
        self.may_win = most >= least.max(axis=1, keepdims=True)  # anywhere at all

    def search(
        self, region: Region, seconds: float, minimise: bool
    ) -> tuple[Floats, Floats | None]:
        """For the region of one row: proven gaps, and a point that loses if one is found."""
        deadline, stumps = time.thread_time() + seconds, self.vote.stumps
        unsettled = stumps.unsettled(region)[0]
        bound = self._bound(stumps.answers(region.points)[0], unsettled)
        if not minimise and beats(bound, self.label).all():
            return bound, None
        cells = stumps.take(unsettled).cells(region)
        complete = math.prod(map(len, cells.values())) <= _MOST_CELLS
        if complete:
            settings = np.array(list(product(*cells.values())))
        else:
            settings = self._greedy(cells, unsettled, bound)
        gaps = np.full(len(bound), np.inf)
        for block in _blocks(len(settings)):
            if time.thread_time() > deadline:
                return bound, None
            points = region.points.repeat(len(settings[block]), axis=0)
            points[:, list(cells)] = settings[block]
            points = points[region.covers(points)]
            sure, counts = region.contains(points), self.vote.counts(points)
            leads = counts[:, [self.label]] - counts
            lost = sure & (counts.argmax(axis=1) != self.label)
            if lost.any():
                return bound, points[lost.argmax()]
            gaps = np.minimum(gaps, leads[sure].min(0, initial=np.inf))
            for point, own in zip(points[~sure], leads[~sure], strict=True):  # on a ball's surface
                if (own < gaps).any() and region.may_round_to(0, point):
                    gaps = np.minimum(gaps, own)
        return gaps if complete else bound, None

    def _bound(self, answers: Bools, unsettled: Bools) -> Floats:
        """The gaps if every unsettled stump gave its worse answer, against each rival in turn."""
        worse = np.minimum(self.weights, 0)
        terms = np.where(unsettled[:, None], worse, answers[:, None] * self.weights)
        wins = beats(self.bias + _by_member(terms, self.vote.starts), self.label)
        return (wins.all(axis=1).sum() - (~wins & self.may_win).sum(axis=0)).astype(np.float64)

    def _greedy(self, cells: dict[int, Floats], unsettled: Bools, bound: Floats) -> Floats:
        """Settings that move one more column each, to where the members' summed lead is least."""
        stumps, rivals = self.vote.stumps, np.delete(np.arange(len(bound)), self.label)
        rival = rivals[bound[rivals].argmin()]
        worst, gains = [], []
        for column, values in cells.items():
            own = unsettled & (stumps.column == column)
            sums = stumps.take(own).accepts(values[:, None]) @ self.weights[own, rival]
            worst.append(values[sums.argmin()])
            gains.append(sums.min() - sums[0])
        moved = np.tri(len(cells), dtype=bool)[:, np.argsort(np.argsort(gains))]
        return np.where(moved, worst, [values[0] for values in cells.values()])


def _blocks(n_rows: int) -> Iterator[slice]:
    return (
        slice(start, start + _ROWS_PER_BLOCK) for start in range(0, max(n_rows, 1), _ROWS_PER_BLOCK)
    )


def _by_member(terms: Ints, starts: Ints) -> Ints:
    """Each member's sum of its stumps' terms."""
    return np.diff(np.cumsum(np.pad(terms, ((1, 0), (0, 0))), axis=0)[starts], axis=0)


@kernel
def _round_up(points: Floats, columns: Array) -> None:
    """Transpose, rounding up: `x <= t` then stays as it was for every t of the narrower type."""
    for j in range(columns.shape[0]):
        for row in range(columns.shape[1]):
            columns[j, row] = points[row, j]
            if columns[j, row] < points[row, j]:
                columns[j, row] = np.nextafter(columns[j, row], np.float32(np.inf))


@kernel
def _cast(
    columns: Array, column: Ints, low: Array, high: Array, starts: Ints, weights: Ints, bias: Ints
) -> Ints:
    n_rows = columns.shape[1]
    ballots = np.zeros((len(bias), n_rows), np.int16)
    best, scores = np.empty(n_rows, np.int32), np.empty(n_rows, np.int32)
    for member in range(len(bias)):
        for row in range(n_rows):
            best[row] = 0
        for k in range(bias.shape[1]):
            for row in range(n_rows):
                scores[row] = bias[member, k]
            s, end = starts[member], starts[member + 1]
            while s < end:
                if s + 4 <= end and min(high[s], high[s + 1], high[s + 2], high[s + 3]) == np.inf:
                    _add_four_thresholds(scores, columns, column, low, weights[:, k], s)
                    s += 4
                    continue
                j, above, upto, weight = column[s], low[s], high[s], weights[s, k]
                for row in range(n_rows):
                    scores[row] += weight * ((above < columns[j, row]) & (columns[j, row] <= upto))
                s += 1
            for row in range(n_rows):
                ballots[member, row] = k + 1 if scores[row] > best[row] else ballots[member, row]
                best[row] = max(best[row], scores[row])
    return ballots


@subkernel
def _add_four_thresholds(
    scores: Ints, columns: Array, column: Ints, low: Array, weights: Ints, s: int
) -> None:
    """The common case, in one pass over the scores."""
    places = column[s], column[s + 1], column[s + 2], column[s + 3]
    cuts = low[s], low[s + 1], low[s + 2], low[s + 3]
    terms = weights[s], weights[s + 1], weights[s + 2], weights[s + 3]
    for row in range(len(scores)):
        total = scores[row] + terms[0] * (cuts[0] < columns[places[0], row])
        total += terms[1] * (cuts[1] < columns[places[1], row])
        total += terms[2] * (cuts[2] < columns[places[2], row])
        scores[row] = total + terms[3] * (cuts[3] < columns[places[3], row])


@kernel
def _count(ballots: Ints, n_classes: int) -> Array:
    counts = np.zeros((n_classes, ballots.shape[1]), np.int32)
    for k in range(n_classes):
        for member in range(len(ballots)):
            for row in range(ballots.shape[1]):
                counts[k, row] += ballots[member, row] == k
    return counts
