"""Stumps that describe a group of rows: one partition, or the trusted reference."""

import numpy as np

from unswayed.columns import Table
from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.threats import NumericThreat, Threat
from unswayed.votes.stumps import Stumps

_BANDS = 8  # a numeric column is cut into this many bands of about equal size
_MOST_CATEGORIES = 24
_MOST_ROWS = 256  # quantiles come from this many rows of a group, evenly spaced
_REFERENCE_ROWS = 2048


def quantile_stumps(
    points: Floats, categorical: Bools, starts: Ints, ends: Ints
) -> tuple[Stumps, Ints]:
    """Stumps for each group of rows `starts[i]:ends[i]`, and where each group's start.

    They ask about quantiles, common categories and missing values, and none is constant on its
    group. Nothing outside a group has a say in its stumps.
    """
    sizes = ends - starts
    room = sum(
        int(np.minimum(sizes, most + 1).sum()) * int(np.sum(categorical == kind))
        for kind, most in ((False, _BANDS - 1), (True, _MOST_CATEGORIES))
    )
    column, low, high = np.empty(room, np.int32), np.empty(room), np.empty(room)
    firsts = _choose(points, categorical, starts, ends, column, low, high)
    return Stumps(column, low, high).take(slice(firsts[-1])), firsts


def reference_stumps(reference: Table, threat: Threat) -> tuple[Stumps, Floats, Floats]:
    """The stumps of trusted rows, their answers on those rows, and a weight for each stump.

    The weight falls from 1 as the threat unsettles more rows; stumps of weight 0 are left out.
    """
    if len(reference) > _REFERENCE_ROWS:
        reference = reference.take(np.arange(_REFERENCE_ROWS) * len(reference) // _REFERENCE_ROWS)
    everything = np.array([0]), np.array([len(reference)])
    stumps, _ = quantile_stumps(reference.points, reference.schema.categorical, *everything)
    answers, weights = stumps.answers(reference.points), np.ones(len(stumps))
    if isinstance(threat, NumericThreat) and (region := threat.region(reference)).norm != 0:
        settled = ~stumps.unsettled(region)
        sides = [(settled & side).sum(axis=0) / side.sum(axis=0) for side in (answers, ~answers)]
        weights = np.mean(sides, axis=0)
    return stumps.take(weights > 0), answers[:, weights > 0].astype(float), weights[weights > 0]


@kernel
def _choose(
    points: Floats,
    categorical: Bools,
    starts: Ints,
    ends: Ints,
    column: Ints,
    low: Floats,
    high: Floats,
) -> Ints:
    firsts, values, count = np.zeros(len(starts) + 1, np.int64), np.empty(_MOST_ROWS), np.int64(0)
    rows = np.empty(_MOST_ROWS, np.int64)
    for group in range(len(starts)):
        size = ends[group] - starts[group]
        n_rows = min(size, _MOST_ROWS)
        for i in range(n_rows):
            rows[i] = starts[group] + i * size // n_rows
        for j in range(points.shape[1]):
            n, first = np.int64(0), count
            for i in range(n_rows):
                n = _insert(values, n, points[rows[i], j])
            if 0 < n < n_rows:
                low[count], high[count] = -np.inf, np.inf
                count += 1
            if n > 1 and values[0] < values[n - 1]:
                if categorical[j]:
                    count = _add_categories(values, n, low, high, count)
                else:
                    count = _add_thresholds(values, n, low, high, count)
            for stump in range(first, count):
                column[stump] = j
        firsts[group + 1] = count
    return firsts


@subkernel
def _insert(values: Floats, n: int, value: float) -> int:
    """Add a number to `n` sorted ones, unless it is missing, and return how many there are."""
    if value != value:
        return n
    place = n
    while place > 0 and values[place - 1] > value:
        values[place] = values[place - 1]
        place -= 1
    values[place] = value + 0.0
    return n + 1


@subkernel
def _add_categories(values: Floats, n: int, low: Floats, high: Floats, count: int) -> int:
    start = 0
    for end in range(1, n + 1):
        if end == n or values[end] != values[start]:
            if (end - start) * _MOST_CATEGORIES >= n:
                low[count], high[count] = values[start] - 1, values[start]
                count += 1
            start = end
    return count


@subkernel
def _add_thresholds(values: Floats, n: int, low: Floats, high: Floats, count: int) -> int:
    """For each quantile, the nearest gap between two distinct values."""
    band, gap = 1, 0
    for following in range(1, n + 1):
        if following < n and values[following - 1] == values[following]:
            continue
        nearest = False
        while gap and band < _BANDS:
            if following < n and 2 * band * n > (gap + following) * _BANDS:
                break
            band, nearest = band + 1, True
        if nearest:
            low[count], high[count] = _between(values[gap - 1], values[gap]), np.inf
            count += 1
        gap = following
    return count


@subkernel
def _between(below: float, above: float) -> float:
    """A threshold that parts two numbers, midway on a log scale, as raw columns have long tails."""
    middle = below / 2 + above / 2
    if below > 0 or above < 0:
        middle = np.sign(below) * np.sqrt(abs(below)) * np.sqrt(abs(above))
    elif below == 0:
        middle = above / 4
    return middle if below <= middle < above else below
