"""Both ends of every row's interval as bytes, computed once for any number of trees."""

from dataclasses import dataclass, replace

import numpy as np

from unswayed.estimator import Sample
from unswayed.oracles.tree.categories import line_up
from unswayed.runtime.arrays import Array, Floats, Ints
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.runtime.jobs import run_jobs
from unswayed.threats import Box

MISSING = 255
_MAX_CUTS = 254
_LARGEST = np.finfo(np.float64).max
_CELLS_PER_BLOCK = 1 << 16


@dataclass(frozen=True, eq=False)
class Bins:
    """An end's code is the number of its column's thresholds that lie below it.

    So `code <= cut` exactly when `end <= thresholds[column, cut]`: binning limits which
    thresholds there are, and never misjudges the side that a row can reach.
    """

    codes: Array  # uint8 (columns, rows, 2): the low end and the high end, or MISSING
    thresholds: Floats  # (columns, 256), padded with the largest float
    useful: Ints  # the columns on which an attacker cannot make all rows alike
    places: dict[int, Floats]  # of the categories, by column

    @classmethod
    def of(cls, sample: Sample, *, for_vote: bool = False, n_jobs: int | None = None) -> Bins:
        """For a vote, categories are cross-fitted, and each row comes a second time, at rest."""
        sample = at_rest_if_frozen(sample)
        n_columns = sample.region.points.shape[1]
        step = max(1, _CELLS_PER_BLOCK // len(sample))
        blocks = [slice(start, start + step) for start in range(0, n_columns, step)]
        parts = run_jobs(_bin_block, (sample, for_vote), blocks, n_jobs)
        return cls(
            np.concatenate([part.codes for part in parts]),
            np.concatenate([part.thresholds for part in parts]),
            np.concatenate([part.useful for part in parts]),
            {column: place for part in parts for column, place in part.places.items()},
        )


def at_rest_if_frozen(sample: Sample) -> Sample:
    """Trees train against each column's interval, which `max_changes=0` puts out of reach."""
    return replace(sample, threat=Box()) if sample.region.budget == 0 else sample


def _bin_block(shared: tuple[Sample, bool], block: slice) -> Bins:
    sample, for_vote = shared
    region, n_rows, places = sample.region, len(sample), {}
    points = region.points[:, block]
    low, high, rest = (cells.T.copy() for cells in (*region.ends(block), points))
    for index in np.flatnonzero(region.table.schema.categorical[block]).tolist():
        column = block.start + index
        places[column], low[index], high[index] = line_up(sample, column, for_vote)
        rest[index] = places[column][region.slots(column)]
        np.copyto(rest[index], low[index], where=low[index] == high[index])
    lows, highs = np.sort(low), np.sort(high)
    thresholds = np.full((len(low), 256), _LARGEST)
    _choose_thresholds(lows, highs, thresholds, np.empty((2, n_rows)))
    codes = np.empty((len(low), n_rows * (1 + for_vote), 2), np.uint8)
    _encode(low, high, thresholds, codes, 0)
    if for_vote:
        _encode(rest, rest, thresholds, codes, n_rows)
    partly_missing = np.isnan(lows[:, -1]) & ~np.isnan(lows[:, 0])
    useful = np.flatnonzero((thresholds[:, 0] < _LARGEST) | partly_missing)
    return Bins(codes, thresholds, block.start + useful, places)


@subkernel
def halfway(below: float, above: float) -> float:
    """A threshold that sends `below` left and `above` right, even if they are adjacent floats."""
    middle = below / 2 + above / 2
    return middle if below <= middle < above else below


@kernel
def _choose_thresholds(lows: Floats, highs: Floats, thresholds: Floats, gaps: Floats) -> None:
    """Thresholds in the middle of gaps between sorted ends, spread evenly over the rows.

    Only a gap with a high end below it and a low end above it counts: from any other, a
    threshold can move past an end so that one row fewer straddles it.
    """
    n_rows = lows.shape[1]
    middle, rank = gaps[0], gaps[1]
    for column in range(len(lows)):
        n_gaps = passed = 0
        for row in range(n_rows):
            above, before = lows[column, row], passed
            while passed < n_rows and highs[column, passed] < above:
                passed += 1
            if passed > before:
                below = highs[column, passed - 1]
                middle[n_gaps] = halfway(below, above)
                rank[n_gaps] = row + passed
                n_gaps += 1
        # A gap is kept if it is the nearest to a multiple of `step`. Both neighbours of a
        # frequent value are kept that way.
        count = 0
        step = (rank[max(n_gaps - 1, 0)] - rank[0]) / (_MAX_CUTS - 4)
        for gap in range(n_gaps):
            keep = n_gaps <= _MAX_CUTS or gap == 0 or gap == n_gaps - 1
            if not keep:
                start, end = (rank[gap - 1] + rank[gap]) / 2, (rank[gap] + rank[gap + 1]) / 2
                keep = int(start / step) < int(end / step)
            if keep and count < _MAX_CUTS:
                thresholds[column, count] = middle[gap]
                count += 1


@kernel
def _encode(low: Floats, high: Floats, thresholds: Floats, codes: Array, offset: int) -> None:
    for column in range(len(low)):
        for row in range(low.shape[1]):
            start, end = low[column, row], high[column, row]
            first = last = 0
            for level in range(8):
                step = 128 >> level
                first += step * (thresholds[column, np.uintp(first + step - 1)] < start)
                last += step * (thresholds[column, np.uintp(last + step - 1)] < end)
            codes[column, offset + row, 0] = first if start == start else MISSING
            codes[column, offset + row, 1] = last if start == start else MISSING
