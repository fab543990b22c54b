"""Both ends of every row's interval as bytes, computed once for any number of trees."""

from dataclasses import dataclass

import numpy as np

from unswayed.estimator import Sample
from unswayed.oracles.tree import categories
from unswayed.runtime.arrays import Array, Floats, Ints
from unswayed.runtime.compiled import kernel
from unswayed.runtime.jobs import run_jobs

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
    useful: Ints  # the columns on which some two rows can be told apart
    places: dict[int, Floats]  # of the categories, by column

    @classmethod
    def of(cls, sample: Sample, n_jobs: int | None = None) -> "Bins":
        schema = sample.region.table.schema
        places = {
            column: categories.places_by_class(sample, column)
            for column in np.flatnonzero(schema.categorical).tolist()
        }
        step = max(1, _CELLS_PER_BLOCK // len(sample))
        blocks = [slice(start, start + step) for start in range(0, len(schema.columns), step)]
        parts = run_jobs(_bin_block, (sample, places), blocks, n_jobs)
        codes, thresholds = (np.concatenate(part) for part in zip(*parts, strict=True))
        highest_low, lowest_high = codes[:, :, 0].max(axis=1), codes[:, :, 1].min(axis=1)
        return cls(codes, thresholds, np.flatnonzero(lowest_high < highest_low), places)


def _bin_block(shared: tuple[Sample, dict[int, Floats]], block: slice) -> tuple[Array, Floats]:
    sample, places = shared
    low, high = (np.ascontiguousarray(ends.T) for ends in sample.region.ends(block))
    for index in range(len(low)):
        if (column := block.start + index) in places:
            low[index], high[index] = categories.reach(sample, column, places[column])
    thresholds = np.full((len(low), 256), _LARGEST)
    _choose_thresholds(np.sort(low), np.sort(high), thresholds, np.empty((2, len(sample))))
    codes = np.empty((*low.shape, 2), np.uint8)
    _encode(low, high, thresholds, codes)
    return codes, thresholds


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
                halfway = below / 2 + above / 2
                middle[n_gaps] = halfway if below <= halfway < above else below
                rank[n_gaps] = row + passed
                n_gaps += 1
        # A gap is kept if it is the nearest to a multiple of `step`. Both neighbours of a
        # frequent value are kept that way.
        count = 0
        step = (rank[n_gaps - 1] - rank[0]) / (_MAX_CUTS - 3)
        for gap in range(n_gaps):
            keep = n_gaps <= _MAX_CUTS or gap == 0 or gap == n_gaps - 1
            if not keep:
                start, end = (rank[gap - 1] + rank[gap]) / 2, (rank[gap] + rank[gap + 1]) / 2
                keep = int(start / step) < int(end / step)
            if keep and count < _MAX_CUTS:
                thresholds[column, count] = middle[gap]
                count += 1


@kernel
def _encode(low: Floats, high: Floats, thresholds: Floats, codes: Array) -> None:
    for column in range(len(low)):
        for row in range(low.shape[1]):
            start, end = low[column, row], high[column, row]
            first = last = 0
            for level in range(8):
                step = 128 >> level
                first += step * (thresholds[column, np.uintp(first + step - 1)] < start)
                last += step * (thresholds[column, np.uintp(last + step - 1)] < end)
            codes[column, row, 0] = first if start == start else MISSING
            codes[column, row, 1] = last if start == start else MISSING
