"""Sums too near a tie for the copy to call, settled by asking the original."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from unswayed.columns import differing
from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.threats import Region
from unswayed.votes.forest import Forest
from unswayed.votes.forest.routing import sum_leaves
from unswayed.votes.vote import Search

MAX_BOXES = 4096  # in one row's region
_CELLS_PER_BLOCK = 1 << 20
_GRID = 2.0**10  # see `Forest.exact_on_grid`


@dataclass(frozen=True, eq=False)
class Replayed(Forest):
    """A copy whose `original`, from raw rows to class indices, always adds in the same order.

    Proof. The thresholds and the categories on offer cut a region into boxes. All points of a
    box reach the same leaves, so the original gives them one label, however it rounds. The point
    that is nearest to x in every column is in the region if any of its box is. So these points
    decide the row.
    """

    original: Callable[[Any], Ints] = field(kw_only=True)

    @classmethod
    def of(cls, forest: Forest, original: Callable[[Any], Ints]) -> Replayed:
        return cls(**{f.name: getattr(forest, f.name) for f in fields(forest)}, original=original)

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        result = super().search(region, labels, time_limit, minimise=minimise)
        rows = self._near_ties(labels, result)
        if not len(rows):
            return result
        with np.errstate(over="ignore"):
            sizes = self._counts(region.take(rows)).prod(axis=1, dtype=np.float64)
        rows, sizes = rows[sizes <= MAX_BOXES], sizes[sizes <= MAX_BOXES]
        blocks = np.cumsum(sizes) * region.points.shape[1] // _CELLS_PER_BLOCK
        for block in np.unique(blocks):
            stop_if_cancelled()
            self._settle(region, labels, rows[blocks == block], result)
        return result

    def _near_ties(self, labels: Ints, result: Search) -> Ints:
        """The rows whose witness may lose only by rounding. This choice affects no proof."""
        rows = np.flatnonzero(result.found)
        scores = sum_leaves(self.layout, self.values, self.base, result.points[rows])
        behind = scores.max(axis=1) - scores[np.arange(len(rows)), labels[rows]]
        rows = rows[behind <= 2 * self.rounding + 1e-9]
        if not (len(rows) and self.exact_on_grid) or (self.base * _GRID % 1).any():
            return rows
        off_grid = np.where(self.values * _GRID % 1 == 0, 0.0, 1.0)
        met = sum_leaves(self.layout, off_grid, np.zeros_like(self.base), result.points[rows])
        return rows[met.any(axis=1)]

    def _settle(self, region: Region, labels: Ints, rows: Ints, result: Search) -> None:
        owners, points = self._nearest_points(region.take(rows))
        inside = region.take(rows[owners]).covers(points)
        owners, points = rows[owners[inside]], points[inside]
        lost = self.original(region.table.take(owners).decode(points)) != labels[owners]
        owners, points = owners[lost], points[lost]
        changes = differing(points, region.points[owners]).sum(axis=1)
        order = np.lexsort([changes, ~region.take(owners).contains(points)])
        broken, fewest_changes = np.unique(owners[order], return_index=True)
        result.found[rows] = np.isin(rows, broken)
        result.holds[rows] = ~result.found[rows]
        result.gaps[rows], result.points[rows] = -self.rounding, region.points[rows]
        result.points[broken] = points[order[fewest_changes]]

    @cached_property
    def _ends(self) -> dict[int, Floats]:
        """For each column that is split, its thresholds between two infinities."""
        cuts = self.layout.cuts[self.layout.cuts["column"] >= 0]
        columns, starts = np.unique(cuts["column"], return_index=True)
        parts = zip(columns.tolist(), np.split(cuts["threshold"], starts[1:]), strict=False)
        return {column: np.unique(np.append(own, [-np.inf, np.inf])) for column, own in parts}

    def _counts(self, region: Region) -> Ints:
        """(rows, columns): into how many parts the splits cut each column's range."""
        counts = np.ones(region.points.shape, np.int64)
        for column, ends in self._ends.items():
            if column in region.swaps:
                counts[:, column] = region.options(column).sum(axis=1)
            else:
                first, last = np.searchsorted(ends, region.ends(column))
                counts[:, column] = last - first + 1
        return counts

    def _nearest_points(self, region: Region) -> tuple[Ints, Floats]:
        """For each box, its row and its point nearest to x; that may lie outside the region."""
        counts = self._counts(region)
        sizes = counts.prod(axis=1)
        owners = np.repeat(np.arange(len(region)), sizes)
        points, numbers = region.points[owners], _places_within(sizes)
        for column in np.flatnonzero((counts > 1).any(axis=0)).tolist():
            count = counts[:, column]
            numbers, part = np.divmod(numbers, count[owners])
            if column in region.swaps:
                options = region.options(column)
                slots = np.nonzero(options)[1][(np.cumsum(count) - count)[owners] + part]
                points[:, column] = np.where(slots + 1 < options.shape[1], slots, np.nan)
                continue
            ends, cut = self._ends[column], count[owners] > 1
            upper = (np.searchsorted(ends, region.low[:, column])[owners] + part)[cut]
            low, high = np.nextafter(ends[upper - 1], np.inf), ends[upper]
            if region.whole[column]:
                low, high = np.ceil(low), np.floor(high)
            points[cut, column] = points[cut, column].clip(low, high)
        return owners, points


def _places_within(sizes: Ints) -> Ints:
    """0, 1, ... up to each size in turn."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
